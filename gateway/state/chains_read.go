package state

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"claw/audit"
)

// Heads is as for any Reader.
func (c *Chains) Heads(ctx context.Context) ([]audit.Head, error) { return c.heads(ctx, "") }

// heads returns each chain n's last record of those that meet a condition.
func (c *Chains) heads(ctx context.Context, condition string, args ...any) (heads []audit.Head, err error) {
	lines, err := Read(ctx, c.DB, func(tx *Tx) ([]string, error) {
		return Select(tx, Text, `SELECT line FROM generate_series(1, (SELECT max(chain) FROM audit)) n,
			LATERAL (SELECT line FROM audit WHERE chain = n `+condition+` ORDER BY seq DESC LIMIT 1) last ORDER BY n`, args...)
	})
	for _, line := range lines {
		head, malformed := audit.HeadOf([]byte(line))
		if heads = append(heads, head); malformed != nil {
			return nil, &audit.Damage{Kind: audit.Edited, File: c.String(), Cause: "a chain's last record " + malformed.Error()}
		}
	}
	return heads, err
}

type row struct {
	chain, seq int64
	time       time.Time
	keys       audit.Keys
	line       []byte
}

func scanRow(scan Scan) (r row, err error) {
	err = scan(&r.chain, &r.seq, &r.time, &r.keys.Call, &r.keys.Request, &r.keys.Session, &r.line)
	return r, err
}

// A selection is a query's conditions. Its values are all parameters.
type selection struct {
	conditions []string
	args       []any
}

// and adds a condition, in which each ? stands for one of args.
func (s selection) and(condition string, args ...any) selection {
	s.args = slices.Clip(s.args)
	for _, arg := range args {
		s.args = append(s.args, arg)
		condition = strings.Replace(condition, "?", fmt.Sprint("$", len(s.args)), 1)
	}
	s.conditions = append(slices.Clip(s.conditions), condition)
	return s
}

func selectScope(scope audit.Scope) selection {
	s := selection{conditions: []string{"TRUE"}}
	if !scope.Since.IsZero() {
		s = s.and(`time >= ?`, scope.Since.Truncate(time.Microsecond))
	}
	if !scope.Until.IsZero() {
		s = s.and(`time <= ?`, scope.Until)
	}
	if len(scope.IDs) == 1 {
		from, to := scope.IDs[0], scope.IDs[0]+"~"
		s = s.and(`(call_id >= ? AND call_id < ? OR request >= ? AND request < ?)`, from, to, from, to)
	} else if scope.IDs != nil {
		s = s.and(`(call_id = ANY(?) OR request = ANY(?))`, scope.IDs, scope.IDs)
	}
	if scope.Session != "" {
		s = s.and(`session = ?`, audit.SessionKey(scope.Session))
	}
	if scope.After != nil {
		_, number := audit.SplitChain(scope.After.Chain)
		s = s.and(`chain = ? AND seq > ?`, number, scope.After.Seq)
	}
	return s
}

// Blocks reads page by page, so that no transaction stays open. Chains are merged by time.
func (c *Chains) Blocks(ctx context.Context, scope audit.Scope) iter.Seq2[audit.Block, error] {
	return func(yield func(audit.Block, error) bool) {
		all, byChain := selectScope(scope), scope.Verifying || scope.After != nil
		order, next := `time, chain, seq`, `(time, chain, seq) > (?, ?, ?)`
		if byChain {
			order, next = `chain, seq`, `(chain, seq) > (?, ?)`
		} else if scope.Backward {
			order, next = `time DESC, chain DESC, seq DESC`, `(time, chain, seq) < (?, ?, ?)`
		}
		// Given a limit, the planner might walk all of time for a few ids.
		source := `audit WHERE %s`
		if scope.IDs != nil || scope.Session != "" {
			source = `(SELECT * FROM audit WHERE %s OFFSET 0) picked`
		}
		const firstPage, largestPage = 16, 512
		for page, size := all, firstPage; ; size = min(4*size, largestPage) {
			rows, err := Read(ctx, c.DB, func(tx *Tx) ([]row, error) {
				return Select(tx, scanRow, `SELECT chain, seq, time, coalesce(call_id, ''), coalesce(request, ''), coalesce(session, ''), line FROM `+
					fmt.Sprintf(source, strings.Join(page.conditions, " AND "))+fmt.Sprintf(` ORDER BY %s LIMIT %d`, order, size), page.args...)
			})
			if err != nil {
				yield(audit.Block{}, err)
			}
			if len(rows) == 0 {
				return
			}
			if last := rows[len(rows)-1]; byChain {
				page = all.and(next, last.chain, last.seq)
			} else {
				page = all.and(next, last.time, last.chain, last.seq)
			}
			if !yield(c.block(rows, scope), nil) || len(rows) < size {
				return
			}
		}
	}
}

func (c *Chains) block(rows []row, scope audit.Scope) audit.Block {
	if scope.Backward {
		slices.Reverse(rows)
	}
	block := audit.Block{File: c.String(), Rows: true}
	for _, r := range rows {
		block.Text = append(append(block.Text, r.line...), '\n')
	}
	if scope.Verifying {
		block.Check = func() error {
			for _, r := range rows {
				head, _ := audit.HeadOf(r.line) // the verifier reports a malformed line
				if _, number := audit.SplitChain(head.Chain); r.keys != audit.KeysOf(r.line) || !r.time.Equal(audit.TimeOf(r.line)) || int64(number) != r.chain || fmt.Sprint(head.Seq) != fmt.Sprint(r.seq) {
					return &audit.Damage{Kind: audit.BadIndex, File: c.String(), Chain: head.Chain, Seq: head.Seq,
						Cause: fmt.Sprintf("the row of record %d in chain %s was edited, which can hide it from searches", head.Seq, head.Chain)}
				}
			}
			return nil
		}
	}
	return block
}
