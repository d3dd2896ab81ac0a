package policies

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"claw/policies/call"
	"claw/policies/document"
)

// A Case is a sample call and the verdict that it should get.
type Case struct {
	Name string    `json:"name,omitzero"`
	Call call.Call `json:"call"`
	// Expect lists the acceptable verdicts.
	Expect         document.List[call.Verdict] `json:"expect,omitzero"`
	Rule           string                      `json:"rule,omitzero"`
	ReasonContains string                      `json:"reason_contains,omitzero"`
	// Target stands in for what git and kubectl would find on disk.
	Target *call.Target `json:"target,omitzero"`
	// Labels, Counts and Time add to the state of the call's session.
	Labels call.Set    `json:"labels,omitzero"`
	Counts call.Counts `json:"counts,omitzero"`
	Time   time.Time   `json:"time,omitzero"`

	File string `json:"-"`
	Line int    `json:"-"`
}

// Cases reads the cases in documents. A document is a case, a bare call, a
// list of those, or an object with such a list under cases.
func Cases(docs []document.Document) ([]Case, error) {
	var cases []Case
	for _, doc := range docs {
		if err := doc.Uncut(); err != nil {
			return nil, err
		}
		if list, ok := doc.Member("cases"); ok {
			if err := doc.Decode(&struct {
				Cases []any `json:"cases"`
			}{}); err != nil {
				return nil, err
			}
			doc = list
		}
		for _, item := range doc.Items() {
			c, err := readCase(item)
			if err != nil {
				return nil, err
			}
			cases = append(cases, c)
		}
	}
	return cases, nil
}

func readCase(doc document.Document) (Case, error) {
	c := Case{File: doc.File, Line: doc.Line("")}
	var target any = &c
	if _, bare := doc.Member("tool"); bare {
		if _, mixed := doc.Member("expect"); mixed {
			return c, doc.Errorf("/tool", "a case's tool and args belong under call; write call: {tool: …, args: …}")
		}
		target = &c.Call
	}
	if err := doc.Decode(target); err != nil {
		return c, err
	}
	if c.Call.Tool == "" {
		return c, doc.Errorf("/call", "this names no tool; write call: {tool: …, args: …}")
	}
	if c.Name == "" {
		c.Name = c.Call.Name()
	}
	return c, nil
}

// Check returns how a decision falls short of the case, or "" if it does not.
func (c Case) Check(d call.Decision) string {
	switch {
	case !slices.Contains(c.Expect, d.Verdict):
		return fmt.Sprintf("expected %s, got %s", c.Expected(), d.Verdict)
	case c.Rule != "" && !slices.Contains(d.Rules, c.Rule):
		return fmt.Sprintf("expected the rule %s, got %s", c.Rule, strings.Join(d.Rules, ", "))
	case !strings.Contains(d.Reason, c.ReasonContains):
		return fmt.Sprintf("expected a reason that contains %q", c.ReasonContains)
	}
	return ""
}

// Expected words the acceptable verdicts.
func (c Case) Expected() string {
	names := make([]string, len(c.Expect))
	for i, verdict := range c.Expect {
		names[i] = verdict.String()
	}
	return strings.Join(names, " or ")
}
