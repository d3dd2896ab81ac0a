package policies

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/tester"
)

// A TestResult is the result of one sample call or one Rego test.
type TestResult struct {
	Name string `json:"name"`
	File string `json:"file"`
	Line int    `json:"line"`
	// Failure is empty when the test passed.
	Failure string `json:"failure,omitzero"`
}

// parseTests refuses a verdict in a test file, which would pass its tests and never apply.
func (s *sources) parseTests() ([]module, error) {
	modules, err := parse(s.tests)
	if err != nil {
		return nil, err
	}
	for _, m := range modules {
		for _, rule := range m.Rules {
			if m.isLayer() && slices.Contains(kindNames, ruleName(rule)) {
				return nil, errorAt(rule.Location, "a %s rule in a _test.rego file never applies; move it to another file", ruleName(rule))
			}
		}
	}
	return modules, nil
}

// RunRegoTests runs the test_ rules in the policy's _test.rego files.
func (e *Engine) RunRegoTests(ctx context.Context) ([]TestResult, error) {
	if len(e.sources.tests) == 0 {
		return nil, nil
	}
	own := slices.DeleteFunc(slices.Clone(e.sources.Modules), func(s source) bool { return s.Builtin || s.location != "" })
	modules, err := parse(own)
	tests, broken := e.sources.parseTests()
	if err = cmp.Or(err, broken); err != nil {
		return nil, err
	}
	harden(modules)
	modules = append(modules, tests...)
	results, err := tester.NewRunner().SetCompiler(newCompiler()).SetStore(e.sources.store()).SetModules(byFile(modules)).
		StrictBuiltinErrors(true).SetTimeout(Timeout).RunTests(ctx, nil)
	if err != nil {
		return nil, regoError(e.sources.tests[0].File, err)
	}
	var all []TestResult
	for r := range results {
		result := TestResult{Name: r.Name, File: r.Location.File, Line: r.Location.Row}
		switch {
		case r.Skip:
			continue
		case r.Error != nil:
			result.Failure = strings.Join(strings.Fields(r.Error.Error()), " ")
		case r.Fail:
			result.Failure = fmt.Sprintf("%s does not hold", r.Name)
		}
		all = append(all, result)
	}
	slices.SortFunc(all, func(a, b TestResult) int { return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line) })
	return all, nil
}
