package mcp

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// gather asks all of a hub's servers at once, and returns the answers that come
// in time, in the servers' order. The slower ones go on in the background.
func gather[T any](ctx context.Context, h *hub, patience time.Duration, ask func(context.Context, *guard) T) []T {
	arrivals := make([]chan T, len(h.guards))
	for i, g := range h.guards {
		arrivals[i] = make(chan T, 1)
		go func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
			defer cancel()
			arrivals[i] <- ask(ctx, g)
		}()
	}
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	answers := make([]T, len(arrivals))
	for i, arrival := range arrivals {
		select {
		case answers[i] = <-arrival:
		case <-waiting.Done():
			if len(arrival) > 0 {
				answers[i] = <-arrival
			}
		}
	}
	return answers
}

func (h *hub) broadcast(ctx context.Context, x exchange) []*message {
	return gather(ctx, h, hubPatience, func(ctx context.Context, g *guard) *message { return g.handle(ctx, ownExchange(x.message)) })
}

var hubInfo = objectOf("name", "claw", "version", "1")

// introduction merges what the servers say of themselves.
func (h *hub) introduction(replies []*message) object {
	changes := objectOf("listChanged", true)
	offers, instructions := objectOf("tools", changes), ""
	for i, reply := range replies {
		if reply == nil || reply.failed() {
			continue
		}
		for name, offer := range map[string]object{"prompts": changes, "resources": changes.with(true, "subscribe"), "logging": nil, "completions": nil} {
			if reply.body.get("capabilities", name) != nil {
				offers = offers.with(offer, name)
			}
		}
		if text := textOf(reply.body.get("instructions")); text != "" {
			instructions += fmt.Sprintf("About the tools named %s__…:\n%s\n\n", h.guards[i].server.Name, text)
		}
	}
	if instructions == "" {
		return objectOf("capabilities", offers)
	}
	return objectOf("capabilities", offers, "instructions", instructions)
}

// initialize greets each server in the client's own words, so that it knows what the client can do.
func (h *hub) initialize(ctx context.Context, x exchange) *message {
	revision := textOf(x.body.get("protocolVersion"))
	if !slices.Contains(revisions, revision) {
		revision = revisions[0]
	}
	x.message = x.with(revision, "params", "protocolVersion")
	return x.result(h.introduction(h.broadcast(ctx, x)).with(revision, "protocolVersion").with(hubInfo, "serverInfo"))
}

// discover offers the stateless revision unless a server turns it down. The
// client then falls back to initialize, which that server needs.
func (h *hub) discover(ctx context.Context, x exchange) *message {
	replies, offered := h.broadcast(ctx, x), append([]string{stateless}, revisions...)
	for _, reply := range replies {
		if reply == nil || !slices.ContainsFunc(itemsOf(reply.body.get("supportedVersions")), func(v jsontext.Value) bool { return textOf(v) == stateless }) {
			offered = revisions
		}
	}
	if x.revision() != offered[0] {
		return failure(x.id, codeBadRevision, "claw: its servers do not all speak that revision").
			with(objectOf("supported", offered, "requested", x.revision()), "error", "data")
	}
	return x.result(uncached(h.introduction(replies)).with(offered, "supportedVersions").with(hubInfo, "_meta", metaPrefix+"serverInfo"))
}

func uncached(body object) object { return body.with(0, "ttlMs").with("private", "cacheScope") }

// A listing says where a list's items are, what tells them apart, and what announces a change.
type listing struct{ items, key, changed string }

var lists = map[string]listing{
	"tools/list":               {"tools", "name", "notifications/tools/list_changed"},
	"prompts/list":             {"prompts", "name", "notifications/prompts/list_changed"},
	"resources/list":           {"resources", "uri", "notifications/resources/list_changed"},
	"resources/templates/list": {"resourceTemplates", "uriTemplate", "notifications/resources/list_changed"},
}

// list merges the lists of the servers that work.
func (h *hub) list(ctx context.Context, x exchange, l listing) *message {
	x.passed()
	began := time.Now()
	all := slices.Concat(gather(ctx, h, hubPatience, func(ctx context.Context, g *guard) []jsontext.Value {
		items, refusal := listAll(ctx, x, x.method, l.items, g.handle)
		if refusal != nil && l.items == "tools" {
			h.warn(g.server.Name, "its tools are left out: "+refusal.cause())
		} else if len(items) > 0 && time.Since(began) > hubPatience {
			h.unsolicited(newMessage("method", l.changed))
		}
		for i, item := range items {
			if fields := membersOf(item); l.key == "name" {
				items[i] = fields.with(g.server.Name+"__"+textOf(fields.get("name")), "name").json()
			} else {
				h.owners.LoadOrStore(textOf(fields.get(l.key)), g)
			}
		}
		return items
	})...)
	if l.items == "tools" {
		all = append(all, h.skillDefinitions()...)
	}
	if x.revision() >= stateless {
		return x.result(uncached(objectOf(l.items, all)))
	}
	return x.result(objectOf(l.items, all))
}

// listen merges the servers' notifications until the client hangs up.
func (h *hub) listen(ctx context.Context, x exchange) *message {
	const acknowledged = "notifications/subscriptions/acknowledged"
	meta := objectOf(metaPrefix+"subscriptionId", x.id)
	x.related(newMessage("method", acknowledged, "params", objectOf("notifications", x.body.get("notifications"), "_meta", meta)))
	x.passed()
	each := x
	each.related = func(m *message) {
		if m.method != acknowledged {
			x.related(m)
		}
	}
	var listeners sync.WaitGroup
	for _, g := range h.guards {
		listeners.Go(func() { g.handle(ctx, each) })
	}
	<-ctx.Done()
	listeners.Wait()
	return x.result(objectOf("_meta", meta))
}
