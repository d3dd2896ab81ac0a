//go:build manual

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestManPages(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", "/home/builder")
	if code := run([]string{"man", dir}); code != 0 {
		t.Fatalf("exit %d", code)
	}
	for _, page := range []string{"claw-hook.1", "claw-install.1", "claw-doctor.1"} {
		text, err := os.ReadFile(filepath.Join(dir, page))
		if err != nil || strings.Contains(string(text), "builder") || page == "claw-hook.1" && !strings.Contains(string(text), "claw-hook HOST") {
			t.Errorf("%s: %v\n%s", page, err, text)
		}
	}
}
