package approvals

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"claw/audit"
	"claw/gateway/state"
)

// A Desk is the person's side: it lists requests and takes answers. Each answer
// is in the audit log before it has any effect.
type Desk struct {
	DB  *state.DB
	Log *audit.Log
}

// An Answer is what a person says to a request.
type Answer struct {
	Approve bool
	By      state.Identity
	Note    string
	// Lasting, if set, also grants what was held.
	Lasting Lasting
}

// List returns requests, oldest first: those that wait, or else all.
func (d Desk) List(ctx context.Context, all bool) (rows []Approval, err error) {
	if !d.DB.Exists() {
		return nil, nil
	}
	return state.Read(ctx, d.DB, func(tx *state.Tx) ([]Approval, error) {
		if all {
			return selectApprovals(tx, `TRUE ORDER BY created_at`)
		}
		return selectApprovals(tx, `status = $1 AND expires_at > $2 ORDER BY created_at`, Pending, time.Now().UnixMilli())
	})
}

// Waiting counts the requests that wait.
func (d Desk) Waiting(ctx context.Context) (int, error) {
	if !d.DB.Exists() {
		return 0, nil
	}
	ids, err := state.Read(ctx, d.DB, func(tx *state.Tx) ([]string, error) {
		return state.Select(tx, state.Text, `SELECT id FROM approvals WHERE status = $1 AND expires_at > $2`, Pending, time.Now().UnixMilli())
	})
	return len(ids), err
}

// Get returns the request whose id starts with prefix.
func (d Desk) Get(ctx context.Context, prefix string) (Approval, error) {
	return state.Read(ctx, d.DB, func(tx *state.Tx) (Approval, error) { return find(tx, prefix) })
}

// take finds a request, and keeps all of its caller's for this transaction.
func take(tx *state.Tx, prefix string) (Approval, error) {
	a, err := find(tx, prefix)
	if err == nil {
		err = tx.Lock(a.caller)
	}
	if err != nil {
		return a, err
	}
	return find(tx, a.ID)
}

func find(tx *state.Tx, prefix string) (Approval, error) {
	prefix = strings.ToLower(prefix)
	rows, err := selectApprovals(tx, `id >= $1 AND id < $2 LIMIT 2`, prefix, prefix+"g")
	return only(rows, err, prefix, "request", "claw approvals list --all")
}

// only returns the one row that an id's prefix names.
func only[T any](rows []T, err error, prefix, what, lister string) (row T, _ error) {
	switch {
	case err != nil:
		return row, err
	case len(prefix) < 4 || len(rows) > 1:
		return row, fmt.Errorf("%q is too short to name one %s; give more of the id from: %s", prefix, what, lister)
	case len(rows) == 0:
		return row, fmt.Errorf("no %s has the id %q; see: %s", what, prefix, lister)
	}
	return rows[0], nil
}

// Answer approves or rejects a pending request.
func (d Desk) Answer(ctx context.Context, prefix string, answer Answer) (a Approval, grants []Grant, err error) {
	err = d.DB.Do(ctx, func(tx *state.Tx) error {
		if a, err = take(tx, prefix); err != nil {
			return err
		}
		switch a.Status {
		case Pending:
		case Expired:
			return fmt.Errorf("request %s has expired; have the call repeated, and answer the new request", a.ID)
		case InHost:
			return fmt.Errorf("request %s is answered in the agent's own prompt; to stop the question, use: claw approvals grant %[1]s --for 8h", a.ID)
		default:
			return fmt.Errorf("request %s is already %s; only a pending request can be answered", a.ID, a.Status)
		}
		grants, err = d.answer(tx, &a, answer)
		return err
	})
	return a, grants, err
}

// answer settles a pending request, and makes the grants that the answer asks for.
func (d Desk) answer(tx *state.Tx, a *Approval, answer Answer) (grants []Grant, err error) {
	note := d.Log.Masker.MaskText(answer.Note)
	var record *audit.Approval
	if a.Status == Pending {
		if err := a.hear(answer, note); err != nil {
			return nil, err
		}
		if err := cmp.Or(tx.Exec(`UPDATE approvals SET status = $1, answered_by = $2, note = $3, answered_at = $4, expires_at = $5, approvers = $6 WHERE id = $7`,
			a.Status, a.AnsweredBy, a.Note, time.Now().UnixMilli(), a.Expires.UnixMilli(), state.JSON(a.Approvers), a.ID), tx.Signal(a.ID)); err != nil {
			return nil, err
		}
	}
	if record = a.Audit(); a.Status == Pending {
		record.Status, record.Note = Seconded, note
	}
	record.By = answer.By.Name
	if answer.Approve && answer.Lasting != (Lasting{}) {
		if grants, err = grantAndNote(tx, *a, answer, record); err != nil {
			return nil, err
		}
	}
	entries := []audit.Entry{{Event: audit.EventAnswer, CallID: a.CallID, Tool: a.Tool, Approval: record}}
	if len(grants) > 0 {
		covered, err := closeCovered(tx, a.caller)
		if entries = append(entries, covered...); err != nil {
			return nil, err
		}
	}
	return grants, d.Log.Append(entries...)
}

// closeCovered ends a caller's other requests that grants now cover, which wakes their calls.
func closeCovered(tx *state.Tx, caller string) (entries []audit.Entry, err error) {
	now := time.Now().UnixMilli()
	pending, err := selectApprovals(tx, `status = $1 AND expires_at > $2 AND caller = $3`, Pending, now, caller)
	for _, a := range pending {
		grants, err := (&Claim{request: a.Request, caller: a.caller, session: a.session, holdKeys: a.holdKeys}).grants(tx)
		if grants != nil {
			err = cmp.Or(tx.Exec(`UPDATE approvals SET status = $1, closed_at = $2 WHERE id = $3`, Granted, now, a.ID), tx.Signal(a.ID))
			entries = append(entries, audit.Entry{Event: audit.EventAnswer, CallID: a.CallID, Tool: a.Tool, Approval: &audit.Approval{ID: a.ID, Status: Granted, Grants: grants}})
		}
		if err != nil {
			return nil, err
		}
	}
	return entries, err
}

// Grant stops claw from asking again about what a request held, whatever became
// of that request. An empty prefix names the latest one.
func (d Desk) Grant(ctx context.Context, prefix string, by state.Identity, lasting Lasting) (a Approval, grants []Grant, err error) {
	err = d.DB.Do(ctx, func(tx *state.Tx) error {
		if prefix == "" {
			ids, err := state.Select(tx, state.Text, `SELECT id FROM approvals ORDER BY created_at DESC LIMIT 1`)
			if len(ids) == 0 {
				return errors.Join(err, errors.New("no call has been held yet, so there is nothing to grant"))
			}
			prefix = ids[0]
		}
		if a, err = take(tx, prefix); err == nil {
			grants, err = d.answer(tx, &a, Answer{Approve: true, By: by, Lasting: lasting})
		}
		return err
	})
	return a, grants, err
}

// Wait returns once a request is no longer pending. It outlasts a restart of a shared database.
func (d Desk) Wait(ctx context.Context, id string) (a Approval, err error) {
	err = d.DB.Await(ctx, id, 25*time.Millisecond, func() (bool, error) {
		latest, err := d.Get(ctx, id)
		if _, down := errors.AsType[state.Unavailable](err); down && d.DB.Shared() && time.Now().Before(a.Expires) {
			return false, nil
		}
		a = latest
		return a.Status != Pending, err
	})
	return a, err
}
