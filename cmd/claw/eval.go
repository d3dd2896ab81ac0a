package main

import (
	"cmp"
	"errors"
	"io"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"claw/gateway/app"
	"claw/gateway/review"
	"claw/policies"
	"claw/policies/call"
	"claw/policies/document"
)

type evalFlags struct {
	callFlags
	command, tool, cwd string
}

func (c *cli) evalCommand() *cobra.Command {
	var flags evalFlags
	cmd := &cobra.Command{
		Use:   "eval [FILE|-]",
		Short: "Show a call's actions, and the verdict on each",
		Long: `Show what calls amount to and how each action is judged. The calls or cases come
from FILE or stdin (JSON, JSON lines or YAML), or from --command or --tool.
Nothing is run, dialled or recorded, and the verdict does not set the exit code.`,
		Example: `  claw policy eval --command 'git push --force origin main'
  claw policy eval --tool web_fetch --param url=http://10.0.0.1/
  claw policy eval --json calls.jsonl`,
		Args: operands(0, 1),
		RunE: c.withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			trial, err := a.Trial()
			if err != nil {
				return err
			}
			if a.Team != nil {
				warn("this is under the built-in rules and this machine's; the team's gateway applies its own")
			}
			cases, err := flags.cases(trial, args)
			if err != nil {
				return err
			}
			var unread error
			judged := 0
			for sample, err := range cases {
				if judged++; err != nil {
					unread = cmp.Or(unread, err)
					c.printExplanation(review.Explain("", call.Facts{}, call.Failure(err)))
					continue
				}
				facts, decision := trial.Judge(cmd.Context(), sample)
				c.printExplanation(review.Explain(sample.Name, facts, decision))
			}
			if judged == 0 {
				return errors.New(`no calls were found; write one as {"tool": "Bash", "args": {"command": "ls"}}`)
			}
			return unread
		}),
	}
	flags.add(cmd)
	cmd.Flags().StringVar(&flags.command, "command", "", "judge this shell `text`")
	cmd.Flags().StringVar(&flags.tool, "tool", "", "judge a call of the tool with this `name`")
	cmd.Flags().StringVar(&flags.cwd, "cwd", "", "the `folder` that --command or --tool starts in (default this one)")
	cmd.MarkFlagsMutuallyExclusive("command", "tool")
	return cmd
}

func (f evalFlags) cases(trial *policies.Trial, args []string) (iter.Seq2[policies.Case, error], error) {
	if f.command == "" && f.tool == "" {
		file, text, err := readInput(args)
		return review.Calls(file, text), err
	}
	if len(args) > 0 {
		return nil, errors.New("give a file, or --command or --tool, but not both; quote a command as one word")
	}
	if f.command != "" {
		f.tool = "Bash"
	}
	one, err := f.call(f.tool, f.cwd, trial.Declare(call.Call{Tool: f.tool}).Schema)
	if f.command != "" && err == nil {
		one.Args["command"] = f.command
	}
	return func(yield func(policies.Case, error) bool) { yield(policies.Case{Call: one}, nil) }, err
}

func readInput(args []string) (file string, text []byte, err error) {
	if len(args) == 1 && args[0] != "-" {
		text, err = document.ReadText(args[0])
		return args[0], text, err
	}
	if len(args) == 0 && term.IsTerminal(int(os.Stdin.Fd())) { //nolint:gosec // a descriptor fits an int
		return "", nil, errors.New("nothing to judge; give a file, --command 'TEXT' or --tool NAME")
	}
	if text, err = io.ReadAll(os.Stdin); err == nil {
		text, err = document.Text(text)
	}
	return "stdin", text, err
}

func (c *cli) printExplanation(e review.Explanation) {
	if c.json {
		c.out.json(e)
		return
	}
	c.out.line("%s  %s", e.Verdict, e.Name)
	var rows [][]string
	for _, a := range e.Actions {
		var rules []string
		for _, f := range a.Findings {
			rules = append(rules, ruleLabel(f))
		}
		for _, f := range a.Waivers {
			rules = append(rules, "waived "+ruleLabel(f))
		}
		rows = append(rows, append(actionCells(a.Action), a.Verdict.String(), strings.Join(slices.Compact(rules), ", ")))
	}
	c.out.table("  ", rows)
	c.out.line("  %s", e.Reason)
}

// actionCells are an action's kind, subject and main facts.
func actionCells(a call.Action) []string {
	notes := slices.Clone(a.Effects)
	note := func(holds bool, text string) {
		if holds {
			notes = append(notes, text)
		}
	}
	switch {
	case a.File != nil:
		note(true, string(a.File.Place))
		note(a.File.Recursive, "recursive")
		note(a.File.Purpose != "", string(a.File.Purpose))
	case a.URL != nil:
		note(true, string(a.URL.Scope))
		note(a.URL.Address != "", a.URL.Address)
		note(a.URL.Trusted, "trusted")
		note(a.URL.SendsFile, "sends a file")
	case a.Command != nil:
		note(!a.Command.Readable, "not readable")
		note(a.Command.Code != "", "code: "+string(a.Command.Code))
	}
	if a.Remote != nil {
		note(true, "on "+string(a.Remote.Kind))
	}
	return []string{string(a.Kind), call.Clip(a.String()), strings.Join(notes, ", ")}
}
