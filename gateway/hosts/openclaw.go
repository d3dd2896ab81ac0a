package hosts

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway"
	"claw/gateway/approvals"
	"claw/gateway/wire"
	"claw/policies/call"
)

// openClaw answers claw's plugin, which sends {hook, event, ctx, workspace} and
// returns the reply to OpenClaw as it is.
type openClaw struct{}

type openClawPayload struct {
	Hook      string `json:"hook"`
	Workspace string `json:"workspace"`
	Event     struct {
		Tool       string         `json:"toolName"`
		Kind       string         `json:"toolKind"`
		Params     jsontext.Value `json:"params"`
		ID         string         `json:"toolCallId"`
		Result     jsontext.Value `json:"result"`
		Error      string         `json:"error"`
		Duration   float64        `json:"durationMs"`
		Resolution string         `json:"resolution"`
	} `json:"event"`
	Context struct {
		Agent     string `json:"agentId"`
		Session   string `json:"sessionKey"`
		Run       string `json:"runId"`
		Requester *struct {
			Channel string `json:"channel"`
			Sender  string `json:"senderId"`
			IsOwner bool   `json:"senderIsOwner"`
		} `json:"requester"`
	} `json:"ctx"`
}

var openClawAnswers = map[string]approvals.HostAnswer{
	"allow-once": approvals.AllowOnce, "allow-always": approvals.AllowAlways, "deny": approvals.Refuse,
	"timeout": approvals.NoAnswer, "cancelled": approvals.NoAnswer,
}

func (openClaw) read(r wire.Request) (e event, err error) {
	var p openClawPayload
	if err := decode(r.Payload, &p); err != nil {
		return e, err
	}
	workspace := cmp.Or(p.Workspace, r.Dir)
	e.call = call.Call{Cwd: workspace, Workspace: workspace, Agent: p.Context.Agent, Session: p.Context.Session}
	if e.call.Server, e.call.Tool = call.SplitName(p.Event.Tool); p.Event.Kind == "code_mode_exec" {
		e.call.Tool = p.Event.Kind // its command is JavaScript, whose own calls pass the gates
	}
	if p.Event.ID != "" {
		e.key = p.Context.Run + "/" + p.Event.ID
	}
	if from := p.Context.Requester; from != nil {
		// Only a turn that came through a channel has a route for OpenClaw's prompt.
		e.prompts = from.Channel != ""
		e.call.Requester = &call.Requester{Channel: from.Channel, Sender: from.Sender, IsOwner: from.IsOwner}
	}
	switch p.Hook {
	case "before_tool_call":
		e.phase = beforeCall
		e.call.Args, err = arguments(p.Event.Params)
	case "after_tool_call":
		if e.phase = afterCall; !wasBlocked(p.Event.Result) {
			e.outcome = ended(p.Event.Error != "", p.Event.Duration)
		}
	case "agentToolResultMiddleware":
		e.phase, e.output = afterCall, p.Event.Result
	case "approval_resolved":
		e.phase, e.answer = answered, openClawAnswers[p.Event.Resolution]
	case "message_received", "message_sending":
	default:
		err = unknownEvent(p.Hook)
	}
	return e, err
}

func wasBlocked(result jsontext.Value) bool {
	var r struct {
		Details struct {
			Status string `json:"status"`
		} `json:"details"`
	}
	return decode(result, &r) == nil && r.Details.Status == "blocked"
}

func (openClaw) stop(_ call.Verdict, message string) object {
	return object{"block": true, "blockReason": message}
}

func (openClaw) prompt(ruling gateway.Ruling, q question) object {
	decisions := []string{"allow-once", "deny"}
	if q.grant != "" {
		decisions = []string{"allow-once", "allow-always", "deny"}
	}
	// OpenClaw refuses a title over 80 characters, and a description over 512.
	return object{"requireApproval": object{
		"pluginId": "claw", "severity": "warning", "allowedDecisions": decisions, "timeoutMs": 600_000,
		"title":         fit("claw: allow "+call.Printable(ruling.Facts.Call.Name())+"?", 80),
		"timeoutReason": q.queued,
		"description":   fit(q.reasons, 440) + " In full: claw approvals show " + ruling.Approval.ID,
	}}
}

func fit(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes-1], "") + "…"
}

func (openClaw) command(c call.Call) string {
	if command, _ := c.Args["command"].(string); c.Name() == "exec" && c.Args["host"] != "node" && c.Args["host"] != "sandbox" {
		return command
	}
	return ""
}

func (openClaw) rewrite(reply object, args call.Args) object { return with(reply, "params", args) }

func (openClaw) replace(_ event, output jsontext.Value) object { return object{"result": output} }

func (openClaw) noticeKey() string { return "notice" }
