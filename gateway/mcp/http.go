package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"claw/policies/call"
)

// A Handler serves Streamable HTTP: all servers and skills at /mcp, and each
// server at /mcp/NAME. Its owner authenticates the requests.
type Handler struct {
	*Backend
	// Caller returns who makes a request's calls.
	Caller func(*http.Request) call.Call

	clients clients
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	caller := h.Caller(r)
	route := route{agent: caller.Agent, server: strings.Trim(strings.TrimPrefix(r.URL.Path, "/mcp"), "/")}
	var c *client
	if id := r.Header.Get(sessionHeader); id != "" {
		if c = h.clients.find(id, route); c == nil {
			refuseHTTP(w, http.StatusNotFound, "that session has ended; initialize again")
			return
		}
		defer h.clients.release(c)
	}
	switch {
	case r.Method == http.MethodPost:
		h.post(w, r, caller, route, c)
	case r.Method == http.MethodGet && c != nil:
		c.serveUnsolicited(r.Context(), &responder{w: w})
	case r.Method == http.MethodDelete && c != nil:
		h.clients.remove(c)
		w.WriteHeader(http.StatusNoContent)
	default:
		w.Header().Set("Allow", http.MethodPost)
		refuseHTTP(w, http.StatusMethodNotAllowed, "without a session, only POST is served")
	}
}

func refuseHTTP(w http.ResponseWriter, status int, text string) {
	reply := failure(nil, codeInvalidRequest, "claw: %s", text)
	reply.status = status
	(&responder{w: w}).finish(reply)
}

func (h *Handler) post(w http.ResponseWriter, r *http.Request, caller call.Call, route route, c *client) {
	out := &responder{w: w}
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxMessage))
	var m *message
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		err = errTooLong
	} else if err == nil {
		m, err = parse(text)
	}
	if err != nil {
		toClient, toServer := h.refuse(text, caller, err)
		if toServer != nil && c != nil {
			c.handle(r.Context(), ownExchange(toServer))
		}
		out.finish(toClient)
		return
	}
	if err := checkHeaders(r.Header, m); err != nil {
		out.finish(withStatus(failure(m.id, codeHeaderMismatch, "claw: %v", err), true))
		return
	}
	if c == nil {
		if c, err = h.connect(route, m.method == "initialize"); err != nil {
			refuseHTTP(w, http.StatusNotFound, err.Error())
			return
		}
		defer h.clients.release(c)
	}
	if m.method == "initialize" {
		w.Header().Set(sessionHeader, c.id)
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(c.closed, cancel)()
	out.stalled, caller.Session = cancel, c.name
	if m.isRequest() && m.method != "subscriptions/listen" {
		defer c.attach(out)()
	}
	reply := c.handle(ctx, exchange{message: m, caller: caller, header: r.Header, related: out.send, passed: func() {}})
	switch {
	case reply == nil:
	case m.method == "initialize" && reply.failed():
		w.Header().Del(sessionHeader)
		h.clients.remove(c)
	case !m.isRequest():
		reply.status = cmp.Or(reply.status, http.StatusBadRequest)
	}
	out.finish(withStatus(reply, r.Header.Get(revisionHeader) >= stateless))
}

// connect starts a session, or returns the peer that the route's sessionless requests share.
func (h *Handler) connect(route route, ownSession bool) (*client, error) {
	setup, err := h.Current()
	if err != nil {
		return nil, err
	}
	var offer Offer
	var version string
	for _, server := range setup.Servers() {
		if server.Name == route.server {
			offer.Server, version = &server, server.Version
			break
		}
		version += server.Version
	}
	if offer.Server == nil && route.server != "" {
		return nil, fmt.Errorf("no server is called %q; add it under mcp in claw.yaml", call.Clip(route.server))
	}
	return h.clients.add(route, ownSession, version, func(unsolicited func(*message)) peer { return h.open(offer, setup, unsolicited) })
}

// withStatus gives an error the HTTP status that the stateless revision prescribes.
func withStatus(reply *message, isStateless bool) *message {
	if reply == nil || reply.status != 0 || !isStateless {
		return reply
	}
	if code := reply.code(); code == codeNoMethod {
		reply.status = http.StatusNotFound
	} else if slices.Contains([]int{codeInvalidParams, codeHeaderMismatch, codeNoCapability, codeBadRevision}, code) {
		reply.status = http.StatusBadRequest
	}
	return reply
}

// Close ends every session.
func (h *Handler) Close() { h.clients.closeAll() }
