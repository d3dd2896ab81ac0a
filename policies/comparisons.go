package policies

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"

	"claw/policies/actions/address"
	"claw/policies/call"
	"claw/policies/document"
)

// A comparison is a place where a rule compares a part of input with constant text.
type comparison struct {
	// fact is a path such as url.host.
	fact, value string
	at          *ast.Location
}

// factOf returns the constant path of a reference into input, or "".
func factOf(term *ast.Term) string {
	ref, ok := term.Value.(ast.Ref)
	if !ok || !ref[0].Equal(ast.InputRootDocument) {
		return ""
	}
	var steps []string
	for i := 1; step(ref, i) != ""; i++ {
		steps = append(steps, step(ref, i))
	}
	return strings.Join(steps, ".")
}

func comparisonsIn(node any) (all []comparison) {
	add := func(fact, other *ast.Term) {
		values := []*ast.Term{other}
		switch v := other.Value.(type) {
		case ast.Set:
			values = v.Slice()
		case *ast.Array:
			values = nil
			v.Foreach(func(item *ast.Term) { values = append(values, item) })
		}
		for _, value := range values {
			if text, ok := value.Value.(ast.String); ok && factOf(fact) != "" {
				all = append(all, comparison{factOf(fact), string(text), fact.Location})
			}
		}
	}
	ast.NewGenericVisitor(func(node any) bool {
		switch n := node.(type) {
		case *ast.Expr:
			if op := n.Operator().String(); len(n.Operands()) == 2 && slices.Contains([]string{"eq", "equal", "neq", ast.Member.Name}, op) {
				add(n.Operand(0), n.Operand(1))
				add(n.Operand(1), n.Operand(0))
			}
		case *ast.Term:
			// The last step of these is a value too.
			for _, keyed := range []string{"effects", "command.flags", "counts.session", "counts.today"} {
				if key, ok := strings.CutPrefix(factOf(n), keyed+"."); ok {
					all = append(all, comparison{keyed, key, n.Location})
				}
			}
		}
		return false
	}).Walk(node)
	return all
}

// factValues lists the values of each fact that has only a few.
var factValues = sync.OnceValue(func() map[string][]string {
	values := map[string][]string{
		"effects":      call.Effects,
		"time.weekday": strings.Fields("Monday Tuesday Wednesday Thursday Friday Saturday Sunday"),
	}
	var walk func(prefix string, t reflect.Type)
	walk = func(prefix string, t reflect.Type) {
		for _, f := range fieldsOf(t) {
			for _, value := range enums[f.Type] {
				values[prefix+f.name] = append(values[prefix+f.name], fmt.Sprint(value))
			}
			if f.Type.Kind() == reflect.Pointer {
				walk(prefix+f.name+".", f.Type.Elem())
			}
		}
	}
	walk("", reflect.TypeFor[call.Action]())
	return values
})

// impossible says why a fact can never have the value, or returns "".
func (c comparison) impossible() string {
	if valid := factValues()[c.fact]; valid != nil && !slices.Contains(valid, c.value) {
		return document.Suggest(c.value, slices.DeleteFunc(slices.Clone(valid), func(v string) bool { return v == "" }))
	}
	switch server, tool := call.SplitName(c.value); {
	case c.value == "":
	case c.fact == "tool" && strings.HasPrefix(c.value, "mcp__") && server != "":
		return fmt.Sprintf("write input.server == %q and input.tool == %q", server, tool)
	case c.fact == "command.program" && strings.ContainsAny(c.value, "/ "):
		return "use the bare name of the program, and input.command.subcommand for the next word"
	case c.fact == "command.flags" && strings.HasPrefix(c.value, "-") && c.value != "--":
		return fmt.Sprintf("leave out the dashes: %q", strings.TrimLeft(c.value, "-"))
	case c.fact == "url.host":
		if host := address.Parse(c.value, "http")[0].Host; host != c.value && host != "" {
			return fmt.Sprintf("write the host alone, in its usual form: %q", host)
		}
	case c.fact == "url.method" && c.value != strings.ToUpper(c.value):
		return "write it in capitals"
	case slices.Contains([]string{"sql.verb", "sql.object", "url.scheme", "recipient.domain"}, c.fact) && c.value != strings.ToLower(c.value):
		return "write it in lower case"
	case c.fact == "file.name" && strings.Contains(c.value, "/") && c.value != "/":
		return "use input.file.path for a path"
	case c.fact == "file.path" && !strings.ContainsAny(c.value[:1], "/~$"):
		return "a path is absolute, so use input.file.name or endswith"
	}
	return ""
}

// checkValues refuses a comparison that can never hold, since its rule would be
// switched off without a word.
func checkValues(modules []module) error {
	for _, m := range modules {
		if m.Builtin {
			continue
		}
		for _, c := range comparisonsIn(m.Module) {
			if remedy := c.impossible(); remedy != "" {
				return errorAt(c.at, "input.%s is never %q; %s", c.fact, c.value, remedy)
			}
		}
	}
	return nil
}
