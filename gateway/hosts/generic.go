package hosts

import (
	"cmp"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway"
	"claw/gateway/wire"
	"claw/policies/call"
)

// generic serves any harness with an approval script. It alone answers an allow.
type generic struct{}

func (generic) read(r wire.Request) (e event, err error) {
	var p struct {
		ToolName  string                    `json:"tool_name"`
		Name      string                    `json:"name"`
		Tool      string                    `json:"tool"`
		Arguments jsontext.Value            `json:"arguments"`
		Args      jsontext.Value            `json:"args"`
		ToolInput jsontext.Value            `json:"tool_input"`
		Input     jsontext.Value            `json:"input"`
		Params    jsontext.Value            `json:"params"`
		Others    map[string]jsontext.Value `json:",inline"`
		Cwd       string                    `json:"cwd"`
		Workspace string                    `json:"workspace"`
		Agent     string                    `json:"agent"`
		Session   string                    `json:"session"`
	}
	if err := decode(r.Payload, &p); err != nil {
		return e, err
	}
	e = event{phase: beforeCall, key: gateway.NewCallID(), call: call.Call{
		Tool: cmp.Or(p.ToolName, p.Name, p.Tool), Cwd: cmp.Or(p.Cwd, r.Dir), Workspace: p.Workspace, Agent: p.Agent, Session: p.Session,
	}}
	given := slices.DeleteFunc([]jsontext.Value{p.Arguments, p.Args, p.ToolInput, p.Input, p.Params}, func(v jsontext.Value) bool { return len(v) == 0 })
	if len(given) > 1 || slices.ContainsFunc([]string{p.Name, p.Tool}, func(name string) bool { return name != "" && name != e.call.Tool }) {
		return e, errors.New("it names the tool or its arguments twice")
	}
	if len(given) == 1 {
		e.call.Args, err = arguments(given[0])
	} else if len(p.Others) > 0 { // they may be the arguments, which would go unjudged
		err = errors.New("it has other fields, but none named arguments")
	}
	if e.call.Tool == "" {
		err = errors.New("it has no tool_name")
	}
	return e, err
}

func (generic) stop(verdict call.Verdict, message string) object {
	return object{"approved": verdict == call.Allow, "allow": verdict == call.Allow, "decision": verdict, "reason": message}
}

func (generic) replace(event, jsontext.Value) object { return nil }

func (generic) noticeKey() string { return "notice" }
