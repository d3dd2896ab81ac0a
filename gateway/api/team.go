package api

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"claw/audit"
	"claw/gateway"
	"claw/gateway/approvals"
	"claw/gateway/state"
	"claw/gateway/team"
	"claw/policies/call"
)

// These routes serve the machines that have this gateway in their claw.yaml. What
// such a machine sends is a claim, except whose it is: that comes from its token.

func userOf(who state.Identity) string { return cmp.Or(who.User, who.Name) }

func malformed(cause error) error {
	return statusError{fmt.Errorf("the request is malformed (%w); install one release of claw on both machines", cause), http.StatusBadRequest}
}

func isCallID(id string) bool { return len(id) == 16 && strings.Trim(id, "0123456789abcdef") == "" }

func check(q gateway.Question) error {
	switch {
	case !isCallID(q.ID) || !slices.Contains([]gateway.Step{"", gateway.Preview, gateway.LookUp, gateway.Connect}, q.Step):
		return errors.New("its id or its step is wrong")
	case len(q.Facts.Actions) > 2*call.MaxActions: // names have addresses too
		return errors.New("it has too many actions")
	case !team.FindingsFit(q.Stops, q.Facts) || slices.ContainsFunc(q.Stops, func(f call.Finding) bool { return f.Verdict == call.Allow }):
		return errors.New("its stops are wrong")
	case len(q.Hide) > 1000:
		return errors.New("it holds too many secrets")
	case q.Failure != "":
		return nil
	}
	return q.Facts.Call.Validate()
}

func (a API) teamDecide(r *http.Request, who state.Identity) (any, error) {
	var q gateway.Question
	if err := cmp.Or(json.UnmarshalRead(r.Body, &q, team.Lenient), check(q)); err != nil {
		return nil, malformed(err)
	}
	current, g, err := a.Live.Current()
	if err != nil {
		a.Warn("%v", err)
		return nil, errors.New("it has no working policy; ask the user to tell whoever runs it")
	} else if a.Live.Team != nil {
		return nil, statusError{errors.New("this gateway asks a team's itself; name that one"), http.StatusMisdirectedRequest}
	} else if q.Basis != g.Finder().Basis {
		return team.Reply{Settings: current.InForce.FactSettings()}, nil
	}
	q.Facts.Call.User, q.Facts.Call.Groups, q.Facts.Scripts, q.Reporter = userOf(who), who.Groups, nil, who.Name
	for i := range q.Stops {
		q.Stops[i].Local = true
	}
	maps.DeleteFunc(q.Hide, func(value, _ string) bool {
		return strings.Contains(who.Name, value) || strings.Contains(who.User, value)
	})
	var answer gateway.Answer
	if err = g.KeepPolicy(r.Context()); err == nil && q.Pass != nil {
		q.Pass, err = gateway.PassFromLog(r.Context(), a.Live.Log.Store, q.ID, userOf(who))
	}
	if err == nil {
		answer, err = g.Decider.Decide(r.Context(), q)
	}
	if err != nil {
		if r.Context().Err() == nil {
			a.Warn("%v", err)
		}
		return nil, errors.New("it cannot decide or record now; ask the user to tell whoever runs it")
	}
	answer.Reason = a.Live.Scrubber.Scrub(answer.Reason)
	return team.Reply{Answer: &answer}, nil
}

// teamAwait tells only of the token's own requests, and nothing of their calls.
func (a API) teamAwait(r *http.Request, who state.Identity) (any, error) {
	request, err := a.Live.Desk().Get(r.Context(), r.PathValue("id"))
	if _, down := errors.AsType[state.Unavailable](err); down {
		return nil, errors.New("its database does not answer")
	} else if err != nil || request.Call.User != userOf(who) {
		return nil, statusError{errors.New("you have no such request"), http.StatusNotFound}
	}
	ctx, stop := a.waitFor(r.Context(), team.LongPoll)
	defer stop()
	if request, err = a.Live.Desk().Wait(ctx, request.ID); err != nil {
		return audit.Approval{Status: approvals.Pending}, nil //nolint:nilerr // the machine asks again
	}
	return request.Audit(), nil
}

func (a API) teamRecord(r *http.Request, who state.Identity) (any, error) {
	body, err := io.ReadAll(r.Body)
	sent, unreadable := audit.Parse(body)
	if err := cmp.Or(err, unreadable); err != nil || !team.Relayed(sent.Entry) || sent.CallID != "" && !isCallID(sent.CallID) {
		return nil, malformed(cmp.Or(err, errors.New("a machine cannot add such a record")))
	}
	entry := audit.Entry{Event: sent.Event, CallID: sent.CallID, Tool: sent.Tool, Secrets: sent.Secrets, Outcome: sent.Outcome, Reporter: who.Name}
	if sent.Event == audit.EventDecision || sent.Event == audit.EventConnect {
		entry.Verdict, entry.Reason, entry.Rules, entry.Call, entry.Actions = sent.Verdict, sent.Reason, []string{call.RuleError}, sent.Call, sent.Actions
	}
	if entry.Call != nil {
		entry.Call.User, entry.Call.Groups = userOf(who), who.Groups
	}
	if err := a.Live.Log.Append(entry); err != nil {
		a.Warn("%v", err)
		return nil, errors.New("it cannot record now")
	}
	return struct{}{}, nil
}
