package hosts

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway/wire"
	"claw/policies/call"
)

// cursor follows Cursor's documentation, and has not been run against Cursor.
type cursor struct{}

type cursorPayload struct {
	common
	Version      string         `json:"cursor_version"`
	Conversation string         `json:"conversation_id"`
	Roots        []string       `json:"workspace_roots"`
	Output       jsontext.Value `json:"tool_output"`
	Duration     float64        `json:"duration"`
}

func isCursor(payload []byte) bool {
	var p cursorPayload
	return bytes.Contains(payload, []byte(`"cursor_version"`)) && decode(payload, &p) == nil && p.Version != ""
}

func (cursor) read(r wire.Request) (event, error) {
	var p cursorPayload
	if err := decode(r.Payload, &p); err != nil {
		return event{}, err
	}
	p.Session, p.Response = cmp.Or(p.Conversation, p.Session), p.Output
	e, err := p.event(map[string]phase{"preToolUse": beforeCall, "postToolUse": afterCall, "postToolUseFailure": afterCall})
	if tool, isMCP := strings.CutPrefix(p.Tool, "MCP:"); isMCP {
		e.call.Server, e.call.Tool = "mcp", tool // the payload names no server
	}
	e.call.Workspace = r.Dir
	for i, root := range p.Roots {
		if i == 0 || strings.HasPrefix(p.Cwd+"/", root+"/") {
			e.call.Workspace = root
		}
	}
	if e.phase == afterCall {
		e.outcome = ended(p.Event == "postToolUseFailure", p.Duration)
	}
	return e, err
}

func (cursor) stop(_ call.Verdict, message string) object {
	return object{"permission": "deny", "agent_message": message, "user_message": message}
}

func (cursor) replace(e event, output jsontext.Value) object {
	if e.call.Server == "" {
		return nil
	}
	// The output comes as JSON inside a string, and goes back as JSON.
	var text string
	if decode(output, &text) == nil && jsontext.Value(text).IsValid() {
		output = jsontext.Value(text)
	}
	return object{"updated_mcp_tool_output": output}
}

func (cursor) noticeKey() string { return "user_message" }
