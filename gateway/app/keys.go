package app

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"

	"claw/audit"
	"claw/gateway/config"
	"claw/policies/document"
	"claw/secrets"
)

// Credential fetches one of claw's own, which the setting called name refers to.
func (a *App) Credential(ctx context.Context, name string, from config.Credential) (string, error) {
	if ref, ok := from.Ref(); from == "" {
		return "", nil
	} else if ok {
		return a.Keeper.Get(ctx, name, ref)
	}
	text, err := document.ReadText(a.Config.Path(string(from)))
	if err != nil {
		return "", fileError(name, "read", err)
	}
	value := strings.TrimSpace(string(text))
	if len(value) >= 8 {
		a.Scrubber.Know(name, value)
	}
	return value, nil
}

// fileError leaves out the path, which may be a credential pasted by mistake.
func fileError(name, verb string, err error) error {
	if cause, ok := errors.AsType[syscall.Errno](err); ok {
		err = cause
	}
	return fmt.Errorf("the file that %s names cannot be %s: %w; give a file's path, keyring:NAME or vault:MOUNT/PATH#FIELD", name, verb, err)
}

func newKeyText() string { return rand.Text() + rand.Text() }

// signingKey fetches the key until it has it. The Log calls it from one goroutine at a time.
func (s *Stores) signingKey() func(context.Context) (*audit.Key, error) {
	var key *audit.Key
	return func(ctx context.Context) (_ *audit.Key, err error) {
		if key == nil {
			key, err = s.loadKey(ctx, s.Storage.Audit.Key == "")
		}
		return key, err
	}
}

// loadKey may make a key where there is none.
func (s *Stores) loadKey(ctx context.Context, create bool) (*audit.Key, error) {
	text, err := s.keyText(ctx, create)
	if err != nil {
		return nil, err
	}
	key, err := audit.NewKey(text)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be used: %w", cmp.Or(string(s.Storage.Audit.Key), s.Home.AuditKey()), err)
	}
	return key, nil
}

func (s *Stores) keyText(ctx context.Context, create bool) (string, error) {
	from := s.Storage.Audit.Key
	if from == "" {
		return keyFile(s.Home.AuditKey(), create)
	}
	a, err := New(s, s.file)
	if err != nil {
		return "", err
	}
	text, err := a.Credential(ctx, "audit.key", from)
	ref, isRef := from.Ref()
	switch missing := errors.Is(err, fs.ErrNotExist) || errors.Is(err, secrets.ErrNotFound); {
	case isRef && ref.Source == "env": // claw cannot make one there
	case missing && create && isRef:
		text = newKeyText()
		return text, a.Keeper.Set(ctx, "audit.key", ref, text)
	case missing && create:
		if text, err = keyFile(a.Config.Path(string(from)), true); err != nil {
			return "", fileError("audit.key", "made", err)
		}
	case missing:
		return "", errors.New("there is no key where audit.key says; correct that, or make one with: claw audit key --create")
	}
	return text, err
}

func keyFile(path string, create bool) (string, error) {
	text, err := document.ReadText(path)
	if !create || !errors.Is(err, fs.ErrNotExist) {
		return string(text), err
	}
	lock := flock.New(path + ".lock")
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), lock.Lock()); err != nil {
		return "", err
	}
	defer lock.Close() //nolint:errcheck // closing releases the lock either way
	if _, err := os.Stat(path); err != nil {
		if err := maybe.WriteFile(path, []byte(newKeyText()+"\n"), 0o600); err != nil {
			return "", err
		}
	}
	return keyFile(path, false)
}

// PublicKey returns the key that checkpoints must be signed by, or "" if none is known.
func (s *Stores) PublicKey(ctx context.Context) (string, error) {
	key, err := s.loadKey(ctx, false)
	if s.Storage.Audit.Key == "" && (!s.Log.Pinned || errors.Is(err, fs.ErrNotExist)) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return key.Public, nil
}

// EnsureKey returns the public key that this claw signs with. With create, it makes a missing one wherever that belongs.
func (s *Stores) EnsureKey(ctx context.Context, create bool) (string, error) {
	key, err := s.loadKey(ctx, create || s.Storage.Audit.Key == "")
	if err != nil {
		return "", err
	}
	return key.Public, nil
}
