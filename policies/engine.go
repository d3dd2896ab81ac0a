// Package policies compiles Rego rules and decides on calls. Deciding is a pure
// function of a call's facts, its session's state and the policy.
package policies

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"

	"claw/policies/call"
)

// An Engine is a compiled policy. It is safe for concurrent use.
type Engine struct {
	// team, if set, is a policy that this one can only tighten.
	team     *Engine
	sources  *sources
	text     []byte
	digest   string
	rules    []Rule
	compiler *ast.Compiler
	store    storage.Store
	// query binds one variable to each layer's claw_fired.
	query  ast.Body
	layers []ast.Var
	// Only the fields of input that some rule reads are built.
	callFields, actionFields []field
	readsLabels, readsCounts bool
}

// Load reads and compiles a policy.
func Load(options Options) (*Engine, error) {
	s, err := readSources(options)
	if err != nil {
		return nil, err
	}
	return s.load()
}

// LoadRego compiles one module alone, with allow as the default.
func LoadRego(text string) (*Engine, error) {
	return (&sources{Builtin: BuiltinOff, Default: call.Allow, Data: call.Args{}, Modules: []source{{File: "rules.rego", Text: text}}}).load()
}

func (s *sources) load() (_ *Engine, err error) {
	e := &Engine{sources: s, compiler: compilerFor(s.Modules), store: s.store()}
	if e.text, err = s.text(); err != nil {
		return nil, err
	}
	e.digest = fmt.Sprintf("%x", sha256.Sum256(e.text))
	if e.team = s.team; e.team == nil && s.Team != nil {
		if e.team, err = LoadText(s.Team); err != nil {
			return nil, err
		}
	}
	modules, err := parse(s.Modules)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(checkNames(modules, s), checkValues(modules)); err != nil {
		return nil, err
	}
	used := usageOf(modules)
	unread := func(f field) bool { return !used.reads(f.name) }
	e.callFields = slices.DeleteFunc(slices.Clone(fieldsOf(reflect.TypeFor[callInput]())), unread)
	e.actionFields = slices.DeleteFunc(slices.Clone(fieldsOf(reflect.TypeFor[call.Action]())), unread)
	e.readsLabels, e.readsCounts = used.reads("labels"), used.reads("counts")
	return e, e.compile(modules, used)
}

func (e *Engine) compile(modules []module, used usage) error {
	harden(modules)
	g := gatherer{restrict: e.sources.Builtin == BuiltinRestrict}
	var query ast.Body
	for _, pkg := range []string{builtinPackage, userPackage} {
		layer := slices.DeleteFunc(slices.Clone(modules), func(m module) bool {
			return !m.isLayer() || step(m.Package.Path, 1) != pkg
		})
		before := len(g.rules)
		if err := g.gather(layer, used); err != nil {
			return err
		}
		if len(g.rules) > before {
			e.layers = append(e.layers, ast.Var(pkg))
			query.Append(ast.MustParseExpr(pkg + " = data." + pkg + "." + firedName))
		}
	}
	e.rules = g.rules
	if e.compiler.Compile(byFile(modules)); e.compiler.Failed() {
		return regoError("the policy", e.compiler.Errors)
	}
	if len(query) == 0 {
		return nil
	}
	var err error
	e.query, err = e.compiler.QueryCompiler().Compile(query)
	return err
}

// ReadsTime reports whether a verdict may depend on when a call is made.
func (e *Engine) ReadsTime() bool {
	return e.team != nil && e.team.ReadsTime() || slices.ContainsFunc(e.callFields, func(f field) bool { return f.name == "time" }) || bytes.Contains(e.text, []byte("time.now_ns"))
}

// Digest is the SHA-256 of the policy and its data, as JSON.
func (e *Engine) Digest() string { return e.digest }

// Rules lists the policy's rules, the built-in ones first.
func (e *Engine) Rules() []Rule {
	if e.team != nil {
		return slices.Concat(e.team.rules, e.rules)
	}
	return e.rules
}

// KeepsState reports whether any rule sets or reads a session's state.
func (e *Engine) KeepsState() bool {
	return e.team != nil && e.team.KeepsState() || e.readsLabels || e.readsCounts || slices.ContainsFunc(e.rules, func(r Rule) bool { return r.Kind == KindLabel })
}
