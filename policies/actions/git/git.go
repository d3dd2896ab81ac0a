// Package git reads what a repository on disk implies, without running git.
package git

import (
	"io"
	"os"
	"path/filepath"
	"strings"
)

// A Repository is one worktree of a repository.
type Repository struct {
	// Top is the worktree's folder.
	Top string
	// own holds this worktree's HEAD; common holds what all worktrees share.
	own, common string
}

// Find returns the repository that dir lies in, or nil.
func Find(dir string) *Repository {
	for filepath.IsAbs(dir) {
		own := filepath.Join(dir, ".git")
		if info, err := os.Stat(own); err == nil {
			if !info.IsDir() {
				own = pointer(own)
			}
			r := &Repository{Top: dir, own: own, common: own}
			if common := pointer(filepath.Join(own, "commondir")); common != "" {
				r.common = common
			}
			return r
		}
		if dir == filepath.Dir(dir) {
			break
		}
		dir = filepath.Dir(dir)
	}
	return nil
}

// ReadSmall returns the start of a regular file, or "". It cannot be made to
// hang on a pipe.
func ReadSmall(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()                                 //nolint:errcheck // only read
	text, _ := io.ReadAll(io.LimitReader(file, 4<<20)) // what was read still counts
	return strings.TrimSpace(string(text))
}

// pointer reads a file that holds a path, and follows the links in that path.
func pointer(file string) string {
	path := strings.TrimPrefix(ReadSmall(file), "gitdir: ")
	if path == "" {
		return ""
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	path, _ = filepath.EvalSymlinks(path) // "" if it leads nowhere
	return path
}

// Worktrees lists the repository's worktrees. Each must point back at the
// repository, so that a file written inside it cannot claim another folder.
func (r *Repository) Worktrees() []string {
	tops := []string{r.Top}
	entries, _ := os.ReadDir(filepath.Join(r.common, "worktrees")) // most repositories have none
	for _, entry := range entries {
		own := filepath.Join(r.common, "worktrees", entry.Name())
		if link := pointer(filepath.Join(own, "gitdir")); link != "" && pointer(link) == own {
			tops = append(tops, filepath.Dir(link))
		}
	}
	if filepath.Base(r.common) == ".git" && filepath.Dir(r.own) == filepath.Join(r.common, "worktrees") {
		tops = append(tops, filepath.Dir(r.common))
	}
	return tops
}

// Branch is the branch that is checked out, or "".
func (r *Repository) Branch() string { return r.symbolic(r.own, "HEAD", "refs/heads/") }

// DefaultBranch is a remote's main branch, or "".
func (r *Repository) DefaultBranch(remote string) string {
	return r.symbolic(r.common, "refs/remotes/"+remote+"/HEAD", "refs/remotes/"+remote+"/")
}

func (r *Repository) symbolic(dir, name, prefix string) string {
	if branch, ok := strings.CutPrefix(ReadSmall(filepath.Join(dir, name)), "ref: "+prefix); ok {
		return branch
	}
	return ""
}

// Config returns the settings of the user and of r, which may be nil, by names
// such as branch.main.remote. It follows no includes.
func Config(home string, r *Repository) map[string]string {
	files := []string{filepath.Join(home, ".config", "git", "config"), filepath.Join(home, ".gitconfig")}
	if r != nil {
		files = append(files, filepath.Join(r.common, "config"))
	}
	settings := map[string]string{}
	for _, file := range files {
		section := ""
		for line := range strings.Lines(ReadSmall(file)) {
			line = strings.TrimSpace(line)
			if header, ok := strings.CutPrefix(line, "["); ok {
				header, _, _ = strings.Cut(header, "]")
				name, sub, _ := strings.Cut(header, " ")
				section = strings.TrimSuffix(strings.ToLower(name)+"."+strings.Trim(sub, `" `), ".")
			} else if key, value, ok := strings.Cut(line, "="); ok {
				if value = strings.TrimSpace(value); strings.HasPrefix(value, `"`) {
					value = strings.ReplaceAll(strings.TrimSuffix(value[1:], `"`), `\"`, `"`)
				}
				settings[section+"."+strings.ToLower(strings.TrimSpace(key))] = value
			}
		}
	}
	return settings
}

// HasBranch reports whether a local branch exists.
func (r *Repository) HasBranch(name string) bool {
	return ReadSmall(filepath.Join(r.common, "refs", "heads", name)) != "" ||
		strings.Contains(ReadSmall(filepath.Join(r.common, "packed-refs"))+"\n", " refs/heads/"+name+"\n")
}
