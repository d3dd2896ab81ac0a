package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/audit"
	"claw/gateway"
	"claw/gateway/state"
	"claw/policies/call"
)

// A guard judges what goes to one server, and scrubs what comes back.
type guard struct {
	upstream
	catalog

	// recording is shared by the outcomes that are being written while their replies go out.
	recording sync.RWMutex

	mu sync.Mutex
	// paused holds the passes of calls whose server asked the client for more input.
	paused map[string]*gateway.Pass
}

func (b *Backend) newGuard(server Server, unsolicited func(*message)) *guard {
	g := &guard{paused: map[string]*gateway.Pass{}}
	g.upstream = upstream{Backend: b, server: server, unsolicited: g.inspecting(unsolicited), lost: g.forget, turn: make(chan struct{}, 1)}
	return g
}

func (g *guard) handle(ctx context.Context, x exchange) *message {
	switch x.method {
	case "tools/call", "resources/read":
		return g.call(ctx, x)
	case "tools/list":
		return g.list(ctx, x)
	}
	return g.relay(ctx, x)
}

func (g *guard) close() {
	g.upstream.close()
	g.recording.Lock()
	defer g.recording.Unlock()
}

// relay passes a message on, and turns a failure into an error reply.
func (g *guard) relay(ctx context.Context, x exchange) *message {
	x.related = g.inspecting(x.related)
	reply, err := g.exchange(ctx, x)
	if err != nil {
		reply = failure(x.id, codeInternal, "claw: the server %s %v", g.server.Name, err)
		if errors.Is(err, statusError(http.StatusBadRequest)) {
			reply.status = http.StatusBadRequest
		}
	}
	if reply == nil {
		return nil
	}
	return g.scrub(reply)
}

func (g *guard) inspecting(send func(*message)) func(*message) {
	return func(m *message) {
		if m.method == "notifications/tools/list_changed" {
			g.forget()
		}
		send(g.scrub(m))
	}
}

// scrub leaves alone only what routes a reply.
func (g *guard) scrub(m *message) *message {
	for _, field := range m.fields {
		if field.name == "jsonrpc" || field.name == "id" && m.isReply() {
			continue
		}
		clean, err := g.Scrubber.ScrubJSON(field.value)
		if err != nil {
			clean = jsontext.Value("null")
		}
		if !bytes.Equal(clean, field.value) {
			m = m.with(clean, field.name)
		}
	}
	return m
}

// call judges a tool call or the reading of a resource, and relays it if it may go ahead.
func (g *guard) call(ctx context.Context, x exchange) *message {
	request, definition, err := g.describe(ctx, x)
	if err != nil {
		refusal := gateway.Refuse(g.Log, gateway.NewCallID(), request.Call, err)
		// A server's own objection, as to the revision, is one that the client can act on.
		if failed, ok := errors.AsType[listError](err); ok && (failed.reply.code() != codeInternal || failed.reply.status != 0) {
			return failed.reply.with(x.id, "id")
		}
		return g.stopped(x, refusal)
	}
	if definition != nil && x.revision() >= stateless {
		if x.mirrored, err = x.mirror(definition.fields.get("inputSchema")); err != nil {
			return withStatus(failure(x.id, codeHeaderMismatch, "claw: %v", err), true)
		}
	}
	if x.body.get("requestState") != nil || x.body.get("inputResponses") != nil {
		request.Pass = g.swapPass(roundKey(x, x.body), nil)
	}
	_, ruling := g.judge(ctx, x, request, g.server.Guessed)
	if ruling.Verdict != call.Allow {
		return g.stopped(x, ruling)
	}
	if request.Declared.Changed != "" && !ruling.Observed {
		g.accept(ctx, definition)
	}
	began := time.Now()
	reply := g.relay(ctx, x)
	if textOf(reply.body.get("resultType")) == "input_required" {
		g.swapPass(roundKey(x, reply.body), ruling.Pass())
	} else if !ruling.Hooked { // the host's own hook records that one
		took := time.Since(began)
		g.recording.RLock()
		go func() {
			defer g.recording.RUnlock()
			g.recordOutcome(ruling, reply, took)
		}()
	}
	return reply
}

// describe says what a request asks for. With an error, it says as much as is known.
func (g *guard) describe(ctx context.Context, x exchange) (r gateway.Request, t *tool, err error) {
	subject, _ := x.subject()
	r = gateway.Request{Call: x.caller}
	r.Call.Server, r.Call.Tool, r.Declared.Secrets = g.server.Name, subject, g.server.Secrets
	if r.Declared.Folders = g.server.Folders; g.server.Dir != "" {
		r.Call.Cwd = g.server.Dir
	}
	if x.method == "resources/read" {
		r.Call.Tool, r.Call.Args = x.method, call.Args{"uri": subject}
	} else if r.Call.Args, err = arguments(x.message); err != nil {
		return r, nil, err
	}
	if subject == "" {
		return r, nil, fmt.Errorf("the request's %s is missing, or no text", subjectKeys[x.method])
	} else if x.method == "resources/read" {
		return r, nil, mustBeRequest(x.message)
	}
	if t, err = g.definition(ctx, x, subject); t != nil {
		r.Declared, r.Recheck = t.declare(r.Declared), func() error {
			if now, err := g.definition(ctx, x, subject); err != nil || now.pin.Digest != t.pin.Digest {
				return cmp.Or(err, gateway.ErrChanged)
			}
			return nil
		}
	}
	if err == nil {
		err = r.Declared.Schema.CheckSpelling(r.Call.Args)
	}
	return r, t, err
}

func arguments(m *message) (args call.Args, err error) {
	if text := m.body.get("arguments"); text != nil {
		if err = json.Unmarshal(text, &args); err != nil {
			return nil, fmt.Errorf("the arguments must be a JSON object, within the limit of %d levels and %d values", call.MaxJSONDepth, call.MaxValues)
		}
	}
	return args, mustBeRequest(m)
}

func mustBeRequest(m *message) error {
	if !m.isRequest() {
		return errors.New("the call came as a notification; give it an id")
	}
	return nil
}

// roundKey ties a call's next round to the reply that asked for it.
func roundKey(x exchange, body object) string {
	subject, _ := x.subject()
	args := slices.Clone(x.body.get("arguments"))
	_ = args.Format(jsontext.ReorderRawObjects(true)) // a call may have none
	return state.Key(x.caller.Agent, x.method, subject, string(args), textOf(body.get("requestState")))
}

func (g *guard) swapPass(key string, pass *gateway.Pass) *gateway.Pass {
	g.mu.Lock()
	defer g.mu.Unlock()
	earlier := g.paused[key]
	if delete(g.paused, key); len(g.paused) >= maxInFlight {
		clear(g.paused) // their next rounds are then judged as new calls
	}
	if pass != nil {
		g.paused[key] = pass
	}
	return earlier
}

func (g *guard) recordOutcome(ruling gateway.Ruling, reply *message, took time.Duration) {
	outcome := &audit.Outcome{Status: "ok", DurationMS: took.Milliseconds()}
	entry := audit.Entry{Event: audit.EventOutcome, CallID: ruling.ID, Tool: ruling.Facts.Call.Name(), Outcome: outcome}
	if reply.failed() || reply.body.get("isError").Kind() == 't' {
		outcome.Status, outcome.Error, entry.About = "error", call.Clip(reply.cause()), &ruling.Facts.Call
	}
	if err := g.Log.AppendLazily(entry); err != nil {
		g.warn(g.server.Name, "the call ran, but "+err.Error())
	}
}
