package team

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/audit"
	"claw/gateway"
	"claw/gateway/approvals"
	"claw/gateway/state"
	"claw/policies"
	"claw/policies/actions"
	"claw/policies/call"
	"claw/secrets"
)

// A Reply has an answer, or else the settings under which the facts must be found again.
type Reply struct {
	Answer   *gateway.Answer `json:"answer,omitzero"`
	Settings jsontext.Value  `json:"settings,omitzero"`
}

// A Decider has the team's gateway decide and record. This machine's own rules add stops.
type Decider struct {
	*Client
	Own *policies.Engine
	// DB holds the sessions of those rules, and Log a copy of each decision.
	DB       *state.DB
	Log      *audit.Log
	Scrubber *secrets.Scrubber
	// NewFinder makes one under the team's settings.
	NewFinder func(settings jsontext.Value) (*actions.Finder, error)
	Finder    atomic.Pointer[actions.Finder]
}

// Decide is as for any gateway.Decider.
func (d *Decider) Decide(ctx context.Context, q gateway.Question) (answer gateway.Answer, err error) {
	err = d.DB.Do(ctx, func(tx *state.Tx) (err error) {
		var before call.State
		var own call.Decision
		if q.Pass != nil {
			before = q.Pass.OwnState
		} else if before, err = gateway.SessionState(tx, d.Own, q.Facts.Call); err != nil {
			return err
		}
		if q.Failure == "" {
			if own = d.Own.Decide(ctx, q.Facts, before); len(own.Findings) == 0 {
				return errors.New(own.Reason)
			}
		}
		q.Stops = own.Stops()
		if answer, err = d.ask(ctx, q); err != nil || q.Step == gateway.Preview || answer.Verdict != call.Allow {
			return err
		}
		answer.OwnBefore = before
		return gateway.Advance(tx, d.Own, q, own.Labels, before)
	})
	if err == nil && q.Step == "" && q.Pass == nil {
		copied := answer.Entry(q.ID, q.Facts)
		copied.Local = true
		_ = d.Log.AppendLazily(copied) // the record is the team's
	}
	return answer, err
}

func (d *Decider) ask(ctx context.Context, q gateway.Question) (gateway.Answer, error) {
	q.Facts = gateway.BindScripts(q.Facts)
	body, err := json.Marshal(q, Lenient)
	if err == nil {
		q.Hide, err = d.Scrubber.FindJSON(body)
	}
	if len(q.Hide) > 0 {
		body, err = json.Marshal(q, Lenient)
	}
	if err != nil {
		return gateway.Answer{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var reply Reply
	if err := d.post(ctx, "/v1/team/decide", body, &reply); err != nil {
		return gateway.Answer{}, err
	} else if reply.Settings != nil {
		finder, err := d.NewFinder(reply.Settings)
		if err == nil {
			d.Finder.Store(finder)
		}
		return gateway.Answer{}, cmp.Or(err, gateway.ErrOutdated)
	}
	a := reply.Answer
	if a == nil || a.Verdict == call.RequireApproval && a.Approval == nil && q.Step != gateway.Preview || !FindingsFit(a.Findings, q.Facts) || !FindingsFit(a.Waivers, q.Facts) {
		return gateway.Answer{}, errors.New("the answer of the team's gateway is malformed; install one release of claw on both")
	}
	a.Console = d.Console()
	return *a, nil
}

// FindingsFit reports whether each finding names one of the actions.
func FindingsFit(findings []call.Finding, facts call.Facts) bool {
	return !slices.ContainsFunc(findings, func(f call.Finding) bool { return f.Action < 0 || f.Action >= len(facts.Actions) })
}

// LongPoll is how long the team's gateway keeps one wait open. Proxies allow about a minute.
const LongPoll = 25 * time.Second

// Await outlasts a restart of the gateway.
func (d *Decider) Await(ctx context.Context, id string) (*audit.Approval, error) {
	const mostFailures = 30
	for failures := 0; ; {
		var answer audit.Approval
		polling, cancel := context.WithTimeout(ctx, LongPoll+timeout)
		err := d.post(polling, "/v1/team/await/"+id, nil, &answer)
		if cancel(); err == nil && answer.Status != approvals.Pending {
			return &answer, nil
		} else if failures++; err == nil {
			failures = 0
		} else if failures == mostFailures {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(min(time.Duration(failures+1)*100*time.Millisecond, time.Second)):
		}
	}
}
