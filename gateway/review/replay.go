package review

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"claw/audit"
	"claw/gateway/review/history"
	"claw/policies"
	"claw/policies/call"
	"claw/secrets"
)

// A Replay judges a log's calls again, from their recorded facts.
type Replay struct {
	Log    audit.Reader
	Filter audit.Filter
	Policy *policies.Engine
	// Samples is how many calls of each list are spelt out; 0 is all.
	Samples int
	// Each, if set, gets each call that is judged, with its new state and decision.
	Each func(*audit.Record, call.State, call.Decision) error

	result   Replayed
	changes  map[Shift]*Change
	earlier  map[string]*policies.Engine
	sessions sessions
	requests history.Requests
	// asked holds what is to be done if a host's prompt lets a call run, and running each skill's call.
	asked   history.Recent[func()]
	running history.Recent[*runningSkill]
	// settled are the requests that would not be made now, so that their calls would not be repeated.
	settled history.Recent[bool]
}

// Replayed is what a replay found.
type Replayed struct {
	Policy   string    `json:"policy"`
	Judged   int       `json:"judged"`
	Looser   int       `json:"looser"`
	Stricter int       `json:"stricter"`
	Changes  []*Change `json:"changes"`
	// Partial were judged without some of their text, which is masked or cut. Unjudged
	// depend on such text for their verdict, or had no facts.
	Partial  Sampled `json:"partial"`
	Unjudged Sampled `json:"unjudged"`
}

// A Shift is one way in which verdicts change.
type Shift struct {
	Rule string       `json:"rule"`
	From call.Verdict `json:"from"`
	To   call.Verdict `json:"to"`
}

// A Change is the calls that shift alike.
type Change struct {
	Shift
	Sampled
}

// Sampled are some calls, of which the first are spelt out.
type Sampled struct {
	IDs     []string `json:"call_ids"`
	Samples []Sample `json:"samples"`
}

// A Sample is one call.
type Sample struct {
	Time   time.Time `json:"time"`
	CallID string    `json:"call_id"`
	Tool   string    `json:"tool"`
	Gist   string    `json:"gist"`
}

func (s *Sampled) add(r *audit.Record, samples int) {
	if s.IDs = append(s.IDs, r.CallID); samples == 0 || len(s.Samples) < samples {
		s.Samples = append(s.Samples, Sample{r.Time, r.CallID, r.Tool, history.Summary(audit.Record{Entry: audit.Entry{Call: r.Call, Actions: r.Actions}})})
	}
}

type runningSkill struct {
	call  *call.Call
	state call.State
}

// Run replays the period. Calls that the filter does not pick still shape their sessions.
func (p *Replay) Run(ctx context.Context) (Replayed, error) {
	p.result, p.changes = Replayed{Policy: p.Policy.Digest()}, map[Shift]*Change{}
	p.earlier, p.sessions = map[string]*policies.Engine{p.Policy.Digest(): p.Policy}, sessions{}
	scope := p.Filter
	if p.Policy.KeepsState() {
		scope = scope.Period()
	}
	for found, err := range scope.Oldest(ctx, p.Log) {
		if err == nil {
			err = p.see(ctx, found)
		}
		if err != nil {
			return p.result, err
		}
	}
	slices.SortStableFunc(p.result.Changes, func(a, b *Change) int {
		return cmp.Or(cmp.Compare(int(b.To)-int(b.From), int(a.To)-int(a.From)), len(b.IDs)-len(a.IDs))
	})
	return p.result, nil
}

func (p *Replay) see(ctx context.Context, found *audit.Found) error {
	r := &found.Record
	if asked := p.requests.See(found); history.RanInHost(asked, r) && p.asked.Get(r.Approval.ID) != nil {
		p.asked.Get(r.Approval.ID)()
	}
	if r.Verdict == nil {
		return nil
	}
	facts, state, known := p.recorded(r)
	picked := p.Filter.Picks(found)
	if !known {
		if picked {
			p.result.Unjudged.add(r, p.Samples)
		}
		return nil
	}
	if r.Approval != nil && p.settled.Get(r.Approval.ID) {
		if r.WentAhead() && r.Call != nil && p.Policy.KeepsState() {
			p.sessions.advance(r, before, r.Labels)
		}
		return nil
	}
	decision := decideAgain(ctx, p.Policy, r, facts, state)
	if isPartial(found.Text) && decision.Verdict != r.Ruled() && !p.hasLostItsRules(r) && !p.reproducible(ctx, r, facts) {
		p.advance(r, call.Decision{Verdict: r.Ruled(), Labels: r.Labels}, state)
		if picked {
			p.result.Unjudged.add(r, p.Samples)
		}
		return nil
	}
	if r.Approval != nil && r.Approval.ID != "" && decision.Verdict != call.RequireApproval {
		p.settled.Put(r.Approval.ID, true)
	}
	if p.advance(r, decision, state); !picked {
		return nil
	}
	if p.result.Judged++; isPartial(found.Text) {
		p.result.Partial.add(r, p.Samples)
	}
	if decision.Verdict != r.Ruled() {
		p.change(r, decision)
	}
	if p.Each == nil || r.Call == nil {
		return nil
	}
	return p.Each(r, state, decision)
}

// decideAgain keeps the stops of another machine's own rules, which are not at hand.
func decideAgain(ctx context.Context, policy *policies.Engine, r *audit.Record, facts call.Facts, state call.State) call.Decision {
	return policies.Tighten(policy.Decide(ctx, facts, state), slices.DeleteFunc(slices.Clone(r.Findings), func(f call.Finding) bool { return !f.Local || r.Reporter == "" }))
}

func isPartial(line []byte) bool {
	_, rest, _ := bytes.Cut(line, []byte("[claw:"))
	return rest != nil && slices.ContainsFunc([]string{audit.Masked, audit.CutPrefix, secrets.MarkerPrefix}, func(mark string) bool { return bytes.Contains(line, []byte(mark)) })
}

// recorded returns a decision's facts, and the state that it would now see.
func (p *Replay) recorded(r *audit.Record) (facts call.Facts, state call.State, known bool) {
	facts = r.Facts()
	if skill := p.running.Get(r.CallID); r.Event == audit.EventConnect && skill != nil {
		facts.Call = *skill.call
		return facts, skill.state, !slices.Contains(r.Rules, call.RuleError)
	} else if r.Call == nil || r.State == nil || len(r.Actions) == 0 {
		return facts, state, false
	} else if !p.Policy.KeepsState() {
		return facts, *r.State, true
	}
	return facts, p.sessions.state(r, r.Policy == p.Policy.Digest()), true
}

// hasLostItsRules reports whether the policy has none of the rules that stopped a call.
func (p *Replay) hasLostItsRules(r *audit.Record) bool {
	return r.Policy != p.Policy.Digest() && len(r.Findings) > 0 && !slices.ContainsFunc(r.Findings, func(f call.Finding) bool {
		return f.Rule == call.RuleDefault || slices.ContainsFunc(p.Policy.Rules(), func(rule policies.Rule) bool { return rule.ID == f.Rule })
	})
}

// reproducible reports whether the record's own policy still gives its verdict. If
// not, the text that it lacks made the difference.
func (p *Replay) reproducible(ctx context.Context, r *audit.Record, facts call.Facts) bool {
	engine, loaded := p.earlier[r.Policy]
	if !loaded {
		if kept, _ := p.Log.Policies(ctx, r.Policy); len(kept) == 1 { // without it, the change is shown
			engine, _ = policies.LoadText(kept[0].Text)
		}
		p.earlier[r.Policy] = engine
	}
	return engine == nil || decideAgain(ctx, engine, r, facts, *cmp.Or(r.State, &call.State{Time: r.Time})).Verdict == r.Ruled()
}

// advance takes a call that ran, and would now be held, as approved.
func (p *Replay) advance(r *audit.Record, now call.Decision, state call.State) {
	if r.Call == nil {
		return
	}
	if r.Confined {
		state.Labels = slices.Concat(state.Labels, now.Labels)
		p.running.Put(r.CallID, &runningSkill{r.Call, state})
	}
	if !p.Policy.KeepsState() {
		return
	}
	ran := func() {
		p.sessions.advance(r, before, r.Labels)
		if now.Verdict == call.RequireApproval || r.Mode == audit.Observe && now.Verdict == call.Deny {
			p.sessions.advance(r, after, now.Labels)
		}
	}
	if now.Verdict == call.Allow {
		p.sessions.advance(r, after, now.Labels)
	}
	if r.WentAhead() {
		ran()
	} else if r.AskedInHost() {
		p.asked.Put(r.Approval.ID, ran)
	}
}

// change names the rules that now stop the call, or else those that no longer do.
func (p *Replay) change(r *audit.Record, now call.Decision) {
	shift, findings, ids := Shift{From: r.Ruled(), To: now.Verdict}, now.Findings, now.Rules
	if shift.To > shift.From {
		findings, ids = r.Findings, r.Rules
		p.result.Looser++
	} else {
		p.result.Stricter++
	}
	if len(findings) > 0 {
		ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
			return !slices.ContainsFunc(findings, func(f call.Finding) bool { return f.Rule == id && f.Verdict == min(shift.From, shift.To) })
		})
	}
	if shift.Rule = strings.Join(ids, ", "); p.changes[shift] == nil {
		p.changes[shift] = &Change{Shift: shift}
		p.result.Changes = append(p.result.Changes, p.changes[shift])
	}
	p.changes[shift].add(r, p.Samples)
}
