package mcp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway"
	"claw/policies/actions"
)

// A Tool is one server's tool, for a caller that is no MCP client. It must be closed.
type Tool struct {
	// Declared is what the pipeline must know of it.
	Declared actions.Declaration

	guard      *guard
	definition *tool
}

// OpenTool starts a server and finds one of its tools.
func (b *Backend) OpenTool(ctx context.Context, server Server, name string) (*Tool, error) {
	t := &Tool{guard: b.newGuard(server, func(*message) {})}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	hello := ownRequest("initialize", objectOf("protocolVersion", revisions[0], "capabilities", object{}, "clientInfo", hubInfo))
	t.guard.hello = hello.message
	var err error
	if t.definition, err = t.guard.definition(ctx, hello, name); err == nil && t.definition == nil {
		err = fmt.Errorf("the server %s lists no tool %q", server.Name, name)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	t.Declared = t.definition.declare(actions.Declaration{Secrets: server.Secrets})
	return t, nil
}

// Run makes a call that has been allowed.
func (t *Tool) Run(ctx context.Context, job gateway.Job) (jsontext.Value, error) {
	if t.definition.changed != "" {
		t.guard.accept(ctx, t.definition)
	}
	reply := t.guard.relay(ctx, ownRequest("tools/call", objectOf("name", t.definition.pin.Tool, "arguments", job.Args)))
	if reply.failed() {
		return nil, errors.New(reply.cause())
	} else if reply.body.get("isError").Kind() == 't' {
		return nil, fmt.Errorf("the tool failed: %s", reply.body.get("content"))
	}
	return reply.fields.get("result"), nil
}

// Close ends the server.
func (t *Tool) Close() { t.guard.close() }
