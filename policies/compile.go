package policies

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"

	"claw/policies/document"
)

// Each layer is a package of its own, so that no helper of a user's can change
// a built-in rule by sharing its name.
const (
	userPackage    = "claw"
	builtinPackage = "claw_builtin"
)

// outside are the built-in functions that reach beyond the input, or whose
// result could not be replayed.
var outside = []string{
	"http.send", "net.lookup_ip_addr", "opa.runtime", "json.match_schema", "json.verify_schema",
	"rand.intn", "uuid.rfc4122",
}

var capabilities = sync.OnceValue(func() *ast.Capabilities {
	c := ast.CapabilitiesForThisVersion()
	c.AllowNet = []string{}
	c.Builtins = slices.DeleteFunc(c.Builtins, func(b *ast.Builtin) bool { return slices.Contains(outside, b.Name) })
	return c
})

// A module is a parsed source.
type module struct {
	source
	*ast.Module
}

func parse(sources []source) ([]module, error) {
	modules, failures := make([]module, len(sources)), make([]error, len(sources))
	var parsing sync.WaitGroup
	for i, src := range sources {
		parsing.Go(func() { modules[i], failures[i] = parseOne(src) })
	}
	parsing.Wait()
	return modules, cmp.Or(failures...)
}

func parseOne(src source) (module, error) {
	parsed, err := ast.ParseModuleWithOpts(src.File, src.Text, ast.ParserOptions{Capabilities: capabilities()})
	if err != nil {
		return module{}, regoError(src.File, err)
	}
	if src.Builtin {
		parsed.Package.Path[1] = ast.StringTerm(builtinPackage)
	} else if parsed.Package.Path[1].Equal(ast.StringTerm(builtinPackage)) {
		return module{}, errorAt(parsed.Package.Location, "package %s is claw's own; use package claw", builtinPackage)
	}
	return module{src, parsed}, nil
}

// isLayer reports whether the module's rules give verdicts.
func (m module) isLayer() bool {
	return m.Builtin || (len(m.Package.Path) == 2 && m.Package.Path[1].Equal(ast.StringTerm(userPackage)))
}

func newCompiler() *ast.Compiler {
	schemas := ast.NewSchemaSet()
	schemas.Put(ast.SchemaRootRef, InputSchema())
	return ast.NewCompiler().WithCapabilities(capabilities()).WithSchemas(schemas)
}

// compilerFor spares the built-in pack, when it stands alone, the stages that only look
// for mistakes. It is embedded, and goes through them in every test with a user's rule.
func compilerFor(modules []source) *ast.Compiler {
	if slices.ContainsFunc(modules, func(m source) bool { return !m.Builtin }) {
		return newCompiler()
	}
	return ast.NewCompiler().WithCapabilities(capabilities()).WithSkipStages(
		ast.StageCheckTypes, ast.StageCheckRecursion, ast.StageCheckRuleConflicts, ast.StageCheckUndefinedFuncs, ast.StageCheckKeywordOverrides,
		ast.StageCheckVoidCalls, ast.StageBuildComprehensionIndices, // its comprehensions only word a message
	)
}

func byFile(modules []module) map[string]*ast.Module {
	files := make(map[string]*ast.Module, len(modules))
	for _, m := range modules {
		files[m.File] = m.Module
	}
	return files
}

func (s *sources) store() storage.Store {
	return inmem.NewFromObjectWithOpts(s.Data, inmem.OptReturnASTValuesOnRead(true))
}

func errorAt(at *ast.Location, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", at.File, at.Row, fmt.Errorf(format, args...))
}

// regoError turns OPA's report into one line with a remedy.
func regoError(file string, err error) error {
	var first *ast.Error
	if all, ok := errors.AsType[ast.Errors](err); ok && len(all) > 0 {
		first = all[0]
	} else if first, ok = errors.AsType[*ast.Error](err); !ok {
		return fmt.Errorf("%s:1: %w; start the file with package claw", file, err)
	}
	at := first.Location
	if at == nil {
		at = &ast.Location{File: file, Row: 1}
	}
	return errorAt(at, "%s; %s", first.Message, remedy(first))
}

func remedy(err *ast.Error) string {
	if detail, ok := err.Details.(*ast.RefErrInvalidDetail); ok && len(detail.OneOf) > 0 && detail.Pos < len(detail.Ref) {
		names := make([]string, len(detail.OneOf))
		for i, name := range detail.OneOf {
			names[i] = strings.Trim(name.String(), `"`)
		}
		return document.Suggest(strings.Trim(detail.Ref[detail.Pos].String(), `"`), names)
	}
	name, undefined := strings.CutPrefix(err.Message, "undefined function ")
	switch {
	case undefined && slices.Contains(outside, name):
		return "a rule may use only its input and data, so put what it needs in data.yaml"
	case undefined:
		return "check its spelling, or define it"
	case strings.Contains(err.Message, "keyword is required"):
		return `write rules in Rego v1, as in: deny contains "why" if { … }`
	case strings.Contains(err.Message, "package expected"), strings.Contains(err.Message, "empty module"):
		return "start the file with package claw"
	case err.Code == ast.UnsafeVarErr:
		return "check its spelling, or give it a value with :="
	case err.Code == ast.TypeErr && err.Details != nil:
		return "make the types agree (" + strings.Join(strings.Fields(strings.Join(err.Details.Lines(), ", ")), " ") + ")"
	}
	return "correct the Rego on or just before this line"
}
