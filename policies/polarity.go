package policies

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// A polarity says which way a rule moves the verdict when it holds.
type polarity uint8

const (
	tightens polarity = 1 << iota
	loosens
	// weighed marks a rule whose value is examined, so that holding may move the verdict either way.
	weighed
)

func (p polarity) flipped() polarity { return p&weighed | p&loosens>>1 | p&tightens<<1 }

// of is the polarity of one branch of a rule. One that gives false stands against the rule.
func (p polarity) of(branch *ast.Rule) polarity {
	if entryOf(branch).Equal(ast.BooleanTerm(false)) {
		return p | weighed
	}
	return p
}

// polarities follows deny, allow and the rest through their helpers, by name.
// A helper under not has the opposite polarity, and one may have both.
func polarities(modules []module) map[string]polarity {
	rules := map[string][]*ast.Rule{}
	for _, m := range modules {
		for _, rule := range m.Rules {
			rules[ruleName(rule)] = append(rules[ruleName(rule)], rule)
		}
	}
	reached := map[string]polarity{}
	var reach func(name string, p polarity)
	var walk func(node any, p polarity)
	reach = func(name string, p polarity) {
		if reached[name]&p == p {
			return
		}
		reached[name] |= p
		for _, rule := range rules[name] {
			for ; rule != nil; rule = rule.Else {
				walk(rule.Body, p.of(rule))
				walk(entryOf(rule), p)
			}
		}
	}
	walk = func(node any, p polarity) {
		ast.NewGenericVisitor(func(node any) bool {
			switch n := node.(type) {
			case *ast.Expr:
				if n.Negated {
					walk(&ast.Expr{Terms: n.Terms}, p.flipped())
					return true
				}
				for _, operand := range examined(n) {
					if hasFallback(operand, rules) {
						walk(operand, p|weighed)
					}
				}
			case *ast.Not:
				walk(n.Body, p.flipped())
				return true
			case ast.Var:
				reach(string(n), p)
			case ast.Ref:
				for i := 1; i < len(n) && !n[0].Equal(ast.InputRootDocument); i++ {
					reach(step(n, i), p)
				}
			}
			return false
		}).Walk(node)
	}
	for kind, p := range []polarity{KindDeny: tightens, KindRequireApproval: tightens, KindAllow: loosens, KindWaive: loosens, KindLabel: tightens} {
		reach(kindNames[kind], p)
	}
	return reached
}

// examined returns the operands with which an expression may stop holding as they grow or become true.
func examined(expr *ast.Expr) []*ast.Term {
	if every, ok := expr.Terms.(*ast.Every); ok {
		return []*ast.Term{every.Domain}
	}
	operands := expr.Operands()
	switch name := expr.Operator().String(); {
	case len(operands) != 2:
		return operands
	case name == ast.Member.Name:
		return operands[:1]
	case name == ast.GreaterThan.Name, name == ast.GreaterThanEq.Name:
		return operands[1:]
	case name == ast.Equal.Name && operands[1].Equal(ast.BooleanTerm(true)), name == ast.NotEqual.Name && operands[1].Equal(ast.IntNumberTerm(0)):
		return nil
	}
	return operands
}

// hasFallback reports whether a term has a value even when a condition behind it fails:
// a default, an else, or a collection that is then smaller.
func hasFallback(term *ast.Term, rules map[string][]*ast.Rule) (found bool) {
	ast.WalkTerms(term, func(t *ast.Term) bool {
		if call, ok := t.Value.(ast.Call); ok && call[0].String() == ast.Sprintf.Name {
			return true // it words a reason
		}
		name := literal(t)
		if isVariable(t) {
			name = t.String()
		}
		found = found || ast.IsComprehension(t.Value) || slices.ContainsFunc(rules[name], func(rule *ast.Rule) bool {
			return rule.Default || rule.Else != nil || rule.Head.RuleKind() == ast.MultiValue || !rule.Head.Ref().IsGround()
		})
		return found
	})
	return found
}
