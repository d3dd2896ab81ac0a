package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/csv"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"claw/audit"
	"claw/gateway/approvals"
	"claw/gateway/review/history"
	"claw/policies"
)

func (c *cli) auditCommand() *cobra.Command {
	return group("audit", "Read and check the audit log", c.listRecords(), c.showRecords(), c.statsCommand(), c.reportCommand(), c.exportCommand(),
		c.showPolicy(), c.verifyCommand(), c.checkpointCommand(), c.keyCommand(), c.archiveCommand())
}

func (c *cli) listRecords() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List the latest records, oldest first", Args: operands(0, 0),
		Long:    "List the latest records that pass every filter, oldest first. Filters ignore case, and * stands for any text.",
		Example: "  claw audit list --since 2h --verdict deny\n  claw audit list --host '*.example.com' --path .env\n  claw audit list --follow --json",
	}
	limit := cmd.Flags().IntP("limit", "n", 50, "how many records; 0 gives all, as --since does")
	follow := cmd.Flags().BoolP("follow", "f", false, "go on printing records as they come")
	return c.readsLog(cmd, true, func(cmd *cobra.Command, s source, _ []string) error {
		if *limit < 0 {
			return errors.New("--limit cannot be negative; use 0 for all records")
		} else if !cmd.Flags().Changed("limit") && !s.filter.Since.IsZero() {
			*limit = 0
		}
		s.filter.Unparsed = c.json
		seen, err := c.each(cmd, s, *limit, *follow, func(records []*audit.Found) error {
			if c.json {
				return c.printLines(records)
			}
			unanswered := history.Unanswered(cmd.Context(), s.log, records)
			for _, r := range records {
				end := map[bool]string{true: "outcome unknown"}[r.AskedInHost() && unanswered[r.CallID] && !*follow]
				c.out.line("%s  %-16s  %-16s  %s  %s  %s", history.Stamp(r.Time), r.CallID, history.Headline(r.Record), r.Tool, history.Summary(r.Record), end)
			}
			return nil
		})
		if seen == 0 && !c.json && !*follow && err == nil {
			c.out.line("The log in %s has no records%s.", s.log, strings.TrimPrefix(s.filter.Describe(history.Stamp), "all records"))
		}
		return failed(err)
	})
}

func (c *cli) printLines(records []*audit.Found) error {
	for _, r := range records {
		c.out.raw(r.Text)
	}
	return nil
}

func (c *cli) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "export", Short: "Write records as JSON lines or CSV", Args: operands(0, 0),
		Long:    "Write all records that pass the filters: as they are stored, for a SIEM, or as CSV\nin which a spreadsheet finds no formula.",
		Example: "  claw audit export --since 30d -o audit.csv\n  claw audit export --since 1m --follow",
	}
	to := c.destination(cmd, "jsonl", "csv")
	follow := cmd.Flags().BoolP("follow", "f", false, "go on writing records as they come")
	return c.readsLog(cmd, true, func(cmd *cobra.Command, s source, _ []string) error {
		return to.write(func(format string) error {
			visit := c.printLines
			s.filter.Unparsed = format == "jsonl"
			if table := csv.NewWriter(c.out.w); format == "csv" {
				c.out.raw([]byte(strings.Join(history.Columns, ",")))
				visit = func(records []*audit.Found) error {
					rows := make([][]string, len(records))
					for i, r := range records {
						rows[i] = history.Cells(r.Record)
					}
					return table.WriteAll(rows)
				}
			}
			_, err := c.each(cmd, s, 0, *follow, visit)
			return err
		})
	})
}

func (c *cli) showRecords() *cobra.Command {
	cmd := &cobra.Command{Use: "show ID", Short: "Tell the story of one call, request or session", Args: operands(1, 1)}
	return c.readsLog(cmd, false, func(cmd *cobra.Command, s source, args []string) error {
		open := map[string]bool{}
		for r, err := range audit.Story(cmd.Context(), s.log, args[0]) {
			if err != nil {
				return failed(err)
			} else if c.json {
				c.out.raw(r.Text)
				continue
			}
			if c.printRecord(r.Record); r.Outcome != nil || r.Approval != nil && r.Approval.Status == approvals.Rejected {
				delete(open, r.CallID)
			} else if r.Event == audit.EventDecision && (r.WentAhead() || r.AskedInHost()) {
				open[r.CallID] = true
			}
		}
		if len(open) > 0 {
			c.out.line("outcome unknown for %s", history.Count(len(open), "call"))
		}
		return nil
	})
}

func (c *cli) printRecord(r audit.Record) {
	c.out.line("%s  record %d  call %s  %s  %s", history.Stamp(r.Time), r.Seq, r.CallID, history.Headline(r), strings.Join(history.Details(r), "  "))
	if r.Call != nil {
		c.printCall(*r.Call)
	}
	if r.Verdict != nil {
		var rows [][]string
		for _, action := range history.Actions(r) {
			row := actionCells(action.Action)
			for _, f := range action.Findings {
				row = append(row, f.Verdict.String()+" "+ruleLabel(f))
			}
			for _, f := range action.Waivers {
				row = append(row, "waived "+ruleLabel(f))
			}
			rows = append(rows, row)
		}
		c.out.table(strings.Repeat(" ", 11), rows)
		c.out.field("reason", r.Reason)
		c.out.field("policy", r.Policy)
	}
	c.out.line("")
}

func (c *cli) showPolicy() *cobra.Command {
	cmd := &cobra.Command{
		Use: "policy DIGEST", Short: "Print the policy that a record names", Args: operands(1, 1),
		Long: "Print the rules and data that were in force under a digest, or the start of one.\nWith --json it also holds the built-in rules, and its SHA-256 is the digest.",
	}
	return c.readsLog(cmd, false, func(cmd *cobra.Command, s source, args []string) error {
		kept, err := s.log.Policies(cmd.Context(), strings.ToLower(args[0]))
		if err != nil || len(kept) != 1 {
			return failed(cmp.Or(err, fmt.Errorf("%d kept policies have a digest that starts with %q; copy one from: claw audit show ID", len(kept), args[0])))
		}
		if fmt.Sprintf("%x", sha256.Sum256(kept[0].Text)) != kept[0].Name {
			warn("this text does not match its digest: a secret was masked in it, or it was edited")
		}
		if c.json {
			_, _ = c.out.w.Write(kept[0].Text) // flush reports it
			return nil
		}
		text, err := policies.Listing(kept[0].Text)
		c.out.text(text)
		return failed(err)
	})
}
