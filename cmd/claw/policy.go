package main

import (
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"claw/gateway/app"
	"claw/gateway/review"
	"claw/policies"
	"claw/policies/call"
)

func (c *cli) policyCommand() *cobra.Command {
	return group("policy", "Test, explain, check and improve rules", c.testCommand(), c.evalCommand(), c.checkCommand(), c.replayCommand(), c.suggestCommand(), c.bundleCommand())
}

type testFlags struct {
	quiet, coverage, watch bool
	junit                  string
}

func (c *cli) testCommand() *cobra.Command {
	var flags testFlags
	cmd := &cobra.Command{
		Use:   "test [PATH...]",
		Short: "Run sample calls and Rego tests",
		Long: `Run the sample calls (.yaml, .json, .jsonl) and _test.rego files under each PATH.

A folder with a claw.yaml is tested under that configuration, and anything else
under the configured policy plus the Rego under PATH. With no PATH, the folder of
the configuration is tested. Nothing is run, dialled or recorded.`,
		Args: operands(0, math.MaxInt),
		RunE: c.withStores(func(cmd *cobra.Command, stores *app.Stores, paths []string) error {
			if flags.watch {
				return c.watch(cmd, stores, paths, flags)
			}
			return c.test(cmd.Context(), stores, paths, flags)
		}),
	}
	cmd.Flags().BoolVarP(&flags.quiet, "quiet", "q", false, "print only failures and the summary")
	cmd.Flags().BoolVar(&flags.coverage, "coverage", false, "list your rules that no sample call fired")
	cmd.Flags().BoolVarP(&flags.watch, "watch", "w", false, "run again whenever a rule, a case or the configuration changes")
	cmd.Flags().StringVar(&flags.junit, "junit", "", "also write JUnit XML to this `file`")
	return cmd
}

func (c *cli) test(ctx context.Context, stores *app.Stores, paths []string, flags testFlags) error {
	suites, err := review.Suites(stores, c.config, paths)
	if err != nil {
		return err
	}
	report, err := review.Run(ctx, suites)
	if errors.Is(err, review.ErrNoTests) {
		return failed(err)
	} else if err != nil {
		return err
	}
	if flags.junit != "" {
		text, err := report.JUnit()
		if err == nil {
			err = os.WriteFile(flags.junit, text, 0o644) //nolint:gosec // a report, for CI to read
		}
		if err != nil {
			return failed(err)
		}
	}
	if c.json {
		c.out.json(report)
	} else {
		c.printReport(report, flags)
	}
	if report.Failed > 0 {
		return exitError{code: exitFailed}
	}
	return nil
}

func (c *cli) watch(cmd *cobra.Command, stores *app.Stores, paths []string, flags testFlags) error {
	ctx, stop := interruptible(cmd)
	defer stop()
	for range review.Changes(ctx, stores, c.config, paths) {
		err := c.test(ctx, stores, paths, flags)
		if flushed := c.out.flush(); flushed != nil {
			return failed(flushed)
		}
		complain(err)
		warn("%s: waiting for a change; Ctrl-C ends this", time.Now().Format(time.TimeOnly))
	}
	return nil
}

func (c *cli) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check [PATH...]",
		Short: "Find rules that cannot match, or that a call can slip past",
		Long: `Type-check the rules against the schema of input, and report what can never match,
a limit that a missing argument slips past, and a rule that defeats the index.
PATH is as for claw policy test. Errors exit 1; warnings do not.`,
		Args: operands(0, math.MaxInt),
		RunE: c.withStores(func(_ *cobra.Command, stores *app.Stores, paths []string) error {
			problems := review.Check(stores, c.config, paths)
			for _, p := range problems {
				c.report(p, "%s: %s: %s", p.Location, p.Severity, p.Message)
			}
			if len(problems) == 0 && !c.json {
				c.out.line("no problems")
			}
			if slices.ContainsFunc(problems, func(p policies.Problem) bool { return p.Severity == "error" }) {
				return exitError{code: exitFailed}
			}
			return nil
		}),
	}
}

func (c *cli) printReport(report review.Report, flags testFlags) {
	for _, r := range report.Results {
		switch {
		case r.Failure != "":
			c.out.line("FAIL  %s:%d: %s", r.File, r.Line, r.Name)
			c.out.line("      %s", r.Failure)
			for _, f := range r.Findings {
				c.out.line("      fired: %s %s", f.Verdict, ruleLabel(f))
			}
			if r.Reason != "" {
				c.out.line("      reason: %s", r.Reason)
			}
		case flags.quiet:
		case r.Verdict == nil:
			c.out.line("ok    %-16s  %s", "rego", r.Name)
		default:
			c.out.line("ok    %-16s  %s", r.Verdict, r.Name)
			c.out.line("%24s%s", "", r.Reason)
		}
	}
	if flags.coverage {
		for _, rule := range report.Unfired {
			c.out.line("never fired: %s %s (%s)", rule.Kind, rule.ID, rule.Location)
		}
		if len(report.Unfired) == 0 {
			c.out.line("each of your rules fired")
		}
	}
	c.out.line("%d passed, %d failed", report.Passed, report.Failed)
}

func ruleLabel(f call.Finding) string {
	if f.Location == "" {
		return f.Rule
	}
	return f.Rule + " (" + f.Location + ")"
}
