package hosts

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway/wire"
	"claw/policies/call"
)

// codex runs the tool after an ask, an allow or any field that it does not know.
type codex struct{}

func (codex) read(r wire.Request) (event, error) {
	var p common
	if err := decode(r.Payload, &p); err != nil {
		return event{}, err
	}
	e, err := p.event(claudePhases)
	e.call.Workspace = r.Dir // the model chooses the payload's cwd
	if e.phase == afterCall {
		e.outcome = ended(false, 0)
		e.outcome.Status = "ran" // the payload has no exit code
	}
	return e, err
}

func (codex) stop(_ call.Verdict, message string) object { return permission("deny", message) }

func (codex) replace(_ event, output jsontext.Value) object {
	return object{"decision": "block", "reason": ranPrefix + textOf(output)}
}

func (h codex) reason(reply object) string {
	decision, _ := reply["hookSpecificOutput"].(object)
	text, _ := cmp.Or(decision["permissionDecisionReason"], reply["reason"]).(string)
	if notice, ok := reply[h.noticeKey()].(string); ok && text != "" { // Codex would not show it
		return text + "\n" + notice
	}
	return text
}

func (codex) noticeKey() string { return "systemMessage" }

// ranPrefix goes before output that a host presents to the model as an error.
const ranPrefix = "The tool ran; claw has only hidden secrets in its output:\n"
