package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"claw/audit"
	"claw/gateway"
	"claw/gateway/config"
	"claw/gateway/hosts"
	"claw/policies/actions/shell"
)

// Live is claw under a configuration that may change while it runs. It is safe
// for concurrent use.
type Live struct {
	*Stores
	// File names the configuration, if it is not the home folder's.
	File string
	// Records says that each load goes into the audit log, and not only a change.
	Records bool
	// Loading, if set, hears of each load too.
	Loading *slog.Logger

	mu sync.Mutex
	// stamp covers the configuration and the policy, printed the fingerprints, and bundle the one in force.
	stamp, printed, bundle config.Stamp
	// app and gateway are the last good ones; broken is why a later load failed.
	app     *App
	gateway *gateway.Gateway
	broken  error
	learned *sync.Once
	// unlearned says which secrets cannot be scrubbed, and told who has heard the news.
	unlearned string
	told      map[string]bool
}

// ErrRestart is why a change of the stores does not load.
var ErrRestart = errors.New("a change to audit, database, gateway or ca_cert needs a new start; restart claw serve, or the host of claw mcp")

// NeedsRestart reports whether the configuration now names other stores.
func (l *Live) NeedsRestart() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stamp != nil && l.stamp.Changed() || l.stamp == nil && l.broken != nil {
		l.reload()
	}
	return errors.Is(l.broken, ErrRestart)
}

// Gateway returns the pipeline, reloaded if anything has changed. After a broken
// edit it is the last good one.
func (l *Live) Gateway() (*gateway.Gateway, error) {
	_, g, err := l.Current()
	return g, err
}

// Current is Gateway, with the configuration that it was built from.
func (l *Live) Current() (*App, *gateway.Gateway, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.refreshScrubber(); err != nil {
		return nil, nil, err
	}
	if l.stamp == nil || l.stamp.Changed() {
		l.reload()
	}
	if l.gateway == nil {
		return nil, nil, l.broken
	}
	return l.app, l.gateway, nil
}

func (l *Live) refreshScrubber() error {
	if l.printed != nil && !l.printed.Changed() {
		return nil
	}
	stamp := config.NewStamp([]string{l.Home.Fingerprints()}, nil)
	if err := l.Scrubber.Reload(); err != nil {
		return err
	}
	l.printed = stamp
	return nil
}

// reload stamps each file before it reads it, so that no edit falls between.
func (l *Live) reload() {
	file := l.Home.Config()
	if l.File != "" {
		file = l.File
	}
	watched := []string{file, filepath.Join(filepath.Dir(file), "policies")}
	l.stamp = config.NewStamp(watched, config.IsPolicyFile)
	a, err := New(l.Stores, l.File)
	var g *gateway.Gateway
	var bundle config.Stamp
	if err == nil && a.Config.Storage != l.Storage {
		err = fmt.Errorf("%s: %w", file, ErrRestart)
	} else if err == nil {
		l.stamp.Add(a.Config.Policies, config.IsPolicyFile)
		if subscription, _ := a.Subscription(); subscription != nil { // loading reports an error
			subscription.Refresh(context.Background())
			bundle = config.NewStamp([]string{subscription.File}, nil)
			l.stamp.Add([]string{subscription.File, a.Config.Path(a.Config.Bundle.Key)}, nil)
		}
		g, err = a.Gateway()
	}
	if a == nil || errors.Is(err, errNoBundle) {
		l.stamp = nil // what it lacks may appear anywhere, and reading it again costs little
	}
	// The last good policy must not stand in for a team's newer one, or for the team's gateway.
	if l.app != nil && err != nil && (l.bundle.Changed() || a != nil && (a.Config.Gateway != l.Storage.Gateway || a.Config.Database != l.Storage.Database)) {
		l.gateway = nil
	}
	if l.broken != nil && err != nil && l.broken.Error() == err.Error() {
		return
	}
	if l.broken, l.told = err, map[string]bool{}; err == nil {
		l.app, l.gateway, l.bundle, l.learned, l.unlearned = a, g, bundle, new(sync.Once), ""
	}
	if l.Loading != nil && err == nil {
		l.Loading.Info("the policy is in force", "policy", a.Policy.Digest(), "revision", a.Revision)
	} else if l.Loading != nil {
		l.Loading.Error(map[bool]string{true: "every call is denied until this is mended", false: "the last good policy stays in force"}[l.gateway == nil], "error", l.Scrubber.Scrub(err.Error()))
	}
	// If the log fails, so does the next call.
	if l.Records && err == nil {
		_ = a.keepPolicy(context.Background(), true)
	} else if l.Records {
		_ = l.Log.Append(audit.Entry{Event: audit.EventPolicy, Reason: "The configuration or policy does not load: " + err.Error()})
	}
}

// Problem says what the person should know, or returns "".
func (l *Live) Problem() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.problem()
}

func (l *Live) problem() string {
	if l.broken != nil && l.gateway != nil {
		return fmt.Sprintf("your last edit does not load, so the policy from before it is still in force: %v", l.broken)
	}
	if l.app != nil && l.app.bundleFailure.Load() != nil {
		return cmp.Or(*l.app.bundleFailure.Load(), l.unlearned)
	}
	return l.unlearned
}

// notice returns the problem once to each session.
func (l *Live) notice(session string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	problem := l.problem()
	if problem == "" || l.told[session+problem] {
		return ""
	}
	if len(l.told) > 10_000 || l.told == nil {
		l.told = map[string]bool{}
	}
	l.told[session+problem] = true
	return problem
}

// learn fetches, once, the configured secrets that have no fingerprint yet. It
// runs only after a call has gone ahead.
func (l *Live) learn(ctx context.Context) {
	a, once := l.configured()
	if a == nil {
		return
	}
	once.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		var failed []string
		for _, name := range slices.DeleteFunc(a.secretNames(), l.Scrubber.Knows) {
			if _, err := a.Keeper.Get(ctx, name, *a.Config.Secrets[name].From); err != nil {
				failed = append(failed, name)
			}
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		if len(failed) > 0 {
			l.unlearned = fmt.Sprintf("%s cannot be hidden in tools' output, since the gateway cannot fetch it; "+
				"run this once in a shell that can: %s secret check", strings.Join(failed, ", "), l.Command())
		}
	})
}

// configured returns the configuration. One call's process compiles no policy for it.
func (l *Live) configured() (*App, *sync.Once) {
	if !l.Records {
		a, _ := New(l.Stores, l.File) // a broken one has denied the call already
		return a, new(sync.Once)
	}
	_, _, _ = l.Current() // for the same reason
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unlearned != "" && l.app != nil && !slices.ContainsFunc(l.app.secretNames(), func(name string) bool { return !l.Scrubber.Knows(name) }) {
		l.unlearned = ""
	}
	return l.app, l.learned
}

// Command is how the person runs claw on this home folder.
func (s *Stores) Command() string {
	if user, _ := os.UserHomeDir(); string(s.Home) == filepath.Join(user, ".claw") { // without one, --home is needed
		return "claw"
	}
	return "claw --home " + shell.Word(string(s.Home))
}

// rewrite goes by the configuration that the call has just been given.
func (l *Live) rewrite(command, passKey string) (string, []string) {
	l.mu.Lock()
	a := l.app
	l.mu.Unlock()
	words := []string{self(), "--home", string(l.Home)}
	if l.File != "" {
		words = append(words, "--config", config.Absolute(l.File))
	}
	return a.Bindings().Rewrite(command, shell.Quote(append(words, "exec", "--pass", passKey, "--")))
}

var self = sync.OnceValue(func() string {
	path, _ := os.Executable() // without it, PATH must do
	return cmp.Or(path, "claw")
})

// Hooks returns what answers the hosts' hooks.
func (l *Live) Hooks() *hosts.Backend {
	return &hosts.Backend{Desk: l.Desk(), Scrubber: l.Scrubber, User: User(), Gateway: l.Gateway, Rewrite: l.rewrite,
		Learn: l.learn, Notice: l.notice, Command: l.Command(), Passes: l.Home.Passes()}
}
