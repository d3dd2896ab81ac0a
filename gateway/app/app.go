// Package app builds claw's parts from a configuration.
package app

import (
	"context"
	"errors"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"claw/gateway"
	"claw/gateway/config"
	"claw/gateway/skills"
	"claw/policies"
	"claw/policies/actions"
	"claw/policies/call"
	"claw/secrets"
)

// An App is claw under one configuration.
type App struct {
	*Stores
	Config  *config.Config
	Keeper  secrets.Keeper
	Keyring secrets.Keyring
	// Skills are loaded on first use.
	Skills func() *skills.Set
}

// New reads a configuration: file, or else the one in the home folder.
func New(stores *Stores, file string) (*App, error) {
	c, err := config.Load(stores.Home, file)
	if err != nil {
		return nil, err
	}
	a := &App{Stores: stores, Config: c, Keyring: secrets.Keyring{
		Owner: config.Identity(stores.Home, file), Dir: stores.Home.Keyring(), PasswordFile: c.Keyring.PasswordFile,
	}}
	a.Keeper = secrets.Keeper{Scrubber: stores.Scrubber, Sources: map[string]secrets.Source{
		"vault": &secrets.Vault{Config: c.Vault}, "keyring": a.Keyring, "env": secrets.Env{},
	}}
	a.Skills = sync.OnceValue(a.loadSkills)
	for name, secret := range c.Secrets {
		if secret.From.Source == "env" {
			value, _ := secrets.Env{}.Get(context.Background(), *secret.From) // an unset one has nothing to hide
			stores.Scrubber.Know(name, value)
		}
	}
	return a, nil
}

// Finder finds actions under the configuration.
func (a *App) Finder() (*actions.Finder, error) {
	f, err := a.Config.Finder()
	if err != nil {
		return nil, err
	}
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

// Trial judges sample calls under the configured policy and the Rego in more.
func (a *App) Trial(more ...string) (*policies.Trial, error) {
	options := a.Config.Policy()
	options.Paths = slices.Concat(options.Paths, more)
	engine, err := policies.Load(options)
	if err != nil {
		return nil, err
	}
	finder, err := a.Finder()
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

// Gateway compiles the policy and builds the pipeline.
func (a *App) Gateway() (*gateway.Gateway, error) {
	trial, err := a.Trial()
	if err != nil {
		return nil, err
	}
	refs := map[string]secrets.Ref{}
	for name, secret := range a.Config.Secrets {
		refs[name] = *secret.From
	}
	return &gateway.Gateway{
		Finder: trial.Finder, Policy: trial.Engine, Resolver: net.DefaultResolver, DB: a.DB, Log: a.Log,
		Keeper: a.Keeper, Secrets: refs, Expire: time.Duration(a.Config.Approvals.Expire), Observe: a.Config.Mode == "observe",
		Passes: a.Home.Passes(), KeepPolicy: untilDone(func(ctx context.Context) error { return a.keepPolicy(ctx, trial.Engine, false) }),
	}, nil
}

// User names the OS user that claw runs as.
var User = sync.OnceValue(func() string {
	if u, err := user.LookupId(strconv.Itoa(os.Getuid())); err == nil {
		return u.Username
	}
	return "uid " + strconv.Itoa(os.Getuid())
})
