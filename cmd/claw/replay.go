package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"claw/audit"
	"claw/gateway/review"
	"claw/gateway/review/history"
	"claw/policies/call"
)

func (c *cli) replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "replay [PATH...]", Short: "Judge the log's calls again, and show the verdicts that change", Args: operands(0, math.MaxInt),
		Long: `Judge the log's calls from their recorded facts, in their sessions' order.

The policy is that of a claw.yaml under PATH, or else the configured one plus the
Rego under PATH. For an edited copy of your rules, add --instead, or the old ones
would apply too. Nothing is run, dialled or recorded.`,
		Example: "  claw policy replay --since 30d new-rule.rego\n  claw policy replay --instead ./policies --fail-on looser\n  claw policy replay --tool Bash --save-cases real.yaml",
	}
	flags := cmd.Flags()
	instead := flags.Bool("instead", false, "use the Rego under PATH in place of the configured files")
	failOn := flags.String("fail-on", "", "exit 1 if any verdict gets `looser`, stricter, or changes in any way")
	casesFile := flags.String("save-cases", "", "also write each distinct call, with its new verdict, to this new `file` of cases")
	samples := flags.Int("samples", 5, "how many calls of each change to show; 0 gives all")
	return c.readsLog(cmd, true, func(cmd *cobra.Command, s source, paths []string) error {
		if !slices.Contains([]string{"", "looser", "stricter", "any"}, *failOn) {
			return fmt.Errorf("--fail-on cannot be %q; use looser, stricter or any", *failOn)
		} else if *instead && len(paths) == 0 {
			return errors.New("--instead needs a PATH with the rules to use")
		}
		trial, err := review.Proposed(s.Stores, c.config, paths, *instead)
		if err != nil {
			return err
		}
		replay := review.Replay{Log: s.log, Filter: s.filter, Policy: trial.Engine, Samples: max(0, *samples)}
		var cases *review.CaseFile
		if *casesFile != "" {
			if cases, err = review.CreateCaseFile(*casesFile, trial); err != nil {
				return err
			}
			replay.Each = func(r *audit.Record, state call.State, d call.Decision) error {
				return cases.Add(cmd.Context(), r, state, d)
			}
		}
		result, err := replay.Run(cmd.Context())
		if cases != nil {
			err = cmp.Or(err, cases.Close())
		}
		if err != nil {
			return failed(err)
		}
		if c.printReplay(result); cases != nil && !c.json {
			c.out.line("saved %s in %s", history.Count(cases.Saved, "case"), *casesFile)
		}
		if cases != nil && cases.Unfit > 0 {
			warn("not saved: %s, whose verdict depends on DNS, the disk or masked text", history.Count(cases.Unfit, "call"))
		}
		if *failOn != "" && result.Judged == 0 {
			return failed(fmt.Errorf("%s has no call to judge, so nothing is proved; check --log and the filters", s.log))
		} else if map[string]int{"looser": result.Looser, "stricter": result.Stricter, "any": result.Looser + result.Stricter}[*failOn] > 0 {
			return exitError{code: exitFailed}
		}
		return nil
	})
}

func (c *cli) printReplay(result review.Replayed) {
	if c.json {
		c.out.json(result)
		return
	}
	section := func(calls review.Sampled, format string, args ...any) {
		if len(calls.IDs) == 0 {
			return
		}
		c.out.line("%s: %s", fmt.Sprintf(format, args...), history.Count(len(calls.IDs), "call"))
		if c.printSamples("  ", calls.Samples); len(calls.IDs) > len(calls.Samples) {
			c.out.line("  and %d more", len(calls.IDs)-len(calls.Samples))
		}
		c.out.line("")
	}
	for _, change := range result.Changes {
		section(change.Sampled, "%-8s  %s → %s  %s", map[bool]string{true: "LOOSER", false: "stricter"}[change.To > change.From], change.From, change.To, change.Rule)
	}
	section(result.Partial, "not judged whole, since text was masked or cut")
	section(result.Unjudged, "not judged, since an error stopped them, or their verdict lay in such text")
	if result.Looser+result.Stricter == 0 {
		c.out.line("%s judged: no verdict changes", history.Count(result.Judged, "call"))
	} else {
		c.out.line("%s judged: %d looser, %d stricter", history.Count(result.Judged, "call"), result.Looser, result.Stricter)
	}
}

func (c *cli) printSamples(indent string, samples []review.Sample) {
	for _, s := range samples {
		c.out.line("%s%s  %s  %s  %s", indent, history.Stamp(s.Time), s.CallID, s.Tool, s.Gist)
	}
}

func (c *cli) suggestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "suggest", Short: "Propose rules from people's answers", Args: operands(0, 0),
		Long: `Where people approved, or rejected, nine times in ten, print the narrowest rule
that would answer for them, with its evidence. Nothing is changed.`,
		Example: "  claw policy suggest > proposed.rego\n  claw policy replay proposed.rego",
	}
	least := cmd.Flags().Int("min", 5, "how many answers a rule needs")
	return c.readsLog(cmd, true, func(cmd *cobra.Command, s source, _ []string) error {
		trial, err := review.Proposed(s.Stores, c.config, nil, false)
		if err != nil {
			return err
		}
		all, err := review.Suggest(cmd.Context(), s.log, s.filter, trial.Engine, max(1, *least))
		if len(all) > 0 && !c.json {
			c.out.line("package claw")
		} else if err == nil && !c.json {
			c.out.line("# No suggestion: nothing that is still asked has %d answers of which nine in ten agree.", *least)
		}
		for _, one := range all {
			if c.json {
				c.out.json(one)
				continue
			}
			c.out.line("")
			c.out.line("# %s on %s: %d approved and %d rejected, by %s.", one.Rule, one.Subject, one.Approved, one.Rejected, strings.Join(one.By, ", "))
			if c.printSamples("#   ", one.Samples); one.AlsoDenies > 0 {
				c.out.line("# Take care: it would also deny %s that no rule stopped.", history.Count(one.AlsoDenies, "call"))
			}
			if one.Unstated != nil {
				c.out.line("# Take care: it holds whatever %s is, since that is masked or cut in the log.", strings.Join(one.Unstated, " or "))
			}
			c.out.text(one.Rego)
		}
		return failed(err)
	})
}
