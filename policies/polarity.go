package policies

import "github.com/open-policy-agent/opa/v1/ast"

// A polarity says which way a rule moves the verdict when it holds.
type polarity uint8

const (
	tightens polarity = 1 << iota
	loosens
)

func (p polarity) flipped() polarity { return p>>1 | p&tightens<<1 }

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
		if reached[name]&p != 0 {
			return
		}
		reached[name] |= p
		for _, rule := range rules[name] {
			for ; rule != nil; rule = rule.Else {
				walk(rule.Body, p)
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
