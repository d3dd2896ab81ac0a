// Package approvals keeps the requests that wait for a person, and the grants
// that spare them the next one.
package approvals

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/audit"
	"claw/gateway/state"
	"claw/policies/call"
)

// The statuses of a request.
const (
	Pending  = "pending"
	Approved = "approved"
	Rejected = "rejected"
	Used     = "used"
	Expired  = "expired"
	// InHost is a request that the host's own prompt answers.
	InHost = "asked_in_host"
	// Granted says that grants covered the call.
	Granted = "granted"
	// Seconded is an answer after which a request still needs another person's.
	Seconded = "approved_in_part"
)

// A Request is what a person is asked, with its secrets masked.
type Request struct {
	Tool   string    `json:"tool"`
	Reason string    `json:"reason"`
	Call   call.Call `json:"call"`
	Holds  []Hold    `json:"holds"`
	// Labels join the session if the call goes ahead.
	Labels call.Set `json:"labels,omitempty"`
}

// A Hold is one rule on one subject.
type Hold struct {
	Rule      string    `json:"rule"`
	Action    call.Kind `json:"action"`
	Subject   string    `json:"subject"`
	Source    string    `json:"source,omitzero"`
	Reason    string    `json:"reason"`
	Grantable bool      `json:"grantable"`
	call.Quorum
	// Lift is the Rego that would allow the same from now on.
	Lift string `json:"lift,omitzero"`
}

// An Approval is a request and what became of it.
type Approval struct {
	ID     string `json:"id"`
	Status string `json:"status"`
	Request
	CallID     string    `json:"call_id"`
	Created    time.Time `json:"created"`
	Expires    time.Time `json:"expires"`
	AnsweredBy string    `json:"answered_by,omitzero"`
	Note       string    `json:"note,omitzero"`
	// Approvers have approved so far, where a rule has a quorum.
	Approvers []state.Identity `json:"approvers,omitempty"`

	// These are digests of what was asked, before masking.
	caller, session string
	holdKeys        []string
}

// Audit is the approval as the log records it.
func (a Approval) Audit() *audit.Approval {
	record := &audit.Approval{ID: a.ID, Status: a.Status, By: a.AnsweredBy, Note: a.Note}
	if a.Status == Pending || a.Status == Approved {
		record.Expires = a.Expires
	}
	return record
}

// selectApprovals reads the rows that a WHERE clause picks.
func selectApprovals(tx *state.Tx, where string, args ...any) ([]Approval, error) {
	return state.Select(tx, func(scan state.Scan) (Approval, error) {
		var a Approval
		var request, holdKeys, approvers string
		var created, expires int64
		if err := scan(&a.ID, &a.Status, &request, &a.CallID, &created, &expires, &a.AnsweredBy, &a.Note, &a.caller, &a.session, &holdKeys, &approvers); err != nil {
			return a, err
		}
		a.Created, a.Expires, a.holdKeys = time.UnixMilli(created), time.UnixMilli(expires), strings.Fields(holdKeys)
		if (a.Status == Pending || a.Status == Approved) && !time.Now().Before(a.Expires) {
			a.Status = Expired
		}
		err := errors.Join(json.Unmarshal([]byte(request), &a.Request, jsontext.AllowDuplicateNames(true)), json.Unmarshal([]byte(approvers), &a.Approvers))
		return a, err
	}, `SELECT id, status, request, call_id, created_at, expires_at, answered_by, note, caller, session, hold_keys, approvers
		FROM approvals WHERE `+where, args...)
}

// newID is short enough to type.
func newID() string {
	var id [5]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}
