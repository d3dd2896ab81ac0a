package mcp

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway"
	"claw/policies/call"
)

func (h *hub) skillDefinitions() (definitions []jsontext.Value) {
	setup, err := h.Current()
	if err != nil {
		h.warn("skills", err.Error())
		return nil
	}
	skills, problems := setup.Skills()
	for _, problem := range problems {
		h.warn("skills", problem.Error())
	}
	for _, skill := range skills {
		schema := membersOf(skill.Schema.JSON()).with("object", "type")
		definitions = append(definitions, encode(objectOf("name", skill.Name, "description", skill.Description, "inputSchema", schema)))
	}
	return definitions
}

func (h *hub) runSkill(ctx context.Context, x exchange, name string) *message {
	request := gateway.Request{Call: x.caller}
	request.Call.Tool = name
	setup, err := h.Current()
	if err == nil {
		request.Call.Args, err = arguments(x.message)
	}
	if err != nil {
		return h.stopped(x, gateway.Refuse(h.Log, gateway.NewCallID(), request.Call, err))
	}
	skill, err := setup.Skill(name)
	if err != nil {
		return failure(x.id, codeInvalidParams, "claw: %s", gateway.Refuse(h.Log, gateway.NewCallID(), request.Call, err).Reason)
	}
	request.Call.Tool, request.Declared, request.Recheck = skill.Name, skill.Declared, skill.Recheck
	pipeline, ruling := h.judge(ctx, x, request, false)
	if ruling.Verdict != call.Allow {
		return h.stopped(x, ruling)
	}
	x.passed()
	output, failed := pipeline.Run(ctx, ruling, skill, h.Warn)
	if failed != nil {
		return x.result(toolResult(failed.Message).with(true, "isError").with(failed, "structuredContent", "failure"))
	} else if output.Kind() != '{' {
		return x.result(toolResult(string(output)))
	}
	return x.result(toolResult(string(output)).with(output, "structuredContent"))
}
