// Package gateway is the one pipeline that every call goes through:
//
//	validate → find actions → decide → approve → record → inject secrets → run → scrub → record
//
// Judge is the first half, which is all that a host's hook needs. Run is both.
package gateway

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"claw/audit"
	"claw/gateway/approvals"
	"claw/gateway/state"
	"claw/policies"
	"claw/policies/actions"
	"claw/policies/call"
	"claw/secrets"
)

// A Gateway judges and runs calls. It is safe for concurrent use.
type Gateway struct {
	Finder   *actions.Finder
	Policy   *policies.Engine
	Resolver Resolver
	DB       *state.DB
	Log      *audit.Log
	Keeper   secrets.Keeper
	// Secrets say where each named secret is kept.
	Secrets map[string]secrets.Ref
	// Expire is how long a request waits for a person.
	Expire time.Duration
	// Observe records each verdict, and enforces none.
	Observe bool
	// Passes is the folder in which hooks leave passes for the MCP gateway.
	Passes string
	// KeepPolicy puts the policy on record, before the first decision under it.
	KeepPolicy func(context.Context) error
}

// A Request is a call, and what its adapter knows about it.
type Request struct {
	Call call.Call
	// ID names the call in the log. Judge makes one if it is empty.
	ID       string
	Declared actions.Declaration
	// HostPrompts says that the host will ask the person itself.
	HostPrompts bool
	// Pass is set for a call that has been judged before.
	Pass *Pass
	// Recheck, if set, says whether the tool is still the one that a waiting call was held for.
	Recheck func() error

	// rejection is the answer that the call has waited for. Another may have spent it.
	rejection *audit.Approval
}

// A Ruling is claw's recorded answer to a call.
type Ruling struct {
	ID string
	call.Decision
	Facts call.Facts
	// Approval is set when the rules held the call.
	Approval *audit.Approval
	Holds    []approvals.Hold
	// Err is why the call could not be judged or recorded. It is then denied.
	Err error
	// Hooked says that a host's hook sees the call too.
	Hooked bool

	before call.State
}

// MayRun reports whether the call is allowed, or left to the host's own prompt.
func (r Ruling) MayRun() bool {
	return r.Verdict == call.Allow || r.Approval != nil && r.Approval.Status == approvals.InHost
}

// Advice tells the agent why its call did not run, and what to do. The person
// starts claw with command.
func (r Ruling) Advice(command string) string {
	if r.Verdict == call.RequireApproval {
		return HeldAdvice(command, r.Reason, r.Approval.ID)
	}
	return "claw denied this call. " + r.Reason
}

// HeldAdvice is the advice on a call that waits in claw's queue.
func HeldAdvice(command, reason, id string) string {
	return fmt.Sprintf("claw is holding this call for the user's approval. %s "+
		"Ask the user to run `%s approvals approve %s` in their own terminal; you cannot approve it. "+
		"Once they have, repeat the call unchanged.", reason, command, id)
}

// NewCallID returns a fresh id.
func NewCallID() string {
	var id [8]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// Judge decides on a call and records the decision. A call that it allows is on
// disk in the log; whatever fails on the way denies the call.
func (g *Gateway) Judge(ctx context.Context, r Request) Ruling {
	if r.Pass != nil {
		asked := r.Call
		r.ID, r.Call = r.Pass.ID, r.Pass.Caller
		r.Call.Server, r.Call.Tool, r.Call.Args, r.Call.Cwd = asked.Server, asked.Tool, asked.Args, asked.Cwd
	} else if r.ID == "" {
		r.ID = NewCallID()
	}
	if err := g.KeepPolicy(ctx); err != nil {
		return Refuse(g.Log, r.ID, r.Call, err)
	}
	facts, err := g.Finder.Find(r.Call, r.Declared)
	ruling := Ruling{ID: r.ID, Facts: facts, Hooked: r.Pass != nil && r.Pass.Hooked}
	if _, misfit := errors.AsType[actions.ArgumentError](err); err != nil && g.Observe && !misfit {
		ruling.Decision = call.Failure(err)
		err = g.record(&ruling, nil)
	} else if err == nil {
		if err = g.resolveNames(ctx, r, &ruling); err == nil {
			err = g.DB.Do(ctx, func(tx *state.Tx) error { return g.rule(ctx, tx, r, &ruling) })
		}
	}
	if err != nil {
		return Refuse(g.Log, r.ID, facts.Call, err)
	}
	ruling.Reason = g.Keeper.Scrubber.Scrub(ruling.Reason)
	return ruling
}

// rule decides, approves and records in one transaction: if the record cannot
// be written, no approval is spent and no call is counted.
func (g *Gateway) rule(ctx context.Context, tx *state.Tx, r Request, ruling *Ruling) error {
	before, err := g.stateBefore(tx, r, ruling.Facts.Call)
	if err != nil {
		return err
	}
	ruling.Decision, ruling.before = g.Policy.Decide(ctx, ruling.Facts, before), before
	session := state.SessionKey(ruling.Facts.Call)
	if r.Pass != nil && (g.Observe || r.Pass.covers(*ruling)) {
		ruling.Verdict = call.Allow
		return tx.Label(session, ruling.Labels)
	}
	if ruling.Verdict == call.RequireApproval && !g.Observe {
		if err := g.approve(tx, r, ruling); err != nil {
			return err
		}
	}
	if goesAhead := ruling.Verdict == call.Allow || g.Observe; goesAhead && r.Pass != nil {
		err = tx.Label(session, ruling.Labels)
	} else if goesAhead && g.Policy.KeepsState() {
		err = tx.Advance(session, ruling.Facts.Call.User, ruling.Facts.Call.Tool, ruling.Labels, before.Time)
	}
	if err != nil {
		return err
	}
	return g.record(ruling, &before)
}

// stateBefore is what a call's session was before the call was first counted.
func (g *Gateway) stateBefore(tx *state.Tx, r Request, c call.Call) (call.State, error) {
	if r.Pass != nil {
		return r.Pass.State, nil
	}
	return g.session(tx, c)
}

// record writes the decision. In observe mode the call then goes ahead, whatever it was.
func (g *Gateway) record(ruling *Ruling, before *call.State) error {
	entry := ruling.entry()
	if entry.State, entry.Policy = before, g.Policy.Digest(); g.Observe {
		entry.Mode = audit.Observe
	}
	err := g.Log.Append(entry)
	if err == nil && g.Observe && ruling.Verdict != call.Allow {
		ruling.Verdict, ruling.Reason = call.Allow, fmt.Sprintf("Not enforced, in observe mode: %s. %s", ruling.Verdict, ruling.Reason)
	}
	return err
}

// session reads the state of a call's session, if any rule cares.
func (g *Gateway) session(tx *state.Tx, c call.Call) (call.State, error) {
	if !g.Policy.KeepsState() {
		return call.State{Time: time.Now()}, nil
	}
	return tx.Session(c, time.Now())
}

// approve replaces a hold with the person's answer, if there is one.
func (g *Gateway) approve(tx *state.Tx, r Request, ruling *Ruling) error {
	claim, err := newClaim(ruling.ID, ruling.Facts, ruling.Decision)
	if err != nil {
		return err
	}
	answer, err := claim.Settle(tx, approvals.Terms{Masker: g.Log.Masker, Expire: g.Expire, InHost: r.HostPrompts, Rejection: r.rejection})
	if err != nil {
		return err
	}
	switch ruling.Approval, ruling.Holds = answer, claim.Holds(); answer.Status {
	case approvals.Used:
		ruling.Verdict, ruling.Reason = call.Allow, fmt.Sprintf("Approved by %s.", answer.By)
	case approvals.Granted:
		ruling.Verdict, ruling.Reason = call.Allow, "Covered by an earlier grant."
	case approvals.Rejected:
		ruling.Verdict, ruling.Reason = call.Deny, fmt.Sprintf("Rejected by %s. Do not repeat the call.", answer.By)
		if ruling.Rules = append([]string{call.RuleRejected}, ruling.Rules...); answer.Note != "" {
			ruling.Reason += " Their note: " + answer.Note
		}
	}
	return nil
}

// Refuse denies a call that cannot be judged, and records that if it can.
func Refuse(log *audit.Log, id string, c call.Call, cause error) Ruling {
	ruling := Ruling{ID: id, Decision: call.Failure(cause), Facts: call.Facts{Call: c}, Err: cause}
	if err := log.Append(ruling.entry()); err != nil && err.Error() != cause.Error() {
		ruling.Reason += "; also, " + err.Error()
	}
	ruling.Reason = log.Masker.Scrub(ruling.Reason)
	return ruling
}

func (r Ruling) entry() audit.Entry {
	if errors.Is(r.Facts.Call.Validate(), call.ErrTooLarge) {
		r.Facts.Call.Args = nil
	}
	return audit.Entry{
		Event: audit.EventDecision, CallID: r.ID, Tool: r.Facts.Call.Name(), Verdict: &r.Verdict, Reason: r.Reason, Rules: r.Rules,
		Call: &r.Facts.Call, Known: r.Facts.Known, ReadOnly: r.Facts.ReadOnly, Changed: r.Facts.Changed,
		Confined: r.Facts.Confined, Marker: r.Facts.Marker, Actions: r.Facts.Actions,
		Findings: r.Stops(), Waivers: r.Waivers, Labels: r.Labels, Approval: r.Approval,
	}
}
