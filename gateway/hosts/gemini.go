package hosts

import (
	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway/wire"
	"claw/policies/call"
)

// gemini has a prompt, but hangs on it when headless, and no payload says which it is.
type gemini struct{}

func (gemini) read(r wire.Request) (event, error) {
	var p struct {
		common
		MCP struct {
			Server string `json:"server_name"`
			Tool   string `json:"tool_name"`
		} `json:"mcp_context"`
	}
	if err := decode(r.Payload, &p); err != nil {
		return event{}, err
	}
	e, err := p.event(map[string]phase{"BeforeTool": beforeCall, "AfterTool": afterCall})
	if p.MCP.Server != "" {
		if e.call.Server, e.call.Tool = p.MCP.Server, p.MCP.Tool; p.MCP.Server == call.OwnServer {
			e.call.Server, e.call.Tool = call.SplitName(e.call.Name())
		}
	}
	if err != nil || e.phase != afterCall {
		return e, err
	}
	var response struct {
		Content jsontext.Value `json:"llmContent"`
		Error   any            `json:"error"`
	}
	if err := decode(p.Response, &response); err != nil {
		return e, err
	}
	if e.outcome = ended(response.Error != nil, 0); response.Error == nil {
		e.output, e.outcome.Status = response.Content, "ran" // a command's exit code is only in its text
	}
	return e, nil
}

func (gemini) stop(_ call.Verdict, message string) object {
	return object{"decision": "deny", "reason": message}
}

func (g gemini) replace(_ event, output jsontext.Value) object {
	return g.stop(call.Deny, ranPrefix+textOf(output))
}

func (gemini) noticeKey() string { return "systemMessage" }
