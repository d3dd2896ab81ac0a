package gateway

import (
	"context"
	"errors"

	"claw/audit"
	"claw/gateway/approvals"
	"claw/policies/call"
)

// A Decider is the part of the pipeline that needs nothing of the caller's machine:
// it decides, approves and records. It is a Bench, or a team's gateway that has one.
type Decider interface {
	// Decide has recorded its answer, unless the step is a Preview. Any error denies the call.
	Decide(ctx context.Context, q Question) (Answer, error)
	// Await returns once a request is no longer pending.
	Await(ctx context.Context, id string) (*audit.Approval, error)
}

// The errors of a team's gateway. After ErrOutdated, the Finder has its new settings.
var (
	ErrUnreachable = errors.New("the team's gateway cannot be reached")
	ErrOutdated    = errors.New("the team's settings have changed meanwhile; repeat the call")
)

// A Step is what a Question asks about. The zero Step is a whole call.
type Step string

// The other steps.
const (
	// Preview changes and records nothing.
	Preview Step = "preview"
	// LookUp and Connect are a running skill's. A look-up that is simply allowed is not recorded.
	LookUp  Step = "look_up"
	Connect Step = "connect"
)

// A Question is all that deciding needs to know of a call.
type Question struct {
	ID    string     `json:"id"`
	Step  Step       `json:"step,omitzero"`
	Facts call.Facts `json:"facts"`
	// Basis identifies the settings that the facts were found under. Failure is why there are none.
	Basis   string `json:"basis,omitzero"`
	Failure string `json:"failure,omitzero"`
	Pass    *Pass  `json:"pass,omitzero"`
	// Rejection names the request whose rejection the call has waited for.
	Rejection string `json:"rejection,omitzero"`
	// Stops are those of the asking machine's own rules.
	Stops []call.Finding `json:"stops,omitempty"`
	// Hide names, by value, that machine's secrets which the call holds. The rules must
	// see them, and nothing that is stored may.
	Hide map[string]string `json:"hide,omitempty"`
	// HostPrompts never leaves the machine: an agent's token cannot answer.
	HostPrompts bool `json:"-"`
	// Reporter is the name of the token that another machine has asked with.
	Reporter string `json:"-"`
}

// An Answer is a decision, after any person's part in it.
type Answer struct {
	call.Decision
	// Approval is set when the rules held the call.
	Approval *audit.Approval  `json:"approval,omitzero"`
	Holds    []approvals.Hold `json:"-"`
	// Before is the state of the call's session, and Policy the digest of the rules.
	Before call.State `json:"before,omitzero"`
	Policy string     `json:"policy,omitzero"`
	// Observed says that the verdict of the rules was recorded, and not enforced.
	Observed bool `json:"observed,omitzero"`
	// Covered says of a Preview that an approval or grants would let the call go ahead.
	Covered bool `json:"covered,omitzero"`

	// Under a team's gateway, Console is where requests are answered, and OwnBefore is as in a Pass.
	Console   string     `json:"-"`
	OwnBefore call.State `json:"-"`
}

// Entry is the record of the answer.
func (a Answer) Entry(id string, facts call.Facts) audit.Entry {
	entry := audit.Entry{
		Event: audit.EventDecision, CallID: id, Tool: facts.Call.Name(), Verdict: &a.Verdict, Reason: a.Reason, Rules: a.Rules,
		Call: &facts.Call, Known: facts.Known, ReadOnly: facts.ReadOnly, Changed: facts.Changed,
		Confined: facts.Confined, Marker: facts.Marker, Actions: facts.Actions,
		Findings: a.Stops(), Waivers: a.Waivers, Labels: a.Labels, Approval: a.Approval, Policy: a.Policy,
	}
	if !a.Before.Time.IsZero() {
		entry.State = &a.Before
	}
	if a.Observed {
		entry.Mode = audit.Observe
	}
	return entry
}

func asConnection(entry audit.Entry) audit.Entry {
	entry.Event, entry.About, entry.Call, entry.State = audit.EventConnect, entry.Call, nil, nil
	return entry
}
