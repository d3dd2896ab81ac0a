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
	"claw/policies/actions"
	"claw/policies/call"
	"claw/secrets"
)

// A Gateway judges and runs calls. It is safe for concurrent use.
type Gateway struct {
	// Finder and Resolver look at this machine. A team's gateway may change the Finder.
	Finder   func() *actions.Finder
	Resolver Resolver
	Decider  Decider
	Log      *audit.Log
	Keeper   secrets.Keeper
	// Secrets say where each named secret is kept.
	Secrets map[string]secrets.Ref
	// Passes is the folder in which hooks leave passes for the MCP gateway. They last for Expire.
	Passes string
	Expire time.Duration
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

	// rejection names the request whose answer the call has waited for. Another may have spent it.
	rejection string
}

// A Ruling is claw's recorded answer to a call.
type Ruling struct {
	ID string
	Answer
	Facts call.Facts
	// Err is why the call could not be judged or recorded. It is then denied.
	Err error
	// Hooked says that a host's hook sees the call too.
	Hooked bool
}

// MayRun reports whether the call is allowed, or left to the host's own prompt.
func (r Ruling) MayRun() bool {
	return r.Verdict == call.Allow || r.Approval != nil && r.Approval.Status == approvals.InHost
}

// Advice tells the agent why its call did not run, and what to do. The person
// starts claw with command.
func (r Ruling) Advice(command string) string {
	if r.Verdict == call.RequireApproval && r.Console != "" {
		return fmt.Sprintf("claw is holding this call for approval. %s Ask the user to have %s approved; you cannot approve it. "+
			"Once it is, repeat the call unchanged.", r.Reason, r.WayToApprove(command))
	} else if r.Verdict == call.RequireApproval {
		return HeldAdvice(command, r.Reason, r.Approval.ID)
	}
	return "claw denied this call. " + r.Reason
}

// WayToApprove is the command, or the place, for a held call's answer.
func (r Ruling) WayToApprove(command string) string {
	if r.Console != "" {
		return fmt.Sprintf("request %s at %s", r.Approval.ID, r.Console)
	}
	return command + " approvals approve " + r.Approval.ID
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
	ruling, err := g.judge(ctx, r)
	if errors.Is(err, ErrOutdated) {
		ruling, err = g.judge(ctx, r)
	}
	if err != nil {
		return Refuse(g.Log, r.ID, ruling.Facts.Call, err)
	}
	ruling.Reason = g.Keeper.Scrubber.Scrub(ruling.Reason)
	return ruling
}

func (g *Gateway) judge(ctx context.Context, r Request) (ruling Ruling, err error) {
	finder := g.Finder()
	q := Question{ID: r.ID, Basis: finder.Basis, HostPrompts: r.HostPrompts, Pass: r.Pass, Rejection: r.rejection}
	q.Facts, ruling.Err = finder.Find(r.Call, r.Declared)
	if _, misfit := errors.AsType[actions.ArgumentError](ruling.Err); misfit {
		err = ruling.Err
	} else if ruling.Err != nil {
		q.Facts.Call, q.Failure = withinLimit(q.Facts.Call), ruling.Err.Error()
	} else {
		err = g.resolveNames(ctx, &q)
	}
	if ruling.ID, ruling.Facts, ruling.Hooked = r.ID, q.Facts, r.Pass != nil && r.Pass.Hooked; err == nil {
		ruling.Answer, err = g.Decider.Decide(ctx, q)
	}
	return ruling, err
}

// Refuse denies a call that cannot be judged, and records that if it can.
func Refuse(log *audit.Log, id string, c call.Call, cause error) Ruling {
	ruling := Ruling{ID: id, Answer: Answer{Decision: call.Failure(cause)}, Facts: call.Facts{Call: withinLimit(c)}, Err: cause}
	entry := ruling.Entry(id, ruling.Facts)
	entry.Local = errors.Is(cause, ErrUnreachable)
	// A store that has just failed may take as long again, and the caller needs its answer.
	if _, down := errors.AsType[state.Unavailable](cause); down && log.Remote {
		go log.Append(entry) //nolint:errcheck // the cause has been told
	} else if err := log.Append(entry); err != nil && err.Error() != cause.Error() {
		ruling.Reason += "; also, " + err.Error()
	}
	ruling.Reason = log.Masker.Scrub(ruling.Reason)
	return ruling
}

func withinLimit(c call.Call) call.Call {
	if errors.Is(c.Validate(), call.ErrTooLarge) {
		c.Args = nil
	}
	return c
}
