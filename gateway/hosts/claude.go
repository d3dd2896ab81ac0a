package hosts

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway"
	"claw/gateway/wire"
	"claw/policies/call"
)

// common holds the fields that Claude Code's payload shares with the other coding agents'.
type common struct {
	Event    string         `json:"hook_event_name"`
	Session  string         `json:"session_id"`
	Cwd      string         `json:"cwd"`
	Tool     string         `json:"tool_name"`
	Input    jsontext.Value `json:"tool_input"`
	ID       string         `json:"tool_use_id"`
	Response jsontext.Value `json:"tool_response"`
}

// event reads the call, in the phase that phases give the event's name.
func (c common) event(phases map[string]phase) (e event, err error) {
	e = event{key: c.ID, output: c.Response, call: call.Call{Tool: c.Tool, Cwd: c.Cwd, Session: c.Session}}
	e.call.Server, e.call.Tool = call.SplitName(c.Tool)
	var known bool
	if e.phase, known = phases[c.Event]; !known {
		return e, unknownEvent(c.Event)
	}
	if e.phase == beforeCall || e.phase == afterCall && c.ID == "" {
		e.call.Args, err = arguments(c.Input)
	}
	return e, err
}

// PreToolUse has judged a call by the time its host asks for permission.
var claudePhases = map[string]phase{"PreToolUse": beforeCall, "PostToolUse": afterCall, "PostToolUseFailure": afterCall, "PermissionRequest": noOpinion}

type claudeCode struct{}

func (claudeCode) read(r wire.Request) (event, error) {
	var p struct {
		common
		Transcript string         `json:"transcript_path"`
		Mode       string         `json:"permission_mode"`
		Error      jsontext.Value `json:"error"`
		Duration   float64        `json:"duration_ms"`
	}
	if err := decode(r.Payload, &p); err != nil {
		return event{}, err
	}
	e, err := p.event(claudePhases)
	e.call.Workspace = claudeProject(p.Transcript, r.Project, p.Cwd)
	e.call.HostAsks = slices.Contains([]string{"default", "acceptEdits", "plan"}, p.Mode)
	e.call.Unattended = r.Attended == "0"
	e.prompts = !e.call.Unattended && p.Mode != "dontAsk" // with nobody to ask, the host would only deny
	if e.phase == afterCall {
		e.outcome, e.approves = ended(p.Event == "PostToolUseFailure", p.Duration), true
		if e.outcome.Status != "ok" {
			e.output = p.Error
		}
	}
	return e, err
}

// claudeProject finds the folder that the session started in. The payload's cwd
// follows the model's cd, and a project can set variables; but the transcript
// lies in a folder named after the real one.
func claudeProject(transcript, variable, cwd string) string {
	flatten := func(r rune) rune {
		if r < 0x80 && (r|0x20 >= 'a' && r|0x20 <= 'z' || r >= '0' && r <= '9') {
			return r
		}
		return '-'
	}
	candidates := []string{variable}
	for dir := cwd; len(dir) > 1 && len(candidates) < 256; dir = filepath.Dir(dir) {
		candidates = append(candidates, dir)
	}
	for _, dir := range candidates {
		if dir != "" && strings.Contains(transcript, "/projects/"+strings.Map(flatten, dir)+"/") {
			return dir
		}
	}
	return cmp.Or(variable, cwd)
}

func permission(decision, reason string) object {
	return object{"hookSpecificOutput": object{"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason}}
}

func (claudeCode) stop(_ call.Verdict, message string) object { return permission("deny", message) }

func (claudeCode) prompt(_ gateway.Ruling, q question) object {
	text := "claw: " + q.reasons
	if q.grant != "" {
		text += "\nTo stop this question for a while: " + q.grant
	}
	if q.lift != "" {
		text += "\nFor good, add to your rules: " + q.lift
	}
	return permission("ask", text)
}

func (claudeCode) command(c call.Call) string {
	if command, _ := c.Args["command"].(string); c.Name() == "Bash" {
		return command
	}
	return ""
}

// rewrite gives no decision of its own, so the host's prompt stays.
func (claudeCode) rewrite(reply object, args call.Args) object {
	output, _ := reply["hookSpecificOutput"].(object)
	return with(reply, "hookSpecificOutput", with(with(output, "hookEventName", "PreToolUse"), "updatedInput", args))
}

func (claudeCode) replace(e event, output jsontext.Value) object {
	if e.outcome.Status != "ok" {
		return nil
	}
	return object{"hookSpecificOutput": object{"hookEventName": "PostToolUse", "updatedToolOutput": output}}
}

func (claudeCode) noticeKey() string { return "systemMessage" }
