package mcp

import (
	"context"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// grace is how long a request may still be answered after its server has sent
// something that might have been its reply.
const grace = 2 * time.Second

// requests match what a child prints to the requests that wait for it. Clients
// without sessions share a child, so an id or a token that is in use is swapped.
type requests struct {
	mu            sync.Mutex
	byID, byToken map[string]*waiter
	// abandoned are the ids whose late replies are no fault.
	abandoned map[string]bool
}

// A waiter is one open request.
type waiter struct {
	// asked is the client's request, and sent the one that the server got.
	asked, sent *message
	inbox       chan *message
	// faults fail the request at once, and doubts after the grace.
	faults, doubts chan error
	gone           chan struct{}
}

func tokenKey(request *message) string { return idKey(request.meta("progressToken")) }

func (r *requests) enter(m *message) *waiter {
	w := &waiter{m, m, make(chan *message), make(chan error, 1), make(chan error, 1), make(chan struct{})}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byID == nil {
		r.byID, r.byToken, r.abandoned = map[string]*waiter{}, map[string]*waiter{}, map[string]bool{}
	}
	if r.byID[idKey(m.id)] != nil || r.abandoned[idKey(m.id)] {
		w.sent = w.sent.with(ownID(), "id")
	}
	if r.byToken[tokenKey(m)] != nil {
		w.sent = w.sent.with(ownID(), "params", "_meta", "progressToken")
	}
	if r.byID[idKey(w.sent.id)] = w; tokenKey(m) != "" {
		r.byToken[tokenKey(w.sent)] = w
	}
	return w
}

func (r *requests) leave(w *waiter, answered bool) {
	close(w.gone)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byID, idKey(w.sent.id))
	delete(r.byToken, tokenKey(w.sent))
	if !answered && len(r.abandoned) < 100*maxInFlight {
		r.abandoned[idKey(w.sent.id)] = true
	}
}

// deliver hands a message to the request that it is about, and reports whether there is one.
func (r *requests) deliver(m *message) bool {
	r.mu.Lock()
	w, late := r.byID[idKey(m.meta(metaPrefix+"subscriptionId"))], false
	if m.isReply() {
		w, late = r.byID[idKey(m.id)], r.abandoned[idKey(m.id)]
		delete(r.abandoned, idKey(m.id))
	} else if m.method == "notifications/progress" {
		w = r.byToken[idKey(m.body.get("progressToken"))]
	}
	r.mu.Unlock()
	if w == nil {
		return late
	}
	select {
	case w.inbox <- w.restore(m):
	case <-w.gone:
	}
	return true
}

// restore undoes the swaps.
func (w *waiter) restore(m *message) *message {
	switch {
	case w.sent == w.asked:
		return m
	case m.isReply():
		return m.with(w.asked.id, "id")
	case m.method == "notifications/progress":
		return m.with(w.asked.meta("progressToken"), "params", "progressToken")
	}
	return m.with(w.asked.id, "params", "_meta", metaPrefix+"subscriptionId")
}

// blame fails the request with that id. If there is none, it casts doubt on all.
func (r *requests) blame(id jsontext.Value, cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	culprit := r.byID[idKey(id)]
	for _, w := range r.byID {
		var tell chan error
		if w == culprit {
			tell = w.faults
		} else if culprit == nil && w.asked.method != "subscriptions/listen" {
			tell = w.doubts
		}
		select {
		case tell <- cause:
		default:
		}
	}
}

func (e linkEvents) cause() error { return context.Cause(e.ended) }

func (c *child) exchange(ctx context.Context, x exchange) (reply *message, err error) {
	if !x.isRequest() {
		return nil, c.write(x.message)
	}
	w := c.enter(x.message)
	defer func() { c.leave(w, reply != nil) }()
	if err := c.write(w.sent); err != nil {
		return nil, err
	}
	if x.passed(); x.method != "subscriptions/listen" {
		c.working.Add(1)
		defer c.working.Add(-1)
	}
	var doubt error
	var overdue <-chan time.Time
	for {
		select {
		case m := <-w.inbox:
			if m.isReply() {
				return m, nil
			}
			overdue = nil
			x.related(m)
		case doubt = <-w.doubts:
			// A server that is still being installed prints all sorts of things.
			if overdue == nil && x.method == "initialize" {
				overdue = time.After(5 * grace)
			} else if overdue == nil {
				overdue = time.After(grace)
			}
		case <-overdue:
			return nil, doubt
		case err := <-w.faults:
			return nil, err
		case <-c.ended.Done():
			return nil, c.cause()
		case <-ctx.Done():
			go c.write(cancelNotice(ctx, w.sent)) //nolint:errcheck // a server that has ended needs no notice
			return nil, errNoAnswer
		}
	}
}
