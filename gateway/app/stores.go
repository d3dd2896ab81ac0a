package app

import (
	"errors"
	"fmt"
	"os"
	"time"

	"claw/audit"
	"claw/gateway/approvals"
	"claw/gateway/config"
	"claw/gateway/state"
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
	return s, nil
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
