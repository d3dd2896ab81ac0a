// Package state is the database of approvals, grants, sessions and tokens: SQLite
// on one machine, or PostgreSQL for a fleet, where it holds the audit log too. The
// same statements serve both.
package state

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/pressly/goose/v3"
)

//go:embed migrations
var migrations embed.FS

// A DB is opened on first use, which most calls never make.
type DB struct {
	// Path is SQLite's file. URL, if set, gives PostgreSQL's address instead.
	Path string
	URL  func(context.Context) (string, error)

	// opening is held by whoever opens db. It is a channel, so that a wait for it can end.
	opening chan struct{}
	once    sync.Once
	db      *sql.DB
	signals signals
}

// Shared reports whether the database is PostgreSQL.
func (d *DB) Shared() bool { return d.URL != nil }

func (d *DB) hold(ctx context.Context) (release func(), err error) {
	d.once.Do(func() { d.opening = make(chan struct{}, 1) })
	select {
	case d.opening <- struct{}{}:
		return func() { <-d.opening }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (d *DB) open(ctx context.Context) (db *sql.DB, err error) {
	release, err := d.hold(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	if d.db == nil && d.Shared() {
		d.db, err = d.openPostgres(ctx)
	} else if d.db == nil {
		d.db, err = openSQLite(ctx, d.Path)
	}
	return d.db, err
}

func migrate(ctx context.Context, db *sql.DB, dialect goose.Dialect, dir, table string) error {
	files, err := fs.Sub(migrations, dir)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db, files, goose.WithDisableGlobalRegistry(true), goose.WithTableName(table))
	if err == nil {
		_, err = provider.Up(ctx)
	}
	return err
}

// Exists reports whether anything may have been stored yet.
func (d *DB) Exists() bool {
	if d.Shared() {
		return true
	}
	_, err := os.Stat(d.Path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Close closes the database, if it was opened.
func (d *DB) Close() error {
	d.signals.close()
	release, _ := d.hold(context.Background()) // it never ends
	defer release()
	db := d.db
	if d.db = nil; db == nil {
		return nil
	}
	return db.Close()
}

// patience bounds a transaction on a database that has stopped answering.
const patience = 7 * time.Second

// Do runs work in one transaction, and commits unless it fails. The transaction
// begins with its first statement. Work that reads and then writes must call Lock.
func (d *DB) Do(ctx context.Context, work func(*Tx) error) error {
	tx := &Tx{ctx: ctx, db: d, atomic: true}
	defer tx.end()
	if err := work(tx); err != nil || tx.tx == nil {
		return err
	}
	return d.explain(tx.tx.Commit())
}

// Read runs statements that need no transaction.
func Read[T any](ctx context.Context, d *DB, work func(*Tx) (T, error)) (T, error) {
	tx := &Tx{ctx: ctx, db: d}
	defer tx.end()
	return work(tx)
}

// Ping reports whether the database answers.
func (d *DB) Ping(ctx context.Context) error {
	_, err := Read(ctx, d, func(tx *Tx) ([]string, error) { return Select(tx, Text, `SELECT 'ok'`) })
	return err
}

// An Unavailable is a failure of the database itself.
type Unavailable struct{ error }

func (u Unavailable) Unwrap() error { return u.error }

func (d *DB) explain(err error) error {
	if _, explained := errors.AsType[Unavailable](err); err == nil || explained {
		return err
	} else if d.Shared() {
		return Unavailable{explainPostgres(err)}
	}
	return Unavailable{fmt.Errorf("the database %s cannot be used: %w; check the disk's free space and the file, or move it away to start afresh", d.Path, err)}
}
