package policies

import (
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/open-policy-agent/opa/v1/ast"

	"claw/policies/document"
)

// usage is what a set of modules refers to.
type usage struct {
	// names are the variables and path steps used outside rule names.
	names map[string]bool
	// input holds the fields of input that are read; "" stands for all.
	input map[string]bool
	// data are the references to data, imports included.
	data []*ast.Term
}

func usageOf(modules []module) usage {
	u := usage{names: map[string]bool{}, input: map[string]bool{}}
	var visitor *ast.GenericVisitor
	visitor = ast.NewGenericVisitor(func(node any) bool {
		switch n := node.(type) {
		case *ast.Package:
			return true
		case *ast.Head:
			for _, term := range append([]*ast.Term{n.Key, n.Value}, n.Ref()[1:]...) {
				if term != nil {
					visitor.Walk(term)
				}
			}
			return true
		case *ast.Term:
			return u.note(n, visitor)
		}
		return false
	})
	for _, m := range modules {
		visitor.Walk(m.Module)
	}
	return u
}

// note records one term, and reports whether it has dealt with all inside it.
func (u *usage) note(term *ast.Term, visitor *ast.GenericVisitor) bool {
	switch v := term.Value.(type) {
	case ast.Var:
		u.names[string(v)] = true
		u.input[""] = u.input[""] || v == "input"
	case ast.Ref:
		switch {
		case v[0].Equal(ast.InputRootDocument):
			u.input[step(v, 1)] = true
			for _, rest := range v[1:] {
				visitor.Walk(rest)
			}
			return true
		case v[0].Equal(ast.DefaultRootDocument):
			u.data = append(u.data, term)
		}
		for i := range v {
			u.names[step(v, i)] = true
		}
	}
	return false
}

// step returns the constant name at position i of a reference, if there is one.
func step(ref ast.Ref, i int) string {
	if i >= len(ref) {
		return ""
	}
	name, _ := ref[i].Value.(ast.String)
	return string(name)
}

func (u usage) reads(field string) bool { return u.input[""] || u.input[field] }

func ruleName(rule *ast.Rule) string { return rule.Head.Ref()[0].Value.String() }

// checkNames refuses the mistakes in naming that would switch a rule off
// without a word.
func checkNames(modules []module, s *sources) error {
	modules = slices.DeleteFunc(slices.Clone(modules), func(m module) bool { return m.Builtin })
	used := usageOf(modules)
	roots := slices.Collect(maps.Keys(s.Data))
	helpers := map[string]*ast.Rule{}
	for _, m := range modules {
		roots = append(roots, step(m.Package.Path, 1))
		for _, rule := range m.Rules {
			if err := checkRuleName(m, rule, used, helpers); err != nil {
				return err
			}
		}
	}
	if err := checkLists(modules, s); err != nil {
		return err
	}
	for _, term := range used.data {
		ref, _ := term.Value.(ast.Ref)
		root := step(ref, 1)
		if root != "" && !slices.Contains(roots, root) {
			remedy := "add it as a top-level key of a data.yaml beside the rules"
			if _, ok := document.Nearest(root, roots); ok {
				remedy = document.Suggest(root, roots)
			}
			return errorAt(term.Location, "data.%s is in no data file or package; %s", root, remedy)
		}
	}
	return nil
}

// checkLists refuses `x in data.list` where the data is one value, and no list.
func checkLists(modules []module, s *sources) (err error) {
	for _, m := range modules {
		ast.WalkExprs(m.Module, func(expr *ast.Expr) bool {
			if expr.Operator().String() != ast.Member.Name || len(expr.Operands()) != 2 {
				return false
			}
			if ref, ok := expr.Operand(1).Value.(ast.Ref); ok && ref.HasPrefix(ast.DefaultRootRef) {
				var value any = map[string]any(s.Data)
				for i := range ref[1:] {
					object, _ := value.(map[string]any)
					value = object[step(ref, i+1)]
				}
				if _, isText := value.(string); isText {
					err = errorAt(expr.Location, "%v is one text, and no list; write it as [a] in %s", ref, s.dataFiles[step(ref, 1)])
				}
			}
			return false
		})
	}
	return err
}

func checkRuleName(m module, rule *ast.Rule, used usage, helpers map[string]*ast.Rule) error {
	name := ruleName(rule)
	if slices.Contains(kindNames, name) {
		if !m.isLayer() && (!used.names[name] || !used.imports(m.Package.Path)) {
			return errorAt(m.Package.Location, "the %s rule in %v would never apply; use package claw", name, m.Package)
		}
		return nil
	}
	if name == firedName {
		return errorAt(rule.Location, "the name %s is claw's own; rename the rule", name)
	}
	if meant := misspelt(name); meant != "" && m.isLayer() && !used.names[name] && couldDecide(rule) {
		return errorAt(rule.Location, "nothing uses the rule %s; did you mean %s?", name, meant)
	}
	if rule.Default || rule.Head.RuleKind() == ast.MultiValue || !rule.Head.Ref().IsGround() {
		return nil // sets and objects are meant to be added to
	}
	path := m.Package.Path.String() + "." + rule.Head.Ref().String()
	if first, ok := helpers[path]; ok && first.Location.File != rule.Location.File {
		return errorAt(rule.Location, "%s is also defined at %s:%d, and Rego would merge the two; rename one, or keep both in one file",
			name, first.Location.File, first.Location.Row)
	}
	helpers[path] = rule
	return nil
}

func (u usage) imports(pkg ast.Ref) bool {
	return slices.ContainsFunc(u.data, func(term *ast.Term) bool {
		ref, _ := term.Value.(ast.Ref)
		return ref.HasPrefix(pkg) || pkg.HasPrefix(ref.GroundPrefix())
	})
}

// couldDecide tells a rule with the shape of a verdict from a constant or a function.
func couldDecide(rule *ast.Rule) bool {
	return len(rule.Head.Args) == 0 && (rule.Head.RuleKind() == ast.MultiValue || entryOf(rule).Equal(ast.BooleanTerm(true)))
}

// misspelt returns the kind of rule that an unused name was meant to be.
func misspelt(name string) string {
	name = strings.ToLower(name)
	for _, kind := range kindNames {
		if levenshtein.ComputeDistance(name, kind) <= 2 || strings.HasPrefix(name, kind+"_") {
			return kind
		}
	}
	// What other policy tools call them.
	return map[string]string{
		"denied": "deny", "violation": "deny", "block": "deny", "forbid": "deny", "reject": "deny",
		"ask": "require_approval", "approval": "require_approval", "needs_approval": "require_approval",
		"approval_required": "require_approval", "permit": "allow",
	}[name]
}
