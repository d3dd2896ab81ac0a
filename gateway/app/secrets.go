package app

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"claw/gateway/skills"
	"claw/secrets"
)

// A Secret is a secret as people see it: everything but its value.
type Secret struct {
	Name       string      `json:"name"`
	From       secrets.Ref `json:"from"`
	Skills     []string    `json:"skills"`
	Servers    []string    `json:"servers"`
	Programs   []string    `json:"programs"`
	Hosts      []string    `json:"hosts"`
	Configured bool        `json:"configured"`
}

// Secret returns the configured secret of that name, or else the keyring's entry.
func (a *App) Secret(name string) Secret {
	if secret, ok := a.Config.Secrets[name]; ok {
		var hosts []string
		for _, host := range secret.Hosts {
			hosts = append(hosts, host.String())
		}
		return Secret{name, *secret.From, secret.Skills, secret.Servers, secret.Programs, hosts, true}
	}
	entry := secrets.Ref{Source: "keyring", Path: name}
	for _, other := range a.secretNames() {
		if *a.Config.Secrets[other].From == entry {
			return a.Secret(other)
		}
	}
	return Secret{Name: name, From: entry}
}

// SetSecret stores a value, and records that.
func (a *App) SetSecret(ctx context.Context, secret Secret, value string) error {
	if err := a.Keeper.Set(ctx, secret.Name, secret.From, value); err != nil {
		return err
	}
	return a.RecordSetup("stored the secret " + secret.Name)
}

// RemoveSecret deletes a value, and records that.
func (a *App) RemoveSecret(ctx context.Context, secret Secret) error {
	if err := a.Keeper.Remove(ctx, secret.Name, secret.From); err != nil {
		return err
	}
	return a.RecordSetup("removed the secret " + secret.Name)
}

func (a *App) secretNames() []string { return slices.Sorted(maps.Keys(a.Config.Secrets)) }

// AllSecrets lists the configured secrets, then the keyring's other entries.
func (a *App) AllSecrets(ctx context.Context) []Secret {
	var all []Secret
	for _, name := range a.secretNames() {
		all = append(all, a.Secret(name))
	}
	entries, _ := a.Keyring.Names(ctx) // a machine without a keyring has none; CheckSecrets says so
	for _, name := range entries {
		if secret := a.Secret(name); !secret.Configured {
			all = append(all, secret)
		}
	}
	return all
}

// A SecretCheck says whether a secret can reach its tools.
type SecretCheck struct {
	Secret
	OK    bool   `json:"ok"`
	Error string `json:"error,omitzero"`
}

// CheckSecrets fetches the named secrets, or else all that are configured.
func (a *App) CheckSecrets(ctx context.Context, names []string) []SecretCheck {
	if len(names) == 0 {
		names = a.secretNames()
	}
	checks := make([]SecretCheck, len(names))
	for i, name := range names {
		secret := a.Secret(name)
		_, err := a.Keeper.Get(ctx, secret.Name, secret.From)
		for _, skill := range secret.Skills {
			if !slices.ContainsFunc(a.Skills().Skills, func(s *skills.Skill) bool { return s.Name == skill && s.Err == nil }) && err == nil {
				err = fmt.Errorf("it is bound to the skill %s, which is missing or did not load; see: claw tools check", skill)
			}
		}
		for _, program := range secret.Programs {
			if _, missing := a.Bindings().Locate(program); err == nil {
				err = missing
			}
		}
		if checks[i] = (SecretCheck{Secret: secret, OK: err == nil}); err != nil {
			checks[i].Error = a.Scrubber.Scrub(err.Error())
		}
	}
	return checks
}
