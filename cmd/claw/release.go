package main

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"claw/secrets"
)

// packagers are the commands that only a build for packaging has.
var packagers []*cobra.Command

// release is set by the linker, in a packaged build.
var release string

func version() string {
	text := release
	if info, ok := debug.ReadBuildInfo(); ok {
		text = cmp.Or(text, info.Main.Version)
	}
	if text += " " + runtime.GOOS + "/" + runtime.GOARCH; secrets.LacksKeychain {
		text += ", built without cgo and so without the Keychain"
	}
	return text
}
