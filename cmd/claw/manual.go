//go:build manual

package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"claw/gateway/hosts"
)

// Its library would slow every start, so it takes a build with -tags manual.
func init() { packagers = append(packagers, manualCommand()) }

func manualCommand() *cobra.Command {
	return &cobra.Command{
		Use: "man DIR", Short: "Write the man pages into a folder, for a package", Args: operands(1, 1), Hidden: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			cmd.Root().DisableAutoGenTag = true
			for _, program := range []*cobra.Command{cmd.Root(), hookProgram(cmd.Root())} {
				if err := doc.GenManTree(program, &doc.GenManHeader{Section: "1", Source: "claw"}, args[0]); err != nil {
					return failed(err)
				}
			}
			return nil
		},
	}
}

// hookProgram describes claw-hook. Its page takes the place of claw hook's, which has the same name.
func hookProgram(root *cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: "claw-hook HOST", Short: "Ask claw about one tool call of an agent's host", DisableAutoGenTag: true,
		Long: `A host starts claw-hook for each tool call, once claw install has set that up. It passes the
payload on stdin to the warm gateway, starts one if none runs, and answers in the host's
own format. Whatever goes wrong, it denies the call in time.

HOST is one of: ` + strings.Join(hosts.Names(), ", ") + `.

The command "claw hook HOST" takes the same options, and answers in its own process,
without the gateway. See also claw(1), claw-install(1) and claw-doctor(1).`,
	}
	userHomeFlag(cmd, new(string))
	cmd.Flags().AddFlag(root.Flag("home"))
	cmd.Flags().AddFlag(root.Flag("config"))
	return cmd
}
