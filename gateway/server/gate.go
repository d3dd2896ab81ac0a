package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"claw/gateway/api"
	"claw/gateway/app"
	"claw/gateway/login"
	"claw/gateway/state"
)

// TokenMemory is how long a gateway believes a token without asking again. claw token revoke waits that out.
const TokenMemory = 100 * time.Millisecond

// A gate checks tokens, and limits each one's rate.
type gate struct {
	live *app.Live
	warn func(format string, args ...any)
	used func()

	mu       sync.Mutex
	known    map[string]state.Identity
	knownAt  time.Time
	limiters map[string]*rate.Limiter
}

// only lets in the requests with a token of one role.
func (g *gate) only(role string, next func(http.ResponseWriter, *http.Request, state.Identity)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, value, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		value = strings.TrimSpace(value)
		who, err := g.identify(r.Context(), value)
		_, down := errors.AsType[state.Unavailable](err)
		switch {
		case down || errors.Is(err, login.ErrProvider):
			g.warn("%v", err)
			api.Refuse(w, http.StatusServiceUnavailable, "tokens cannot be checked; see the gateway's output")
		case err != nil || who.Name == "" || !strings.EqualFold(scheme, "Bearer"):
			w.Header().Set("WWW-Authenticate", `Bearer realm="claw"`)
			api.Refuse(w, http.StatusUnauthorized, cmp.Or(err, errors.New("send Authorization: Bearer TOKEN, with one from: claw token create NAME --role "+role)).Error())
		case !who.Has(role):
			api.Refuse(w, http.StatusForbidden, fmt.Sprintf("this takes a token of the role %s, and yours has %s", role, cmp.Or(strings.Join(who.Roles, " and "), "none")))
		case g.admits(w, who.Name+map[bool]string{true: " outcomes"}[r.URL.Path == "/v1/team/record"]): // a call that ran must not lose its record
			g.used()
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			defer time.AfterFunc(tokenInterval, func() { g.awaitRevocation(ctx, value); cancel() }).Stop()
			next(w, r.WithContext(ctx), who)
		}
	})
}

func (g *gate) identify(ctx context.Context, value string) (state.Identity, error) {
	if strings.HasPrefix(value, state.TokenPrefix) {
		return g.holder(ctx, value)
	} else if a := g.live.Loaded(); a != nil && a.Login != nil && value != "" {
		return a.Login.Bearer(ctx, value)
	}
	return state.Identity{}, nil
}

func (g *gate) holder(ctx context.Context, value string) (state.Identity, error) {
	g.mu.Lock()
	if time.Since(g.knownAt) > TokenMemory {
		g.known, g.knownAt = map[string]state.Identity{}, time.Now()
	}
	known := g.known
	who, ok := known[value]
	g.mu.Unlock()
	if ok {
		return who, nil
	}
	who, err := g.lookUp(ctx, value)
	if who.Name != "" {
		g.mu.Lock()
		defer g.mu.Unlock()
		known[value] = who
	}
	return who, err
}

func (g *gate) lookUp(ctx context.Context, value string) (state.Identity, error) {
	return state.Read(ctx, g.live.DB, func(tx *state.Tx) (state.Identity, error) { return tx.Holder(value) })
}

// tokenInterval is how often the token of a request that stays open is checked again.
const tokenInterval = 250 * time.Millisecond

func (g *gate) awaitRevocation(ctx context.Context, value string) {
	_ = g.live.DB.Await(ctx, state.TokensTopic, tokenInterval, func() (bool, error) { // the request ends either way
		check := g.identify
		if strings.HasPrefix(value, state.TokenPrefix) {
			check = g.lookUp
		}
		who, err := check(ctx, value)
		_, down := errors.AsType[state.Unavailable](err) // nothing goes ahead meanwhile
		return who.Name == "" && !down, nil
	})
}

// admits refuses a request beyond the token's rate. Ten seconds' worth may come at once.
func (g *gate) admits(w http.ResponseWriter, name string) bool {
	a := g.live.Loaded()
	if a == nil || a.Config.RateLimit == 0 {
		return true
	}
	limit := rate.Limit(a.Config.RateLimit)
	g.mu.Lock()
	limiter := g.limiters[name]
	if limiter == nil || limiter.Limit() != limit {
		limiter = rate.NewLimiter(limit, int(min(math.Ceil(10*a.Config.RateLimit), math.MaxInt32)))
		g.limiters[name] = limiter
	}
	g.mu.Unlock()
	if limiter.Allow() {
		return true
	}
	w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(1/a.Config.RateLimit))))
	api.Refuse(w, http.StatusTooManyRequests, fmt.Sprintf("this token is over its limit of %g requests a second; slow down", a.Config.RateLimit))
	return false
}
