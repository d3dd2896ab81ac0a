package call

import (
	"fmt"
	"slices"
	"strings"
)

// A Verdict is what happens to a call or an action. Lower is stricter, and the
// zero Verdict denies.
type Verdict uint8

// The verdicts.
const (
	Deny Verdict = iota
	RequireApproval
	Allow
)

var verdictNames = []string{"deny", "require_approval", "allow"}

func (v Verdict) String() string { return verdictNames[v] }

// MarshalText gives the verdict's name.
func (v Verdict) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText reads a verdict's name, in any letter case.
func (v *Verdict) UnmarshalText(text []byte) error {
	index := slices.Index(verdictNames, strings.ToLower(strings.TrimSpace(string(text))))
	if index < 0 {
		return fmt.Errorf("%q is not a verdict; use allow, deny or require_approval", text)
	}
	*v = Verdict(index) //nolint:gosec // an index into three names
	return nil
}

// The ids of findings that no Rego rule made.
const (
	RuleError    = "claw.error"
	RuleDefault  = "claw.default"
	RuleRejected = "claw.rejected"
)

// A Finding is one rule's verdict on one action.
type Finding struct {
	Rule    string  `json:"rule"`
	Verdict Verdict `json:"decision"`
	// Action is an index into the call's actions.
	Action int    `json:"action"`
	Reason string `json:"reason,omitzero"`
	Hint   string `json:"hint,omitzero"`
	// Location is the rule's file and line.
	Location string `json:"location,omitzero"`
	// OnceOnly is set by a rule marked grantable: false.
	OnceOnly bool `json:"once_only,omitzero"`
	Quorum
	// Local is set when the rule is a machine's own, under a team's policy.
	Local bool `json:"local,omitzero"`
}

// A Quorum is who must approve. Under any but the zero one, nobody approves a call of their own.
type Quorum struct {
	// Approvers is their group, or empty for any.
	Approvers string `json:"approvers,omitzero"`
	// Approvals is how many people, or 0 for one.
	Approvals int `json:"approvals,omitzero"`
}

// MaxApprovals is the most that a rule can ask for.
const MaxApprovals = 5

// Describe words it.
func (q Quorum) Describe() string {
	text := "one other person"
	if q.Approvals > 1 {
		text = fmt.Sprint(q.Approvals, " other people")
	}
	if q.Approvers != "" {
		text += " in the group " + q.Approvers
	}
	return text
}

// A Decision is the verdict on a whole call. The zero Decision denies.
type Decision struct {
	Verdict Verdict `json:"decision"`
	Reason  string  `json:"reason"`
	// Rules are the ids of the rules behind Reason.
	Rules []string `json:"rules"`
	// Findings hold at least one entry for each action that was judged.
	Findings []Finding `json:"findings,omitempty"`
	// Waivers are the findings that a waive rule lifted.
	Waivers []Finding `json:"waivers,omitempty"`
	// Labels are those that the call adds to its session if it goes ahead.
	Labels Set `json:"labels,omitempty"`
}

// Failure is the decision on a call that could not be judged or recorded.
func Failure(err error) Decision {
	return Decision{Verdict: Deny, Reason: err.Error(), Rules: []string{RuleError}}
}

// Stops returns the findings that deny or hold.
func (d Decision) Stops() []Finding {
	var stops []Finding
	for _, finding := range d.Findings {
		if finding.Verdict != Allow {
			stops = append(stops, finding)
		}
	}
	return stops
}

// Verdicts returns the verdict on each of the call's n actions.
func (d Decision) Verdicts(n int) []Verdict {
	verdicts := make([]Verdict, n)
	judged := make([]bool, n)
	for _, f := range d.Findings {
		if f.Action < n && (!judged[f.Action] || f.Verdict < verdicts[f.Action]) {
			verdicts[f.Action], judged[f.Action] = f.Verdict, true
		}
	}
	return verdicts
}
