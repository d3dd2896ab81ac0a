package review

import (
	"regexp"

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
		var skillNames []string
		tools, broken := suite.Skills.Tools()
		for _, tool := range tools {
			skillNames = append(skillNames, tool.Name)
		}
		problems, err := suite.Trial.Check(skillNames)
		if all = append(all, problems...); err != nil {
			all = append(all, problemOf(err))
		}
		for _, err := range broken {
			all = append(all, problemOf(err))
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
