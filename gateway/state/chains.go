package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"claw/audit"
)

// Chains is the audit.Store on PostgreSQL. Each process appends to a chain that it
// holds a lock on, and that another takes over when it ends. So there are only as
// many chains as there have been writers at once.
type Chains struct {
	DB *DB

	mu   sync.Mutex // guards next
	next *batch

	writing sync.Mutex // guards the fields below
	conn    *pgx.Conn
	number  int32
	head    audit.Head
}

// A batch is the records of the calls that wait together, and share one commit.
type batch struct {
	bodies [][]byte
	done   chan struct{}
	err    error
}

// writeTimeout lets a call wait for the batch before its own, and still be answered in time.
const writeTimeout = 3500 * time.Millisecond

func (c *Chains) String() string { return "the database" }

// Append always waits for the commit.
func (c *Chains) Append(bodies [][]byte, _ bool) error {
	c.mu.Lock()
	leads := c.next == nil
	if leads {
		c.next = &batch{done: make(chan struct{})}
	}
	b := c.next
	b.bodies = append(b.bodies, bodies...)
	c.mu.Unlock()
	if leads {
		c.commit(b)
	}
	<-b.done
	return b.err
}

func (c *Chains) commit(b *batch) {
	defer close(b.done)
	c.writing.Lock()
	defer c.writing.Unlock()
	c.mu.Lock()
	c.next = nil
	c.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	wasOpen := c.conn != nil
	err := c.write(ctx, b.bodies)
	if err != nil && wasOpen && c.conn.IsClosed() && ctx.Err() == nil { // the server may have restarted since the last batch
		tried := c.head
		if err = c.claim(ctx); err == nil && c.head != tried {
			err = c.write(ctx, b.bodies)
		}
	}
	if err != nil {
		c.disconnect() // the batch may be there or not, so the head must be read again
		b.err = fmt.Errorf("the audit log cannot be written: %w", c.DB.explain(err))
	}
}

func (c *Chains) write(ctx context.Context, bodies [][]byte) error {
	if c.conn == nil {
		if err := c.claim(ctx); err != nil {
			return err
		}
	}
	now, first := time.Now().Truncate(time.Microsecond), c.head.Seq
	var calls, requests, sessions, lines []string
	var line []byte
	for _, body := range bodies {
		line, c.head = c.head.Extend(line[:0], body, now)
		keys := audit.KeysOf(line)
		calls, requests, sessions, lines = append(calls, keys.Call), append(requests, keys.Request), append(sessions, keys.Session), append(lines, string(line[:len(line)-1]))
	}
	_, err := c.conn.Exec(ctx, `INSERT INTO audit SELECT $1, $2 + n, $3, nullif(call_id, ''), nullif(request, ''), nullif(session, ''), line
		FROM unnest($4::text[], $5::text[], $6::text[], $7::text[]) WITH ORDINALITY AS r (call_id, request, session, line, n)`,
		c.number, first, now, calls, requests, sessions, lines)
	return err
}

// claim takes the first free chain. It opens a new one only after one that has a
// record, so that a missing number always means a missing chain.
func (c *Chains) claim(ctx context.Context) (err error) {
	if c.conn, err = c.DB.connect(ctx); err != nil {
		return err
	}
	for {
		err = c.conn.QueryRow(ctx, `SELECT n FROM generate_series(1, (SELECT coalesce(max(chain), 0) + 1 FROM audit)) n
			WHERE pg_try_advisory_lock('audit'::regclass::oid::integer, n) LIMIT 1`).Scan(&c.number)
		if !errors.Is(err, pgx.ErrNoRows) {
			break
		}
		time.Sleep(5 * time.Millisecond)
	}
	if err != nil {
		return err
	}
	var id, last string
	if err := c.conn.QueryRow(ctx, `SELECT id, coalesce((SELECT line FROM audit WHERE chain = $1 ORDER BY seq DESC LIMIT 1), '') FROM audit_name`, c.number).Scan(&id, &last); err != nil {
		return err
	}
	if c.head = audit.Start(fmt.Sprint(id, "-", c.number)); last == "" {
		return nil
	} else if c.head, err = audit.HeadOf([]byte(last)); err != nil {
		return fmt.Errorf("the last record of chain %d %w (run claw audit verify)", c.number, err)
	}
	return nil
}

func (c *Chains) disconnect() {
	if c.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
		defer cancel()
		_ = c.conn.Close(ctx) // the server frees the chain either way
		c.conn = nil
	}
}

// Close gives up the chain.
func (c *Chains) Close() error {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.disconnect()
	return nil
}

// Tidy has nothing to do.
func (c *Chains) Tidy(context.Context) error { return nil }

func (c *Chains) kept(ctx context.Context, query string, args ...any) ([]audit.Kept, error) {
	return Read(ctx, c.DB, func(tx *Tx) ([]audit.Kept, error) {
		return Select(tx, func(scan Scan) (k audit.Kept, err error) {
			err = scan(&k.Name, &k.Text)
			return k, err
		}, query, args...)
	})
}

const latestCheckpoint = `(SELECT 'audit_checkpoints, id ' || id, note FROM audit_checkpoints WHERE NOT unmet ORDER BY id DESC LIMIT 1)`

// Checkpoints is as for any Store.
func (c *Chains) Checkpoints(ctx context.Context) ([]audit.Kept, error) {
	return c.kept(ctx, latestCheckpoint+` UNION ALL (SELECT 'audit_checkpoints, unmet id ' || id, note FROM audit_checkpoints WHERE unmet)`)
}

// KeepCheckpoint is as for any Store.
func (c *Chains) KeepCheckpoint(ctx context.Context, next func([]byte) ([]byte, [][]byte, error)) error {
	latest, err := c.kept(ctx, latestCheckpoint)
	if err != nil {
		return err
	}
	successor, unmet, err := next(append(latest, audit.Kept{})[0].Text)
	if err != nil {
		return err
	}
	return c.DB.Do(ctx, func(tx *Tx) error {
		for i, note := range append(unmet, successor) {
			if err := tx.Exec(`INSERT INTO audit_checkpoints (unmet, note) VALUES ($1, $2) ON CONFLICT DO NOTHING`, i < len(unmet), string(note)); err != nil {
				return err
			}
		}
		return nil
	})
}

// KeepPolicy is as for any Store.
func (c *Chains) KeepPolicy(ctx context.Context, digest string, text func() ([]byte, error)) error {
	if kept, err := c.kept(ctx, `SELECT digest, '' FROM audit_policies WHERE digest = $1`, digest); err != nil || len(kept) > 0 {
		return err
	}
	masked, err := text()
	if err != nil {
		return err
	}
	return c.DB.Do(ctx, func(tx *Tx) error {
		return tx.Exec(`INSERT INTO audit_policies VALUES ($1, $2) ON CONFLICT DO NOTHING`, digest, string(masked))
	})
}

// Policies is as for any Reader.
func (c *Chains) Policies(ctx context.Context, prefix string) ([]audit.Kept, error) {
	return c.kept(ctx, `SELECT digest, policy FROM audit_policies WHERE digest >= $1 AND digest < $1 || 'g'`, prefix)
}

// Removable leaves each chain its last record, which its next writer needs.
func (c *Chains) Removable(ctx context.Context, before time.Time) ([]audit.Head, error) {
	if can, err := c.DB.CanRewriteLog(ctx); !can {
		return nil, cmp.Or(err, errors.New("this database role cannot delete records; run this with the owner's URL under database"))
	}
	return c.heads(ctx, `AND seq < (SELECT coalesce(min(seq), (SELECT max(seq) FROM audit WHERE chain = n)) FROM audit WHERE chain = n AND time >= $1)`, before)
}

// Remove takes the oldest first, in steps that keep no lock for long.
func (c *Chains) Remove(ctx context.Context, upTo []audit.Head) error {
	for _, cut := range upTo {
		_, number := audit.SplitChain(cut.Chain)
		for more := true; more; {
			if err := c.DB.Do(ctx, func(tx *Tx) error {
				if err := tx.Exec(`SET LOCAL claw.archiving = on`); err != nil {
					return err
				}
				removed, err := Select(tx, Text, `DELETE FROM audit WHERE chain = $1 AND seq <= least($2, (SELECT min(seq) + 10000 FROM audit WHERE chain = $1)) RETURNING ''`, number, cut.Seq)
				more = len(removed) > 0
				return err
			}); err != nil {
				return err
			}
		}
	}
	return nil
}
