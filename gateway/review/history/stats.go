package history

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"claw/audit"
	"claw/gateway/approvals"
	"claw/policies/call"
)

// Counts are decisions, by what claw answered.
type Counts struct {
	Allowed int `json:"allow"`
	Held    int `json:"require_approval"`
	Denied  int `json:"deny"`
}

// Total is their sum.
func (c Counts) Total() int { return c.Allowed + c.Held + c.Denied }

func (c Counts) plus(o Counts) Counts {
	return Counts{c.Allowed + o.Allowed, c.Held + o.Held, c.Denied + o.Denied}
}

// A Tally is the decisions on one rule, tool, host or agent.
type Tally struct {
	Name string `json:"name"`
	Counts
}

// A Ranking is the largest tallies of one kind, of Of in all.
type Ranking struct {
	Title string  `json:"-"`
	Top   []Tally `json:"top"`
	Of    int     `json:"of"`
}

// Answers are one person's.
type Answers struct {
	Name     string `json:"name"`
	Approved int    `json:"approved"`
	Rejected int    `json:"rejected"`
}

// Waits are the times from a request to its approval, in seconds.
type Waits struct {
	Count  int     `json:"count"`
	Median float64 `json:"median_s"`
	P90    float64 `json:"p90_s"`
	Max    float64 `json:"max_s"`
}

func (w Waits) String() string {
	show := func(seconds float64) time.Duration {
		return time.Duration(seconds * float64(time.Second)).Round(100 * time.Millisecond)
	}
	return fmt.Sprintf("median %s, 90%% within %s, longest %s, of %s", show(w.Median), show(w.P90), show(w.Max), Count(w.Count, "approval"))
}

// A Bar is the decisions of one stretch of time.
type Bar struct {
	Start time.Time
	Counts
}

// Stats are the figures of a period.
type Stats struct {
	First     time.Time `json:"first,omitzero"`
	Last      time.Time `json:"last,omitzero"`
	Decisions Counts    `json:"decisions"`
	Rules     Ranking   `json:"rules"`
	Tools     Ranking   `json:"tools"`
	Hosts     Ranking   `json:"hosts"`
	Agents    Ranking   `json:"agents"`
	Approvers []Answers `json:"approvers"`
	Waits     Waits     `json:"time_to_approval"`
	// Timeline has a bar for each Step.
	Timeline []Bar         `json:"-"`
	Step     time.Duration `json:"-"`
}

// Rankings lists them in order.
func (s Stats) Rankings() []Ranking { return []Ranking{s.Rules, s.Tools, s.Hosts, s.Agents} }

type tallies map[string]Counts

// add counts a decision once for each name.
func (t tallies) add(one Counts, names ...string) {
	for i, name := range names {
		if name != "" && slices.Index(names, name) == i {
			t[name] = t[name].plus(one)
		}
	}
}

func (t tallies) rank(title string, top int) Ranking {
	r := Ranking{Title: title, Of: len(t)}
	for name, counts := range t {
		r.Top = append(r.Top, Tally{name, counts})
	}
	slices.SortFunc(r.Top, func(a, b Tally) int { return cmp.Or(b.Total()-a.Total(), cmp.Compare(a.Name, b.Name)) })
	r.Top = r.Top[:min(len(r.Top), top)]
	return r
}

type counter struct {
	Stats
	rules, tools, hosts, agents tallies
	minutes                     map[int64]Counts
	approvers                   map[string]Answers
	waits                       []float64
}

func newCounter() *counter {
	return &counter{rules: tallies{}, tools: tallies{}, hosts: tallies{}, agents: tallies{}, minutes: map[int64]Counts{}, approvers: map[string]Answers{}}
}

func (c *counter) decision(r *audit.Record) {
	one := []Counts{call.Deny: {Denied: 1}, call.RequireApproval: {Held: 1}, call.Allow: {Allowed: 1}}[*r.Verdict]
	if c.First.IsZero() || r.Time.Before(c.First) {
		c.First = r.Time
	}
	if r.Time.After(c.Last) {
		c.Last = r.Time
	}
	c.Decisions, c.minutes[r.Time.Unix()/60] = c.Decisions.plus(one), c.minutes[r.Time.Unix()/60].plus(one)
	if r.Ruled() != call.Allow {
		c.rules.add(one, r.Rules...)
	}
	c.hosts.add(one, hostsOf(r)...)
	if r.Call != nil {
		c.tools.add(one, r.Tool)
		c.agents.add(one, who(r.Call))
	}
}

func who(c *call.Call) string {
	return cmp.Or(c.Agent, "an agent") + " for " + cmp.Or(c.User, "an unknown user")
}

func hostsOf(r *audit.Record) (hosts []string) {
	for _, a := range r.Actions {
		if a.URL != nil && a.URL.Host != "" && a.URL.Scope != call.ScopeUnknown {
			hosts = append(hosts, a.URL.Host)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// answer takes nil for a request from before the period.
func (c *counter) answer(r, asked *audit.Record) {
	answers := c.approvers[r.Approval.By]
	if answers.Name = r.Approval.By; r.Approval.Status == approvals.Rejected {
		answers.Rejected++
	} else if answers.Approved++; asked != nil && r.Approval.Status == approvals.Approved {
		c.waits = append(c.waits, r.Time.Sub(asked.Time).Seconds())
	}
	c.approvers[answers.Name] = answers
}

func (c *counter) finish(top int) Stats {
	c.Rules, c.Tools = c.rules.rank("Rules that stopped calls", top), c.tools.rank("Tools", top)
	c.Hosts, c.Agents = c.hosts.rank("Hosts", top), c.agents.rank("Agents", top)
	c.Approvers = slices.SortedFunc(maps.Values(c.approvers), func(a, b Answers) int {
		return cmp.Or(b.Approved+b.Rejected-a.Approved-a.Rejected, cmp.Compare(a.Name, b.Name))
	})
	if n := len(c.waits); n > 0 {
		slices.Sort(c.waits)
		c.Waits = Waits{n, c.waits[(n-1)/2], c.waits[(9*n+9)/10-1], c.waits[n-1]}
	}
	if len(c.minutes) > 0 {
		c.drawTimeline()
	}
	return c.Stats
}

func (c *counter) drawTimeline() {
	const mostBars, day = 62, 24 * time.Hour
	span := c.Last.Sub(c.First)
	c.Step = (span/mostBars/day + 1) * day
	for _, step := range []time.Duration{6 * time.Hour, time.Hour, 10 * time.Minute, time.Minute} {
		if span < mostBars*step {
			c.Step = step
		}
	}
	year, month, date := c.First.Local().Date()
	midnight := time.Date(year, month, date, 0, 0, 0, 0, time.Local)
	start := midnight.Add(c.First.Sub(midnight).Truncate(c.Step))
	for at := start; !at.After(c.Last); at = at.Add(c.Step) {
		c.Timeline = append(c.Timeline, Bar{Start: at})
	}
	for minute, counts := range c.minutes {
		bar := &c.Timeline[time.Unix(minute*60, 0).Sub(start)/c.Step]
		bar.Counts = bar.plus(counts)
	}
}
