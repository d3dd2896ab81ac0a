package mcp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"claw/gateway"
	"claw/policies/call"
)

const (
	maxInFlight = 1024
	// stallTimeout is how long a client or a server may take to read one piece.
	stallTimeout = 15 * time.Second
	pieceSize    = 64 << 10
)

// An exchange is one message on its way to a server.
type exchange struct {
	*message
	// caller is who makes the call, if the message is one.
	caller call.Call
	// header came with it over HTTP. mirrored repeats the arguments that were judged.
	header, mirrored http.Header
	// related takes what the server sends about a request before its reply.
	related func(*message)
	// passed lets the client's next message go ahead. It may be called again.
	passed func()
	// leaving is closed when the client will not wait for a person any more.
	leaving <-chan struct{}
}

// ownExchange carries a message of claw's own.
func ownExchange(m *message) exchange {
	return exchange{message: m, related: func(*message) {}, passed: func() {}}
}

func ownRequest(method string, params object) exchange {
	return ownExchange(newMessage("id", ownID(), "method", method, "params", params))
}

func ownID() string { return "claw-" + rand.Text()[:12] }

// ownRequest asks something else, in the revision and with the capabilities of x.
func (x exchange) ownRequest(method string, params object) exchange {
	for _, key := range []string{"protocolVersion", "clientInfo", "clientCapabilities"} {
		if value := x.meta(metaPrefix + key); value != nil {
			params = params.with(value, "_meta", metaPrefix+key)
		}
	}
	return ownRequest(method, params)
}

// A peer is what a client talks to: one guarded server, or a hub of them.
type peer interface {
	// handle returns a request's reply. For any other message it returns nil, or an error.
	handle(context.Context, exchange) *message
	close()
}

// A cancellation is the cause of a request that its client has cancelled.
type cancellation struct{ notice *message }

func (cancellation) Error() string { return "the client cancelled the request" }

// cancelNotice tells a server that ctx has ended for a request.
func cancelNotice(ctx context.Context, request *message) *message {
	if c, ok := errors.AsType[cancellation](context.Cause(ctx)); ok {
		return c.notice.with(request.id, "params", "requestId")
	}
	return newMessage("method", "notifications/cancelled", "params", objectOf("requestId", request.id))
}

// A session is one client's requests in flight.
type session struct {
	peer
	mu     sync.Mutex
	active map[string]context.CancelCauseFunc
}

func newSession(p peer) *session {
	return &session{peer: p, active: map[string]context.CancelCauseFunc{}}
}

// handle returns nil for a request that was cancelled.
func (s *session) handle(ctx context.Context, x exchange) *message {
	if x.method == "notifications/cancelled" {
		s.mu.Lock()
		defer s.mu.Unlock()
		if cancel := s.active[idKey(x.body.get("requestId"))]; cancel != nil {
			cancel(cancellation{x.message})
		}
		return nil
	}
	if !x.isRequest() {
		return s.peer.handle(ctx, x)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if err := s.enter(idKey(x.id), cancel); err != nil {
		return failure(x.id, codeInvalidRequest, "claw: %v", err)
	}
	reply := s.peer.handle(ctx, x)
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.active, idKey(x.id))
	if _, cancelled := errors.AsType[cancellation](context.Cause(ctx)); cancelled {
		return nil
	}
	return reply
}

func (s *session) enter(key string, cancel context.CancelCauseFunc) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.active[key] != nil {
		return errors.New("a request with this id is still open; give each its own")
	} else if len(s.active) >= maxInFlight {
		return call.LimitError("the number of open requests", maxInFlight, "wait for some replies")
	}
	s.active[key] = cancel
	return nil
}

// refuse answers a client's message that cannot be read, and records that. If it
// was a reply, the server that waits for it is told in its place.
func (b *Backend) refuse(text []byte, caller call.Call, cause error) (toClient, toServer *message) {
	caller.Tool = "(unreadable)"
	ruling := gateway.Refuse(b.Log, gateway.NewCallID(), caller, fmt.Errorf("the MCP message was not passed on, since %w", cause))
	if toClient = failure(guessID(text), codeInvalidRequest, "claw: %s", ruling.Reason); looksLikeReply(text) {
		toClient, toServer = toClient.with(nil, "id"), toClient
	}
	toClient.status = http.StatusBadRequest
	return toClient, toServer
}
