package state

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"fmt"
	"strings"
)

// A Tx is a transaction, or within Read a connection.
type Tx struct {
	ctx    context.Context
	cancel context.CancelFunc
	db     *DB
	atomic bool
	tx     *sql.Tx
	on     interface {
		ExecContext(ctx context.Context, statement string, args ...any) (sql.Result, error)
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	}
}

func (t *Tx) begin() error {
	if t.on != nil {
		return nil
	}
	if t.cancel == nil && t.db.Shared() {
		t.ctx, t.cancel = context.WithTimeout(t.ctx, patience)
	}
	db, err := t.db.open(t.ctx)
	if err == nil && t.atomic {
		if t.tx, err = db.BeginTx(t.ctx, nil); err == nil {
			t.on = t.tx
		}
	} else if err == nil {
		t.on = db
	}
	return err
}

func (t *Tx) end() {
	if t.tx != nil {
		_ = t.tx.Rollback() // a no-op after Commit
	}
	if t.cancel != nil {
		t.cancel()
	}
}

// Lock keeps every other transaction from that name until this one ends. On SQLite,
// a transaction is alone anyway.
func (t *Tx) Lock(name string) error {
	if !t.db.Shared() {
		return nil
	}
	return t.Exec(`SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, name)
}

// storable replaces what PostgreSQL's text cannot hold.
func storable(args []any) []any {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
		}
	}
	return args
}

// Exec runs a statement.
func (t *Tx) Exec(statement string, args ...any) error {
	err := t.begin()
	if err == nil {
		_, err = t.on.ExecContext(t.ctx, statement, storable(args)...)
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
	rows, err := t.on.QueryContext(t.ctx, query, storable(args)...)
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
