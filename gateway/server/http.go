package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/time/rate"

	"claw/gateway/api"
	"claw/gateway/app"
	"claw/gateway/config"
	"claw/gateway/console"
	"claw/gateway/mcp"
	"claw/gateway/state"
	"claw/gateway/wire"
	"claw/policies/call"
)

type identityKey struct{}

// A web is the gateway's side on HTTP: MCP, the API and the console.
type web struct {
	*Listener
	server  *http.Server
	mcp     *mcp.Handler
	console *console.Console
	// draining ends when the gateway is about to.
	draining context.Context
	drain    context.CancelFunc
}

func (s *Server) serveHTTP(listener *Listener) *web {
	w := &web{Listener: listener, console: &console.Console{Live: s.Live, Used: s.touch, Warn: s.warn}}
	w.draining, w.drain = context.WithCancel(context.Background())
	w.mcp = &mcp.Handler{Backend: s.Live.MCP(0, s.warn), Caller: func(r *http.Request) call.Call {
		who, _ := r.Context().Value(identityKey{}).(state.Identity)
		return call.Call{Host: "mcp", Agent: who.Name, User: cmp.Or(who.User, app.User()), Groups: who.Groups, Cwd: s.Workspace}
	}}
	gate := &gate{live: s.Live, warn: s.warn, used: s.touch, limiters: map[string]*rate.Limiter{}}
	forAgents := gate.only(state.RoleAgent, func(out http.ResponseWriter, r *http.Request, who state.Identity) {
		ctx, cancel := context.WithCancel(context.WithValue(r.Context(), identityKey{}, who))
		defer cancel()
		if r.Method == http.MethodGet { // such a stream never ends by itself
			defer context.AfterFunc(w.draining, cancel)()
		}
		w.mcp.ServeHTTP(out, r.WithContext(ctx))
	})
	mux := http.NewServeMux()
	mux.Handle("/mcp", forAgents)
	mux.Handle("/mcp/", forAgents)
	mux.Handle("/console/", w.console.Handler())
	mux.Handle("GET /{$}", http.RedirectHandler("/console/", http.StatusSeeOther))
	mux.Handle("GET /metrics", s.metrics.handler)
	api.API{Live: s.Live, Workspace: s.Workspace, Warn: s.warn, Draining: w.draining}.Register(mux, gate.only)
	w.server = &http.Server{
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute, TLSConfig: listener.tls, ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
		Handler: promhttp.InstrumentHandlerDuration(s.metrics.requests, http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			out.Header().Set("X-Content-Type-Options", "nosniff")
			if err := s.checkOrigin(r, listener.Web); err != nil {
				api.Refuse(out, http.StatusForbidden, err.Error())
			} else {
				mux.ServeHTTP(out, r)
			}
		})),
	}
	go func() {
		serve := w.server.Serve
		if listener.tls != nil {
			serve = func(l net.Listener) error { return w.server.ServeTLS(l, "", "") }
		}
		if err := serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.stop(err)
		}
	}()
	return w
}

// stopHTTP lets open requests finish, within grace. A call that waits for a person is told to come again.
func (s *Server) stopHTTP(grace time.Duration) {
	s.webLock.Lock()
	defer s.webLock.Unlock()
	if s.web == nil {
		return
	}
	s.web.drain()
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	if s.web.server.Shutdown(ctx) != nil {
		s.Log.Warn("requests were still open, and are cut off", "after", grace.String())
		_ = s.web.server.Close() // its listener is closed already
	}
	s.web.mcp.Close()
}

// ensureWeb has a gateway that a hook started listen too, and returns nil if it cannot.
func (s *Server) ensureWeb() *web {
	s.webLock.Lock()
	defer s.webLock.Unlock()
	for _, address := range []string{config.DefaultListen, "127.0.0.1:0"} {
		if s.web != nil {
			break
		} else if listener, err := (Web{Address: address}).Listen(); err == nil {
			s.web = s.serveHTTP(listener)
		}
	}
	return s.web
}

// announcing returns the configuration to announce under. Its messages link to the console.
func (s *Server) announcing() *app.App {
	if !s.ForHooks { // nobody may call for a while, and a new policy should be on record
		_, _ = s.Live.Gateway()
	}
	a := s.Live.Loaded()
	if a != nil && s.ForHooks && len(a.Config.Approvals.Notify) > 0 {
		s.ensureWeb()
	}
	return a
}

// consoleLink returns a link that signs in.
func (s *Server) consoleLink(ctx context.Context) wire.Reply {
	w := s.ensureWeb()
	if s.touch(); w == nil {
		return wire.Reply{Stderr: []byte("the gateway cannot listen on loopback")}
	}
	path, err := w.console.NewLink(ctx)
	if err != nil {
		return wire.Reply{Stderr: []byte(err.Error())}
	}
	base := w.URL()
	if public := s.publicURL(); w.secured() && public.Scheme == "https" {
		base = "https://" + public.Host
	}
	return wire.Reply{Stdout: []byte(base + path)}
}

func (s *Server) publicURL() *url.URL {
	public := &url.URL{}
	if a := s.Live.Loaded(); a != nil {
		public, _ = url.Parse(a.Config.Approvals.Console) // it has been validated
	}
	return public
}

// checkOrigin refuses another page's request, also one whose name has been rebound to
// this machine. With TLS, no other page's name can be.
func (s *Server) checkOrigin(r *http.Request, w Web) error {
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	named, _, _ := net.SplitHostPort(w.Address) // it has been listened on
	if _, err := netip.ParseAddr(host); err != nil && !w.secured() && host != "localhost" && !strings.EqualFold(host, named) && !strings.EqualFold(host, s.publicURL().Hostname()) {
		return fmt.Errorf("the Host %q is not this gateway's; use its address, or give that name to --listen", host)
	}
	for _, origin := range r.Header.Values("Origin") {
		if !slices.ContainsFunc([]string{"http://" + r.Host, "https://" + r.Host, "https://" + s.publicURL().Host}, func(own string) bool { return strings.EqualFold(origin, own) }) {
			return errors.New("requests from other origins are refused")
		}
	}
	return nil
}
