package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"claw/audit"
	"claw/gateway/approvals"
	"claw/gateway/config"
	"claw/gateway/state"
	"claw/gateway/team"
	"claw/secrets"
)

// Stores are claw's log and queue. They need no policy, so a broken one never
// locks a person out of them.
type Stores struct {
	Home     config.Home
	Storage  config.Storage
	Scrubber *secrets.Scrubber
	Log      *audit.Log
	DB       *state.DB
	// Team is set when a team's gateway decides and records.
	Team *team.Client

	// file names the configuration, if it is not the home folder's.
	file string
}

// OpenStores writes nothing. warn hears of alarms.
func OpenStores(home config.Home, file string, warn func(string, ...any)) (*Stores, error) {
	storage, err := config.LoadStorage(home, file)
	if err != nil {
		return nil, err
	}
	scrubber, err := secrets.OpenScrubber(home.Fingerprints())
	if err != nil {
		return nil, err
	}
	for _, name := range secrets.OwnVariables {
		if value := os.Getenv(name); len(value) >= 8 { // a dev server's "root" is an everyday word
			scrubber.Know(name, value)
		}
	}
	s := &Stores{Home: home, Storage: storage, Scrubber: scrubber, DB: &state.DB{Path: home.Database()}, file: file}
	s.Log = &audit.Log{
		Store: &audit.Folder{
			Dir: home.Audit(), CheckpointDir: home.Checkpoints(), SegmentBytes: storage.Audit.SegmentKB << 10, CompressAfter: time.Duration(storage.Audit.CompressAfter),
		},
		Masker: audit.Masker{Scrub: scrubber.Scrub, Suspects: secrets.Suspects, IsSecretName: secrets.IsSecretName},
		Key:    s.signingKey(), Pinned: true, Every: time.Duration(storage.Audit.CheckpointEvery),
		Alarmed: func(reason string) { warn("alarm: %s", reason) },
	}
	if storage.Database != "" {
		s.DB.URL = s.databaseURL()
		s.Log.Store, s.Log.Remote, s.Log.Pinned = &state.Chains{DB: s.DB}, true, storage.Audit.Key != ""
	} else if storage.Gateway != "" {
		s.Team = &team.Client{URL: storage.Gateway, CAFile: storage.CACert, Token: s.gatewayToken}
		s.Log.Relay = s.Team.Relay
	}
	return s, nil
}

func (s *Stores) credential(ctx context.Context, name string, from config.Credential) (string, error) {
	a, err := New(s, s.file)
	if err != nil {
		return "", err
	}
	return a.Credential(ctx, name, from)
}

// databaseURL fetches a secret for each new connection, so that it can be rotated. If
// that fails, the last one must do.
func (s *Stores) databaseURL() func(context.Context) (string, error) {
	var last atomic.Pointer[string]
	return func(ctx context.Context) (address string, err error) {
		if _, isRef := s.Storage.Database.Ref(); !isRef {
			address = string(s.Storage.Database)
		} else if address, err = s.credential(ctx, "database", s.Storage.Database); err != nil && last.Load() != nil {
			return *last.Load(), nil
		} else if err != nil {
			return "", err
		}
		last.Store(&address)
		return address, nil
	}
}

func (s *Stores) gatewayToken(ctx context.Context) (string, error) {
	token, err := s.credential(ctx, "gateway_token", cmp.Or(s.Storage.GatewayToken, config.Credential(s.Home.GatewayToken())))
	if errors.Is(err, fs.ErrNotExist) || err == nil && token == "" {
		if s.Storage.GatewayToken != "" { // its value may be the token itself
			return "", errors.New("this machine has no token where gateway_token in claw.yaml says; " +
				"ask the user to put an agent's token into a file, and to give that setting the file's path, not the token")
		}
		return "", fmt.Errorf("this machine has no token; ask the user to put an agent's token from the team into %s, or to set gateway_token in claw.yaml", s.Home.GatewayToken())
	}
	return token, err
}

// Desk is the person's side of approvals.
func (s *Stores) Desk() approvals.Desk { return approvals.Desk{DB: s.DB, Log: s.Log} }

// RecordSetup records what the user has just done.
func (s *Stores) RecordSetup(deed string) error {
	if err := s.Log.Append(audit.Entry{Event: audit.EventSetup, Reason: User() + " " + deed + "."}); err != nil {
		return fmt.Errorf("that is done, but %w", err)
	}
	return nil
}

// Close releases the stores.
func (s *Stores) Close() error { return errors.Join(s.Log.Close(), s.DB.Close()) }
