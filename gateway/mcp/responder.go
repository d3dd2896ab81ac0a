package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"
)

// A responder writes one HTTP response: plain JSON if the reply is all there is,
// and otherwise a stream of events.
type responder struct {
	w http.ResponseWriter
	// stalled is called when the client does not take a write.
	stalled func()

	mu                  sync.Mutex
	streaming, finished bool
}

func (r *responder) send(m *message) { r.offer(m) }

// offer sends an event, and reports whether the response was still open. With nil
// it only starts the stream.
func (r *responder) offer(m *message) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.finished {
		r.event(m)
	}
	return !r.finished
}

func (r *responder) event(m *message) {
	if !r.streaming {
		r.streaming = true
		r.w.Header().Set("Content-Type", "text/event-stream")
		r.w.Header().Set("Cache-Control", "no-cache")
	}
	if m == nil {
		r.write([]byte(":\n\n"))
	} else {
		r.write(fmt.Appendf(nil, "event: message\ndata: %s\n\n", m.raw))
	}
}

func (r *responder) write(text []byte) {
	control := http.NewResponseController(r.w)
	var err error
	for piece := range slices.Chunk(text, pieceSize) {
		if err == nil && control.SetWriteDeadline(time.Now().Add(stallTimeout)) == nil {
			_, err = r.w.Write(piece) //nolint:gosec // JSON or events, under their own content type
		}
	}
	if errors.Join(err, control.Flush(), control.SetWriteDeadline(time.Time{})) != nil {
		if r.finished = true; r.stalled != nil {
			r.stalled()
		}
	}
}

// finish ends the response with a reply, if there is one.
func (r *responder) finish(reply *message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.finished, reply == nil && r.streaming:
	case reply == nil:
		r.w.WriteHeader(http.StatusAccepted)
	case r.streaming:
		r.event(reply)
	default:
		r.w.Header().Set("Content-Type", "application/json")
		r.w.Header().Set("Content-Length", fmt.Sprint(len(reply.raw)))
		r.w.WriteHeader(cmp.Or(reply.status, http.StatusOK))
		r.write(reply.raw)
	}
	r.finished = true
}
