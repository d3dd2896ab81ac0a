package history

import (
	"bytes"

	"github.com/klauspost/compress/s2"

	"claw/audit"
	"claw/gateway/approvals"
	"claw/gateway/state"
)

// Recent is a map that forgets what is oldest, so that no log can fill the memory.
type Recent[V any] struct{ young, old map[string]V }

const generation = 4096

// Get returns the zero V for a key that it lacks.
func (r *Recent[V]) Get(key string) V {
	if value, ok := r.young[key]; ok {
		return value
	}
	return r.old[key]
}

// Put keeps a value for at least a generation of other keys.
func (r *Recent[V]) Put(key string, value V) {
	if r.young == nil || len(r.young) >= generation {
		r.young, r.old = map[string]V{}, r.young
	}
	r.young[key] = value
}

// Delete forgets a key.
func (r *Recent[V]) Delete(key string) {
	delete(r.young, key)
	delete(r.old, key)
}

// Requests joins each answer to the call that asked. It keeps their lines
// compressed, since thousands may never be answered.
type Requests struct{ open Recent[[]byte] }

// See takes each record in turn. For a person's yes or no, it returns the decision that asked.
func (q *Requests) See(r *audit.Found) (asked *audit.Record) {
	switch a := r.Approval; {
	case a == nil:
	case r.Verdict != nil && (a.Status == approvals.Pending || a.Status == approvals.InHost) && q.open.Get(a.ID) == nil:
		q.open.Put(a.ID, bytes.Clone(s2.Encode(nil, r.Text)))
	case r.Event == audit.EventAnswer && (a.Status == approvals.Approved || a.Status == approvals.Rejected):
		asked = q.get(a.ID)
		q.open.Delete(a.ID)
	case a.Status == approvals.Seconded:
		asked = q.get(a.ID)
	}
	return asked
}

func (q *Requests) get(id string) *audit.Record {
	line, _ := s2.Decode(nil, q.open.Get(id)) // an unknown id gives no line, and so no record
	if record, err := audit.Parse(line); err == nil {
		return &record
	}
	return nil
}

// PicksRequest reports whether a filter picks the decision that See has returned, if any.
func PicksRequest(filter audit.Filter, asked *audit.Record) bool {
	return asked != nil && filter.Picks(&audit.Found{Record: *asked, Text: []byte(state.JSON(asked))})
}

// RanInHost reports whether an answer let its call run with no further decision.
// Only an answer in a host's prompt has a Reason.
func RanInHost(asked, answer *audit.Record) bool {
	return asked != nil && asked.AskedInHost() && answer.Approval.Status == approvals.Approved && answer.Reason != ""
}
