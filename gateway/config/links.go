package config

import (
	"io/fs"
	"path/filepath"
	"slices"

	"claw/policies"
)

// Linked returns where a path leads, and where each link under it does, as
// when a dotfiles manager keeps a rule in a folder of its own.
func Linked(path string) []string {
	roots := []string{Real(path)}
	for i := 0; i < len(roots); i++ {
		_ = filepath.WalkDir(roots[i], func(file string, entry fs.DirEntry, err error) error {
			if err != nil || file == roots[i] {
				return nil //nolint:nilerr // loading reports what cannot be read
			}
			if lookedAt := policies.IsLookedAt(entry.Name()); !lookedAt && entry.IsDir() {
				return fs.SkipDir
			} else if lookedAt && entry.Type() == fs.ModeSymlink {
				if target := Real(file); !slices.Contains(roots, target) {
					roots = append(roots, target)
				}
			}
			return nil
		})
	}
	return roots
}
