package main

import (
	"errors"
	"math"
	"os/exec"

	"github.com/spf13/cobra"

	"claw/gateway"
	"claw/gateway/app"
	"claw/gateway/config"
	"claw/policies/actions/shell"
	"claw/policies/call"
)

// exitNotFound is a shell's code for a missing program.
const exitNotFound = 127

func (c *cli) execCommand() *cobra.Command {
	request := gateway.Request{Call: call.Call{Tool: "exec", Host: "cli"}}
	var wait bool
	var hooked string
	cmd := &cobra.Command{
		Use:   "exec -- COMMAND…",
		Short: "Run a program through the policy, with the secrets bound to it",
		Long: `Judge a command, record it, and run it with the secrets that are bound to its
program. They are scrubbed from its output. The exit code is the program's own, or
3 if the command is denied and 4 if it is held.`,
		Example: "  claw exec -- gh pr list\n  claw exec -- curl -H 'Authorization: Bearer $API_TOKEN' https://api.example.com",
		Args:    operands(1, math.MaxInt),
		RunE: c.withApp(func(cmd *cobra.Command, a *app.App, argv []string) error {
			g, err := a.Gateway()
			if err != nil {
				return err
			}
			request.Call.Args, request.Call.Cwd, request.Call.User = call.Args{"command": shell.Quote(argv)}, config.Absolute("."), app.User()
			program, err := a.Bindings().Prepare(argv, a.Scrubber)
			if _, missing := errors.AsType[*exec.Error](err); missing {
				return exitError{exitNotFound, err}
			} else if request.Declared.Err = err; err == nil {
				request.Declared.Secrets = program.Secrets
			}
			ctx, stop := interruptible(cmd)
			defer stop()
			request.Pass = g.ExecPass(hooked)
			ruling := c.judge(ctx, a, g, request, wait)
			if ruling.Verdict != call.Allow {
				warn("%s", stopMessage(ruling))
				return exitFor(ruling.Verdict)
			}
			if _, failure := g.Run(ctx, ruling, program, warn); failure != nil && program.Code == 0 {
				return failed(failure)
			}
			return exitError{code: program.Code}
		}),
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&request.Call.Agent, "agent", "cli", "the agent's `name`, for rules and the log")
	cmd.Flags().StringVar(&request.Call.Session, "session", "cli", "the session's `id`, for rules and the log")
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for a person's answer if the command is held")
	cmd.Flags().StringVar(&hooked, "pass", "", "the key that a hook gives a call that it has judged")
	cmd.Flags().Lookup("pass").Hidden = true
	return cmd
}
