//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestFilesThatAreLinksIntoADotfilesRepository(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write(m.project+"/rules.rego", "package claw\ndeny contains \"no\" if input.tool == \"t\"")
	m.write(m.project+"/team/data.yaml", "a: 1")
	m.write(m.project+"/s.json", "{}")
	m.write(m.home+"/.claw/policies/cases.yaml", "- {name: a, call: {tool: t}, expect: deny}")
	m.run("", "sh", "-ec", `mkdir ~/.claude; ln -s "$PWD/s.json" ~/.claude/settings.json; ln -s "$PWD/rules.rego" "$PWD/team" ~/.claw/policies/`)
	m.claw("policy", "test")
	m.claw("policy", "check")
	for file, want := range map[string]string{
		"rules.rego": "deny", "~/.claw/policies/rules.rego": "deny", "team/new.rego": "deny", "s.json": "require_approval", "notes": "allow",
	} {
		out, _ := m.run(fmt.Sprintf(`{"name":"shell","arguments":{"command":"echo x > %s"}}`, file), "claw", "hook", "generic")
		if !strings.Contains(out, `"`+want+`"`) {
			t.Errorf("%s: want %s, got %s", file, want, out)
		}
	}
}
