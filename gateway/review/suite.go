// Package review helps people try and examine a policy.
package review

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"claw/gateway/app"
	"claw/gateway/config"
	"claw/gateway/skills"
	"claw/policies"
	"claw/policies/call"
	"claw/policies/document"
)

// A Suite is sample calls and the policy that they are tested under.
type Suite struct {
	Trial *policies.Trial
	Cases []policies.Case
	// Config and Skills are those of its configuration.
	Config *config.Config
	Skills *skills.Set
}

// Suites finds what paths test. A folder with a claw.yaml is tested under it;
// all else under configFile plus the Rego among it. With no paths, the folder of
// the configuration is tested.
func Suites(stores *app.Stores, configFile string, paths []string) ([]Suite, error) {
	if len(paths) == 0 {
		suite, err := configured(stores, configFile)
		return []Suite{suite}, err
	}
	files, err := policies.Files(paths)
	if err != nil {
		return nil, err
	}
	var suites []Suite
	for _, file := range slices.DeleteFunc(slices.Clone(files), func(f string) bool { return filepath.Base(f) != "claw.yaml" }) {
		suite, err := configured(stores, file)
		if err != nil {
			return nil, err
		}
		suites, files = append(suites, suite), without(files, filepath.Dir(file))
	}
	if len(suites) > 0 && !slices.ContainsFunc(files, func(f string) bool { return isCases(f) || policies.IsRego(f) }) {
		return suites, nil
	}
	a, err := app.New(stores, configFile)
	if err != nil {
		return nil, err
	}
	suite, err := newSuite(a, files)
	return append(suites, suite), err
}

// SuiteToBundle is that of a folder, which needs no claw.yaml, or else the configuration's.
// Nothing of this machine's own goes into a folder's.
func SuiteToBundle(stores *app.Stores, configFile string, dirs []string) (suite Suite, err error) {
	if len(dirs) == 0 {
		suite, err = configured(stores, configFile)
	} else if _, absent := os.Stat(filepath.Join(dirs[0], "claw.yaml")); absent == nil {
		suite, err = configured(stores, filepath.Join(dirs[0], "claw.yaml"))
	} else {
		suite, err = alone(stores, dirs[0])
	}
	if err == nil && suite.Config.Bundle != nil {
		err = fmt.Errorf("%s takes its policy from a bundle; name the folder with the team's own rules", suite.Config.File)
	}
	return suite, err
}

// alone is a folder's suite under the default settings.
func alone(stores *app.Stores, dir string) (Suite, error) {
	files, err := policies.Files([]string{dir})
	if err != nil {
		return Suite{}, err
	}
	blank := *stores
	blank.Home = config.Home(config.Absolute(dir))
	a, err := app.New(&blank, "")
	if err != nil {
		return Suite{}, err
	}
	return newSuite(a, files)
}

// Proposed loads the policy that paths propose: that of a claw.yaml among them, or
// else the configured one plus the Rego under them. With instead, that Rego takes
// the place of the configured files.
func Proposed(stores *app.Stores, configFile string, paths []string, instead bool) (*policies.Trial, error) {
	files, err := policies.Files(paths)
	if err != nil {
		return nil, err
	}
	configs := slices.DeleteFunc(slices.Clone(files), func(f string) bool { return filepath.Base(f) != "claw.yaml" })
	switch {
	case len(configs) > 1:
		return nil, fmt.Errorf("%s and %s are two configurations; name one", configs[0], configs[1])
	case len(configs) == 1:
		configFile, files = configs[0], without(files, filepath.Dir(configs[0]))
	case len(paths) > 0 && !instead && !slices.ContainsFunc(files, policies.IsRego):
		return nil, fmt.Errorf("there is no Rego and no claw.yaml in %s; name the proposed rules", strings.Join(paths, ", "))
	}
	a, err := app.New(stores, configFile)
	if err != nil {
		return nil, err
	} else if instead && len(configs) == 0 {
		a.Config.Policies = nil
	}
	return a.Trial(rulesAmong(files)...)
}

func rulesAmong(files []string) []string {
	return slices.DeleteFunc(slices.Clone(files), func(f string) bool { return !policies.IsRego(f) && !policies.IsData(f) })
}

// configured is the suite of one configuration's folder.
func configured(stores *app.Stores, configFile string) (Suite, error) {
	a, err := app.New(stores, configFile)
	if err != nil {
		return Suite{}, err
	}
	dir := filepath.Dir(a.Config.File)
	var files []string
	if _, err := os.Stat(dir); err == nil {
		if files, err = policies.Files(append([]string{dir}, a.Config.Policies...)); err != nil {
			return Suite{}, err
		}
	}
	files = without(files, slices.Concat(a.Config.Skills, stores.Home.OwnFolders(), []string{a.Config.File})...)
	for _, file := range slices.Clone(files) {
		if filepath.Base(file) == "claw.yaml" && filepath.Dir(file) != dir {
			files = without(files, filepath.Dir(file))
		}
	}
	files = slices.DeleteFunc(files, func(file string) bool { return policies.IsData(file) })
	for _, file := range without(files, a.Config.Policies...) {
		if policies.IsRego(file) && !policies.IsRegoTest(file) {
			return Suite{}, fmt.Errorf("%s would never apply; move it into the policies folder, or list it under policies in %s", file, a.Config.File)
		}
	}
	return newSuite(a, files)
}

// without drops the files at or under any of the paths.
func without(files []string, paths ...string) []string {
	var roots []string
	for _, path := range paths {
		roots = append(roots, config.Linked(path)...)
	}
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		const separator = string(filepath.Separator)
		target := config.Real(file) + separator
		return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(target, root+separator) })
	})
}

func isCases(file string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json", ".jsonl"}, strings.ToLower(filepath.Ext(file))) &&
		!policies.IsData(file) && !slices.Contains([]string{"claw.yaml", "compose.yaml"}, filepath.Base(file))
}

func newSuite(a *app.App, files []string) (suite Suite, err error) {
	suite.Config, suite.Skills = a.Config, a.Skills()
	if suite.Trial, err = a.Trial(rulesAmong(files)...); err != nil {
		return suite, err
	}
	for _, file := range slices.DeleteFunc(files, func(f string) bool { return !isCases(f) }) {
		docs, err := document.Read(file)
		if err != nil {
			return suite, err
		}
		cases, err := policies.Cases(docs)
		if err != nil {
			return suite, err
		}
		if i := slices.IndexFunc(cases, func(c policies.Case) bool { return len(c.Expect) == 0 }); i >= 0 {
			return suite, fmt.Errorf("%s:%d: this case expects nothing; add expect: allow, deny or require_approval", file, cases[i].Line)
		}
		suite.Cases = append(suite.Cases, cases...)
	}
	return suite, nil
}

// A Result is one test's result, with the decision if it was a sample call.
type Result struct {
	policies.TestResult
	Expect   []call.Verdict `json:"expect,omitempty"`
	Verdict  *call.Verdict  `json:"decision,omitzero"`
	Reason   string         `json:"reason,omitzero"`
	Findings []call.Finding `json:"findings,omitempty"`
}

// A Report is the result of some suites.
type Report struct {
	Passed  int      `json:"passed"`
	Failed  int      `json:"failed"`
	Results []Result `json:"results"`
	// Unfired are the users' own rules that no sample call fired.
	Unfired []Unfired `json:"unfired"`
}

// Unfired names a rule.
type Unfired struct {
	Kind     string `json:"kind"`
	ID       string `json:"id"`
	Location string `json:"location"`
}

// ErrNoTests is the failure of a run that found nothing to test.
var ErrNoTests = errors.New("no cases were found; write {name, call, expect} in a .yaml, .json or .jsonl file, or test_ rules in a _test.rego")

// Run runs the suites' sample calls and Rego tests.
func Run(ctx context.Context, suites []Suite) (Report, error) {
	var report Report
	for _, suite := range suites {
		for _, c := range suite.Cases {
			_, d := suite.Trial.Judge(ctx, c)
			report.add(Result{policies.TestResult{Name: c.Name, File: c.File, Line: c.Line, Failure: c.Check(d)}, c.Expect, &d.Verdict, d.Reason, decisive(d)})
		}
		tests, err := suite.Trial.Engine.RunRegoTests(ctx)
		if err != nil {
			return report, err
		}
		for _, test := range tests {
			report.add(Result{TestResult: test})
		}
		for _, rule := range suite.Trial.Unfired() {
			if !rule.Builtin {
				report.Unfired = append(report.Unfired, Unfired{rule.Kind.String(), rule.ID, rule.Location})
			}
		}
	}
	if len(report.Results) == 0 {
		return report, ErrNoTests
	}
	return report, nil
}

// decisive returns one finding for each rule behind a decision.
func decisive(d call.Decision) []call.Finding {
	var findings []call.Finding
	for _, id := range d.Rules {
		if i := slices.IndexFunc(d.Findings, func(f call.Finding) bool { return f.Rule == id }); i >= 0 {
			findings = append(findings, d.Findings[i])
		}
	}
	return findings
}

func (r *Report) add(result Result) {
	if r.Results = append(r.Results, result); result.Failure == "" {
		r.Passed++
	} else {
		r.Failed++
	}
}
