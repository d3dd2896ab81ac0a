package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"claw/gateway/config"
	"claw/gateway/console"
	"claw/gateway/review/history"
)

// A destination is stdout or a file, in one of some formats.
type destination struct {
	*cli
	cmd          *cobra.Command
	file, format string
	formats      []string
}

func (c *cli) destination(cmd *cobra.Command, formats ...string) *destination {
	d := &destination{cli: c, cmd: cmd, formats: formats}
	cmd.Flags().StringVarP(&d.file, "output", "o", "", "write to this `file`")
	cmd.Flags().StringVar(&d.format, "format", "", strings.Join(formats, " or ")+" (default by the file's name, or else "+formats[0]+")")
	offer(cmd, "format", formats...)
	return d
}

func within(path, dir string) bool {
	return strings.HasPrefix(path+string(filepath.Separator), config.Real(dir)+string(filepath.Separator))
}

// write has all output go there while work runs.
func (d *destination) write(work func(format string) error) error {
	named := strings.ToLower(cmp.Or(d.format, strings.TrimPrefix(filepath.Ext(d.file), "."), d.formats[0]))
	format := cmp.Or(map[string]string{"htm": "html", "md": "markdown", "ndjson": "jsonl", "json": "jsonl"}[named], named)
	if !slices.Contains(d.formats, format) {
		return fmt.Errorf("%q is no format of %s; use %s, in --format or as the file's extension", named, d.cmd.CommandPath(), strings.Join(d.formats, " or "))
	} else if d.file == "" || d.file == "-" {
		return failed(work(format))
	}
	_, absent := os.Stat(d.file)
	if target := config.Real(d.file); within(target, cmp.Or(d.cmd.Flag("log").Value.String(), d.opened.Home.Audit())) ||
		absent == nil && within(target, string(d.opened.Home)) && !slices.Contains([]string{".html", ".md", ".csv", ".jsonl"}, filepath.Ext(target)) {
		return errors.New("--output would write over the log, or another of claw's files; name a file elsewhere")
	}
	file, err := os.OpenFile(d.file, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	before := d.out
	d.out = newOutput(file)
	err = cmp.Or(work(format), d.out.flush(), file.Close())
	if d.out = before; err == nil {
		d.report(map[string]string{"file": d.file}, "wrote %s", d.file)
	}
	return failed(err)
}

func (c *cli) reportCommand() *cobra.Command {
	var evidence evidenceFlags
	cmd := &cobra.Command{
		Use: "report", Short: "Write a report for a reviewer, as HTML or Markdown", Args: operands(0, 0),
		Long: `Write one file that needs no other: whether the log verifies, what deserves a
look, and the period's figures. On a terminal and without --output, HTML goes to
claw-report.html. If the log does not verify, the report says so and claw exits 1.`,
		Example: "  claw audit report --since 7d -o week.html\n  claw audit report --since yesterday --format markdown",
	}
	to := c.destination(cmd, "html", "markdown")
	evidence.add(cmd)
	return c.readsLog(cmd, true, func(cmd *cobra.Command, s source, _ []string) error {
		if to.file == "" && !c.json && cmp.Or(to.format, "html") == "html" && onTerminal() {
			to.file = "claw-report.html"
		}
		integrity, err := evidence.verify(cmd.Context(), s)
		if err != nil {
			return err
		}
		report, err := history.Read(cmd.Context(), s.log, history.Options{Filter: s.filter, Top: 10, Findings: true})
		if report.Integrity = integrity; err != nil {
			return failed(err)
		}
		return cmp.Or(to.write(func(format string) error {
			if c.json && to.file == "" {
				c.out.json(report)
				return nil
			} else if format == "markdown" {
				return report.WriteMarkdown(c.out.w)
			}
			return console.WriteReport(c.out.w, report)
		}), remedy(integrity))
	})
}

func (c *cli) statsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "stats", Short: "Count decisions by rule, tool, host and agent, and time the approvals", Args: operands(0, 0)}
	top := cmd.Flags().Int("top", 10, "how many of each kind")
	return c.readsLog(cmd, true, func(cmd *cobra.Command, s source, _ []string) error {
		if *top < 1 {
			return errors.New("--top must be 1 or more")
		}
		report, err := history.Read(cmd.Context(), s.log, history.Options{Filter: s.filter, Top: *top})
		if err != nil {
			return failed(err)
		} else if c.json {
			c.out.json(report.Stats)
		} else {
			c.printStats(report.Stats)
		}
		if report.Unreadable > 0 {
			return failed(errors.New("some lines or segments of the log cannot be read, and are left out; run claw audit verify"))
		}
		return nil
	})
}

func (c *cli) printStats(stats history.Stats) {
	if all := stats.Decisions; all.Total() == 0 {
		c.out.line("No decisions.")
	} else {
		c.out.line("%s from %s to %s: %d allowed, %d held, %d denied", history.Count(all.Total(), "decision"),
			history.Stamp(stats.First), history.Stamp(stats.Last), all.Allowed, all.Held, all.Denied)
	}
	table := func(rows [][]string) {
		if len(rows) > 1 {
			c.out.line("")
			c.out.table("", rows)
		}
	}
	for _, ranking := range stats.Rankings() {
		rows := [][]string{{fmt.Sprintf("%s (%d)", strings.ToUpper(ranking.Title), ranking.Of), "ALLOWED", "HELD", "DENIED"}}
		for _, t := range ranking.Top {
			rows = append(rows, []string{t.Name, strconv.Itoa(t.Allowed), strconv.Itoa(t.Held), strconv.Itoa(t.Denied)})
		}
		table(rows)
	}
	rows := [][]string{{"ANSWERED BY", "APPROVED", "REJECTED"}}
	for _, a := range stats.Approvers {
		rows = append(rows, []string{a.Name, strconv.Itoa(a.Approved), strconv.Itoa(a.Rejected)})
	}
	if table(rows); stats.Waits.Count > 0 {
		c.out.line("")
		c.out.line("time to approval: %s", stats.Waits)
	}
}
