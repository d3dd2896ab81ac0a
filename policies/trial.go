package policies

import (
	"context"
	"maps"
	"slices"
	"time"

	"claw/policies/actions"
	"claw/policies/call"
)

// A Trial judges sample calls with no side effects: no DNS, no log and no
// approvals. Cases of one file that name the same session share its state.
type Trial struct {
	Engine *Engine
	Finder *actions.Finder
	// Declare describes a tool that claw would run itself.
	Declare func(call.Call) actions.Declaration

	sessions map[[2]string]call.State
	fired    map[string]bool
}

// Judge decides on one case. An allowed call changes its session's state.
func (t *Trial) Judge(ctx context.Context, c Case) (call.Facts, call.Decision) {
	if t.sessions == nil {
		t.sessions, t.fired = map[[2]string]call.State{}, map[string]bool{}
	}
	declared := t.Declare(c.Call)
	declared.Target = c.Target
	facts, err := t.Finder.Find(c.Call, declared)
	if err != nil {
		return facts, call.Failure(err)
	}
	session := [2]string{c.File, c.Call.Session}
	state := t.sessions[session]
	state.Labels = append(slices.Clip(state.Labels), c.Labels...)
	state.Counts = call.Counts{Session: merged(state.Counts.Session, c.Counts.Session), Today: merged(state.Counts.Today, c.Counts.Today)}
	if c.Time.IsZero() {
		c.Time = time.Now()
	} else if c.Time.Format(time.DateOnly) != state.Time.Format(time.DateOnly) {
		state.Counts.Today = merged(nil, c.Counts.Today)
	}
	state.Time = c.Time

	decision, rules := t.Engine.Explain(ctx, facts, state)
	for _, rule := range rules {
		t.fired[rule.Location] = true
	}
	if decision.Verdict == call.Allow {
		state.Labels = append(state.Labels, decision.Labels...)
		state.Counts.Session[facts.Call.Tool]++
		state.Counts.Today[facts.Call.Tool]++
	}
	if c.Call.Session != "" {
		t.sessions[session] = state
	}
	return facts, decision
}

func merged(counts, more map[string]int) map[string]int {
	all := map[string]int{}
	maps.Copy(all, counts)
	maps.Copy(all, more)
	return all
}

// Unfired returns the rules that no case so far has fired.
func (t *Trial) Unfired() []Rule {
	return slices.DeleteFunc(slices.Clone(t.Engine.Rules()), func(r Rule) bool { return t.fired[r.Location] })
}
