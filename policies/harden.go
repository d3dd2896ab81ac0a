package policies

import (
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/types"
)

// Plain Rego passes over a missing or wrongly typed value without a word.
// Facts are typed in Go, but an agent chooses the type of each argument, so
// users' rules are rewritten here to fail loudly instead.

// textOperand is the position of the text that each indexed built-in examines.
// OPA's index skips the rule when that is no string.
var textOperand = map[string]int{
	"startswith": 1, "endswith": 1, "strings.any_prefix_match": 1, "strings.any_suffix_match": 1, "glob.match": 3,
}

// orderings are Rego's <, <=, > and >=, which rank null below every number and
// every number below text.
var orderings = map[string]func(order int) bool{
	"lt":  func(order int) bool { return order < 0 },
	"lte": func(order int) bool { return order <= 0 },
	"gt":  func(order int) bool { return order > 0 },
	"gte": func(order int) bool { return order >= 0 },
}

const (
	strictPrefix  = "claw_"
	collectionFun = strictPrefix + "collection"
)

func init() {
	for name, holds := range orderings {
		register(strictPrefix+name, types.NewFunction(types.Args(types.A, types.A), types.B), func(x []*ast.Term) (*ast.Term, error) {
			if a, b := ast.ValueName(x[0].Value), ast.ValueName(x[1].Value); a != b {
				return nil, fmt.Errorf("cannot compare %s with %s", a, b)
			}
			return ast.BooleanTerm(holds(x[0].Value.Compare(x[1].Value))), nil
		})
	}
	register(collectionFun, types.NewFunction(types.Args(types.A), types.A), func(x []*ast.Term) (*ast.Term, error) {
		if ast.IsScalar(x[0].Value) {
			return nil, fmt.Errorf("expected a list but got %s", ast.ValueName(x[0].Value))
		}
		return x[0], nil
	})
}

func register(name string, decl *types.Function, f func(operands []*ast.Term) (*ast.Term, error)) {
	ast.RegisterBuiltin(&ast.Builtin{Name: name, Decl: decl})
	topdown.RegisterBuiltinFunc(name, func(_ topdown.BuiltinContext, operands []*ast.Term, yield func(*ast.Term) error) error {
		result, err := f(operands)
		if err != nil {
			return err
		}
		return yield(result)
	})
}

func harden(m module) {
	for _, rule := range m.Rules {
		// Where a missing value would loosen the verdict, it stays undefined.
		loosens := m.isLayer() && slices.Contains([]string{"allow", "waive"}, ruleName(rule))
		ast.NewGenericVisitor(func(node any) bool {
			switch n := node.(type) {
			case *ast.Expr:
				hardenExpr(n, loosens)
			case ast.Call:
				hardenCall(n)
			}
			return false
		}).Walk(rule)
	}
}

func hardenExpr(expr *ast.Expr, loosens bool) {
	if expr.Negated && !loosens {
		// As under import future.keywords.not, not f(input.missing) now holds.
		inner := &ast.Expr{Terms: expr.Terms, Location: expr.Location}
		expr.Terms, expr.Negated = &ast.Not{Body: ast.NewBody(inner), Location: expr.Location}, false
		return
	}
	switch terms := expr.Terms.(type) {
	case *ast.Every:
		terms.Domain = asCollection(terms.Domain)
	case []*ast.Term:
		at, indexed := textOperand[terms[0].String()]
		if indexed && at < len(terms) && !isFact(terms[at]) {
			// The index does not look inside a comparison.
			result := ast.CallTerm(terms...).SetLocation(expr.Location)
			expr.Terms = []*ast.Term{operator(ast.NotEqual.Name, expr.Location), result, ast.BooleanTerm(false).SetLocation(expr.Location)}
			return
		}
		hardenCall(terms)
	}
}

func hardenCall(terms []*ast.Term) {
	name := terms[0].String()
	switch {
	case orderings[name] != nil:
		terms[0] = operator(strictPrefix+name, terms[0].Location)
	case name == ast.Member.Name, name == ast.MemberWithKey.Name:
		terms[len(terms)-1] = asCollection(terms[len(terms)-1])
	}
}

// asCollection makes it an error to look for members in an argument that has none.
func asCollection(term *ast.Term) *ast.Term {
	if ref, ok := term.Value.(ast.Ref); !ok || !ref[0].Equal(ast.InputRootDocument) || step(ref, 1) != "args" {
		return term
	}
	return ast.CallTerm(operator(collectionFun, term.Location), term).SetLocation(term.Location)
}

// isFact reports whether term is a part of input whose type claw sets.
func isFact(term *ast.Term) bool {
	ref, ok := term.Value.(ast.Ref)
	return ok && ref[0].Equal(ast.InputRootDocument) && step(ref, 1) != "" && step(ref, 1) != "args" && step(ref, 2) != "flags"
}

func operator(name string, at *ast.Location) *ast.Term {
	return ast.RefTerm(ast.VarTerm(name).SetLocation(at)).SetLocation(at)
}
