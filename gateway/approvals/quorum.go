package approvals

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"claw/audit"
	"claw/gateway/state"
	"claw/policies/call"
)

func (r Request) hasQuorum() bool {
	return slices.ContainsFunc(r.Holds, func(h Hold) bool { return h.Quorum != call.Quorum{} })
}

// namesOf are all that a person goes by. It errs towards taking two people for one:
// ann@example.com is also ann.
func namesOf(who state.Identity) (names []string) {
	for _, name := range append([]string{strings.TrimSuffix(who.Name, audit.ConsoleSuffix), who.User}, who.Aliases...) {
		if name, _, _ = strings.Cut(strings.ToLower(name), "@"); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func samePerson(a, b state.Identity) bool {
	return slices.ContainsFunc(namesOf(a), func(name string) bool { return slices.Contains(namesOf(b), name) })
}

func qualifies(who state.Identity, q call.Quorum) bool {
	return q.Approvers == "" || slices.Contains(who.Groups, q.Approvers)
}

// unmet are the quorums that still lack an approval.
func (a Approval) unmet() (unmet []call.Quorum) {
	for _, hold := range a.Holds {
		have := len(slices.DeleteFunc(slices.Clone(a.Approvers), func(who state.Identity) bool { return !qualifies(who, hold.Quorum) }))
		if hold.Quorum != (call.Quorum{}) && have < max(1, hold.Approvals) && !slices.Contains(unmet, hold.Quorum) {
			unmet = append(unmet, hold.Quorum)
		}
	}
	return unmet
}

func (a Approval) approverNames() string {
	names := make([]string, len(a.Approvers))
	for i, who := range a.Approvers {
		names[i] = who.Name
	}
	return strings.Join(names, " and ")
}

// Needs says who must still approve, or is empty if anyone may.
func (a Approval) Needs() string {
	var needs []string
	for _, quorum := range a.unmet() {
		needs = append(needs, quorum.Describe())
	}
	if needs == nil {
		return ""
	} else if len(a.Approvers) == 0 {
		return "It needs " + strings.Join(needs, ", and ") + "."
	}
	return "It needs " + strings.Join(needs, ", and ") + "; so far it has " + a.approverNames() + "."
}

// hear applies an answer to a pending request. One rejection, anybody's, ends it.
func (a *Approval) hear(answer Answer, note string) error {
	by := answer.By.Name
	if answer.Approve && a.hasQuorum() {
		caller := state.Identity{Name: a.Call.User, User: a.Call.Agent}
		if a.Call.Requester != nil {
			caller.Aliases = []string{a.Call.Requester.Sender}
		}
		switch {
		case answer.By.Unnamed:
			return fmt.Errorf("request %s needs a person, and your token names none; see oidc.user_claim", a.ID)
		case samePerson(answer.By, caller):
			return fmt.Errorf("request %s was made in your own name, so someone else must approve it", a.ID)
		case slices.ContainsFunc(a.Approvers, func(earlier state.Identity) bool { return samePerson(answer.By, earlier) }):
			return fmt.Errorf("you have approved request %s already. %s", a.ID, a.Needs())
		case !slices.ContainsFunc(a.unmet(), func(q call.Quorum) bool { return qualifies(answer.By, q) }):
			return fmt.Errorf("%s cannot approve request %s. %s", by, a.ID, a.Needs())
		}
		if a.Approvers = append(a.Approvers, answer.By); a.unmet() != nil {
			return nil
		}
		by = a.approverNames()
	}
	a.Status, a.AnsweredBy, a.Note = map[bool]string{true: Approved, false: Rejected}[answer.Approve], by, note
	a.Expires = time.Now().Add(a.Expires.Sub(a.Created)) // the caller gets as long again to come back
	return nil
}
