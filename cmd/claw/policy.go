package main

import (
	"context"
	"errors"
	"math"
	"os"

	"github.com/spf13/cobra"

	"claw/gateway/app"
	"claw/gateway/review"
	"claw/policies/call"
)

func (c *cli) policyCommand() *cobra.Command {
	return group("policy", "Test and explain rules", c.testCommand(), c.evalCommand())
}

type testFlags struct {
	quiet, coverage bool
	junit           string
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
			return c.test(cmd.Context(), stores, paths, flags)
		}),
	}
	cmd.Flags().BoolVarP(&flags.quiet, "quiet", "q", false, "print only failures and the summary")
	cmd.Flags().BoolVar(&flags.coverage, "coverage", false, "list your rules that no sample call fired")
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
