package approvals

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/audit"
	"claw/gateway/state"
	"claw/policies/call"
)

// A Claim is a held call that looks for a person's leave.
type Claim struct {
	request         Request
	callID          string
	binding         string
	caller, session string
	holdKeys        []string
}

// NewClaim binds a held call to its caller, its arguments, and each rule and
// subject that held it.
func NewClaim(callID string, facts call.Facts, decision call.Decision) (*Claim, error) {
	c := facts.Call
	args := maps.Clone(c.Args)
	for _, name := range facts.Descriptions {
		delete(args, name)
	}
	text, err := json.Marshal(args, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	arguments := state.Key(c.Server, c.Tool, string(text), facts.Content)
	claim := &Claim{
		request: Request{Tool: c.Name(), Reason: decision.Reason, Call: c, Labels: decision.Labels},
		callID:  callID, caller: state.Key(c.Agent, c.User), session: state.SessionKey(c),
	}
	seen := map[string]int{}
	for _, finding := range decision.Stops() {
		action := facts.Actions[finding.Action]
		hold := Hold{
			Rule: finding.Rule, Action: action.Kind, Subject: action.Subject(), Source: action.Source, Reason: finding.Reason,
			Grantable: !finding.OnceOnly && !action.Vague(), Quorum: finding.Quorum,
		}
		if hold.Quorum == (call.Quorum{}) && !finding.Local {
			hold.Lift = lift(c, action, finding.Rule)
		}
		key := state.Key(hold.Rule, string(hold.Action), hold.Subject, facts.Content)
		if hold.Subject == "" {
			key, hold.Subject = state.Key(hold.Rule, string(hold.Action), arguments), c.Name()+" with these arguments"
		}
		if hold.Quorum != (call.Quorum{}) { // an answer from before the rule asked for more does not count
			key = state.Key(key, hold.Describe())
		}
		if earlier, ok := seen[key]; ok {
			claim.request.Holds[earlier].Grantable = claim.request.Holds[earlier].Grantable && hold.Grantable
			continue
		}
		seen[key] = len(claim.holdKeys)
		claim.request.Holds, claim.holdKeys = append(claim.request.Holds, hold), append(claim.holdKeys, key)
	}
	claim.binding = state.Key(append([]string{arguments, c.Cwd, claim.caller, claim.session}, slices.Sorted(maps.Keys(seen))...)...)
	return claim, nil
}

// Holds are the rules and subjects that held the call, not yet masked.
func (c *Claim) Holds() []Hold { return c.request.Holds }

// lift writes the narrowest rule that would let the action through.
func lift(c call.Call, action call.Action, rule string) string {
	is := func(fact, value string) string {
		text, _ := jsontext.AppendQuote(nil, value) // invalid UTF-8 becomes U+FFFD
		return "input." + fact + " == " + string(text)
	}
	conditions := []string{is("tool", c.Tool)}
	switch {
	case action.Vague():
		return ""
	case action.URL != nil:
		conditions = []string{is("url.host", action.URL.Host), "input.url.port == " + strconv.Itoa(action.URL.Port)}
	case action.File != nil:
		conditions = []string{is("file.path", action.File.Path)}
	case action.Command != nil:
		conditions = []string{is("command.program", action.Command.Program), is("command.subcommand", action.Command.Subcommand)}
	case c.Server != "":
		conditions = append(conditions, is("server", c.Server))
	}
	if rule == call.RuleDefault {
		return "allow if { " + strings.Join(conditions, "; ") + " }"
	}
	return fmt.Sprintf("waive contains %q if { %s }", rule, strings.Join(conditions, "; "))
}

// open returns the request that stands for this call, if one does.
func (c *Claim) open(tx *state.Tx) (*Approval, error) {
	rows, err := selectApprovals(tx, `binding = $1 AND closed_at = 0 AND expires_at > $2 AND status != $3`, c.binding, time.Now().UnixMilli(), InHost)
	if len(rows) == 0 || rows[0].Status == Expired {
		return nil, err
	}
	return &rows[0], nil
}

// grants returns the grants that cover the call, or nil unless they cover all of it.
func (c *Claim) grants(tx *state.Tx) ([]string, error) {
	var used []string
	for i, key := range c.holdKeys {
		ids, err := state.Select(tx, state.Text,
			`SELECT id FROM grants WHERE hold_key = $1 AND caller = $2 AND session IN ('', $3) AND expires_at > $4 LIMIT 1`,
			key, c.caller, c.session, time.Now().UnixMilli())
		if len(ids) == 0 || !c.request.Holds[i].Grantable {
			return nil, err
		}
		used = append(used, ids[0])
	}
	return used, nil
}

// Covered reports whether Settle would let the call go ahead.
func (c *Claim) Covered(tx *state.Tx) (bool, error) {
	if open, err := c.open(tx); err != nil || open != nil && open.Status != Pending {
		return open != nil && open.Status == Approved, err
	}
	grants, err := c.grants(tx)
	return grants != nil, err
}

// Terms say how a new request is made.
type Terms struct {
	Masker audit.Masker
	Expire time.Duration
	// InHost leaves the question to the host's own prompt.
	InHost bool
	// Rejection names a request whose rejection stands in for a new one.
	Rejection string
}

// Settle spends the call's answer or finds its grants, or else makes sure that
// one request is open. An answer, yes or no, is spent by one call.
func (c *Claim) Settle(tx *state.Tx, terms Terms) (*audit.Approval, error) {
	if err := tx.Lock(c.caller); err != nil {
		return nil, err
	}
	open, err := c.open(tx)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	if open != nil && open.Status != Pending {
		if open.Status == Approved {
			open.Status = Used
		}
		return open.Audit(), tx.Exec(`UPDATE approvals SET status = $1, closed_at = $2 WHERE id = $3`, open.Status, now.UnixMilli(), open.ID)
	}
	if terms.Rejection != "" {
		if rows, err := selectApprovals(tx, `id = $1 AND caller = $2 AND status = $3`, terms.Rejection, c.caller, Rejected); err != nil || len(rows) > 0 {
			return append(rows, Approval{})[0].Audit(), err
		}
	}
	if grants, err := c.grants(tx); grants != nil || err != nil {
		return &audit.Approval{Status: Granted, Grants: grants}, err
	}
	if open != nil {
		return open.Audit(), nil
	}
	request, err := terms.Masker.Mask(c.request)
	if err != nil {
		return nil, err
	}
	made := Approval{ID: newID(), Status: Pending, Expires: now.Add(terms.Expire)}
	if terms.InHost && !c.request.hasQuorum() {
		made.Status = InHost
	}
	return made.Audit(), tx.Exec(`INSERT INTO approvals (id, binding, status, request, created_at, expires_at, call_id, caller, session, hold_keys)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
		made.ID, c.binding, made.Status, string(request), now.UnixMilli(), made.Expires.UnixMilli(), c.callID, c.caller, c.session, strings.Join(c.holdKeys, " "))
}
