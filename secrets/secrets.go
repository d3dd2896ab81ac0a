// Package secrets fetches secrets from Vault, the OS keyring and the
// environment, and keeps their values out of everything else.
package secrets

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// ErrNotFound is wrapped by the error for a secret that its source lacks.
var ErrNotFound = errors.New("not found")

// OwnVariables open claw's sources. No tool gets them.
var OwnVariables = []string{"VAULT_TOKEN", "VAULT_SECRET_ID", passwordVariable}

// A Source looks secrets up.
type Source interface {
	// Get wraps ErrNotFound when the secret is absent. Any error stops the call.
	Get(ctx context.Context, ref Ref) (string, error)
}

// A Writer is a Source that claw can also change.
type Writer interface {
	Set(ctx context.Context, ref Ref, value string) error
	Remove(ctx context.Context, ref Ref) error
}

// A Ref says where a secret is kept: vault:MOUNT/PATH#FIELD, keyring:NAME or
// env:NAME.
type Ref struct{ Source, Path, Field string }

// UnmarshalText reads a reference. Its errors never repeat the text, which may
// be a value pasted by mistake.
func (r *Ref) UnmarshalText(text []byte) error {
	source, path, _ := strings.Cut(string(text), ":")
	*r = Ref{Source: strings.ToLower(source), Path: strings.TrimSpace(path)}
	if r.Path == "" || !slices.Contains([]string{"vault", "keyring", "env"}, r.Source) {
		return errors.New("this must say where the secret is kept: vault:MOUNT/PATH#FIELD, keyring:NAME or env:NAME")
	}
	if r.Source != "vault" {
		return nil
	}
	r.Path, r.Field, _ = strings.Cut(r.Path, "#")
	// Vault's client cleans paths, so a/../b would read b.
	steps := strings.Split(r.Path, "/")
	if r.Field == "" || len(steps) < 2 || slices.ContainsFunc(steps, func(s string) bool { return strings.Trim(s, ".") == "" }) {
		return errors.New("write a Vault secret as vault:MOUNT/PATH#FIELD, with no empty or .. step")
	}
	return nil
}

func (r Ref) String() string {
	if r.Field != "" {
		return r.Source + ":" + r.Path + "#" + r.Field
	}
	return r.Source + ":" + r.Path
}

// MarshalText gives the reference as it is written.
func (r Ref) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// Env is the Source for env: references.
type Env struct{}

// Get reads claw's own environment.
func (Env) Get(_ context.Context, ref Ref) (string, error) {
	if value := os.Getenv(ref.Path); value != "" {
		return value, nil
	}
	return "", fmt.Errorf("%w in claw's environment; set %s where claw starts, or keep the secret in the keyring or Vault", ErrNotFound, ref.Path)
}

// A Keeper hands out secrets, and teaches the Scrubber each value it touches.
type Keeper struct {
	Sources  map[string]Source
	Scrubber *Scrubber
}

// Set stores a value.
func (k Keeper) Set(ctx context.Context, name string, ref Ref, value string) error {
	if err := k.Scrubber.Remember(name, value); err != nil {
		return err
	}
	return k.change(name, ref, func(w Writer) error { return w.Set(ctx, ref, value) })
}

// Remove deletes a value. The Scrubber goes on hiding it.
func (k Keeper) Remove(ctx context.Context, name string, ref Ref) error {
	return k.change(name, ref, func(w Writer) error { return w.Remove(ctx, ref) })
}

func (k Keeper) change(name string, ref Ref, change func(Writer) error) error {
	err := errors.New("claw cannot change the environment; change the variable where claw starts")
	if writer, ok := k.Sources[ref.Source].(Writer); ok {
		err = change(writer)
	}
	if err != nil {
		return fmt.Errorf("secret %s (%s): %w", name, ref, err)
	}
	return nil
}
