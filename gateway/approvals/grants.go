package approvals

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"claw/audit"
	"claw/gateway/state"
)

// sessionLength ends a session's grant, since hosts do not say when one is over.
const sessionLength = 24 * time.Hour

// Lasting says how far a grant reaches.
type Lasting struct {
	// Session keeps it to the request's session.
	Session bool
	For     time.Duration
}

// A Grant lets one agent and user pass one rule on one subject.
type Grant struct {
	ID       string    `json:"id"`
	Rule     string    `json:"rule"`
	Subject  string    `json:"subject"`
	Agent    string    `json:"agent"`
	Scope    string    `json:"scope"`
	Approval string    `json:"approval"`
	By       string    `json:"granted_by"`
	Expires  time.Time `json:"expires"`
}

func scopeOf(session string) string {
	if session == "" {
		return "agent"
	}
	return "session"
}

// grantAndNote makes the grants, and adds them to the answer's record.
func grantAndNote(tx *state.Tx, a Approval, answer Answer, record *audit.Approval) ([]Grant, error) {
	if a.hasQuorum() {
		return nil, fmt.Errorf("request %s cannot be granted: its rule says who must answer each time; approve it once instead", a.ID)
	}
	var session string
	if answer.Lasting.Session {
		if session = a.session; a.Call.Session == "" {
			return nil, fmt.Errorf("request %s came from no session; use --for instead", a.ID)
		}
	}
	expires := time.Now().Add(cmp.Or(answer.Lasting.For, sessionLength)).Truncate(time.Millisecond)
	var grants []Grant
	for i, hold := range a.Holds {
		if !hold.Grantable {
			continue
		}
		g := Grant{newID(), hold.Rule, hold.Subject, a.Call.Agent, scopeOf(session), a.ID, answer.By.Name, expires}
		if err := tx.Exec(`INSERT INTO grants (id, hold_key, caller, session, rule, subject, agent, approval_id, granted_by, expires_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
			g.ID, a.holdKeys[i], a.caller, session, g.Rule, g.Subject, g.Agent, g.Approval, g.By, expires.UnixMilli()); err != nil {
			return nil, err
		}
		grants, record.Grants = append(grants, g), append(record.Grants, g.ID)
	}
	if len(grants) == 0 {
		return nil, fmt.Errorf("request %s cannot be granted: its subject is unknown, or its rule asks every time; approve it once instead", a.ID)
	}
	record.By, record.Scope, record.Expires = answer.By.Name, scopeOf(session), expires
	return grants, nil
}

func selectGrants(tx *state.Tx, prefix string) ([]Grant, error) {
	return state.Select(tx, func(scan state.Scan) (Grant, error) {
		var g Grant
		var expires int64
		err := scan(&g.ID, &g.Rule, &g.Subject, &g.Agent, &g.Scope, &g.Approval, &g.By, &expires)
		g.Scope, g.Expires = scopeOf(g.Scope), time.UnixMilli(expires)
		return g, err
	}, `SELECT id, rule, subject, agent, session, approval_id, granted_by, expires_at FROM grants
		WHERE expires_at > $1 AND id >= $2 AND id < $3 ORDER BY expires_at`, time.Now().UnixMilli(), prefix, prefix+"g")
}

// Grants lists the grants in force.
func (d Desk) Grants(ctx context.Context) (grants []Grant, err error) {
	if !d.DB.Exists() {
		return nil, nil
	}
	return state.Read(ctx, d.DB, func(tx *state.Tx) ([]Grant, error) { return selectGrants(tx, "") })
}

// Revoke ends a grant.
func (d Desk) Revoke(ctx context.Context, prefix, by string) (g Grant, err error) {
	err = d.DB.Do(ctx, func(tx *state.Tx) error {
		grants, err := selectGrants(tx, strings.ToLower(prefix))
		if g, err = only(grants, err, prefix, "grant in force", "claw approvals grants"); err != nil {
			return err
		}
		if err := tx.Exec(`UPDATE grants SET expires_at = 0 WHERE id = $1`, g.ID); err != nil {
			return err
		}
		return d.Log.Append(audit.Entry{
			Event:    audit.EventRevoke,
			Approval: &audit.Approval{ID: g.Approval, Status: "revoked", By: by, Grants: []string{g.ID}},
		})
	})
	return g, err
}
