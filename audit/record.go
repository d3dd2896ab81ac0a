// Package audit keeps the append-only, hash-chained log.
//
// # Format, version 1
//
// A record is one JSON object on a line that ends in a line feed:
//
//	{"v":1,"chain":"ID","seq":1,"time":"…","event":"…","call_id":"…",…,"prev":"HEX","hash":"HEX"}
//
// Within a chain, seq counts from 1 without gaps. A line always ends with the 75
// bytes ,"hash":"HEX"} and HEX is the SHA-256, in lower case, of all the line's bytes
// before them. prev is the hash of the record before, or 64 zeros on the first. Later
// releases may add fields and events without changing v.
//
// A checkpoint is a signed note (golang.org/x/mod/sumdb/note) of each chain's head.
// docs/audit-format.md specifies both, and the files that hold them.
package audit

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/policies/call"
)

// Version is the format that this release writes.
const Version = 1

// The events.
const (
	// EventDecision is the verdict on a call, written before the tool runs.
	EventDecision = "decision"
	// EventConnect is the verdict on a connection that a running skill asks for.
	EventConnect = "connect"
	// EventAnswer is a person's answer to a request for approval.
	EventAnswer = "answer"
	// EventRevoke ends a grant early.
	EventRevoke = "revoke"
	// EventSecret names a secret that is given to a tool.
	EventSecret = "secret"
	// EventOutcome says how a call that went ahead ended.
	EventOutcome = "outcome"
	// EventPolicy is a load of a configuration and policy, good or bad.
	EventPolicy = "policy"
	// EventStart and EventStop are a gateway's.
	EventStart = "start"
	EventStop  = "stop"
	// EventNotify is a message about new requests, sent or failed.
	EventNotify = "notify"
	// EventToken is a token that was created or revoked.
	EventToken = "token"
	// EventRepair keeps the bytes of a record that a crash cut short.
	EventRepair = "repair"
	// EventSetup is a change to the secrets, or to a host's settings.
	EventSetup = "setup"
	// EventArchive says which records have been moved away.
	EventArchive = "archive"
	// EventAlarm is a failure that stops no call, and that a person must hear of.
	EventAlarm = "alarm"
)

// Events lists them all.
var Events = []string{
	EventDecision, EventConnect, EventAnswer, EventRevoke, EventSecret, EventOutcome, EventPolicy, EventStart, EventStop,
	EventNotify, EventToken, EventRepair, EventSetup, EventArchive, EventAlarm,
}

// Observe is the mode of a verdict that was not enforced.
const Observe = "observe"

// A Record is one line of the log.
type Record struct {
	Header
	Entry
	Prev string `json:"prev"`
	Hash string `json:"hash"`
}

// A Header places a record in its chain.
type Header struct {
	V     int       `json:"v"`
	Chain string    `json:"chain"`
	Seq   uint64    `json:"seq"`
	Time  time.Time `json:"time"`
}

// An Entry is what a record says.
type Entry struct {
	Event string `json:"event"`
	// CallID is empty for an event that belongs to no call.
	CallID string `json:"call_id"`
	// Tool names the call's tool on each of its records.
	Tool string `json:"tool,omitzero"`

	// Verdict is what claw answered. After an approval it is allow, and
	// Findings still hold what the rules said.
	Verdict  *call.Verdict  `json:"decision,omitzero"`
	Reason   string         `json:"reason,omitzero"`
	Rules    []string       `json:"rules,omitempty"`
	Call     *call.Call     `json:"call,omitzero"`
	Known    bool           `json:"known,omitzero"`
	ReadOnly bool           `json:"read_only,omitzero"`
	Confined bool           `json:"confined,omitzero"`
	Marker   bool           `json:"marker,omitzero"`
	Changed  string         `json:"changed,omitzero"`
	Actions  []call.Action  `json:"actions,omitempty"`
	State    *call.State    `json:"state,omitzero"`
	Findings []call.Finding `json:"findings,omitempty"`
	Waivers  []call.Finding `json:"waivers,omitempty"`
	Labels   call.Set       `json:"labels,omitempty"`
	// Policy is the digest of the policy and its data.
	Policy string `json:"policy,omitzero"`
	// Config is the digest of claw.yaml.
	Config string `json:"config,omitzero"`
	Mode   string `json:"mode,omitzero"`

	Approval *Approval `json:"approval,omitzero"`
	Secrets  []string  `json:"secrets,omitempty"`
	Outcome  *Outcome  `json:"outcome,omitzero"`
	// About is not stored. What is secret in it is also masked in this entry.
	About *call.Call `json:"-"`
	// Hide is not stored. It names further secrets, by value.
	Hide map[string]string `json:"-"`
	// Reporter is the token's name, on a record that another machine has sent.
	Reporter string `json:"reporter,omitzero"`
	// Local is not stored. It keeps an entry from a team's gateway.
	Local bool `json:"-"`
	// Fragment is the cut record of a repair.
	Fragment string `json:"fragment,omitzero"`
	// Archived is the last record of each chain that was moved away.
	// Vouched is a signed note of those.
	Archived []Head `json:"archived,omitempty"`
	Vouched  string `json:"vouched,omitzero"`
}

// Facts are those that a decision was made on.
func (e Entry) Facts() call.Facts {
	return call.Facts{
		Call: *cmp.Or(e.Call, &call.Call{}), Known: e.Known, ReadOnly: e.ReadOnly, Confined: e.Confined, Marker: e.Marker, Changed: e.Changed, Actions: e.Actions,
	}
}

// Ruled is the verdict of the rules alone, before any person's answer.
func (e Entry) Ruled() call.Verdict {
	if e.Approval != nil {
		return call.RequireApproval
	}
	return *cmp.Or(e.Verdict, new(call.Deny))
}

// WentAhead reports whether claw let the call, or the connection, go ahead.
func (e Entry) WentAhead() bool {
	return e.Verdict != nil && (*e.Verdict == call.Allow || e.Mode == Observe)
}

// AskedInHost reports whether the call was left to its host's own prompt.
func (e Entry) AskedInHost() bool {
	return e.Event == EventDecision && e.Approval != nil && e.Approval.Status == "asked_in_host"
}

// An Approval is the state of a request, or the grants that stood in for one.
type Approval struct {
	ID     string `json:"id,omitzero"`
	Status string `json:"status"`
	By     string `json:"by,omitzero"`
	Note   string `json:"note,omitzero"`
	// Grants are the ids of the grants that were made, used or revoked.
	Grants  []string  `json:"grants,omitempty"`
	Scope   string    `json:"scope,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
}

// An Outcome is how a tool's run ended. Its output is not kept.
type Outcome struct {
	// Status is ok, error, or ran when the host does not say which.
	Status     string `json:"status"`
	Error      string `json:"error,omitzero"`
	DurationMS int64  `json:"duration_ms,omitzero"`
}

// lenient lets through what masking and agents' text can put into a record:
// two keys masked alike, and bytes that are no UTF-8.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))

// Parse reads one line of the log.
func Parse(line []byte) (Record, error) {
	var record Record
	err := json.Unmarshal(line, &record, lenient)
	if err == nil && slices.ContainsFunc(slices.Concat(record.Findings, record.Waivers), func(f call.Finding) bool { return f.Action < 0 || f.Action >= len(record.Actions) }) {
		err = errors.New("a finding names no action")
	}
	return record, err
}
