package mcp

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"claw/policies/call"
)

// hubPatience is how long the hub waits for its slowest server. Clients give up
// on a server's start after as little as ten seconds.
const hubPatience = 6 * time.Second

// A hub offers several servers and the skills as one. Tools and prompts are
// named server__name; resources keep their URIs.
type hub struct {
	*Backend
	guards      []*guard
	unsolicited func(*message)
	// owners map resources' URIs and templates to their guards.
	owners sync.Map
}

func (b *Backend) newHub(servers []Server, unsolicited func(*message)) *hub {
	h := &hub{Backend: b, unsolicited: unsolicited}
	for _, server := range servers {
		h.guards = append(h.guards, b.newGuard(server, tagging(server.Name, unsolicited)))
	}
	return h
}

// tagging marks a server's requests with its name, so that their replies find their way back.
func tagging(server string, send func(*message)) func(*message) {
	return func(m *message) {
		if m.isRequest() {
			m = m.with(server+" "+string(m.id), "id")
		} else if id := m.body.get("requestId"); m.method == "notifications/cancelled" {
			m = m.with(server+" "+string(id), "params", "requestId")
		}
		send(m)
	}
}

func (h *hub) guard(name string) *guard {
	if at := slices.IndexFunc(h.guards, func(g *guard) bool { return g.server.Name == name }); at >= 0 {
		return h.guards[at]
	}
	return nil
}

func (h *hub) handle(ctx context.Context, x exchange) *message {
	if _, judged := x.subject(); !x.isRequest() && !judged {
		h.notify(ctx, x)
		return nil
	}
	if list, ok := lists[x.method]; ok {
		return h.list(ctx, x, list)
	}
	switch x.method {
	case "initialize":
		return h.initialize(ctx, x)
	case "server/discover":
		return h.discover(ctx, x)
	case "ping":
		return x.result(nil)
	case "logging/setLevel":
		h.broadcast(ctx, x)
		return x.result(nil)
	case "subscriptions/listen":
		return h.listen(ctx, x)
	case "tools/call", "prompts/get":
		return h.routeByName(ctx, x, "name")
	case "resources/read", "resources/subscribe", "resources/unsubscribe":
		return h.routeByURI(ctx, x, "uri")
	case "completion/complete":
		if x.body.get("ref", "uri") != nil {
			return h.routeByURI(ctx, x, "ref", "uri")
		}
		return h.routeByName(ctx, x, "ref", "name")
	}
	return failure(x.id, codeNoMethod, "claw: %s is offered only when claw serves one server", call.Clip(x.method))
}

func (h *hub) notify(ctx context.Context, x exchange) {
	if !x.isReply() {
		gather(ctx, h, 200*time.Millisecond, func(ctx context.Context, g *guard) *message { return g.handle(ctx, ownExchange(x.message)) })
		return
	}
	name, id, _ := strings.Cut(textOf(x.id), " ")
	if g := h.guard(name); g != nil && jsontext.Value(id).IsValid() && !strings.ContainsAny(id, "\r\n") {
		x.message = x.with(jsontext.Value(id), "id")
		g.handle(ctx, x)
	}
}

func (h *hub) forward(ctx context.Context, g *guard, x exchange) *message {
	x.related = tagging(g.server.Name, x.related)
	reply := g.handle(ctx, x)
	if x.revision() >= stateless && reply != nil && !reply.failed() && reply.body.get("resultType") == nil {
		return reply.with("complete", "result", "resultType")
	}
	return reply
}

func (h *hub) routeByName(ctx context.Context, x exchange, path ...string) *message {
	full := textOf(x.body.get(path...))
	server, name, _ := strings.Cut(full, "__")
	if g := h.guard(server); g != nil {
		x.message = x.with(name, append([]string{"params"}, path...)...)
		return h.forward(ctx, g, x)
	} else if x.method == "tools/call" {
		return h.runSkill(ctx, x, full)
	}
	return failure(x.id, codeInvalidParams, "claw: no server has the prompt %q", call.Clip(full))
}

func (h *hub) routeByURI(ctx context.Context, x exchange, path ...string) *message {
	uri := textOf(x.body.get(path...))
	if _, listed := h.owners.Load(uri); !listed && len(h.guards) > 1 {
		for _, method := range []string{"resources/list", "resources/templates/list"} {
			h.list(ctx, x.ownRequest(method, nil), lists[method])
		}
	}
	g := h.owner(uri)
	if g == nil {
		return failure(x.id, codeInvalidParams, "claw: no server lists the resource %q", call.Clip(uri))
	}
	return h.forward(ctx, g, x)
}

// owner picks the server that listed a URI, or a template for it, or else the longest start of it.
func (h *hub) owner(uri string) (owner *guard) {
	if len(h.guards) == 1 {
		return h.guards[0]
	}
	if listed, ok := h.owners.Load(uri); ok {
		owner, _ = listed.(*guard)
		return owner
	}
	longest := strings.Index(uri, ":")
	for key, g := range h.owners.Range {
		listed, _ := key.(string)
		shared := 0
		for shared < min(len(listed), len(uri)) && listed[shared] == uri[shared] {
			shared++
		}
		if fitsTemplate(uri, listed) {
			shared += len(uri)
		}
		if shared > longest {
			owner, _ = g.(*guard)
			longest = shared
		}
	}
	return owner
}

func fitsTemplate(uri, template string) bool {
	if !strings.Contains(template, "{") {
		return false
	}
	fits, _ := regexp.MatchString("^"+regexp.MustCompile(`\\\{[^}]*\}`).ReplaceAllString(regexp.QuoteMeta(template), ".*")+"$", uri) // a malformed one fits nothing
	return fits
}

func (h *hub) close() {
	var closing sync.WaitGroup
	for _, g := range h.guards {
		closing.Go(g.close)
	}
	closing.Wait()
}
