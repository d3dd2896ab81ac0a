package audit

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// A Log appends records, and signs checkpoints of them. Goroutines may share it,
// and processes its store.
type Log struct {
	Store  Store
	Masker Masker
	// Key returns the key that signs checkpoints. Without it, none are made.
	Key func(context.Context) (*Key, error)
	// Pinned says that no other key should have signed one.
	Pinned bool
	// Remote says that the store is another server.
	Remote bool
	// Every is how long a record stays without a checkpoint at most.
	Every time.Duration
	// Alarmed, if set, hears of each alarm.
	Alarmed func(reason string)
	// Appended, if set, hears of each attempt to append.
	Appended func(entries []Entry, took time.Duration, err error)
	// Relay, if set, also gets each entry that is not Local, masked.
	Relay func(entry Entry, masked []byte) error

	mu sync.Mutex // guards due and alarm
	// due is set while there are records to sign.
	due   *time.Timer
	alarm string

	signing sync.Mutex // guards signed
	signed  []byte
}

// Append masks the entries and returns once they are on disk. After an error,
// the call that they describe must not go ahead.
func (l *Log) Append(entries ...Entry) error { return l.append(entries, true) }

// AppendLazily is for an entry that no call waits on. It survives a crash of claw
// at once, and a power cut from the next Append or Close.
func (l *Log) AppendLazily(entry Entry) error { return l.append([]Entry{entry}, false) }

func (l *Log) append(entries []Entry, sync bool) error {
	bodies := make([][]byte, len(entries))
	for i, entry := range entries {
		var err error
		if bodies[i], err = l.Masker.mask(entry, true); err != nil {
			return fmt.Errorf("the audit record cannot be made: %w", err)
		}
	}
	began := time.Now()
	err := l.Store.Append(bodies, sync)
	if l.Appended != nil {
		l.Appended(entries, time.Since(began), err)
	}
	if err == nil {
		l.signSoon()
	}
	for i, entry := range entries {
		if l.Relay != nil && !entry.Local {
			err = errors.Join(err, l.Relay(entry, bodies[i]))
		}
	}
	return err
}

func (l *Log) signSoon() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.due == nil && l.Key != nil {
		l.due = time.AfterFunc(l.Every, l.Upkeep)
	}
}

// Alarm records a failure that stops no call, unless it has just been recorded.
func (l *Log) Alarm(reason string) {
	l.mu.Lock()
	repeated := l.alarm == reason
	l.alarm = reason
	l.mu.Unlock()
	if repeated {
		return
	}
	if l.Alarmed != nil {
		l.Alarmed(l.Masker.MaskText(reason))
	}
	_ = l.Append(Entry{Event: EventAlarm, Reason: reason}) // if the log fails, so does every call
}

// signTimeout bounds the wait for the key and the store.
const signTimeout = 5 * time.Second

// Upkeep signs what has been appended, and then tidies the store.
func (l *Log) Upkeep() { l.upkeep(time.Hour) }

func (l *Log) upkeep(tidyFor time.Duration) {
	l.signing.Lock()
	if !l.Settle() {
		l.signing.Unlock()
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), signTimeout)
	defer cancel()
	_, err := l.checkpoint(ctx)
	if l.signing.Unlock(); err != nil && !errors.Is(err, errNoRecords) {
		l.Alarm("No checkpoint can be signed: " + err.Error())
	}
	ctx, cancel = context.WithTimeout(context.Background(), tidyFor)
	defer cancel()
	if err := l.Store.Tidy(ctx); err != nil && ctx.Err() == nil {
		l.Alarm("Old segments cannot be indexed or compressed: " + err.Error())
	}
}

// Sign is Upkeep for a process that is about to end.
func (l *Log) Sign() { l.upkeep(200 * time.Millisecond) }

// Settle calls off the checkpoint that is due, and reports whether one was.
func (l *Log) Settle() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	due := l.due
	if l.due = nil; due != nil {
		due.Stop()
	}
	return due != nil
}

// Close signs a last checkpoint, and releases the store.
func (l *Log) Close() error {
	l.Sign()
	l.Settle()
	return l.Store.Close()
}
