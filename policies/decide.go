package policies

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/open-policy-agent/opa/v1/topdown"

	"claw/policies/call"
)

// maxReasons bounds the reason of a call that many rules stop.
const maxReasons = 20

// Decide judges each action of a call and gives the strictest verdict. Any
// failure is a denial.
func (e *Engine) Decide(ctx context.Context, facts call.Facts, state call.State) call.Decision {
	decision, _ := e.Explain(ctx, facts, state)
	return decision
}

// Explain is Decide, and also returns every rule that fired.
func (e *Engine) Explain(ctx context.Context, facts call.Facts, state call.State) (call.Decision, []*Rule) {
	if e.team != nil {
		return e.explainLayers(ctx, facts, state)
	}
	return e.explain(ctx, facts, state)
}

func (e *Engine) explain(ctx context.Context, facts call.Facts, state call.State) (call.Decision, []*Rule) {
	fired, labels, err := e.settle(ctx, facts, state)
	if err != nil {
		decision := call.Failure(err)
		if failure, ok := errors.AsType[*ruleError](err); ok {
			decision.Reason += "; check the arguments' types, or ask the user to mend the rule"
			if failure.rule != nil {
				decision.Rules = append(decision.Rules, failure.rule.ID)
			}
		}
		return decision, nil
	}
	decision := call.Decision{Verdict: call.Allow, Labels: labels}
	var rules []*Rule
	for i, entries := range fired {
		e.judge(&decision, facts, i, entries)
		for _, entry := range entries {
			rules = append(rules, entry.rule)
		}
	}
	summarise(&decision)
	return decision, rules
}

// settle runs the rules until they add no label, since a label already holds
// within the call that sets it.
func (e *Engine) settle(ctx context.Context, facts call.Facts, state call.State) (fired [][]firing, added call.Set, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &ruleError{cause: fmt.Sprint("crashed: ", cause)}
		}
	}()
	if len(facts.Actions) == 0 {
		return nil, nil, errors.New("the call has no actions to judge")
	}
	txn, err := e.store.NewTransaction(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer e.store.Abort(ctx, txn)
	run := evaluation{e, ctx, txn, topdown.NewCancel(), state.Time}
	defer time.AfterFunc(Timeout, run.cancel.Cancel).Stop()

	for shared := newCallInput(facts, state); ; {
		if fired, err = run.fire(shared, facts.Actions); err != nil {
			return nil, nil, err
		}
		before := len(added)
		for _, entries := range fired {
			for _, f := range entries {
				if f.rule.Kind == KindLabel && !slices.Contains(shared.Labels, f.reason) {
					shared.Labels, added = append(slices.Clip(shared.Labels), f.reason), append(added, f.reason)
				}
			}
		}
		if len(added) == before || !e.readsLabels {
			return fired, added, nil
		}
	}
}

// judge adds the findings on one action: every stop that is not waived, or else
// what allows it, or else the default.
func (e *Engine) judge(d *call.Decision, facts call.Facts, action int, fired []firing) {
	before := len(d.Findings)
	for _, f := range fired {
		if f.rule.Kind >= KindAllow {
			continue
		}
		if slices.ContainsFunc(fired, func(w firing) bool { return w.rule.Kind == KindWaive && w.reason == f.id }) {
			d.Waivers = append(d.Waivers, f.finding(action))
		} else {
			d.Findings = append(d.Findings, f.finding(action))
		}
	}
	if len(d.Findings) > before {
		return
	}
	for _, f := range slices.Backward(fired) { // a user's own rule says more than the pack's
		if f.rule.Kind == KindAllow {
			d.Findings = append(d.Findings, f.finding(action))
			return
		}
	}
	d.Findings = append(d.Findings, e.byDefault(facts, action))
}

func (f firing) finding(action int) call.Finding {
	return call.Finding{
		Rule: f.id, Verdict: f.rule.Kind.verdict(), Action: action,
		Reason: f.reason, Hint: f.hint, Location: f.rule.Location, OnceOnly: f.onceOnly || f.quorum != call.Quorum{}, Quorum: f.quorum,
	}
}

func (e *Engine) byDefault(facts call.Facts, action int) call.Finding {
	finding := call.Finding{Rule: call.RuleDefault, Verdict: e.sources.Default, Action: action}
	what := "the tool " + facts.Call.Name()
	if a := facts.Actions[action]; a.Kind != call.KindCall {
		what = fmt.Sprintf("the action %s %s", a.Kind, call.Clip(a.String()))
	}
	if finding.Verdict == call.Allow {
		finding.Reason = "No rule stops it, and the default is to allow."
	} else {
		finding.Reason = "No rule allows " + what + "."
		finding.Hint = "Do it another way, or ask the user."
	}
	return finding
}

// summarise sets the call's verdict, and its reasons with the strictest first.
func summarise(d *call.Decision) {
	findings := d.Stops()
	if len(findings) == 0 {
		findings = d.Findings
	} else {
		slices.SortStableFunc(findings, func(a, b call.Finding) int { return int(a.Verdict) - int(b.Verdict) })
	}
	d.Verdict = findings[0].Verdict
	var sentences []string
	reasons := 0
	for i, f := range findings {
		if !slices.Contains(d.Rules, f.Rule) {
			d.Rules = append(d.Rules, f.Rule)
		}
		if reasons == maxReasons || slices.Contains(sentences, f.Reason) {
			continue
		}
		sentences = append(sentences, f.Reason)
		if f.Hint != "" && !slices.Contains(sentences, f.Hint) {
			sentences = append(sentences, f.Hint)
		}
		if reasons++; reasons == maxReasons && i+1 < len(findings) {
			sentences = append(sentences, fmt.Sprintf("(%d more findings are left out.)", len(findings)-i-1))
		}
	}
	d.Reason = strings.Join(sentences, " ")
}
