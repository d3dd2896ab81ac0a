package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"claw/audit"
	"claw/gateway"
	"claw/gateway/config"
	"claw/gateway/skills"
	"claw/gateway/state"
	"claw/gateway/team"
	"claw/gateway/wire"
	"claw/policies"
	"claw/policies/actions"
	"claw/policies/call"
	"claw/policies/document"
	"claw/secrets"
)

// finder finds actions under the settings of c.
func (a *App) finder(c *config.Config) (*actions.Finder, error) {
	f, err := c.Finder()
	if err != nil {
		return nil, err
	}
	f.Basis = state.Key(string(c.FactSettings()))
	f.Home, _ = os.UserHomeDir() // without one, ~ is an unknown path
	f.Settings.ClawHome = config.Real(string(a.Home))
	if self, err := os.Executable(); err == nil {
		self = config.Real(self)
		f.Settings.ClawFiles = append(f.Settings.ClawFiles, self, filepath.Join(filepath.Dir(self), "claw-hook"))
	}
	f.Settings.IsSecretName = func(name string) bool { return secrets.IsSecretName(name) || a.Config.Secrets[name].From != nil }
	f.Settings.HoldsMarker = a.Scrubber.HoldsMarker
	f.Settings.HoldsSecret = func(text string) bool { return len(secrets.Suspects(text)) > 0 || a.Scrubber.Scrub(text) != text }
	return f, nil
}

// Subscription returns that to the configured bundle, or nil.
func (a *App) Subscription() (*team.Subscription, error) {
	b := a.Config.Bundle
	if b == nil {
		return nil, nil
	}
	key, err := document.ReadText(a.Config.Path(b.Key))
	if err != nil {
		return nil, fmt.Errorf("%w; correct bundle.key in %s", err, a.Config.File)
	}
	return &team.Subscription{
		URL: b.URL, CAFile: a.Config.CACert, PublicKey: key, Every: cmp.Or(time.Duration(b.Every), time.Minute), Alarm: a.Log.Alarm,
		File:  filepath.Join(a.Home.Bundles(), state.Key(b.URL, string(key))[:16]+".tar.gz"),
		Token: func(ctx context.Context) (string, error) { return a.Credential(ctx, "bundle.token", b.Token) },
		Usable: func(bundle *policies.Bundle) error {
			_, c, err := a.loadBundle(bundle)
			if err == nil {
				_, err = c.Finder()
			}
			return err
		},
	}, nil
}

func (a *App) loadBundle(bundle *policies.Bundle) (*policies.Engine, *config.Config, error) {
	c, err := a.Config.Under(jsontext.Value(bundle.Settings))
	if err != nil {
		return nil, nil, err
	}
	options := c.Policy()
	options.Paths, options.Bundle = nil, bundle
	engine, err := policies.Load(options)
	return engine, c, err
}

// errNoBundle may end without any file's change.
var errNoBundle = errors.New("the team's policy is missing")

// load compiles the policy, with the Rego in more. It also returns the settings in
// force, which are a bundle's if there is one. With fresh, it asks for a newer bundle if that is due.
func (a *App) load(fresh bool, more ...string) (*policies.Engine, *config.Config, error) {
	options, c := a.Config.Policy(), a.Config
	options.Paths = slices.Concat(options.Paths, more)
	subscription, err := a.Subscription()
	if subscription != nil {
		if _, missing := os.Stat(subscription.File); fresh || missing != nil {
			subscription.Refresh(context.Background())
		}
		bundle, missing := subscription.Current()
		if missing != nil {
			return nil, nil, fmt.Errorf("%w: %w", errNoBundle, missing)
		}
		options, a.Revision = options.Tightening(), bundle.Revision
		options.Team, c, err = a.loadBundle(bundle)
	}
	if err != nil {
		return nil, nil, err
	}
	engine, err := policies.Load(options)
	return engine, c, err
}

// Trial judges sample calls under the configured policy and the Rego in more.
func (a *App) Trial(more ...string) (*policies.Trial, error) {
	engine, c, err := a.load(false, more...)
	if err != nil {
		return nil, err
	}
	finder, err := a.finder(c)
	return &policies.Trial{Engine: engine, Finder: finder, Declare: func(c call.Call) actions.Declaration {
		if server, _ := call.SplitName(c.Name()); server != "" {
			return actions.Declaration{Secrets: a.Config.SecretsOf(server)}
		}
		tool, err := findSkill(a.Skills(), c.Tool)
		if _, isOthers := errors.AsType[skills.NotFoundError](err); !isOthers {
			tool.Declared.Err = err
		}
		return tool.Declared
	}}, err
}

// Gateway compiles the policy and builds the pipeline. It sets Policy and InForce.
func (a *App) Gateway() (g *gateway.Gateway, err error) {
	if runtime.GOOS == "windows" {
		return nil, wire.ErrWindows
	}
	go warmUp()
	g = &gateway.Gateway{
		Resolver: net.DefaultResolver, Log: a.Log, Keeper: a.Keeper, Secrets: map[string]secrets.Ref{}, Passes: a.Home.Passes(), Expire: time.Duration(a.Config.Approvals.Expire),
		KeepPolicy: untilDone(func(ctx context.Context) error { return a.keepPolicy(ctx, false) }),
	}
	for name, secret := range a.Config.Secrets {
		g.Secrets[name] = *secret.From
	}
	if a.Team != nil {
		return g, a.joinTeam(g)
	}
	if a.Policy, a.InForce, err = a.load(true); err != nil {
		return nil, err
	}
	finder, err := a.finder(a.InForce)
	g.Finder = func() *actions.Finder { return finder }
	g.Decider = &gateway.Bench{Policy: a.Policy, Desk: a.Desk(), Expire: g.Expire, Observe: a.InForce.Mode == audit.Observe}
	return g, err
}

// joinTeam starts as if the team had no settings. Its gateway says if it has.
func (a *App) joinTeam(g *gateway.Gateway) (err error) {
	if a.Policy, err = policies.Load(a.Config.Policy().Tightening()); err != nil {
		return err
	}
	decider := &team.Decider{Client: a.Team, Own: a.Policy, DB: a.DB, Log: a.Log, Scrubber: a.Scrubber, NewFinder: func(settings jsontext.Value) (*actions.Finder, error) {
		c, err := a.Config.Under(settings)
		if err != nil {
			return nil, err
		}
		return a.finder(c)
	}}
	finder, err := decider.NewFinder(nil)
	decider.Finder.Store(finder)
	a.InForce, g.Decider, g.Finder = a.Config, decider, decider.Finder.Load
	return err
}

// warmUp builds, on another core while the policy compiles, the tables that any first call needs.
var warmUp = sync.OnceFunc(func() {
	facts, _ := new(actions.Finder).Find(call.Call{Tool: "Bash", Args: call.Args{"command": "git status"}}, actions.Declaration{})
	masker := audit.Masker{Scrub: strings.Clone, Suspects: secrets.Suspects, IsSecretName: secrets.IsSecretName}
	_, _ = masker.Mask(gateway.Answer{}.Entry("", facts))
	_, _ = audit.NewKey(strings.Repeat("-", 32))
})
