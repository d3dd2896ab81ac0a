package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"claw/audit"
	"claw/gateway/app"
	"claw/gateway/approvals"
	"claw/policies/call"
)

func (c *cli) auditCommand() *cobra.Command {
	return group("audit", "Read and check the audit log", c.listRecords(), c.showRecords(), c.verifyCommand())
}

func (c *cli) listRecords() *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use: "list", Short: "List the latest records, oldest first", Args: operands(0, 0),
		RunE: c.withStores(func(_ *cobra.Command, stores *app.Stores, _ []string) error {
			if limit < 0 {
				return errors.New("--limit cannot be negative; use 0 for all records")
			}
			var damage error
			var unfinished map[string]bool
			if !c.json {
				unfinished, damage = audit.Unfinished(stores.Home.Audit())
			}
			listed := 0
			for line, err := range audit.Last(stores.Home.Audit(), limit) {
				var record audit.Record
				if err == nil {
					record, err = line.Record()
				}
				switch listed++; {
				case err != nil:
					damage = err // the other records are still worth seeing
				case c.json:
					c.out.raw(line.Text)
				default:
					c.out.line("%s  %-16s  %-16s  %s  %s", stamp(record.Time), record.CallID, headline(record), record.Tool, summary(record, unfinished))
				}
			}
			if listed == 0 && !c.json {
				c.out.line("The log in %s has no records.", stores.Home.Audit())
			}
			return failed(damage)
		}),
	}
	cmd.Flags().IntVarP(&limit, "limit", "n", 50, "how many records; 0 gives all")
	return cmd
}

// headline is a record's one-word gist.
func headline(r audit.Record) string {
	switch {
	case r.Verdict != nil && r.Event == audit.EventConnect:
		return "connect " + r.Verdict.String()
	case r.Verdict != nil:
		return r.Verdict.String()
	case r.Approval != nil:
		return r.Approval.Status
	case r.Outcome != nil:
		return "outcome " + r.Outcome.Status
	}
	return r.Event
}

func summary(r audit.Record, unfinished map[string]bool) string {
	var parts []string
	if r.Call != nil {
		parts = append(parts, call.Clip(argsText(r.Call.Args)))
	} else if len(r.Actions) > 0 {
		parts = append(parts, r.Actions[0].Subject())
	}
	if r.Verdict != nil && *r.Verdict != call.Allow {
		parts = append(parts, "["+strings.Join(r.Rules, ", ")+"]")
	}
	if parts = append(parts, details(r)...); r.Call != nil && unfinished[r.CallID] {
		parts = append(parts, "outcome unknown")
	}
	return strings.Join(parts, "  ")
}

// details are what a record says besides its call and verdict.
func details(r audit.Record) []string {
	var parts []string
	add := func(label, value string) {
		if value != "" {
			parts = append(parts, label+value)
		}
	}
	if a := r.Approval; a != nil {
		if add("request ", a.ID); a.Status == approvals.InHost {
			add("", "asked in the host's prompt")
		}
		add("answered by ", a.By)
		add("note: ", a.Note)
		add("grant ", strings.Join(a.Grants, ", "))
	}
	if r.Mode == "observe" {
		add("", "observe mode: not enforced")
	}
	add("given ", strings.Join(r.Secrets, ", "))
	if r.Outcome != nil {
		if r.Outcome.DurationMS > 0 {
			add("", fmt.Sprintf("%d ms", r.Outcome.DurationMS))
		}
		add("", r.Outcome.Error)
	}
	if r.Verdict == nil {
		add("", r.Reason)
	}
	return parts
}

func (c *cli) showRecords() *cobra.Command {
	return &cobra.Command{
		Use: "show ID", Short: "Tell the story of one call or request", Args: operands(1, 1),
		RunE: c.withStores(func(_ *cobra.Command, stores *app.Stores, args []string) error {
			lines, err := audit.Story(stores.Home.Audit(), args[0])
			open := false
			for _, line := range lines {
				record, _ := line.Record() // Story has read it
				if c.json {
					c.out.raw(line.Text)
					continue
				}
				c.printRecord(record)
				open = record.Outcome == nil && (open || record.MayRun())
			}
			if open {
				c.out.line("outcome unknown")
			}
			return failed(err)
		}),
	}
}

func (c *cli) printRecord(r audit.Record) {
	c.out.line("%s  record %d  call %s  %s  %s", stamp(r.Time), r.Seq, r.CallID, headline(r), strings.Join(details(r), "  "))
	if r.Call != nil {
		c.printCall(*r.Call)
		var rows [][]string
		for _, action := range r.Actions {
			rows = append(rows, actionCells(action))
		}
		for _, f := range r.Findings {
			if f.Action >= 0 && f.Action < len(rows) {
				rows[f.Action] = append(rows[f.Action], f.Verdict.String()+" "+ruleLabel(f))
			}
		}
		c.out.table(strings.Repeat(" ", 11), rows)
		c.out.field("reason", r.Reason)
		c.out.field("policy", r.Policy)
	}
	c.out.line("")
}

func (c *cli) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "verify", Short: "Check every record's hash and its place in the chain", Args: operands(0, 0),
		RunE: c.withStores(func(_ *cobra.Command, stores *app.Stores, _ []string) error {
			result := struct {
				OK bool `json:"ok"`
				audit.Summary
				Error string `json:"error,omitzero"`
			}{OK: true}
			var err error
			if result.Summary, err = audit.Verify(stores.Home.Audit()); err != nil {
				if result.OK, result.Error = false, err.Error(); c.json {
					c.out.json(result)
				}
				return failed(fmt.Errorf("%w; do not rely on the log from there on, and compare it with a backup", err))
			}
			if result.Records == 0 {
				c.report(result, "The log in %s has no records.", stores.Home.Audit())
			} else {
				c.report(result, "ok: %s in an unbroken chain; the last hash is %s", count(int(result.Records), "record"), result.Head) //nolint:gosec // a count of lines
			}
			return nil
		}),
	}
}
