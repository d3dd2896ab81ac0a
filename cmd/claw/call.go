package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"claw/gateway"
	"claw/gateway/app"
	"claw/gateway/review"
	"claw/policies"
	"claw/policies/actions"
	"claw/policies/call"
	"claw/policies/document"
)

// callFlags describe a call on the command line.
type callFlags struct {
	params               []string
	args, agent, session string
}

func (f *callFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.params, "param", "p", nil, "an argument, as `NAME=VALUE`; repeat a name to build a list")
	cmd.Flags().StringVar(&f.args, "args", "", "the arguments, as one `JSON` object")
	cmd.Flags().StringVar(&f.agent, "agent", "cli", "the agent's `name`, for rules and the log")
	cmd.Flags().StringVar(&f.session, "session", "cli", "the session's `id`, for rules and the log")
}

func (f callFlags) call(tool, cwd string, schema *actions.Schema) (call.Call, error) {
	c := call.Call{Tool: tool, Host: "cli", Agent: f.agent, Session: f.session, User: app.User()}
	if err := json.Unmarshal([]byte(cmp.Or(f.args, "{}")), &c.Args); err != nil {
		return c, fmt.Errorf(`--args: %s; write one JSON object, such as '{"name": "value"}'`, document.Cause(err))
	}
	if c.Args == nil {
		c.Args = call.Args{}
	}
	var err error
	if c.Cwd, err = filepath.Abs(cwd); err != nil {
		return c, err
	}
	return c, schema.SetParams(c.Args, f.params)
}

func (c *cli) callCommand() *cobra.Command {
	var flags callFlags
	var wait, dryRun bool
	cmd := &cobra.Command{
		Use:   "call TOOL",
		Short: "Run a skill, or an MCP server's tool, through the policy",
		Long: `Judge a call, record it, and run the tool with its secrets if it is allowed.
TOOL is a skill, or server__tool.
The result is printed as JSON. A held call exits 4 with an id: once a person has
approved it, repeat the call.`,
		Example: "  claw call server_health --param urls=https://example.com",
		Args:    operands(1, 1),
		RunE: c.withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			ctx, stop := interruptible(cmd)
			defer stop()
			tool, closeTool, err := a.OpenTool(ctx, args[0], warn)
			if err != nil {
				return err
			}
			defer closeTool()
			request := gateway.Request{Declared: tool.Declared, Recheck: tool.Recheck}
			if request.Call, err = flags.call(tool.Name, "", tool.Declared.Schema); err != nil {
				return err
			}
			if dryRun {
				return c.dryRun(ctx, a, request)
			}
			g, err := a.Gateway()
			if err != nil {
				return err
			}
			return c.finishCall(ctx, g, c.judge(ctx, a, g, request, wait), tool)
		}),
	}
	flags.add(cmd)
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for a person's answer if the call is held")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the verdict, but run and record nothing")
	return cmd
}

func (c *cli) dryRun(ctx context.Context, a *app.App, r gateway.Request) error {
	trial, err := a.Trial()
	if err != nil {
		return err
	}
	trial.Declare = func(call.Call) actions.Declaration { return r.Declared }
	facts, decision := trial.Judge(ctx, policies.Case{Call: r.Call})
	c.printExplanation(review.Explain(r.Call.Tool, facts, decision))
	return exitFor(decision.Verdict)
}

func exitFor(verdict call.Verdict) error {
	return map[call.Verdict]error{call.Deny: exitError{code: exitDenied}, call.RequireApproval: exitError{code: exitWaiting}}[verdict]
}

// judge announces a held call, since no gateway may be running to do that.
func (c *cli) judge(ctx context.Context, a *app.App, g *gateway.Gateway, request gateway.Request, wait bool) gateway.Ruling {
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	later := &app.Live{Stores: a.Stores, File: c.config}
	_, ruling := gateway.JudgeAndWait(ctx, a.Log, gateway.FirstThen(g, later.Gateway), request, func(held gateway.Ruling) context.Context {
		if wait {
			warn("%s", stopMessage(held))
			go app.KeepUp(waiting, func() *app.App { return a })
		} else {
			a.Notifier().Flush(ctx)
			stop()
		}
		return waiting
	})
	return ruling
}

func stopMessage(ruling gateway.Ruling) string {
	if ruling.Verdict != call.RequireApproval {
		return "denied: " + ruling.Reason
	}
	return fmt.Sprintf("held: %s A person can allow it with: %s", ruling.Reason, ruling.WayToApprove("claw"))
}

func (c *cli) finishCall(ctx context.Context, g *gateway.Gateway, ruling gateway.Ruling, tool gateway.Runner) error {
	reply := g.Finish(ctx, ruling, tool, warn)
	exit, message := exitFor(ruling.Verdict), stopMessage(ruling)
	if _, misfit := errors.AsType[actions.ArgumentError](ruling.Err); misfit {
		exit, message, reply.Error = exitError{code: exitUsage}, "error: "+ruling.Reason, ruling.Reason
	} else if reply.Failure != nil {
		exit, message = exitError{code: exitFailed}, "error: "+reply.Error
	}
	if c.json {
		c.out.json(reply)
		return exit
	}
	if reply.Result != nil {
		c.out.raw(reply.Result)
	}
	if exit != nil {
		warn("%s", message)
	}
	return exit
}
