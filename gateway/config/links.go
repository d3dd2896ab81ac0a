package config

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// Linked returns where a path leads, and where each link under it does, as
// when a dotfiles manager keeps a rule in a folder of its own.
func Linked(path string) []string {
	roots := []string{Real(path)}
	for i := 0; i < len(roots); i++ {
		_ = filepath.WalkDir(roots[i], func(file string, entry fs.DirEntry, err error) error { // loading reports what cannot be read
			switch isPassedOver := err != nil || file != roots[i] && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"); {
			case isPassedOver && err == nil && entry.IsDir():
				return fs.SkipDir
			case !isPassedOver && entry.Type() == fs.ModeSymlink && !slices.Contains(roots, Real(file)):
				roots = append(roots, Real(file))
			}
			return nil
		})
	}
	return roots
}
