package collect

import (
	"os"
	"path"
	"slices"
	"strings"

	"claw/policies/actions/unknown"
)

const (
	// maxLinks and maxPath are the kernel's own limits.
	maxLinks = 40
	maxPath  = 4096
	// maxMatches bounds what one pattern expands to. The pattern itself is always judged.
	maxMatches = 256
	// maxListed bounds the folder entries that one call's patterns look at.
	maxListed = 50_000
)

// A disk follows links, and remembers what it has seen during one call.
type disk struct {
	entries map[string]entry
	listed  int
}

type entry struct {
	exists, isDir bool
	link          string
}

func (d *disk) look(name string) entry {
	e, known := d.entries[name]
	if known {
		return e
	}
	// Under a missing folder only the call's own links can exist.
	if parent, seen := d.entries[name[:strings.LastIndexByte(name, '/')]]; !seen || parent.isDir {
		if info, err := os.Lstat(name); err == nil {
			e = entry{exists: true, isDir: info.IsDir()}
			if info.Mode()&os.ModeSymlink != 0 {
				e.link, _ = os.Readlink(name) // one that vanished is no link
			}
		}
	}
	d.put(name, e)
	return e
}

func (d *disk) put(name string, e entry) {
	if d.entries == nil {
		d.entries = make(map[string]entry, 16)
	}
	d.entries[name] = e
}

// resolve follows the links in an absolute path as the kernel would, so that ..
// after a link leaves the link's target. The path need not exist.
func (d *disk) resolve(name string, followLast bool) string {
	if len(name) > 4*maxPath {
		name = path.Clean(name)
	}
	done, links := "", 0
	rest := name
	for rest != "" && len(done) <= maxPath {
		var step string
		step, rest, _ = strings.Cut(strings.TrimLeft(rest, "/"), "/")
		switch step {
		case "", ".":
		case "..":
			done = done[:max(0, strings.LastIndexByte(done, '/'))]
		default:
			next := done + "/" + step
			link := d.look(next).link
			if link == "" || links == maxLinks || rest == "" && !followLast {
				done = next
				continue
			}
			if links, rest = links+1, link+"/"+rest; path.IsAbs(link) {
				done = ""
			} else if unknown.Starts(link) {
				return path.Clean(rest)
			}
		}
	}
	return path.Clean(done + "/" + rest)
}

// HasWildcards reports whether a path is a pattern that a shell would expand.
func HasWildcards(name string) bool {
	return strings.ContainsAny(name, "*?") || strings.Contains(name, "[") && strings.Contains(name, "]")
}

// matches reports whether one step of a pattern matches a name, as in a shell.
func matches(pattern, name string) bool {
	if pattern == name {
		return true
	}
	if !HasWildcards(pattern) || strings.HasPrefix(name, ".") && !strings.HasPrefix(pattern, ".") {
		return false
	}
	matched, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name) // a malformed pattern is plain text
	return matched
}

// expand returns the paths on disk that an absolute pattern matches.
func (d *disk) expand(pattern string) []string {
	found := []string{""}
	for step := range strings.SplitSeq(pattern[1:], "/") {
		var next []string
		for _, dir := range found {
			if !HasWildcards(step) {
				next = append(next, dir+"/"+step)
				continue
			}
			for _, name := range d.list(dir + "/") {
				if len(next) < maxMatches && matches(step, name) {
					next = append(next, dir+"/"+name)
				}
			}
		}
		found = next
	}
	return slices.DeleteFunc(found, func(name string) bool { _, err := os.Lstat(name); return err != nil })
}

// list takes a folder's name with its slash, so that it cannot open a pipe.
func (d *disk) list(dir string) []string {
	if d.listed >= maxListed {
		return nil
	}
	folder, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer folder.Close()                                  //nolint:errcheck // only read
	names, _ := folder.Readdirnames(maxListed - d.listed) // what was read still counts
	d.listed += len(names) + 1
	slices.Sort(names)
	return names
}
