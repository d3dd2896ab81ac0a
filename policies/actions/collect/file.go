package collect

import (
	"path"
	"slices"
	"strings"

	"claw/policies/actions/unknown"
	"claw/policies/call"
)

// An Access is how a file is used.
type Access struct {
	Kind      call.Kind
	Purpose   call.Purpose
	Recursive bool
	// CopyTo is where a copy or move puts the file.
	CopyTo string
	// Literal says that no shell expands wildcards in the path.
	Literal bool
}

// streams are no files.
var streams = strings.Fields("/dev/null /dev/zero /dev/stdin /dev/stdout /dev/stderr /dev/tty /dev/random /dev/urandom /dev/full")

// File records an access to a path, from each folder that the site may be in.
func (c *Collector) File(site Site, name string, how Access) {
	if name == "" || c.Err != nil {
		return
	}
	if site.Via == call.ViaTool {
		site.Source = Excerpt(site.Source + " " + name)
	}
	for _, dir := range site.Dirs {
		at, full := site, c.join(site, dir, name)
		if local, mounted := site.mounted(full); mounted {
			at.Remote, full = nil, local
		}
		if clean := path.Clean(full); how.Kind != call.KindDelete && (slices.Contains(streams, clean) || path.Dir(clean) == "/dev/fd") {
			continue
		}
		c.addFile(at, full, how)
		if at.Remote == nil && !how.Literal && HasWildcards(full) && path.IsAbs(full) && !unknown.In(full) && how.Purpose != call.PurposeList {
			for _, match := range c.disk.expand(full) {
				c.addFile(at, match, Access{how.Kind, how.Purpose, how.Recursive, how.CopyTo, true})
			}
		}
	}
}

// join makes a path absolute, as far as that is known. It does not clean it.
func (c *Collector) join(site Site, dir, name string) string {
	if rest, ok := strings.CutPrefix(name, "/proc/self/cwd"); ok && within(name, "/proc/self/cwd") {
		name = "." + rest
	}
	switch {
	case within(name, "~"):
		return c.Home(site) + name[1:]
	case path.IsAbs(name), unknown.Starts(name):
		return name
	}
	return dir + "/" + name
}

// Home is the home folder at a site.
func (c *Collector) Home(site Site) string {
	switch {
	case site.Remote != nil:
		return "~"
	case path.IsAbs(c.Call.Home):
		return c.Call.Home
	}
	return unknown.Mark("HOME", 0)
}

// Join is the absolute form of a path, from each folder that the site may be in.
func (c *Collector) Join(site Site, name string) []string {
	var names []string
	for _, dir := range site.Dirs {
		if full := c.join(site, dir, name); !slices.Contains(names, full) {
			names = append(names, full)
		}
	}
	return names
}

// Locate is where a path leads, from the folder that the site is most likely in.
func (c *Collector) Locate(site Site, name string) string {
	full := c.join(site, site.Dirs[0], name)
	if site.Remote != nil || !path.IsAbs(full) {
		return path.Clean(full)
	}
	return c.disk.resolve(full, true)
}

// Script notes a file on this machine that the call runs.
func (c *Collector) Script(site Site, name string) {
	const most = 64
	if full := c.Locate(site, name); site.Remote == nil && len(c.Scripts) < most && !slices.Contains(c.Scripts, full) {
		c.Scripts = append(c.Scripts, full)
	}
}

// Stat reports whether a path exists here, and is a folder.
func (c *Collector) Stat(site Site, name string) (exists, isDir bool) {
	full := c.Locate(site, name)
	if site.Remote != nil || !path.IsAbs(full) {
		return false, false
	}
	e := c.disk.look(full)
	return e.exists, e.isDir
}

// Link makes name lead to target for the rest of the call.
func (c *Collector) Link(site Site, name, target string) {
	if full := c.join(site, site.Dirs[0], name); site.Remote == nil && path.IsAbs(full) && target != "" {
		c.disk.put(c.disk.resolve(full, false), entry{exists: true, link: target})
	}
}

func (s Site) mounted(name string) (local string, ok bool) {
	name, longest := path.Clean(name), -1
	for inside, outside := range s.Mounts {
		if within(name, inside) && len(inside) > longest {
			local, longest = outside+strings.TrimPrefix(name, inside), len(inside)
		}
	}
	return local, longest >= 0
}

func (c *Collector) addFile(site Site, full string, how Access) {
	file := call.File{Path: path.Clean(full), Recursive: how.Recursive, Purpose: how.Purpose, CopyTo: unknown.Show(how.CopyTo)}
	switch {
	case unknown.Starts(full):
		file.Place = call.PlaceUnknown
	case site.Remote != nil:
		file.Place, file.Root = remotePlace(file.Path)
	default:
		// Deleting a link leaves its target alone, unless a slash follows it.
		follow := how.Kind != call.KindDelete || strings.HasSuffix(full, "/")
		if resolved := c.disk.resolve(full, follow); resolved != file.Path {
			file.Path, file.Named = resolved, unknown.Show(file.Path)
		}
		file.Place, file.Root = c.roots().place(file.Path)
		if file.Claw = c.claw(file.Path); file.Claw == "" && file.Named != "" {
			file.Claw = c.claw(c.disk.resolve(full, false))
		}
		if file.Named == "" && how.Kind != call.KindRead {
			file.Named = c.asHostSettings(file.Path)
		}
	}
	if c.mayLeave(full, file, how) {
		file.Place = call.PlaceUnknown
	}
	file.Pattern = !how.Literal && HasWildcards(file.Path)
	file.Path = unknown.Show(file.Path)
	file.Name = path.Base(file.Path)
	c.Add(site, call.Action{Kind: how.Kind, File: &file})
}

// mayLeave reports whether the unknown part of a path could change its place, or
// make it all of that place, as an empty $DIR does in rm -rf ./$DIR.
func (c *Collector) mayLeave(full string, file call.File, how Access) bool {
	at := unknown.Index(full)
	if at < 0 {
		return false
	}
	if unknown.Starts(file.Path) || slices.Contains(strings.Split(full[at:], "/"), "..") || path.Dir(full[:at]+"x") == "/" {
		return true
	}
	if how.Kind != call.KindDelete || !how.Recursive {
		return false
	}
	emptied := unknown.Replace(file.Path, func(_ string, taint unknown.Taint) string {
		if taint&unknown.Name != 0 {
			return "x"
		}
		return ""
	})
	_, whole := c.roots().place(path.Clean(emptied))
	return whole
}

// ContainerDir stands for the folder that a container's commands start in.
const ContainerDir = "/(workdir)"

func remotePlace(name string) (place call.Place, whole bool) {
	tree := treeOf(name)
	if isSystemRoot(tree) {
		return call.PlaceSystem, true
	}
	r := nearest(name, fixedRoots, []root{{"~", call.PlaceHome}, {ContainerDir, call.PlaceWorkspace}})
	return r.place, tree == r.path
}
