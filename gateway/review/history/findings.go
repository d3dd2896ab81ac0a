package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"claw/audit"
	"claw/gateway/approvals"
	"claw/gateway/state"
	"claw/policies/call"
)

// A Topic is one kind of finding. It keeps the latest of its Count.
type Topic struct {
	Kind     string     `json:"kind"`
	Title    string     `json:"title"`
	Count    int        `json:"count"`
	Findings []*Finding `json:"findings"`
}

// A Finding is something that a reviewer should look at.
type Finding struct {
	Time time.Time `json:"time"`
	Text string    `json:"text"`
	// Calls are its evidence, in order.
	Calls []Evidence `json:"calls,omitempty"`
}

// Evidence is one call.
type Evidence struct {
	ID   string `json:"id"`
	What string `json:"what"`
	Tool string `json:"tool"`
	Gist string `json:"gist"`
}

func evidence(what string, r *audit.Record) Evidence {
	e := Evidence{ID: r.CallID, What: what, Tool: r.Tool}
	if r.Call != nil {
		e.Gist = Gist(r.Call)
	}
	return e
}

// Routine reports whether such findings are expected in any period.
func (t Topic) Routine() bool { return strings.HasPrefix(t.Kind, "new_") }

// Omitted counts the findings that are not shown.
func (t Topic) Omitted() int { return t.Count - len(t.Findings) }

func (t *Topic) add(at time.Time, text string, calls ...Evidence) *Finding {
	const most = 50
	if t.Count++; len(t.Findings) == most {
		t.Findings = slices.Delete(t.Findings, 0, 1)
	}
	t.Findings = append(t.Findings, &Finding{at, text, calls})
	return t.Findings[len(t.Findings)-1]
}

// hasty is too short a time to have read a request.
const hasty = 2 * time.Second

// A detective follows each session through the log.
type detective struct {
	workarounds, leaks, observed, hurried, incidents, newHosts, newTools Topic

	sessions Recent[*trail]
	// skills holds the trail of each running skill, whose connections name only their call.
	skills       Recent[*trail]
	hosts, tools map[string]Finding
	// observing is the open period of each chain.
	observing map[string]*period
}

type period struct {
	first, last    time.Time
	calls, ignored int
}

func newDetective() *detective {
	return &detective{
		workarounds: Topic{Kind: "workaround", Title: "Stopped, then reached another way"},
		leaks:       Topic{Kind: "credential_then_connection", Title: "A credential read, then an outside connection"},
		observed:    Topic{Kind: "observe_mode", Title: "Periods in observe mode"},
		hurried:     Topic{Kind: "quick_approval", Title: "Approved in under two seconds"},
		incidents:   Topic{Kind: "incident", Title: "Alarms, repairs and archiving"},
		newHosts:    Topic{Kind: "new_host", Title: "Hosts seen for the first time"},
		newTools:    Topic{Kind: "new_tool", Title: "Tools seen for the first time"},
		hosts:       map[string]Finding{}, tools: map[string]Finding{}, observing: map[string]*period{},
	}
}

func (d *detective) trailOf(r *audit.Record) *trail {
	if r.Call == nil {
		return cmp.Or(d.skills.Get(r.CallID), &trail{who: "A skill"})
	}
	key := state.SessionKey(*r.Call)
	t := cmp.Or(d.sessions.Get(key), &trail{who: who(r.Call)})
	if d.sessions.Put(key, t); r.Confined {
		d.skills.Put(r.CallID, t)
	}
	return t
}

// decision follows every call, and reports only on one that is picked.
func (d *detective) decision(r *audit.Record, picked bool) {
	d.observe(r)
	first := func(seen map[string]Finding, name string) {
		if _, known := seen[name]; !known && name != "" {
			if seen[name] = (Finding{}); picked {
				seen[name] = Finding{r.Time, name, []Evidence{evidence(r.Verdict.String(), r)}}
			}
		}
	}
	for _, host := range hostsOf(r) {
		first(d.hosts, host)
	}
	if first(d.tools, r.Tool); r.WentAhead() {
		d.wentAhead(r, picked)
	} else {
		d.trailOf(r).stop(r)
	}
}

func (d *detective) wentAhead(r *audit.Record, picked bool) {
	t := d.trailOf(r)
	if len(t.stopped) > 0 {
		arguments := argumentsOf(r)
		same := state.Key(r.Tool, arguments)
		t.stopped = slices.DeleteFunc(t.stopped, func(s stop) bool {
			how := s.reaches(r, arguments)
			// What a person let through, or the same call under other rules, is no way around.
			if picked && how != "" && s.arguments != same && r.Approval == nil {
				d.workarounds.add(r.Time, fmt.Sprintf("%s was kept from %s, and then %s it.", t.who, s.subject, how), s.Evidence, evidence("went ahead", r))
			}
			return how != ""
		})
	}
	for _, f := range slices.Concat(r.Findings, r.Waivers) {
		if strings.HasPrefix(f.Rule, "credentials.") {
			t.credential, t.leak, t.hosts = &stop{Evidence: evidence("read", r), subject: r.Actions[f.Action].String()}, nil, nil
		}
	}
	for _, a := range r.Actions {
		if picked && t.credential != nil && a.URL != nil && !a.URL.Trusted && (a.URL.Scope == call.ScopePublic || a.URL.Scope == call.ScopeUnknown) {
			d.connected(t, r, cmp.Or(a.URL.Host, "an unknown host"))
		}
	}
}

// connected makes one finding of a read and all the connections after it.
func (d *detective) connected(t *trail, r *audit.Record, host string) {
	const mostHosts, mostCalls = 30, 4
	if slices.Contains(t.hosts, host) || len(t.hosts) > mostHosts {
		return
	} else if len(t.hosts) == mostHosts {
		host = "more"
	} else if t.leak == nil {
		t.leak = d.leaks.add(r.Time, "", t.credential.Evidence)
	}
	t.hosts = append(t.hosts, host)
	t.leak.Text = fmt.Sprintf("%s read a credential (%s), and then connected to %s.", t.who, call.Clip(t.credential.subject), strings.Join(t.hosts, ", "))
	if call := evidence("connected", r); len(t.leak.Calls) < mostCalls && !slices.Contains(t.leak.Calls, call) {
		t.leak.Calls = append(t.leak.Calls, call)
	}
}

func (d *detective) answer(r, asked *audit.Record, picked bool) {
	if asked == nil || r.Approval.Status == approvals.Rejected {
		return
	}
	t := d.trailOf(asked)
	t.stopped = slices.DeleteFunc(t.stopped, func(s stop) bool { return s.request == r.Approval.ID })
	if RanInHost(asked, r) {
		d.wentAhead(asked, picked)
	}
	if took := r.Time.Sub(asked.Time); picked && took < hasty {
		d.hurried.add(r.Time, fmt.Sprintf("%s approved after %s.", r.Approval.By, took.Round(time.Millisecond)), evidence("held by "+strings.Join(asked.Rules, ", "), asked))
	}
}

// other takes a record that is no decision and no answer.
func (d *detective) other(r *audit.Record) {
	switch {
	case r.Event == audit.EventAlarm, r.Event == audit.EventRepair, r.Event == audit.EventArchive, r.Event == audit.EventPolicy && r.Policy == "":
		d.incidents.add(r.Time, r.Reason)
	case r.Event == audit.EventPolicy:
		d.observe(r)
	}
}

func (d *detective) observe(r *audit.Record) {
	p := d.observing[r.Chain]
	switch {
	case r.Mode == audit.Observe && p == nil:
		d.observing[r.Chain] = &period{first: r.Time}
		d.observe(r)
	case r.Mode == audit.Observe:
		if p.last = r.Time; r.Verdict != nil {
			p.calls++
		}
		if r.Verdict != nil && *r.Verdict != call.Allow {
			p.ignored++
		}
	case p != nil && r.Policy != "": // a call that could not be judged tells no mode
		d.endPeriod(r.Chain, "until "+Stamp(r.Time))
	}
}

func (d *detective) endPeriod(chain, until string) {
	p := d.observing[chain]
	delete(d.observing, chain)
	d.observed.add(p.first, fmt.Sprintf("Nothing was enforced %s: of %s, %d would have been stopped.", until, Count(p.calls, "call"), p.ignored))
}

// finish reads back from the period's start, to tell what is new in it.
func (d *detective) finish(ctx context.Context, log audit.Reader, since time.Time) ([]Topic, error) {
	for _, chain := range slices.Sorted(maps.Keys(d.observing)) {
		d.endPeriod(chain, "up to "+Stamp(d.observing[chain].last)+", and no end is on record")
	}
	if !since.IsZero() && len(d.hosts)+len(d.tools) > 0 {
		for r, err := range (audit.Filter{Until: since}).Newest(ctx, log) {
			if _, damaged := errors.AsType[*audit.Damage](err); damaged {
				continue // the integrity check reports it
			} else if err != nil {
				return nil, err
			}
			for _, host := range hostsOf(&r.Record) {
				delete(d.hosts, host)
			}
			if delete(d.tools, r.Tool); len(d.hosts)+len(d.tools) == 0 {
				break
			}
		}
	}
	for topic, seen := range map[*Topic]map[string]Finding{&d.newHosts: d.hosts, &d.newTools: d.tools} {
		for _, f := range slices.SortedFunc(maps.Values(seen), func(a, b Finding) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Text, b.Text)) }) {
			if f.Text != "" {
				topic.add(f.Time, f.Text, f.Calls...)
			}
		}
	}
	return []Topic{d.workarounds, d.leaks, d.observed, d.hurried, d.incidents, d.newHosts, d.newTools}, nil
}
