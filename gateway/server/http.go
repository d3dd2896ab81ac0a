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

	"claw/gateway/api"
	"claw/gateway/app"
	"claw/gateway/config"
	"claw/gateway/console"
	"claw/gateway/mcp"
	"claw/gateway/state"
	"claw/gateway/wire"
	"claw/policies/call"
)

type agentKey struct{}

// A web is the gateway's side on HTTP: MCP, the API and the console.
type web struct {
	server  *http.Server
	mcp     *mcp.Handler
	console *console.Console
	address net.Addr
}

func (s *Server) serveHTTP(listener net.Listener) *web {
	w := &web{address: listener.Addr(), console: &console.Console{Live: s.Live, Used: s.touch}}
	w.mcp = &mcp.Handler{Backend: s.Live.MCP(0, s.Warn), Caller: func(r *http.Request) call.Call {
		agent, _ := r.Context().Value(agentKey{}).(string)
		return call.Call{Host: "mcp", Agent: agent, User: app.User(), Cwd: s.Workspace}
	}}
	forAgents := s.gate(state.RoleAgent, func(out http.ResponseWriter, r *http.Request, token state.Token) {
		w.mcp.ServeHTTP(out, r.WithContext(context.WithValue(r.Context(), agentKey{}, token.Name)))
	})
	mux := http.NewServeMux()
	mux.Handle("/mcp", forAgents)
	mux.Handle("/mcp/", forAgents)
	mux.Handle("/console/", w.console.Handler())
	mux.Handle("GET /{$}", http.RedirectHandler("/console/", http.StatusSeeOther))
	api.API{Live: s.Live, Workspace: s.Workspace, Warn: s.Warn}.Register(mux, s.gate)
	w.server = &http.Server{ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute, Handler: http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		out.Header().Set("X-Content-Type-Options", "nosniff")
		if err := s.checkOrigin(r); err != nil {
			api.Refuse(out, http.StatusForbidden, err.Error())
		} else {
			mux.ServeHTTP(out, r)
		}
	})}
	go func() {
		if err := w.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.stop(err)
		}
	}()
	return w
}

func (s *Server) stopHTTP() {
	s.webLock.Lock()
	defer s.webLock.Unlock()
	if s.web != nil {
		_ = s.web.server.Close() // its listener is of no further use
		s.web.mcp.Close()
	}
}

// ensureWeb has a gateway that a hook started listen too, and returns nil if it cannot.
func (s *Server) ensureWeb() *web {
	s.webLock.Lock()
	defer s.webLock.Unlock()
	for _, address := range []string{config.DefaultListen, "127.0.0.1:0"} {
		if s.web != nil {
			break
		} else if listener, err := net.Listen("tcp", address); err == nil {
			s.web = s.serveHTTP(listener)
		}
	}
	return s.web
}

// announcing returns the configuration to announce under. Its messages link to the console.
func (s *Server) announcing() *app.App {
	a := s.Live.Loaded()
	if a != nil && s.ForHooks && len(a.Config.Approvals.Notify) > 0 {
		s.ensureWeb()
	}
	return a
}

// consoleLink returns a link that signs in.
func (s *Server) consoleLink() wire.Reply {
	w := s.ensureWeb()
	if s.touch(); w == nil {
		return wire.Reply{Stderr: []byte("the gateway cannot listen on loopback")}
	}
	address := strings.NewReplacer("[::]", "127.0.0.1", "0.0.0.0", "127.0.0.1").Replace(w.address.String())
	return wire.Reply{Stdout: []byte("http://" + address + w.console.NewLink())}
}

// gate lets in only the requests with a token of one role.
func (s *Server) gate(role string, next func(http.ResponseWriter, *http.Request, state.Token)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, value, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		switch token, err := s.token(r.Context(), value); {
		case err != nil:
			s.Warn("%v", err)
			api.Refuse(w, http.StatusServiceUnavailable, "tokens cannot be checked; see the gateway's output")
		case token.Name == "" || !strings.EqualFold(scheme, "Bearer"):
			w.Header().Set("WWW-Authenticate", `Bearer realm="claw"`)
			api.Refuse(w, http.StatusUnauthorized, "send Authorization: Bearer TOKEN, with one from: claw token create NAME --role "+role)
		case token.Role != role:
			api.Refuse(w, http.StatusForbidden, fmt.Sprintf("this takes a token of the role %s, and yours is an %s's", role, token.Role))
		default:
			s.touch()
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			defer time.AfterFunc(tokenInterval, func() { s.awaitRevocation(ctx, value); cancel() }).Stop()
			next(w, r.WithContext(ctx), token)
		}
	})
}

func (s *Server) token(ctx context.Context, value string) (token state.Token, err error) {
	err = s.Live.DB.Do(ctx, func(tx *state.Tx) error {
		token, err = tx.Token(strings.TrimSpace(value))
		return err
	})
	return token, err
}

// tokenInterval is how often the token of a request that stays open is checked again.
const tokenInterval = 250 * time.Millisecond

func (s *Server) awaitRevocation(ctx context.Context, value string) {
	for token, _ := s.token(ctx, value); token.Name != ""; token, _ = s.token(ctx, value) { // an error ends the request too
		time.Sleep(tokenInterval)
	}
}

// checkOrigin refuses another page's request, also one whose name has been rebound to this machine.
func (s *Server) checkOrigin(r *http.Request) error {
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	named, _, _ := net.SplitHostPort(s.Listen) // it has been listened on
	public := &url.URL{}
	if a := s.Live.Loaded(); a != nil {
		public, _ = url.Parse(a.Config.Approvals.Console) // it has been validated
	}
	if _, err := netip.ParseAddr(host); err != nil && host != "localhost" && !strings.EqualFold(host, named) && !strings.EqualFold(host, public.Hostname()) {
		return fmt.Errorf("the Host %q is not this gateway's; use its address, or give that name to --listen", host)
	}
	for _, origin := range r.Header.Values("Origin") {
		if !strings.EqualFold(origin, "http://"+r.Host) && !strings.EqualFold(origin, "https://"+r.Host) {
			return errors.New("requests from other origins are refused")
		}
	}
	return nil
}
