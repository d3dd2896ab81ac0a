package config

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

//go:embed starter
var starter embed.FS

// A Started file is one of the starting point's.
type Started struct {
	File string `json:"file"`
	// Written is false for a file that was there already, and is unchanged.
	Written bool `json:"written"`
}

// Start writes a commented configuration, one rule and its cases into dir. It
// adds no rule to a folder that has some.
func Start(dir string) (files []Started, err error) {
	if err := os.MkdirAll(filepath.Join(dir, "policies"), 0o700); err != nil {
		return nil, err
	}
	names := []string{"claw.yaml", "policies/rules.rego", "policies/cases.yaml"}
	if entries, _ := os.ReadDir(filepath.Join(dir, "policies")); len(entries) > 0 { // it was just made or found
		names, files = names[:1], []Started{{File: filepath.Join(dir, "policies")}}
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		text, _ := starter.ReadFile("starter/" + name) // embedded
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err == nil {
			_, err = file.Write(text)
			err = errors.Join(err, file.Close())
		}
		if files = append(files, Started{path, err == nil}); err != nil && !errors.Is(err, fs.ErrExist) {
			return files, err
		}
	}
	return files, nil
}
