package policies

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/open-policy-agent/opa/v1/ast"

	"claw/policies/actions"
	"claw/policies/call"
	"claw/policies/document"
)

// A Problem is a mistake in a policy that loads.
type Problem struct {
	Location string `json:"location"`
	// Severity is error when a rule does not do what it says, and otherwise warning.
	Severity string `json:"severity"`
	Message  string `json:"message"`
}

// A checker looks for mistakes in the user's rules.
type checker struct {
	*Trial
	// tools are the names of all the tools that claw knows of.
	tools    []string
	modules  []module
	problems []Problem
}

// Check looks for what can never match, what a missing argument slips past, and
// what slows every call. skills are the names of the configured skills.
func (t *Trial) Check(skills []string) ([]Problem, error) {
	modules, err := parse(slices.DeleteFunc(slices.Clone(t.Engine.sources.Modules), func(s source) bool { return s.Builtin || s.location != "" }))
	if err == nil {
		_, err = t.Engine.sources.parseTests()
	}
	if err != nil {
		return nil, err
	}
	c := checker{Trial: t, tools: slices.Concat(skills, t.Finder.ToolNames()), modules: modules}
	for _, list := range t.Engine.sources.lists {
		for _, name := range list.Tools {
			_, tool := call.SplitName(name)
			c.toolName(list.Location, tool)
		}
	}
	for _, m := range modules {
		for _, rule := range m.Rules {
			c.facts(rule)
			if kind := Kind(slices.Index(kindNames, ruleName(rule))); kind >= 0 && m.isLayer() {
				c.verdictRule(kind, rule)
			}
		}
	}
	c.entries()
	c.dataPaths()
	return c.problems, nil
}

func locationOf(at *ast.Location) string { return fmt.Sprintf("%s:%d", at.File, at.Row) }

func (c *checker) report(severity, location, format string, args ...any) {
	if problem := (Problem{location, severity, fmt.Sprintf(format, args...)}); !slices.Contains(c.problems, problem) {
		c.problems = append(c.problems, problem)
	}
}

// toolName reports a name that differs from a known tool's by a slip.
func (c *checker) toolName(location, name string) {
	if slices.Contains(c.tools, name) || strings.ContainsAny(name, "*?") {
		return
	}
	plain := func(s string) string { return strings.Join(call.Words(s), "") }
	letters := func(s string) string { return string(slices.Sorted(slices.Values([]rune(s)))) }
	if at := slices.IndexFunc(c.tools, func(tool string) bool { return plain(tool) == plain(name) }); at >= 0 {
		c.report("error", location, "no known tool is named %q; did you mean %q?", name, c.tools[at])
	} else if near, ok := document.Nearest(name, c.tools); ok && (len(name) > 6 && levenshtein.ComputeDistance(name, near) <= 2 || letters(name) == letters(near)) {
		c.report("warning", location, "no known tool is named %q; did you mean %q?", name, near)
	}
}

// guard returns the one value that a rule's body requires a fact to have.
func guard(rule *ast.Rule, fact string) string {
	for _, expr := range rule.Body {
		if found := comparisonsIn(expr); !expr.Negated && expr.Operator().String() == "equal" && len(found) == 1 && found[0].fact == fact {
			return found[0].value
		}
	}
	return ""
}

var factOfKind = map[string]string{"run": "command", "read": "file", "write": "file", "delete": "file", "connect": "url", "query": "sql", "send": "recipient", "secret": "secret"}

func (c *checker) facts(rule *ast.Rule) {
	for _, found := range comparisonsIn(rule) {
		switch location := locationOf(found.at); found.fact {
		case "tool", "counts.session", "counts.today":
			if server, tool := call.SplitName(found.value); server != "" {
				c.report("error", location, "claw splits %q; use the server %q and the tool %q", found.value, server, tool)
			}
			c.toolName(location, found.value)
		case "command.flags":
			if name := c.Finder.Programs.Canonical(guard(rule, "command.program"), guard(rule, "command.subcommand"), found.value); name != found.value {
				c.report("error", location, "the flag %q is known by its canonical name; write %q", found.value, name)
			}
		case "file.path":
			if strings.HasPrefix(found.value, "~") {
				c.report("error", location, "a path on this machine never starts with ~; build it from input.home")
			}
		}
	}
	action, schema := guard(rule, "action"), c.Declare(call.Call{Tool: guard(rule, "tool")}).Schema
	for _, expr := range rule.Body {
		ast.WalkTerms(expr, func(term *ast.Term) bool {
			path := strings.Split(factOf(term), ".")
			if action != "" && !expr.Negated && path[0] != "remote" && slices.Contains(perAction, path[0]) && path[0] != factOfKind[action] {
				c.report("error", locationOf(term.Location), "a %s action has no input.%s, so this never holds; a rule sees one action at a time", action, path[0])
			}
			if names := schema.Arguments(); len(path) > 1 && path[0] == "args" && names != nil && !slices.Contains(names, path[1]) {
				c.report("error", locationOf(term.Location), "the tool has no argument %q; %s", path[1], document.Suggest(path[1], names))
			}
			return false
		})
		if term, ok := expr.Terms.(*ast.Term); ok && expr.Negated && slices.Contains(alwaysPresent, factOf(term)) {
			c.report("error", locationOf(expr.Location), `input.%s is "" when there is none, so this never holds; compare it with ""`, factOf(term))
		}
	}
}

var alwaysPresent = strings.Fields("server agent user session host cwd workspace command.subcommand recipient.domain recipient.channel")

func (c *checker) verdictRule(kind Kind, rule *ast.Rule) {
	if rule.Default {
		if kind == KindAllow && c.Engine.sources.Builtin == BuiltinOn {
			c.report("warning", locationOf(rule.Location), "default allow has no effect on the built-in allows; for an allowlist, set builtin: restrict in claw.yaml")
		}
		return
	}
	if kind <= KindRequireApproval {
		c.limits(rule, c.Declare(call.Call{Tool: guard(rule, "tool")}).Schema)
	}
	if len(usageOf([]module{{Module: &ast.Module{Rules: []*ast.Rule{rule}}}}).names) > 0 && !slices.ContainsFunc(rule.Body, isIndexed) {
		c.report("warning", locationOf(rule.Location), `this rule runs for every action of every call; add a literal guard, such as input.action == "run"`)
	}
}

// isIndexed reports whether OPA can rule a body out by this condition, without running it.
func isIndexed(expr *ast.Expr) bool {
	if term, ok := expr.Terms.(*ast.Term); ok {
		return !expr.Negated && factOf(term) != ""
	}
	operands := expr.Operands()
	if expr.Negated || len(operands) != 2 {
		return false
	}
	switch expr.Operator().String() {
	case "eq", "equal":
		return isFact(operands[0]) && ast.IsConstant(operands[1].Value) || isFact(operands[1]) && ast.IsConstant(operands[0].Value)
	case ast.Member.Name, "startswith", "endswith", "strings.any_prefix_match", "strings.any_suffix_match":
		return isFact(operands[0]) && ast.IsConstant(operands[1].Value)
	}
	return false
}

// limits reports a limit on an argument that a call can simply leave out.
func (c *checker) limits(rule *ast.Rule, schema *actions.Schema) {
	for _, expr := range rule.Body {
		if expr.Negated || orderings[expr.Operator().String()] == nil {
			continue
		}
		ast.WalkTerms(expr, func(term *ast.Term) bool {
			name, isArgument := strings.CutPrefix(factOf(term), "args.")
			if isArgument && !schema.Requires(name) && !c.testsAbsence(factOf(term)) {
				c.report("error", locationOf(expr.Location), "a call without %s slips past this limit; state what is allowed under not, as in: not input.args.%[1]s <= LIMIT", name)
			}
			return false
		})
	}
}

// testsAbsence reports whether any rule has the fact under a not.
func (c *checker) testsAbsence(fact string) (found bool) {
	for _, m := range c.modules {
		ast.WalkExprs(m.Module, func(expr *ast.Expr) bool {
			if _, isNot := expr.Terms.(*ast.Not); isNot || expr.Negated {
				ast.WalkTerms(expr, func(term *ast.Term) bool {
					found = found || factOf(term) == fact
					return false
				})
			}
			return false
		})
	}
	return found
}

// entries checks the constant entries: their shape, and the ids that are waived.
func (c *checker) entries() {
	var ids []string
	computed := false
	for _, rule := range c.Engine.rules {
		if rule.Kind <= KindRequireApproval {
			ids, computed = append(ids, rule.ID), computed || rule.computedID
		}
	}
	for _, rule := range c.Engine.rules {
		if rule.constant == nil {
			continue
		}
		if _, err := appendEntry(nil, &rule, rule.constant); err != nil {
			c.report("error", rule.Location, "%v", err)
		} else if id := literal(rule.constant); rule.Kind == KindWaive && !slices.Contains(ids, id) {
			remedy := "see the ids in docs/rules.md, or in claw policy eval"
			near, isNear := document.Nearest(id, ids)
			if isNear {
				remedy = fmt.Sprintf("did you mean %q?", near)
			}
			severity := "error"
			if computed && !isNear {
				severity = "warning" // a rule may work that id out
			}
			c.report(severity, rule.Location, "no rule has the id %q; %s", id, remedy)
		}
	}
}

// dataPaths reports a constant path into data that leads nowhere.
func (c *checker) dataPaths() {
	for _, term := range usageOf(c.modules).data {
		ref, _ := term.Value.(ast.Ref)
		var value any = map[string]any(c.Engine.sources.Data)
		for i := 1; step(ref, i) != ""; i++ {
			object, _ := value.(map[string]any)
			next, ok := object[step(ref, i)]
			if !ok && i > 1 {
				c.report("error", locationOf(term.Location), "%v is not in the data; %s", ref[:i+1], document.Suggest(step(ref, i), slices.Sorted(maps.Keys(object))))
			}
			if value = next; !ok {
				break
			}
		}
	}
}
