package approvals

import (
	"context"
	"time"

	"claw/audit"
	"claw/gateway/state"
	"claw/policies/call"
)

// A HostAnswer is what a person did with a host's own prompt.
type HostAnswer int

// The answers. NoAnswer moves the request into claw's own queue.
const (
	NoAnswer HostAnswer = iota
	Refuse
	AllowOnce
	AllowAlways
)

// alwaysLength is how long a host's "always" lasts.
const alwaysLength = 30 * 24 * time.Hour

// AnswerInHost records what became of a call that a host asked about. It does
// nothing for any other call.
func (d Desk) AnswerInHost(ctx context.Context, callID, by string, answer HostAnswer) (a Approval, err error) {
	if !d.DB.Exists() {
		return a, nil
	}
	err = d.DB.Do(ctx, func(tx *state.Tx) error {
		rows, err := selectApprovals(tx, `call_id = $1 AND status = $2 ORDER BY created_at DESC LIMIT 1`, callID, InHost)
		if len(rows) == 0 {
			return err
		}
		if a, err = take(tx, rows[0].ID); err != nil || a.Status != InHost {
			return err
		}
		return d.settleInHost(tx, &a, by, answer)
	})
	return a, err
}

func (d Desk) settleInHost(tx *state.Tx, a *Approval, by string, answer HostAnswer) error {
	now := time.Now()
	closed, reason := now.UnixMilli(), "Answered in the host's own prompt."
	switch a.Status, a.AnsweredBy = Used, by; answer {
	case NoAnswer:
		a.Status, a.AnsweredBy, closed, reason = Pending, "", 0, "The host's own prompt got no answer."
	case Refuse:
		a.Status = Rejected
	case AllowOnce, AllowAlways:
		_, tool := call.SplitName(a.Tool)
		if err := tx.Advance(a.session, a.Call.User, tool, a.Labels, now); err != nil {
			return err
		}
	}
	a.Expires = now.Add(a.Expires.Sub(a.Created))
	if err := tx.Exec(`UPDATE approvals SET status = $1, answered_by = $2, closed_at = $3, answered_at = $3, expires_at = $4 WHERE id = $5`,
		a.Status, a.AnsweredBy, closed, a.Expires.UnixMilli(), a.ID); err != nil {
		return err
	}
	record := a.Audit()
	if a.Status == Used {
		record.Status = Approved
	}
	if answer == AllowAlways {
		if _, err := grantAndNote(tx, *a, Answer{By: state.Identity{Name: by}, Lasting: Lasting{For: alwaysLength}}, record); err != nil {
			return err
		}
	}
	return d.Log.Append(audit.Entry{Event: audit.EventAnswer, CallID: a.CallID, Tool: a.Tool, Reason: reason, Approval: record})
}
