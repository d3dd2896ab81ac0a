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

// ownGuard returns a guard whose client is claw itself.
func (b *Backend) ownGuard(server Server) (*guard, exchange) {
	g := b.newGuard(server, func(*message) {})
	hello := ownRequest("initialize", objectOf("protocolVersion", revisions[0], "capabilities", object{}, "clientInfo", hubInfo))
	g.hello = hello.message
	return g, hello
}

// ListTools starts a server to ask for its tools.
func (b *Backend) ListTools(ctx context.Context, server Server) (tools []Listed, err error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	g, hello := b.ownGuard(server)
	defer g.close()
	definitions, refusal := listAll(ctx, hello, "tools/list", "tools", g.relay)
	if refusal != nil {
		return nil, errors.New(refusal.cause())
	}
	for _, definition := range definitions {
		fields := membersOf(definition)
		tools = append(tools, Listed{Name: textOf(fields.get("name")), Description: textOf(fields.get("description"))})
	}
	return tools, nil
}

// OpenTool starts a server and finds one of its tools.
func (b *Backend) OpenTool(ctx context.Context, server Server, name string) (*Tool, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	guard, hello := b.ownGuard(server)
	t := &Tool{guard: guard}
	var err error
	if t.definition, err = t.guard.definition(ctx, hello, name); err == nil && t.definition == nil {
		err = fmt.Errorf("the server %s lists no tool %q", server.Name, name)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	t.Declared = t.definition.declare(actions.Declaration{Secrets: server.Secrets, Folders: server.Folders})
	return t, nil
}

// Run makes a call that has been allowed.
func (t *Tool) Run(ctx context.Context, job gateway.Job) (jsontext.Value, error) {
	if t.definition.changed != "" {
		t.guard.accept(ctx, t.definition)
	}
	reply := t.guard.relay(ctx, ownRequest("tools/call", objectOf("name", t.definition.pin.Tool, "arguments", job.Call.Args)))
	if reply.failed() {
		return nil, errors.New(reply.cause())
	} else if reply.body.get("isError").Kind() == 't' {
		return nil, fmt.Errorf("the tool failed: %s", reply.body.get("content"))
	}
	return reply.fields.get("result"), nil
}

// Close ends the server.
func (t *Tool) Close() { t.guard.close() }
