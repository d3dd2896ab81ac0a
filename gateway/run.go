package gateway

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"claw/audit"
	"claw/gateway/approvals"
	"claw/policies/call"
)

// A Runner is a tool that claw runs itself.
type Runner interface {
	// Run returns the tool's result. Neither it nor the error is scrubbed yet.
	Run(ctx context.Context, job Job) (jsontext.Value, error)
}

// A Job is an allowed call.
type Job struct {
	CallID string
	Args   call.Args
	// Secrets are the tool's own, by name.
	Secrets map[string]string
	// Scrub must see any output before it is cut short.
	Scrub func(string) string
}

// Wait waits for the answer to a held call and judges the call again, under the
// policy of that moment. If ctx ends first, the call is still held.
func (g *Gateway) Wait(ctx context.Context, r Request, held Ruling) Ruling {
	r.ID = held.ID
	for held.Verdict == call.RequireApproval {
		answered, err := approvals.Desk{DB: g.DB, Log: g.Log}.Wait(ctx, held.Approval.ID)
		if ctx.Err() != nil {
			break
		}
		if err == nil && answered.Status == approvals.Expired {
			err = fmt.Errorf("nobody answered request %s in time; repeat the call to ask again", answered.ID)
		}
		if err != nil {
			return Refuse(g.Log, r.ID, held.Facts.Call, err)
		}
		held = g.Judge(ctx, r)
	}
	return held
}

// Run gives an allowed call its secrets, runs it, and records the outcome. The
// result and the error are scrubbed.
func (g *Gateway) Run(ctx context.Context, ruling Ruling, tool Runner) (jsontext.Value, error) {
	if ruling.Verdict != call.Allow {
		return nil, errors.New("the call was not allowed")
	}
	start := time.Now()
	result, err := g.run(ctx, ruling, tool)
	outcome := &audit.Outcome{Status: "ok", DurationMS: time.Since(start).Milliseconds()}
	entry := audit.Entry{Event: audit.EventOutcome, CallID: ruling.ID, Tool: ruling.Facts.Call.Name(), Outcome: outcome}
	if err != nil {
		result, err = nil, errors.New(g.Keeper.Scrubber.Scrub(err.Error()))
		outcome.Status, outcome.Error, entry.About = "error", err.Error(), &ruling.Facts.Call
	}
	if failure := g.Log.Append(entry); failure != nil && err == nil {
		err = fmt.Errorf("the tool ran, but %w", failure)
	}
	return result, err
}

func (g *Gateway) run(ctx context.Context, ruling Ruling, tool Runner) (jsontext.Value, error) {
	job := Job{CallID: ruling.ID, Args: ruling.Facts.Call.Args, Secrets: map[string]string{}, Scrub: g.Keeper.Scrubber.Scrub}
	used := audit.Entry{Event: audit.EventSecret, CallID: ruling.ID, Tool: ruling.Facts.Call.Name()}
	// Only what the rules have seen as a secret action is fetched.
	for _, action := range ruling.Facts.Actions {
		if action.Secret == nil {
			continue
		}
		name := action.Secret.Name
		value, err := g.Keeper.Get(ctx, name, g.Secrets[name])
		if err != nil {
			return nil, err
		}
		job.Secrets[name], used.Secrets = value, append(used.Secrets, name)
	}
	if len(used.Secrets) > 0 {
		if err := g.Log.Append(used); err != nil {
			return nil, err
		}
	}
	result, err := tool.Run(ctx, job)
	if err != nil {
		return nil, err
	}
	return g.Keeper.Scrubber.ScrubJSON(result)
}
