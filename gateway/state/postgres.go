package state

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

const (
	poolSize = 8
	// auditVersions is the table of the log's own migrations.
	auditVersions = "goose_audit_version"
)

func (d *DB) postgresConfig(ctx context.Context) (*pgx.ConnConfig, error) {
	address, err := d.URL(ctx)
	if err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(address)
	if err != nil { // its text may show the password
		return nil, errors.New("its URL is malformed, or names a file that cannot be read; write it as postgres://USER@HOST/NAME")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 3*time.Second)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "claw")
	// A gateway that hangs must not keep its locks, a statement must see what a Lock waited for, and a
	// record must be on disk when it is acknowledged. A pooler would refuse these as parameters.
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		return conn.Exec(ctx, `SET idle_in_transaction_session_timeout = '10s'; SET default_transaction_isolation = 'read committed';
			SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`).Close()
	}
	return config, nil
}

// connect makes a connection outside the pool.
func (d *DB) connect(ctx context.Context) (*pgx.Conn, error) {
	if _, err := d.open(ctx); err != nil {
		return nil, err
	}
	config, err := d.postgresConfig(ctx)
	if err != nil {
		return nil, err
	}
	return pgx.ConnectConfig(ctx, config)
}

func (d *DB) openPostgres(ctx context.Context) (*sql.DB, error) {
	config, err := d.postgresConfig(ctx)
	if err != nil {
		return nil, err
	}
	db := stdlib.OpenDB(*config)
	db.SetMaxOpenConns(poolSize)
	db.SetMaxIdleConns(poolSize)
	db.SetConnMaxIdleTime(5 * time.Minute)
	// One gateway at a time migrates, for as long as this transaction lasts.
	turn, err := db.BeginTx(ctx, nil)
	if err == nil {
		if _, err = turn.ExecContext(ctx, `SELECT pg_advisory_xact_lock(hashtextextended('migrations', 0))`); err == nil {
			err = migrate(ctx, db, goose.DialectPostgres, "migrations", goose.DefaultTablename)
		}
		if err == nil {
			err = migrate(ctx, db, goose.DialectPostgres, "migrations/audit", auditVersions)
		}
		_ = turn.Rollback() // it has written nothing
	}
	if err != nil {
		_ = db.Close() // the first error is the one to report
		return nil, err
	}
	return db, nil
}

func explainPostgres(err error) error {
	const insufficientPrivilege = "42501"
	remedy := "check that PostgreSQL runs, and database in claw.yaml"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == insufficientPrivilege {
		remedy = "as the database's owner, run: claw database setup --role ROLE"
	}
	return fmt.Errorf("the database cannot be used: %s; %s", strings.Join(strings.Fields(err.Error()), " "), remedy)
}

// Grant gives a role what a gateway needs. It can add to the log, and change none of it.
func (d *DB) Grant(ctx context.Context, role string) error {
	const logTables = "audit, audit_checkpoints, audit_policies"
	return d.Do(ctx, func(tx *Tx) error {
		schemas, err := Select(tx, Text, `SELECT current_schema() FROM pg_roles WHERE rolname = $1`, role)
		if len(schemas) == 0 {
			return cmp.Or(err, fmt.Errorf("there is no role %q; make it first, with: CREATE ROLE … LOGIN PASSWORD …", role))
		} else if can, err := canRewrite(tx, role, true); can || err != nil {
			return cmp.Or(err, fmt.Errorf("the role %q owns the tables, or is a superuser; name one that is neither", role))
		}
		name := pgx.Identifier{role}.Sanitize()
		return tx.Exec(`GRANT USAGE ON SCHEMA ` + pgx.Identifier{schemas[0]}.Sanitize() + ` TO ` + name + `;
			GRANT SELECT, INSERT, UPDATE, DELETE ON approvals, grants, labels, counts, pins, tokens, channels, announced, logins TO ` + name + `;
			REVOKE ALL ON ` + logTables + ` FROM ` + name + `;
			GRANT SELECT, INSERT ON ` + logTables + ` TO ` + name + `;
			GRANT SELECT ON audit_name, ` + goose.DefaultTablename + `, ` + auditVersions + ` TO ` + name)
	})
}

// canRewrite takes "" for claw's own role. With asOwner, only rights that cannot be revoked count.
func canRewrite(tx *Tx, role string, asOwner bool) (bool, error) {
	rows, err := Select(tx, Text, `SELECT name FROM pg_class, coalesce(nullif($1, '')::name, current_user) name WHERE oid = 'audit'::regclass
		AND (pg_has_role(name, relowner, 'MEMBER') OR NOT $2 AND has_table_privilege(name, oid, 'UPDATE, DELETE, TRUNCATE'))`, role, asOwner)
	return len(rows) > 0, err
}

// CanRewriteLog reports whether claw's role could change or delete audit rows.
func (d *DB) CanRewriteLog(ctx context.Context) (bool, error) {
	return Read(ctx, d, func(tx *Tx) (bool, error) { return canRewrite(tx, "", false) })
}
