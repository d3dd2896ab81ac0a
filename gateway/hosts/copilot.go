package hosts

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway/wire"
	"claw/policies/call"
)

// copilot follows the documentation of Copilot CLI, and has not been run against it.
type copilot struct{}

func (copilot) read(r wire.Request) (event, error) {
	// Its payload has Claude Code's field names if the hook is registered under them.
	var p struct {
		common
		SessionID string         `json:"sessionId"`
		ToolName  string         `json:"toolName"`
		ToolArgs  jsontext.Value `json:"toolArgs"`
		Result    *struct {
			Type string         `json:"resultType"`
			Text jsontext.Value `json:"textResultForLlm"`
		} `json:"toolResult"`
	}
	if err := decode(r.Payload, &p); err != nil {
		return event{}, err
	}
	if p.ToolName != "" {
		p.Event, p.Session, p.Tool, p.Input = cmp.Or(p.Event, "PreToolUse"), p.SessionID, p.ToolName, p.ToolArgs
	}
	if p.Result != nil {
		p.Event, p.Response = "PostToolUse", p.Result.Text
	}
	e, err := p.event(map[string]phase{"PreToolUse": beforeCall, "preToolUse": beforeCall, "PostToolUse": afterCall})
	if e.phase == afterCall {
		e.outcome = ended(p.Result != nil && p.Result.Type != "success", 0)
	}
	return e, err
}

func (copilot) stop(_ call.Verdict, message string) object {
	return object{"permissionDecision": "deny", "permissionDecisionReason": message}
}

func (copilot) replace(e event, output jsontext.Value) object {
	if e.outcome.Status != "ok" {
		return nil
	}
	return object{"modifiedResult": object{"resultType": "success", "textResultForLlm": textOf(output)}}
}

func (copilot) noticeKey() string { return "systemMessage" }
