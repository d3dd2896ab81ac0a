package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"claw/gateway/app"
	"claw/policies/call"
)

func (c *cli) toolsCommand() *cobra.Command {
	show := func(strict bool) func(*cobra.Command, []string) error {
		return c.withApp(func(cmd *cobra.Command, a *app.App, _ []string) error {
			tools := a.Tools(cmd.Context())
			c.printTools(tools)
			if strict && slices.ContainsFunc(tools, func(t app.ToolInfo) bool { return len(t.Problems) > 0 }) {
				return exitError{code: exitFailed}
			}
			return nil
		})
	}
	return group("tools", "See the skills and MCP servers that claw can run",
		&cobra.Command{Use: "list", Short: "List each tool with its permissions and secrets, and what keeps any from running", Args: operands(0, 0), RunE: show(false)},
		&cobra.Command{Use: "check", Short: "List each tool, and exit 1 if any cannot run", Args: operands(0, 0), RunE: show(true)})
}

func (c *cli) printTools(tools []app.ToolInfo) {
	header := []string{"TOOL", "FORMAT", "LEVEL", "NETWORK", "ASKS FOR", "SECRETS", "DESCRIPTION"}
	list(c, tools, "There is no tool. Put a skill's folder under skills in claw's home.", header, func(t app.ToolInfo) []string {
		row := []string{t.Name, t.Format, t.Level, t.Network, strings.Join(t.Permissions, ", "), strings.Join(t.Secrets, ", "), call.Clip(strings.Join(strings.Fields(t.Description), " "))}
		for i := range row {
			row[i] = cmp.Or(row[i], "-")
		}
		return row
	})
	var lines []string
	for _, t := range tools {
		for _, problem := range t.Problems {
			lines = append(lines, "PROBLEM  "+problem)
		}
		for _, note := range t.Notes {
			lines = append(lines, "note     "+cmp.Or(t.Skill, t.Name)+": "+note)
		}
	}
	slices.Sort(lines)
	for _, line := range slices.Compact(lines) {
		if !c.json {
			c.out.line("%s", line)
		}
	}
}
