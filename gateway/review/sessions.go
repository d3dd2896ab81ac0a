package review

import (
	"maps"
	"slices"

	"claw/audit"
	"claw/gateway/state"
	"claw/policies/call"
)

// A replay follows each session twice: as it went before, and as it would after the change.
const before, after = 0, 1

type course struct {
	labels []string
	counts map[string]int
}

// sessions are by the scopes of package state.
type sessions map[string]*[2]course

func (s sessions) of(scope string) *[2]course {
	if s[scope] == nil {
		s[scope] = &[2]course{{counts: map[string]int{}}, {counts: map[string]int{}}}
	}
	return s[scope]
}

func (s sessions) advance(r *audit.Record, side int, labels []string) {
	session := &s.of(state.SessionKey(*r.Call))[side]
	for _, label := range labels {
		if !slices.Contains(session.labels, label) {
			session.labels = append(session.labels, label)
		}
	}
	session.counts[r.Call.Tool]++
	s.of(state.DayKey(r.Call.User, r.State.Time))[side].counts[r.Call.Tool]++
}

// state is the recorded one, changed by how the two courses differ. So a replay
// may start in the middle of a session.
func (s sessions) state(r *audit.Record, samePolicy bool) call.State {
	session, recorded := s.of(state.SessionKey(*r.Call)), r.State
	labels := slices.DeleteFunc(slices.Clone(recorded.Labels), func(label string) bool {
		return slices.Contains(session[before].labels, label) && !slices.Contains(session[after].labels, label)
	})
	for _, label := range session[after].labels {
		if !slices.Contains(session[before].labels, label) && !slices.Contains(labels, label) {
			labels = append(labels, label)
		}
	}
	shift := func(counted map[string]int, courses *[2]course) map[string]int {
		if len(counted) == 0 && !samePolicy { // the policy of that time may have counted nothing
			return maps.Clone(courses[after].counts)
		}
		counts := maps.Clone(courses[after].counts)
		for tool, n := range counted {
			counts[tool] += n
		}
		for tool, n := range courses[before].counts {
			counts[tool] -= n
		}
		maps.DeleteFunc(counts, func(_ string, n int) bool { return n <= 0 })
		return counts
	}
	return call.State{Time: recorded.Time, Labels: labels, Counts: call.Counts{
		Session: shift(recorded.Counts.Session, session), Today: shift(recorded.Counts.Today, s.of(state.DayKey(r.Call.User, recorded.Time))),
	}}
}
