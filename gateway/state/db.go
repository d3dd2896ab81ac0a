// Package state is the database of approvals, grants and sessions.
package state

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"embed"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the driver
)

//go:embed migrations/*.sql
var migrations embed.FS

// A DB is opened on first use, which most calls never make.
type DB struct {
	Path string

	mu sync.Mutex
	db *sql.DB
}

func (d *DB) open(ctx context.Context) (*sql.DB, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.db != nil {
		return d.db, nil
	}
	if err := os.MkdirAll(filepath.Dir(d.Path), 0o700); err != nil {
		return nil, err
	}
	// One process at a time creates and migrates.
	lock := flock.New(d.Path + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close() //nolint:errcheck // closing releases the lock either way
	// SQLite would create it readable by all. Closing a descriptor of an existing
	// file would drop this process's locks on it.
	if file, err := os.OpenFile(d.Path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close() // nothing was written
	}
	const options = "_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)&_pragma=foreign_keys(1)&_txlock=immediate"
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: d.Path, RawQuery: options}).String())
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	db.SetMaxOpenConns(1) // goroutines queue here, where SQLite would have them poll
	d.db = db
	return db, nil
}

func migrate(ctx context.Context, db *sql.DB) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, files, goose.WithDisableGlobalRegistry(true))
	if err == nil {
		_, err = provider.Up(ctx)
	}
	return err
}

// Exists reports whether anything has been stored yet.
func (d *DB) Exists() bool {
	_, err := os.Stat(d.Path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Close closes the database, if it was opened.
func (d *DB) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	db := d.db
	if d.db = nil; db == nil {
		return nil
	}
	return db.Close()
}

// Do runs work in one transaction, alone among all processes, and commits unless
// it fails. The transaction begins with its first statement.
func (d *DB) Do(ctx context.Context, work func(*Tx) error) error {
	tx := &Tx{ctx: ctx, db: d}
	defer func() {
		if tx.tx != nil {
			_ = tx.tx.Rollback() // a no-op after Commit
		}
	}()
	if err := work(tx); err != nil || tx.tx == nil {
		return err
	}
	return d.explain(tx.tx.Commit())
}

func (d *DB) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the database %s cannot be used: %w; check the disk's free space and the file, or move it away to start afresh", d.Path, err)
}

// A Tx is a transaction.
type Tx struct {
	ctx context.Context
	db  *DB
	tx  *sql.Tx
}

func (t *Tx) begin() error {
	if t.tx != nil {
		return nil
	}
	db, err := t.db.open(t.ctx)
	if err == nil {
		t.tx, err = db.BeginTx(t.ctx, nil)
	}
	return err
}

// Exec runs a statement.
func (t *Tx) Exec(statement string, args ...any) error {
	err := t.begin()
	if err == nil {
		_, err = t.tx.ExecContext(t.ctx, statement, args...)
	}
	return t.db.explain(err)
}

// Scan copies a row's columns.
type Scan func(into ...any) error

// Select runs a query and reads each row.
func Select[T any](t *Tx, read func(Scan) (T, error), query string, args ...any) ([]T, error) {
	if err := t.begin(); err != nil {
		return nil, t.db.explain(err)
	}
	rows, err := t.tx.QueryContext(t.ctx, query, args...)
	if err != nil {
		return nil, t.db.explain(err)
	}
	defer rows.Close() //nolint:errcheck // rows.Err reports it
	var all []T
	for rows.Next() {
		row, err := read(rows.Scan)
		if err != nil {
			return nil, t.db.explain(err)
		}
		all = append(all, row)
	}
	return all, t.db.explain(rows.Err())
}

// Text reads a row of one text column.
func Text(scan Scan) (text string, err error) {
	err = scan(&text)
	return text, err
}

// Key is a digest of parts, to look rows up by what must not be stored.
func Key(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(part), part) // a hash never fails
	}
	return hex.EncodeToString(hash.Sum(nil))
}
