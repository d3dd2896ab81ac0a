package gateway

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"claw/policies/actions/address"
	"claw/policies/call"
)

const (
	dnsTimeout  = time.Second
	dnsParallel = 32
)

// A Resolver looks names up. *net.Resolver is one.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// hasName reports whether an action dials a name that this machine resolves.
func hasName(a call.Action) bool {
	if a.URL == nil || a.Remote != nil || a.URL.Scope == call.ScopeUnknown || a.URL.Host == "localhost" {
		return false
	}
	_, err := netip.ParseAddr(a.URL.Host)
	return err != nil
}

// resolveNames adds a connect action for each address of each name that has
// passed. No other name is looked up, since a look-up can itself carry data out.
func (g *Gateway) resolveNames(ctx context.Context, q *Question) error {
	facts, preview := &q.Facts, *q
	if !slices.ContainsFunc(facts.Actions, hasName) {
		return nil
	}
	preview.Step = Preview
	decision, err := g.Decider.Decide(ctx, preview)
	if err != nil || decision.Verdict == call.Deny {
		return err
	}
	var passed, held []call.Action
	for i, verdict := range decision.Verdicts(len(facts.Actions)) {
		if a := facts.Actions[i]; hasName(a) && verdict == call.Allow {
			passed = append(passed, a)
		} else if hasName(a) && decision.Covered {
			held = append(held, a)
		}
	}
	facts.Actions = append(facts.Actions, g.addresses(ctx, passed, dnsTimeout)...)
	// A machine's own hold must not keep an address from a team's rules, so it waits in the queue.
	heldLocally := slices.ContainsFunc(decision.Stops(), func(f call.Finding) bool { return f.Local && hasName(facts.Actions[f.Action]) })
	q.HostPrompts = q.HostPrompts && !heldLocally
	if more := g.addresses(ctx, held, dnsTimeout); len(more) > 0 {
		preview.Facts.Actions = slices.Concat(facts.Actions, more)
		var wider Answer
		// A person has answered for the held names, so it takes more than another hold to be news.
		if wider, err = g.Decider.Decide(ctx, preview); wider.Verdict == call.Deny || slices.ContainsFunc(wider.Stops(), func(f call.Finding) bool {
			return !slices.Contains(decision.Rules, f.Rule) && (heldLocally || f.Quorum != call.Quorum{})
		}) {
			*facts = preview.Facts
		}
	}
	return err
}

// addresses copies each action for each address of its name. A name that does
// not resolve in time has none.
func (g *Gateway) addresses(ctx context.Context, named []call.Action, timeout time.Duration) []call.Action {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answers := map[string]*[]netip.Addr{}
	var lookups sync.WaitGroup
	slots := make(chan struct{}, dnsParallel)
	for _, a := range named {
		if answers[a.URL.Host] != nil {
			continue
		}
		answer := new([]netip.Addr)
		answers[a.URL.Host] = answer
		slots <- struct{}{}
		lookups.Go(func() {
			*answer, _ = g.Resolver.LookupNetIP(ctx, "ip", a.URL.Host) // the name keeps its own verdict
			<-slots
		})
	}
	lookups.Wait()
	var resolved []call.Action
	for _, a := range named {
		for _, ip := range *answers[a.URL.Host] {
			url, copied := *a.URL, a
			url.Address, url.Scope = ip.Unmap().String(), address.ScopeOf(ip.Unmap())
			url.Trusted, copied.URL = g.Finder().Settings.Trusts(url), &url
			resolved = append(resolved, copied)
		}
	}
	return resolved
}
