package mcp

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway/state"
	"claw/policies/actions"
)

const (
	listTimeout = 30 * time.Second
	maxPages    = 1000
)

// A tool is a definition as its server last gave it.
type tool struct {
	fields object
	pin    state.Pin
	schema func() *actions.Schema
	// changed is how it differs from the pinned definition.
	changed string
}

func newTool(server Server, definition jsontext.Value) *tool {
	t := &tool{fields: membersOf(definition)}
	t.pin = state.NewPin(server.Identity, textOf(t.fields.get("name")), t.fields.without("_meta", "icons").json())
	t.schema = sync.OnceValue(func() *actions.Schema { return actions.DescribedBy(t.fields.get("inputSchema")) })
	return t
}

func (t *tool) declare(d actions.Declaration) actions.Declaration {
	if d.Schema, d.Changed = t.schema(), t.changed; t.changed != "" {
		d.Content = t.pin.Digest
	}
	hints := membersOf(t.fields.get("annotations"))
	if readOnly := hints.get("readOnlyHint"); readOnly != nil {
		d.ReadOnly = new(readOnly.Kind() == 't')
	} else if hints.get("destructiveHint").Kind() == 't' {
		d.ReadOnly = new(false)
	}
	return d
}

// A catalog holds the definitions that one server has listed.
type catalog struct {
	lock  sync.Mutex
	tools map[string]*tool
	// whole says that a tool that is not here is not listed.
	whole bool
	// stale says that the server may have changed them since.
	stale bool
}

func (c *catalog) forget() {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.whole, c.stale = false, true
}

func (c *catalog) lookUp(name string) (t *tool, sure bool) {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.tools[name], c.whole || c.tools[name] != nil && !c.stale
}

// list relays tools/list, pins what it returns, and leaves out the denied tools.
func (g *guard) list(ctx context.Context, x exchange) *message {
	reply := g.relay(ctx, x)
	if reply == nil || reply.failed() {
		return reply
	}
	definitions := itemsOf(reply.body.get("tools"))
	setup, err := g.Current()
	if err = errors.Join(err, g.learn(ctx, definitions)); err != nil {
		return failure(x.id, codeInternal, "claw: %v", err)
	}
	shown := []jsontext.Value{}
	for _, definition := range definitions {
		if !setup.Hides(g.server.Name, textOf(membersOf(definition).get("name"))) {
			shown = append(shown, definition)
		}
	}
	if len(shown) == len(definitions) {
		return reply
	}
	return reply.with(shown, "result", "tools")
}

// learn compares definitions with their pins, and pins those seen for the first time.
func (g *guard) learn(ctx context.Context, definitions []jsontext.Value) error {
	tools := make([]*tool, len(definitions))
	if err := g.DB.Do(ctx, func(tx *state.Tx) (err error) {
		for i := 0; i < len(tools) && err == nil; i++ {
			tools[i] = newTool(g.server, definitions[i])
			tools[i].changed, err = tx.Compare(tools[i].pin)
		}
		return err
	}); err != nil {
		return err
	}
	g.lock.Lock()
	defer g.lock.Unlock()
	if g.tools == nil {
		g.tools = map[string]*tool{}
	}
	for _, t := range tools {
		// A change stands until it is approved, since the model may have read it.
		if earlier := g.tools[t.pin.Tool]; earlier == nil || earlier.changed == "" || t.changed != "" {
			g.tools[t.pin.Tool] = t
		}
	}
	return nil
}

// definition returns a tool's definition, or nil if it is not listed. It lists
// the tools itself if the client has not.
func (g *guard) definition(ctx context.Context, x exchange, name string) (*tool, error) {
	if t, sure := g.lookUp(name); sure && (t == nil || t.changed == "") {
		return t, nil
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	definitions, refusal := listAll(ctx, x, "tools/list", "tools", g.relay)
	if refusal != nil && refusal.code() != codeNoMethod {
		return nil, listError{refusal}
	}
	if err := g.learn(ctx, definitions); err != nil {
		return nil, err
	}
	g.lock.Lock()
	defer g.lock.Unlock()
	g.whole, g.stale = true, false
	return g.tools[name], nil
}

// A listError is a failure to list the tools, without which no pin can be checked.
type listError struct{ reply *message }

func (e listError) Error() string {
	return fmt.Sprintf("the tool's definition cannot be checked (%s); repeat the call later", e.reply.cause())
}

// listAll gathers the items of every page, up to the first error reply.
func listAll(ctx context.Context, x exchange, method, key string, send func(context.Context, exchange) *message) (items []jsontext.Value, refusal *message) {
	var params object
	for range maxPages {
		reply := send(ctx, x.ownRequest(method, params))
		if reply.failed() {
			return items, reply
		}
		items = append(items, itemsOf(reply.body.get(key))...)
		if textOf(reply.body.get("nextCursor")) == "" {
			return items, nil
		}
		params = objectOf("cursor", reply.body.get("nextCursor"))
	}
	return items, failure(x.id, codeInternal, "its list has over %d pages", maxPages)
}

// accept pins a changed definition, once a call of it has been let through.
func (g *guard) accept(ctx context.Context, t *tool) {
	if err := g.DB.Do(ctx, func(tx *state.Tx) error { return tx.Pin(t.pin) }); err != nil {
		g.warn(g.server.Name, err.Error()) // and the next call asks again
		return
	}
	g.lock.Lock()
	defer g.lock.Unlock()
	if latest := g.tools[t.pin.Tool]; latest.pin.Digest == t.pin.Digest {
		g.tools[t.pin.Tool] = &tool{fields: t.fields, pin: t.pin, schema: t.schema}
	}
}
