package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"claw/audit"
	"claw/gateway/approvals"
	"claw/gateway/state"
	"claw/policies"
	"claw/policies/call"
)

// A Bench is the Decider in this process. It is safe for concurrent use.
type Bench struct {
	Policy *policies.Engine
	Desk   approvals.Desk
	// Expire is how long a request waits for a person.
	Expire time.Duration
	// Observe records each verdict, and enforces none. A call that cannot be judged is still denied.
	Observe bool
}

// Decide decides, approves and records in one transaction: if the record cannot
// be written, no approval is spent and no call is counted.
func (b *Bench) Decide(ctx context.Context, q Question) (Answer, error) {
	a := Answer{Policy: b.Policy.Digest(), Observed: b.Observe && q.Failure == ""}
	if err := b.Desk.DB.Do(ctx, func(tx *state.Tx) error { return b.decide(ctx, tx, q, &a) }); err != nil {
		return Answer{}, err
	}
	if a.Observed && q.Step != Preview && a.Verdict != call.Allow {
		a.Verdict, a.Reason = call.Allow, fmt.Sprintf("Not enforced, in observe mode: %s. %s", a.Verdict, a.Reason)
	}
	return a, nil
}

func (b *Bench) decide(ctx context.Context, tx *state.Tx, q Question, a *Answer) (err error) {
	if q.Failure != "" {
		a.Decision = call.Failure(errors.New(q.Failure))
		return b.record(q, *a)
	}
	if q.Pass != nil {
		a.Before = q.Pass.State
	} else if a.Before, err = SessionState(tx, b.Policy, q.Facts.Call); err != nil {
		return err
	}
	a.Decision = policies.Tighten(b.Policy.Decide(ctx, q.Facts, a.Before), q.Stops)
	// A team that only observes does not switch a machine's own rules off.
	a.Observed = b.Observe && !slices.ContainsFunc(a.Findings, func(f call.Finding) bool { return f.Local })
	covered := q.Pass != nil && q.Pass.covers(q.Facts, a.Decision)
	switch {
	case q.Step == Preview:
		return b.preview(tx, q, a)
	case covered:
		a.Verdict = call.Allow
	case a.Verdict == call.RequireApproval && !a.Observed:
		if err := b.approve(tx, q, a); err != nil {
			return err
		}
	}
	if a.Verdict != call.Allow && !a.Observed {
		return b.record(q, *a)
	}
	if err := Advance(tx, b.Policy, q, a.Labels, a.Before); err != nil {
		return err
	} else if recordedBefore := q.Pass != nil && (covered || a.Observed); recordedBefore && q.Step != Connect {
		return nil
	}
	return b.record(q, *a)
}

// SessionState reads the state of a call's session, if any rule cares.
func SessionState(tx *state.Tx, policy *policies.Engine, c call.Call) (call.State, error) {
	if !policy.KeepsState() {
		return call.State{Time: time.Now()}, nil
	}
	return tx.Session(c, time.Now())
}

// Advance changes the session of a call that goes ahead. One with a pass has been counted.
func Advance(tx *state.Tx, policy *policies.Engine, q Question, labels []string, before call.State) error {
	c := q.Facts.Call
	if !policy.KeepsState() {
		return nil
	} else if q.Pass != nil {
		return tx.Label(state.SessionKey(c), labels)
	}
	return tx.Advance(state.SessionKey(c), c.User, c.Tool, labels, before.Time)
}

func (b *Bench) record(q Question, a Answer) error {
	entry := a.Entry(q.ID, q.Facts)
	if entry.Reporter, entry.Hide = q.Reporter, q.Hide; q.Step != "" {
		entry = asConnection(entry)
	}
	return b.Desk.Log.Append(entry)
}

func (b *Bench) preview(tx *state.Tx, q Question, a *Answer) error {
	if a.Verdict != call.RequireApproval {
		return nil
	}
	claim, err := approvals.NewClaim(q.ID, BindScripts(q.Facts), a.Decision)
	if err == nil {
		a.Covered, err = claim.Covered(tx)
	}
	return err
}

// approve replaces a hold with the person's answer, if there is one.
func (b *Bench) approve(tx *state.Tx, q Question, a *Answer) error {
	claim, err := approvals.NewClaim(q.ID, BindScripts(q.Facts), a.Decision)
	if err != nil {
		return err
	}
	answer, err := claim.Settle(tx, approvals.Terms{Masker: b.Desk.Log.Masker.Hiding(q.Hide), Expire: b.Expire, InHost: q.HostPrompts, Rejection: q.Rejection})
	if err != nil {
		return err
	}
	switch a.Approval, a.Holds = answer, claim.Holds(); answer.Status {
	case approvals.Used:
		a.Verdict, a.Reason = call.Allow, fmt.Sprintf("Approved by %s.", answer.By)
	case approvals.Granted:
		a.Verdict, a.Reason = call.Allow, "Covered by an earlier grant."
	case approvals.Rejected:
		a.Verdict, a.Reason = call.Deny, fmt.Sprintf("Rejected by %s. Do not repeat the call.", answer.By)
		if a.Rules = append([]string{call.RuleRejected}, a.Rules...); answer.Note != "" {
			a.Reason += " Their note: " + answer.Note
		}
	case approvals.InHost:
		for i := 0; i < len(a.Holds) && b.Policy.IsUnderTeam(); i++ {
			a.Holds[i].Lift = "" // no rule of this machine's could
		}
	case approvals.Pending:
		if needs := (approvals.Approval{Request: approvals.Request{Holds: a.Holds}}).Needs(); needs != "" {
			a.Reason += " " + needs
		}
	}
	return nil
}

// Await is as for any Decider.
func (b *Bench) Await(ctx context.Context, id string) (*audit.Approval, error) {
	answered, err := b.Desk.Wait(ctx, id)
	return answered.Audit(), err
}
