// Package app builds claw's parts from a configuration.
package app

import (
	"context"
	"net/http"
	"os"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"claw/gateway/config"
	"claw/gateway/login"
	"claw/gateway/skills"
	"claw/gateway/state"
	"claw/gateway/team"
	"claw/policies"
	"claw/secrets"
)

// An App is claw under one configuration.
type App struct {
	*Stores
	Config  *config.Config
	Keeper  secrets.Keeper
	Keyring secrets.Keyring
	// Login is set when people log in through an OpenID provider.
	Login *login.Provider
	// Skills are loaded on first use.
	Skills func() *skills.Set

	// Gateway sets these. InForce is Config with a bundle's settings, and Revision that bundle's.
	Policy   *policies.Engine
	InForce  *config.Config
	Revision string
	// bundleFailure is why the latest bundle is not in force, as of the last KeepUp.
	bundleFailure atomic.Pointer[string]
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
	if c.OIDC != nil {
		a.Login = &login.Provider{
			Settings: *c.OIDC, Callback: strings.TrimSuffix(c.Approvals.Console, "/") + "/login",
			HTTP: func() (*http.Client, error) { return team.NewHTTP(c.CACert) },
			Secret: func(ctx context.Context) (string, error) {
				return a.Credential(ctx, "oidc.client_secret", c.OIDC.ClientSecret)
			},
		}
	}
	a.Skills = sync.OnceValue(a.loadSkills)
	for name, secret := range c.Secrets {
		if secret.From.Source == "env" {
			value, _ := secrets.Env{}.Get(context.Background(), *secret.From) // an unset one has nothing to hide
			stores.Scrubber.Know(name, value)
		}
	}
	return a, nil
}

// User names the OS user that claw runs as.
var User = sync.OnceValue(func() string {
	if u, err := user.LookupId(strconv.Itoa(os.Getuid())); err == nil {
		return u.Username
	}
	return "uid " + strconv.Itoa(os.Getuid())
})

// Self is that user, with the groups that a rule may ask an approver to be in.
func Self() state.Identity {
	who := state.Identity{Name: User(), Roles: []string{state.RoleApprover, state.RoleAuditor}}
	ids, _ := os.Getgroups() // without them, the user is in none
	for _, id := range append(ids, os.Getgid()) {
		if group, err := user.LookupGroupId(strconv.Itoa(id)); err == nil {
			who.Groups = append(who.Groups, group.Name)
		}
	}
	return who
}
