package policies

import "github.com/open-policy-agent/opa/v1/ast"

// An argumentSet has the names under which a rule knows the call's arguments,
// each with its depth: 0 for input.args itself.
type argumentSet map[ast.Var]int

// depth says how far inside the arguments a term lies, or is -1.
func (s argumentSet) depth(term *ast.Term) int {
	ref, isRef := term.Value.(ast.Ref)
	if !isRef {
		ref = ast.Ref{term}
	}
	name, _ := ref[0].Value.(ast.Var)
	if depth, ok := s[name]; ok {
		return depth + len(ref) - 1
	} else if name == "input" && step(ref, 1) == "args" {
		return len(ref) - 2
	}
	return -1
}

// has reports whether a term is an argument, or a part of one.
func (s argumentSet) has(term *ast.Term) bool { return s.depth(term) > 0 }

// argumentNames follows the arguments through imports, := and some … in.
func argumentNames(m module, rule *ast.Rule) argumentSet {
	s := argumentSet{}
	note := func(name *ast.Term, depth int) {
		if variable, ok := name.Value.(ast.Var); ok && depth >= 0 {
			s[variable] = depth
		}
	}
	for _, imported := range m.Imports {
		note(ast.NewTerm(imported.Name()), s.depth(imported.Path))
	}
	ast.WalkExprs(rule, func(expr *ast.Expr) bool {
		if some, ok := expr.Terms.(*ast.SomeDecl); ok {
			// The values of input.args itself are of every type.
			if in, _ := some.Symbols[0].Value.(ast.Call); len(in) > 2 && s.has(in[len(in)-1]) {
				note(in[len(in)-2], s.depth(in[len(in)-1])+1)
			}
		} else if expr.IsAssignment() {
			note(expr.Operand(0), s.depth(expr.Operand(1)))
		}
		return false
	})
	return s
}

// constantsOf returns, by package and name, the rules that are one fixed value.
func constantsOf(modules []module) map[string]map[string]*ast.Term {
	all := map[string]map[string]*ast.Term{}
	for _, m := range modules {
		pkg := m.Package.Path.String()
		if all[pkg] == nil {
			all[pkg] = map[string]*ast.Term{}
		}
		for _, rule := range m.Rules {
			isFixed := !rule.Default && len(rule.Head.Args) == 0 && rule.Body[0].Equal(ast.NewExpr(ast.BooleanTerm(true)))
			if value := rule.Head.Value; isFixed && value != nil && ast.IsConstant(value.Value) {
				all[pkg][rule.Head.Ref().String()] = value
			}
		}
	}
	return all
}
