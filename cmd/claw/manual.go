//go:build manual

package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// Its library would slow every start, so it takes a build with -tags manual.
func init() { packagers = append(packagers, manualCommand()) }

func manualCommand() *cobra.Command {
	return &cobra.Command{
		Use: "man DIR", Short: "Write the man pages into a folder, for a package", Args: operands(1, 1), Hidden: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			cmd.Root().DisableAutoGenTag = true
			return failed(doc.GenManTree(cmd.Root(), &doc.GenManHeader{Section: "1", Source: "claw"}, args[0]))
		},
	}
}
