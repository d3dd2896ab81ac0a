package gateway

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"claw/audit"
	"claw/policies/actions"
	"claw/policies/actions/address"
	"claw/policies/call"
	"claw/secrets"
)

// A Runner is a tool that claw runs itself.
type Runner interface {
	// Run returns the tool's result. Neither it nor the error is scrubbed yet.
	Run(ctx context.Context, job Job) (jsontext.Value, error)
}

// A Tool is a Runner, and what the pipeline must know of it.
type Tool struct {
	Runner
	Name     string
	Declared actions.Declaration
	// Recheck is as in a Request.
	Recheck func() error
}

// A Job is an allowed call.
type Job struct {
	CallID string
	Call   call.Call
	// Secrets are the tool's own, by name.
	Secrets map[string]string
	// Scrub must see any output before it is cut short.
	Scrub func(string) string
	// Log takes a scrubbed line for the person.
	Log func(line string)
	// Dial opens a connection if the policy allows it, and the URL is on each of the lists.
	Dial func(ctx context.Context, method, url string, lists [][]address.Pattern) (net.Conn, error)
}

// The codes of a Failure.
const (
	ToolFailed  = "failed"
	TimedOut    = "timeout"
	BadOutput   = "bad_output"
	Unavailable = "unavailable"
)

// A Failure is how a call that was allowed went wrong.
type Failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	CallID  string `json:"call_id"`
}

func (f *Failure) Error() string { return f.Message }

// Failed returns a Failure.
func Failed(code, format string, args ...any) error {
	return &Failure{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Run gives an allowed call its secrets, runs it, and records the outcome. The
// result, the failure and what goes to warn are scrubbed.
func (g *Gateway) Run(ctx context.Context, ruling Ruling, tool Runner, warn func(format string, args ...any)) (jsontext.Value, *Failure) {
	if ruling.Verdict != call.Allow {
		return nil, &Failure{Unavailable, "the call was not allowed", ruling.ID}
	}
	name, start := ruling.Facts.Call.Name(), time.Now()
	result, failure := g.run(ctx, ruling, tool, func(line string) { warn("%s %s: %s", ruling.ID, name, line) })
	outcome := &audit.Outcome{Status: "ok", DurationMS: time.Since(start).Milliseconds()}
	entry := audit.Entry{Event: audit.EventOutcome, CallID: ruling.ID, Tool: name, Outcome: outcome}
	if failure != nil {
		outcome.Status, outcome.Error, entry.About = "error", failure.Message, &ruling.Facts.Call
	}
	if ruling.Hooked { // the host's hook records the outcome
		return result, failure
	}
	if err := g.Log.Append(entry); err != nil && failure == nil {
		failure = &Failure{Unavailable, "the tool ran, but " + err.Error(), ruling.ID}
	}
	return result, failure
}

func (g *Gateway) run(ctx context.Context, ruling Ruling, tool Runner, log func(string)) (jsontext.Value, *Failure) {
	fail := func(code string, err error) *Failure {
		if known, ok := errors.AsType[*Failure](err); ok {
			code = known.Code
		}
		return &Failure{code, g.Keeper.Scrubber.Scrub(err.Error()), ruling.ID}
	}
	// Only what the rules have seen as a secret action is fetched.
	refs := map[string]secrets.Ref{}
	for _, action := range ruling.Facts.Actions {
		if action.Secret != nil {
			refs[action.Secret.Name] = g.Secrets[action.Secret.Name]
		}
	}
	values, release, err := g.Keeper.Borrow(ctx, refs)
	if err != nil {
		return nil, fail(Unavailable, err)
	}
	defer func() {
		if err := release(); err != nil {
			log(err.Error())
		}
	}()
	if len(values) > 0 {
		used := audit.Entry{Event: audit.EventSecret, CallID: ruling.ID, Tool: ruling.Facts.Call.Name(), Secrets: slices.Sorted(maps.Keys(values))}
		if err := g.Log.Append(used); err != nil {
			return nil, fail(Unavailable, err)
		}
	}
	out := &egress{Gateway: g, call: ruling, log: log, pass: ruling.Pass()}
	out.pass.State.Labels = slices.Concat(out.pass.State.Labels, ruling.Labels)
	result, err := tool.Run(ctx, Job{ruling.ID, ruling.Facts.Call, values, g.Keeper.Scrubber.Scrub, log, out.dial})
	if err == nil {
		result, err = g.Keeper.Scrubber.ScrubJSON(result)
	}
	if err != nil {
		return nil, fail(ToolFailed, err)
	}
	return result, nil
}
