package policies

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"claw/policies/call"
)

// Every deny, require_approval, allow, waive and label rule of a layer becomes
// a member of one set, claw_fired. One index look-up then serves all five
// kinds, and each member says which rule made it.
const firedName = "claw_fired"

// kindNames start with the verdicts, in their order.
var kindNames = []string{"deny", "require_approval", "allow", "waive", "label"}

// A Kind is one of the five rule names that claw reads.
type Kind int

// The kinds of rule.
const (
	KindDeny Kind = iota
	KindRequireApproval
	KindAllow
	KindWaive
	KindLabel
)

func (k Kind) String() string { return kindNames[k] }

func (k Kind) verdict() call.Verdict { return call.Verdict(k) } //nolint:gosec // only for the first three kinds

// A Rule describes one rule of the policy.
type Rule struct {
	Kind Kind
	// ID is the rule's own id if that is a constant, and otherwise one that
	// depends only on the rule's wording.
	ID string
	// Reason and Hint are as written; Reason may be a sprintf format.
	Reason, Hint string
	OnceOnly     bool
	Location     string
	Builtin      bool
	// computedID is set when the entry works out its own id.
	computedID     bool
	namesApprovers bool
	// mustFire is set when the rule fires even if its entry is undefined.
	mustFire bool
	// whole is set when the entry is the value of a rule written with :=.
	whole bool
	// constant is the entry, when it depends on nothing.
	constant *ast.Term
	at       *ast.Location
}

// A gatherer rewrites the layers' rules into members of claw_fired.
type gatherer struct {
	restrict bool
	rules    []Rule
}

// gather rewrites the modules of one layer.
func (g *gatherer) gather(layer []module, used usage) error {
	whole := map[string]bool{}
	for _, m := range layer {
		for _, rule := range m.Rules {
			whole[ruleName(rule)] = whole[ruleName(rule)] || !standsAlone(rule)
		}
	}
	read := map[string]bool{}
	for _, m := range layer {
		var rules []*ast.Rule
		for _, rule := range m.Rules {
			name := ruleName(rule)
			kind := Kind(slices.Index(kindNames, name))
			if kind < 0 || whole[name] || used.names[name] {
				rules = append(rules, rule)
			}
			switch {
			case kind < 0, read[name], m.Builtin && g.restrict && kind == KindAllow:
			case len(rule.Head.Ref()) > 1 || len(rule.Head.Args) > 0:
				return errorAt(rule.Location, `claw cannot read %v; write it as: %s contains "why" if { … }`, rule.Head.Ref(), name)
			case whole[name]:
				read[name] = true
				rules = append(rules, g.member(m, kind, rule, ast.VarTerm(name).SetLocation(rule.Location), nil))
			case !rule.Default:
				own := rule.Copy()
				rules = append(rules, g.member(m, kind, rule, entryOf(own), own.Body))
			}
		}
		m.Rules = rules
	}
	return nil
}

// standsAlone reports whether a rule's result is independent of its namesakes'.
// A default, an else or a value that could conflict is not.
func standsAlone(rule *ast.Rule) bool {
	if rule.Head.RuleKind() == ast.MultiValue {
		return true
	}
	if rule.Else != nil || rule.Head.Value == nil {
		return false
	}
	return rule.Head.Value.Equal(ast.BooleanTerm(!rule.Default)) || !rule.Default && ruleName(rule) != "allow" && buildsText(rule.Head.Value)
}

func entryOf(rule *ast.Rule) *ast.Term {
	if rule.Head.RuleKind() == ast.MultiValue {
		return rule.Head.Key
	}
	return rule.Head.Value
}

// member makes the rule `claw_fired contains [index, [entry | wording]] if body`.
// The inner list is empty when the entry is undefined, and the rule still fires.
// A nil body stands for reading a whole rule's value.
func (g *gatherer) member(m module, kind Kind, from *ast.Rule, entry *ast.Term, body ast.Body) *ast.Rule {
	at := from.Location
	rule := Rule{Kind: kind, Builtin: m.Builtin, Location: m.location, at: at, whole: body == nil}
	if rule.Location == "" {
		rule.Location = fmt.Sprintf("%s:%d", at.File, at.Row)
	}
	conditions, wording := splitWording(body, entry)
	rule.describe(entry, wording, from)
	if rule.mustFire = kind != KindAllow && kind != KindWaive && isWording(entry, wording); rule.mustFire {
		body = conditions
	} else {
		wording = nil
	}

	key := ast.ArrayTerm(ast.IntNumberTerm(len(g.rules)))
	switch {
	case body == nil:
		key = ast.ArrayTerm(ast.IntNumberTerm(len(g.rules)), ast.ArrayTerm(entry))
	case ast.IsConstant(entry.Value):
		rule.constant = entry
	default:
		value := ast.VarTerm(strictPrefix + "entry").SetLocation(at)
		wording.Append(ast.Assign.Expr(value, entry).SetLocation(at))
		key = ast.ArrayTerm(ast.IntNumberTerm(len(g.rules)), ast.ArrayComprehensionTerm(value.Copy(), wording).SetLocation(at))
	}
	if len(body) == 0 {
		body = ast.NewBody(ast.NewExpr(ast.BooleanTerm(true)).SetLocation(at))
	}
	g.rules = append(g.rules, rule)
	head := ast.NewHead(firedName, key.SetLocation(at))
	head.Location = at
	return &ast.Rule{Head: head, Body: body, Location: at, Module: m.Module}
}

// isWording reports whether an entry only words a result. One that looks
// something up, or iterates, is a condition too.
func isWording(entry *ast.Term, wording ast.Body) bool {
	for name := range varsOf(append(slices.Clone(wording), ast.NewExpr(entry))) {
		if name.IsWildcard() {
			return false
		}
	}
	return buildsText(entry) || isVariable(entry) && len(wording) > 0 || argumentSet(nil).has(entry)
}

// splitWording takes from a body the assignments that only build its entry,
// such as msg := sprintf(…): they are no conditions.
func splitWording(body ast.Body, entry *ast.Term) (conditions, wording ast.Body) {
	if body == nil {
		return nil, nil
	}
	needed := varsOf(entry)
	for i, expr := range slices.Backward(body) {
		name, value := assignment(expr)
		if value == nil || !needed.Contains(name) || !buildsText(value) {
			continue
		}
		if rest := slices.Delete(slices.Clone(body), i, i+1); !varsOf(rest).Contains(name) {
			needed.Update(varsOf(value))
			body, wording = rest, slices.Insert(wording, 0, expr)
		}
	}
	return append(ast.Body{}, ast.NewBody(body...)...), ast.NewBody(wording...)
}

func varsOf(node any) ast.VarSet {
	vars := ast.NewVarSet()
	ast.WalkVars(node, func(v ast.Var) bool { vars.Add(v); return false })
	return vars
}

func assignment(expr *ast.Expr) (ast.Var, *ast.Term) {
	if (expr.IsAssignment() || expr.IsEquality()) && !expr.Negated && len(expr.With) == 0 {
		if name, ok := expr.Operand(0).Value.(ast.Var); ok {
			return name, expr.Operand(1)
		}
	}
	return "", nil
}

func buildsText(term *ast.Term) bool {
	switch v := term.Value.(type) {
	case ast.String, ast.Object, *ast.TemplateString:
		return true
	case ast.Call:
		return v[0].String() == ast.Sprintf.Name || v[0].String() == ast.Concat.Name
	}
	return false
}

// describe fills in what can be told of an entry without evaluating it.
func (r *Rule) describe(entry *ast.Term, wording ast.Body, from *ast.Rule) {
	resolve := func(term *ast.Term) *ast.Term {
		for _, expr := range wording {
			if name, value := assignment(expr); term != nil && term.Value.Compare(name) == 0 {
				return value
			}
		}
		return term
	}
	entry = resolve(entry)
	text := entry.String()
	if !buildsText(entry) {
		text = from.String()
	}
	r.ID = fmt.Sprintf("rule.%.4x", sha256.Sum256([]byte(r.Kind.String()+text)))
	object, ok := entry.Value.(ast.Object)
	if !ok {
		r.Reason, r.computedID = literal(entry), !buildsText(entry) && !ast.IsConstant(entry.Value)
		return
	}
	field := func(name string) *ast.Term { return resolve(object.Get(ast.StringTerm(name))) }
	if id := field("id"); id != nil && ast.IsScalar(id.Value) && literal(id) != "" {
		r.ID = literal(id)
	} else {
		r.computedID = id != nil
	}
	r.Reason, r.Hint = literal(field("reason")), literal(field("hint"))
	r.namesApprovers = field("approvers") != nil || field("approvals") != nil
	r.OnceOnly = field("grantable") != nil && !field("grantable").Equal(ast.BooleanTerm(true))
}

// literal returns a string constant, or the format of a call to sprintf.
func literal(term *ast.Term) string {
	if term == nil {
		return ""
	}
	if c, ok := term.Value.(ast.Call); ok && c[0].String() == ast.Sprintf.Name && len(c) > 1 {
		term = c[1]
	}
	text, _ := term.Value.(ast.String)
	return string(text)
}
