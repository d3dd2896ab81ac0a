package policies

import (
	"cmp"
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
	typedFun      = strictPrefix + "typed"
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
		if kind := ast.ValueName(x[0].Value); ast.IsScalar(x[0].Value) && kind != "null" {
			return nil, fmt.Errorf("expected a list but got %s", kind)
		}
		return x[0], nil
	})
	register(typedFun, types.NewFunction(types.Args(types.A, types.S), types.A), func(x []*ast.Term) (*ast.Term, error) {
		if kind := ast.ValueName(x[0].Value); kind != literal(x[1]) && kind != "null" {
			return nil, fmt.Errorf("expected %s but got %s", literal(x[1]), kind)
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

// harden rewrites a user's modules.
func harden(modules []module) {
	modules = slices.DeleteFunc(slices.Clone(modules), func(m module) bool { return m.Builtin })
	polarity, constants := polarities(modules), constantsOf(modules)
	for _, m := range modules {
		for _, rule := range m.Rules {
			p := polarity[ruleName(rule)]
			h := hardener{stops: p&^weighed == tightens, arguments: argumentNames(m, rule), constants: constants[m.Package.Path.String()]}
			for branch := rule; branch != nil; branch = branch.Else {
				// Where holding more often could loosen the verdict, a missing value stays undefined.
				if p.of(branch) == tightens {
					branch.Body = negateMissing(branch.Body)
				}
			}
			ast.NewGenericVisitor(func(node any) bool {
				switch n := node.(type) {
				case *ast.Expr:
					h.expr(n)
				case ast.Call:
					hardenCall(n)
				case *ast.Term:
					h.iteration(n)
				}
				return false
			}).Walk(rule)
		}
	}
}

// A hardener rewrites one rule.
type hardener struct {
	// stops says that the rule is a stop, or a helper that only stops use.
	stops     bool
	arguments argumentSet
	constants map[string]*ast.Term
}

// perAction are the facts that only some actions have.
var perAction = []string{"command", "file", "url", "sql", "recipient", "secret", "remote"}

// negateMissing makes not f(input.args.missing) hold, as it does under import
// future.keywords.not. A condition on input.url still needs an action with a URL.
func negateMissing(body ast.Body) ast.Body {
	var out ast.Body
	for _, expr := range body {
		if _, isCall := expr.Terms.([]*ast.Term); isCall && expr.Negated && len(expr.With) == 0 {
			ast.WalkRefs(expr, func(ref ast.Ref) bool {
				if ref[0].Equal(ast.InputRootDocument) && slices.Contains(perAction, step(ref, 1)) {
					out.Append(ast.NewExpr(ast.NewTerm(ref[:2].Copy()).SetLocation(expr.Location)).SetLocation(expr.Location))
				}
				return false
			})
		}
		if expr.Negated {
			inner := &ast.Expr{Terms: expr.Terms, Location: expr.Location}
			expr.Terms, expr.Negated = &ast.Not{Body: ast.NewBody(inner), Location: expr.Location}, false
		}
		out.Append(expr)
	}
	return out
}

func (h hardener) expr(expr *ast.Expr) {
	switch terms := expr.Terms.(type) {
	case *ast.Every:
		terms.Domain = asCollection(terms.Domain)
	case []*ast.Term:
		name := terms[0].String()
		if at, indexed := textOperand[name]; indexed && len(terms) == max(3, at+1) && !isFact(terms[at]) {
			// The index does not look inside a comparison.
			result := ast.CallTerm(terms...).SetLocation(expr.Location)
			expr.Terms = []*ast.Term{operator(ast.NotEqual.Name, expr.Location), result, ast.BooleanTerm(false).SetLocation(expr.Location)}
			return
		}
		if h.stops && !expr.Negated && len(terms) == 3 && (name == ast.Equal.Name || name == ast.Member.Name) {
			terms[1] = h.typedLike(terms[1], terms[2], name)
			if name == ast.Equal.Name {
				terms[2] = h.typedLike(terms[2], terms[1], name)
			}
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

// iteration makes input.args.to[_] an error when to is no list.
func (h hardener) iteration(term *ast.Term) {
	ref, _ := term.Value.(ast.Ref)
	at := slices.IndexFunc(ref[min(1, len(ref)):], isVariable) + 1
	if at == 0 {
		return
	}
	list := ast.NewTerm(ref[:at]).SetLocation(term.Location)
	if at == 1 {
		list = ref[0]
	}
	if h.arguments.has(list) {
		term.Value = append(ast.Ref{asCollection(list)}, ref[at:]...)
	}
}

func isVariable(term *ast.Term) bool {
	_, ok := term.Value.(ast.Var)
	return ok
}

// asCollection makes it an error to look for members in a value that has none.
func asCollection(term *ast.Term) *ast.Term {
	ref, _ := term.Value.(ast.Ref)
	_, isCall := term.Value.(ast.Call)
	if isFact(term) || ref == nil && !isCall && !isVariable(term) || ref.HasPrefix(ast.DefaultRootRef) && ref.IsGround() {
		return term
	}
	return ast.CallTerm(operator(collectionFun, term.Location), term).SetLocation(term.Location)
}

// typedLike makes it an error for an argument to have another type than the
// constant, or the constants, that it is compared with: "true" is not true.
func (h hardener) typedLike(term, other *ast.Term, operation string) *ast.Term {
	other = cmp.Or(h.constants[other.String()], other)
	samples := []*ast.Term{other}
	if list, ok := other.Value.(interface{ Foreach(func(*ast.Term)) }); ok && operation == ast.Member.Name {
		samples = nil
		list.Foreach(func(item *ast.Term) { samples = append(samples, item) })
	}
	if len(samples) == 0 || !h.arguments.has(term) {
		return term
	}
	kind := ast.ValueName(samples[0].Value)
	if kind == "null" || slices.ContainsFunc(samples, func(s *ast.Term) bool { return !ast.IsScalar(s.Value) || ast.ValueName(s.Value) != kind }) {
		return term
	}
	return ast.CallTerm(operator(typedFun, term.Location), term, ast.StringTerm(kind).SetLocation(term.Location)).SetLocation(term.Location)
}

// isFact reports whether term is a part of input whose type claw sets.
func isFact(term *ast.Term) bool {
	ref, ok := term.Value.(ast.Ref)
	return ok && ref[0].Equal(ast.InputRootDocument) && step(ref, 1) != "" && step(ref, 1) != "args" && step(ref, 2) != "flags"
}

func operator(name string, at *ast.Location) *ast.Term {
	return ast.RefTerm(ast.VarTerm(name).SetLocation(at)).SetLocation(at)
}
