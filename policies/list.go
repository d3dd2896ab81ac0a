package policies

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"

	"claw/policies/call"
)

// A List is one of the allow, deny and require_approval lists of claw.yaml.
type List struct {
	Verdict call.Verdict
	// Tools are names, bare or as server__tool, in which * and ? are wildcards.
	Tools []string
	// Location is the list's file and line.
	Location string
}

// Matcher returns what reports whether the list names a tool.
func (l List) Matcher() func(server, tool string) bool {
	pattern := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(l.pattern()) })
	return func(server, tool string) bool { return len(l.Tools) > 0 && pattern().MatchString(server+"\x00"+tool) }
}

// pattern matches a server and a tool with a NUL between them.
func (l List) pattern() string {
	wildcards := strings.NewReplacer(`\*`, `.*`, `\?`, `.`)
	names := make([]string, len(l.Tools))
	for i, name := range l.Tools {
		server, tool := call.SplitName(name)
		if server == "" {
			server = "*"
		}
		names[i] = wildcards.Replace(regexp.QuoteMeta(server) + `\x00` + regexp.QuoteMeta(tool))
	}
	return "(?is)^(?:" + strings.Join(names, "|") + ")$"
}

// module writes the list as the rule that it is short for.
func (l List) module() source {
	guard, hint := `input.action == "call"`, "Use another tool, or ask the user."
	if l.Verdict == call.Allow {
		guard, hint = "true", ""
	}
	const rule = `package claw
%[1]s contains {"id": "config.%[1]s", "reason": sprintf("%%s is on the %[1]s list of claw.yaml.", [input.tool]), "hint": %[2]q} if {
	%[3]s
	regex.match(%[4]s, concat("\u0000", [input.server, input.tool]))
}`
	return source{
		File:     "claw.yaml#" + l.Verdict.String(),
		Text:     fmt.Sprintf(rule, l.Verdict, hint, guard, ast.String(l.pattern())),
		location: l.Location,
	}
}
