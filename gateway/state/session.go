package state

import (
	"time"

	"claw/policies/call"
)

// SessionKey identifies a call's session.
func SessionKey(c call.Call) string { return Key(c.Host, c.User, c.Session) }

// DayKey identifies one user's day.
func DayKey(user string, now time.Time) string { return now.Format(time.DateOnly) + " " + Key(user) }

// Session returns the state of a call's session at a moment, and keeps it for this transaction.
func (t *Tx) Session(c call.Call, now time.Time) (call.State, error) {
	session := SessionKey(c)
	state := call.State{Time: now, Counts: call.Counts{Session: map[string]int{}, Today: map[string]int{}}}
	if err := t.Lock(Key(c.User)); err != nil { // the day's counts are the user's
		return state, err
	}
	labels, err := Select(t, Text, `SELECT label FROM labels WHERE session = $1 ORDER BY label`, session)
	if err != nil {
		return state, err
	}
	state.Labels = labels
	_, err = Select(t, func(scan Scan) (struct{}, error) {
		var scope, tool string
		var calls int
		err := scan(&scope, &tool, &calls)
		if scope == session {
			state.Counts.Session[tool] = calls
		} else {
			state.Counts.Today[tool] = calls
		}
		return struct{}{}, err
	}, `SELECT scope, tool, calls FROM counts WHERE scope IN ($1, $2)`, session, DayKey(c.User, now))
	return state, err
}

// Label adds labels to a session.
func (t *Tx) Label(session string, labels []string) error {
	for _, label := range labels {
		if err := t.Exec(`INSERT INTO labels VALUES ($1, $2) ON CONFLICT DO NOTHING`, session, label); err != nil {
			return err
		}
	}
	return nil
}

// Advance counts a call that goes ahead, and adds its labels to its session.
func (t *Tx) Advance(session, user, tool string, labels []string, now time.Time) error {
	if err := t.Label(session, labels); err != nil {
		return err
	}
	return t.Exec(`INSERT INTO counts VALUES ($1, $3, 1), ($2, $3, 1) ON CONFLICT (scope, tool) DO UPDATE SET calls = counts.calls + 1`,
		session, DayKey(user, now), tool)
}
