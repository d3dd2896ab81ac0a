package config

import (
	"io/fs"
	"os"
	"path/filepath"

	"claw/policies"
)

// A Stamp tells whether some files have changed since it was made. It asks the
// disk each time, so that no change can be noticed late.
type Stamp map[string]fs.FileInfo

// IsPolicyFile reports whether a file's name is that of a part of a policy.
func IsPolicyFile(file string) bool {
	return policies.IsRego(file) || policies.IsData(file) || filepath.Base(file) == "claw.yaml"
}

// NewStamp covers the paths, which need not exist, the folders under them, and
// the wanted files in those.
func NewStamp(paths []string, wanted func(file string) bool) Stamp {
	s := Stamp{}
	s.Add(paths, wanted)
	return s
}

// Add covers more paths. A Rego file brings the data beside it along.
func (s Stamp) Add(paths []string, wanted func(file string) bool) {
	for _, path := range paths {
		if policies.IsRego(path) {
			for _, name := range []string{"data.yaml", "data.yml", "data.json"} {
				s.add(filepath.Join(filepath.Dir(path), name), wanted, 0)
			}
		}
		if _, covered := s[path]; !covered {
			s.add(path, wanted, 0)
		}
	}
}

func (s Stamp) add(path string, wanted func(string) bool, depth int) {
	const maxDepth = 16      // against loops of links
	info, _ := os.Stat(path) // nil stands for a missing file
	if isDir := info != nil && info.IsDir(); !isDir {
		if depth == 0 || wanted(path) {
			s[path] = info
		}
		return
	}
	s[path] = info
	entries, _ := os.ReadDir(path) // loading reports a folder that cannot be read
	for _, entry := range entries {
		if name := entry.Name(); depth < maxDepth && policies.IsLookedAt(name) {
			s.add(filepath.Join(path, name), wanted, depth+1)
		}
	}
}

// Changed reports whether any file was edited, replaced, added or removed.
func (s Stamp) Changed() bool {
	for path, before := range s {
		now, _ := os.Stat(path)
		if now == nil || before == nil {
			if now != nil || before != nil {
				return true
			}
		} else if !now.ModTime().Equal(before.ModTime()) || now.Size() != before.Size() || now.Mode() != before.Mode() || !os.SameFile(now, before) {
			return true
		}
	}
	return false
}
