package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"claw/gateway/app"
	"claw/gateway/mcp"
	"claw/gateway/state"
	"claw/policies/call"
)

// DefaultListen is on loopback, at a port that the built-in rules keep agents' tools from.
const DefaultListen = "127.0.0.1:7717"

type agentKey struct{}

// serveHTTP serves MCP on a listener, until the returned function is called.
func (s *Server) serveHTTP() (stop func()) {
	handler := &mcp.Handler{Backend: s.Live.MCP(0, s.Warn), Caller: func(r *http.Request) call.Call {
		agent, _ := r.Context().Value(agentKey{}).(string)
		return call.Call{Host: "mcp", Agent: agent, User: app.User(), Cwd: s.Workspace}
	}}
	mux := http.NewServeMux()
	mux.Handle("/mcp", handler)
	mux.Handle("/mcp/", handler)
	server := &http.Server{Handler: s.admit(mux), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute}
	go func() {
		if err := server.Serve(s.HTTP); !errors.Is(err, http.ErrServerClosed) {
			s.stop(err)
		}
	}()
	return func() {
		_ = server.Close() // its listener is of no further use
		handler.Close()
	}
}

// admit lets in only requests with a token, and none that a web page has made.
func (s *Server) admit(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := s.checkOrigin(r); err != nil {
			http.Error(w, "claw: "+err.Error(), http.StatusForbidden)
			return
		}
		var agent string
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if err := s.Live.DB.Do(r.Context(), func(tx *state.Tx) (err error) {
			agent, err = tx.TokenName(strings.TrimSpace(token))
			return err
		}); err != nil {
			s.Warn("%v", err)
			http.Error(w, "claw: tokens cannot be checked; see the gateway's output", http.StatusServiceUnavailable)
			return
		}
		if agent == "" || !strings.EqualFold(scheme, "Bearer") {
			w.Header().Set("WWW-Authenticate", `Bearer realm="claw"`)
			http.Error(w, "claw: send Authorization: Bearer TOKEN, with one from: claw token create NAME", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), agentKey{}, agent)))
	})
}

// checkOrigin refuses a page's request, also one whose name has been rebound to this machine.
func (s *Server) checkOrigin(r *http.Request) error {
	host := (&url.URL{Host: r.Host}).Hostname()
	named, _, _ := net.SplitHostPort(s.Listen) // it has been listened on
	if _, err := netip.ParseAddr(host); err != nil && !strings.EqualFold(host, "localhost") && !strings.EqualFold(host, named) {
		return fmt.Errorf("the Host %q is not this gateway's; use its address, or give that name to --listen", host)
	}
	for _, origin := range r.Header.Values("Origin") {
		if !strings.EqualFold(origin, "http://"+r.Host) {
			return errors.New("requests from other origins are refused")
		}
	}
	return nil
}
