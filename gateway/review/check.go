package review

import (
	"maps"
	"regexp"
	"slices"

	"claw/gateway/app"
	"claw/policies"
)

// Check finds the problems of the policies that paths would be tested under. One
// that does not load has one problem: why.
func Check(stores *app.Stores, configFile string, paths []string) []policies.Problem {
	suites, err := Suites(stores, configFile, paths)
	if err != nil {
		return []policies.Problem{problemOf(err)}
	}
	var all []policies.Problem
	for _, suite := range suites {
		problems, err := suite.Trial.Check(suite.Skills.Names())
		if all = append(all, problems...); err != nil {
			all = append(all, problemOf(err))
		}
		for _, name := range slices.Sorted(maps.Keys(suite.Skills.Problems)) {
			all = append(all, problemOf(suite.Skills.Problems[name]))
		}
	}
	return all
}

func problemOf(err error) policies.Problem {
	if parts := regexp.MustCompile(`^(.+?:\d+): (.*)`).FindStringSubmatch(err.Error()); parts != nil {
		return policies.Problem{Location: parts[1], Severity: "error", Message: parts[2]}
	}
	return policies.Problem{Location: "claw", Severity: "error", Message: err.Error()}
}
