package main

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"claw/secrets"
)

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

func manualCommand() *cobra.Command {
	return &cobra.Command{
		Use: "man DIR", Short: "Write the man pages into a folder, for a package", Args: operands(1, 1), Hidden: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			cmd.Root().DisableAutoGenTag = true
			return failed(doc.GenManTree(cmd.Root(), &doc.GenManHeader{Section: "1", Source: "claw"}, args[0]))
		},
	}
}
