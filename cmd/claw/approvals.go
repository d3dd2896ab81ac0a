package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"claw/gateway/app"
	"claw/gateway/approvals"
	"claw/gateway/config"
	"claw/gateway/review/history"
	"claw/policies/call"
)

func (c *cli) approvalsCommand() *cobra.Command {
	return group("approvals", "Answer the calls that wait for a person",
		c.listApprovals(), c.showApproval(), c.answerCommand(true), c.answerCommand(false), c.grantCommand(), c.listGrants(), c.revokeCommand(), c.watchCommand())
}

func (c *cli) listApprovals() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "list", Short: "List the requests that wait", Args: operands(0, 0),
		RunE: c.withQueue(func(cmd *cobra.Command, stores *app.Stores, _ []string) error {
			rows, err := stores.Desk().List(cmd.Context(), all)
			if err != nil {
				return failed(err)
			}
			list(c, rows, "No request is waiting.", []string{"ID", "STATUS", "LEFT", "AGENT", "TOOL", "HELD"}, func(a approvals.Approval) []string {
				left, held := "", make([]string, len(a.Holds))
				if a.Status == approvals.Pending || a.Status == approvals.Approved {
					left = timeLeft(a.Expires)
				}
				for i, hold := range a.Holds {
					held[i] = hold.Rule + ": " + hold.Subject
				}
				return []string{a.ID, a.Status, left, a.Call.Agent, a.Tool, call.Clip(strings.Join(held, "; "))}
			})
			return nil
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "also list answered and expired requests")
	return cmd
}

func (c *cli) showApproval() *cobra.Command {
	return &cobra.Command{
		Use: "show ID", Short: "Show a request in full", Args: operands(1, 1),
		RunE: c.withQueue(func(cmd *cobra.Command, stores *app.Stores, args []string) error {
			a, err := stores.Desk().Get(cmd.Context(), args[0])
			if err != nil {
				return failed(err)
			}
			if c.json {
				c.out.json(a)
				return nil
			}
			c.out.field("id", a.ID)
			c.out.field("status", a.Status)
			c.out.field("asked", history.Stamp(a.Created))
			if a.Status == approvals.Pending {
				c.out.field("time left", timeLeft(a.Expires))
				c.out.field("quorum", a.Needs())
			}
			c.out.field("answerer", a.AnsweredBy)
			c.out.field("note", a.Note)
			c.printCall(a.Call)
			for _, hold := range a.Holds {
				c.out.line("")
				c.out.field("held", fmt.Sprintf("%s %s", hold.Action, hold.Subject))
				c.out.field("rule", hold.Rule)
				c.out.field("reason", hold.Reason)
				c.out.field("to allow", hold.Lift)
			}
			return nil
		}),
	}
}

func (c *cli) printCall(one call.Call) {
	c.out.field("agent", one.Agent)
	c.out.field("user", one.User)
	c.out.field("host", one.Host)
	c.out.field("session", one.Session)
	c.out.field("cwd", one.Cwd)
	c.out.field("tool", one.Name())
	c.out.field("args", history.ArgsText(one.Args))
}

// lastingFlags say how far a grant reaches.
type lastingFlags struct {
	scope  string
	length config.Duration
}

func (f *lastingFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.scope, "scope", "", "with `session`, grant the same rule on the same subject to that session (for 24h, or --for)")
	offer(cmd, "scope", "session")
	cmd.Flags().Var(&f.length, "for", "grant the same rule on the same subject to that agent for this long, such as 1h")
}

func (f *lastingFlags) lasting() (approvals.Lasting, error) {
	if f.scope != "" && f.scope != "session" && (f.scope != "once" || f.length != 0) {
		return approvals.Lasting{}, errors.New("--scope can only be session; leave it out to approve once")
	}
	return approvals.Lasting{Session: f.scope == "session", For: time.Duration(f.length)}, nil
}

func (c *cli) answerCommand(approve bool) *cobra.Command {
	var flags lastingFlags
	answer := approvals.Answer{Approve: approve}
	cmd := &cobra.Command{
		Use: "reject ID", Short: "Refuse a held call", Args: operands(1, 1),
		RunE: c.withQueue(func(cmd *cobra.Command, stores *app.Stores, args []string) (err error) {
			if answer.Lasting, err = flags.lasting(); err != nil {
				return err
			}
			answer.By = app.Self()
			return c.printAnswer(stores.Desk().Answer(cmd.Context(), args[0], answer))
		}),
	}
	cmd.Flags().StringVar(&answer.Note, "note", "", "why, for the log; a rejection's `text` also reaches the agent")
	if approve {
		cmd.Use, cmd.Short = "approve ID", "Let a held call run once"
		flags.add(cmd)
	}
	return cmd
}

func (c *cli) grantCommand() *cobra.Command {
	var flags lastingFlags
	var last bool
	cmd := &cobra.Command{
		Use: "grant ID|--last", Short: "Stop asking about what a request held", Args: operands(0, 1),
		Example: "  claw approvals grant --last --for 8h",
		RunE: c.withQueue(func(cmd *cobra.Command, stores *app.Stores, args []string) error {
			lasting, err := flags.lasting()
			if err != nil {
				return err
			}
			if id := strings.Join(args, ""); last == (id != "") || lasting == (approvals.Lasting{}) {
				return errors.New("name a request or --last, and say how long; for example: claw approvals grant --last --for 8h")
			}
			return c.printAnswer(stores.Desk().Grant(cmd.Context(), strings.Join(args, ""), app.Self(), lasting))
		}),
	}
	flags.add(cmd)
	cmd.Flags().BoolVar(&last, "last", false, "the call that was held most recently")
	return cmd
}

func (c *cli) printAnswer(a approvals.Approval, grants []approvals.Grant, err error) error {
	if err != nil {
		return failed(err)
	}
	c.report(struct {
		approvals.Approval
		Grants []approvals.Grant `json:"grants,omitempty"`
	}{a, grants}, "%s %s: %s %s", a.ID, a.Status, a.Tool, call.Clip(history.ArgsText(a.Call.Args)))
	if c.json {
		return nil
	}
	if a.Status == approvals.Pending {
		c.out.line("%s", a.Needs())
	}
	for _, g := range grants {
		c.out.line("granted %s: %s on %s, to this %s until %s", g.ID, g.Rule, g.Subject, g.Scope, history.Stamp(g.Expires))
	}
	for _, hold := range a.Holds {
		if len(grants) > 0 && !hold.Grantable {
			c.out.line("not granted: %s on %s asks every time", hold.Rule, hold.Subject)
		}
	}
	return nil
}

func (c *cli) listGrants() *cobra.Command {
	return &cobra.Command{
		Use: "grants", Short: "List the grants in force", Args: operands(0, 0),
		RunE: c.withQueue(func(cmd *cobra.Command, stores *app.Stores, _ []string) error {
			grants, err := stores.Desk().Grants(cmd.Context())
			if err != nil {
				return failed(err)
			}
			list(c, grants, "No grant is in force.", []string{"ID", "LEFT", "AGENT", "SCOPE", "RULE", "SUBJECT"}, func(g approvals.Grant) []string {
				return []string{g.ID, timeLeft(g.Expires), g.Agent, g.Scope, g.Rule, g.Subject}
			})
			return nil
		}),
	}
}

func (c *cli) revokeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "revoke GRANT", Short: "End a grant", Args: operands(1, 1),
		RunE: c.withQueue(func(cmd *cobra.Command, stores *app.Stores, args []string) error {
			g, err := stores.Desk().Revoke(cmd.Context(), args[0], app.User())
			if err == nil {
				c.report(g, "revoked %s: %s on %s", g.ID, g.Rule, g.Subject)
			}
			return failed(err)
		}),
	}
}
