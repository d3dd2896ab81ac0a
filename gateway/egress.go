package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"claw/audit"
	"claw/gateway/state"
	"claw/policies/actions/address"
	"claw/policies/actions/collect"
	"claw/policies/call"
)

const dialTimeout = 10 * time.Second

// An egress judges the connections that one running tool asks for.
type egress struct {
	*Gateway
	call Ruling
	log  func(string)

	mu sync.Mutex
	// pass holds what has been approved for this call.
	pass *Pass
}

// dial judges a URL by its name, then looks it up once, and judges and dials those
// very addresses. The URL must also be on each of the lists.
func (e *egress) dial(ctx context.Context, method, target string, lists [][]address.Pattern) (conn net.Conn, err error) {
	url := address.Parse(target, "https")[0]
	url.Method, url.Trusted = method, e.Finder.Settings.Trusts(url)
	named := call.Action{Kind: call.KindConnect, Via: call.ViaTool, Source: collect.Excerpt(target), URL: &url}
	actions := []call.Action{named}
	if slices.ContainsFunc(lists, func(list []address.Pattern) bool { return !address.AnyMatches(list, url) }) {
		refusal := e.about(actions, call.Failure(fmt.Errorf("%s is not among the hosts that the skill, or claw.yaml, lists for it", named.Subject())))
		return nil, errors.Join(e.refuse(refusal), e.recordConnection(refusal))
	}
	if _, err := netip.ParseAddr(url.Host); err != nil {
		if err := e.permit(ctx, actions, false); err != nil { // a look-up can itself carry data out
			return nil, err
		}
		if actions = e.addresses(ctx, actions, dialTimeout); len(actions) == 0 {
			return nil, &net.DNSError{Name: url.Host, Err: "no address was found"}
		}
	}
	if err := e.permit(ctx, actions, true); err != nil {
		return nil, err
	}
	for _, a := range actions {
		ip := cmp.Or(a.URL.Address, a.URL.Host)
		if conn, err = (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", net.JoinHostPort(ip, strconv.Itoa(url.Port))); err == nil {
			break
		}
	}
	return conn, err
}

func (e *egress) about(actions []call.Action, decision call.Decision) Ruling {
	r := Ruling{ID: e.call.ID, Facts: e.call.Facts, Decision: decision}
	r.Facts.Actions = actions
	return r
}

// permit returns why actions may not go ahead. What is held, and was not approved
// with the call, goes into the queue for the call's next attempt.
func (e *egress) permit(ctx context.Context, actions []call.Action, final bool) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	r := e.about(actions, call.Decision{})
	r.Decision = e.Policy.Decide(ctx, r.Facts, e.pass.State)
	err := e.DB.Do(ctx, func(tx *state.Tx) (err error) {
		if e.pass.covers(r) {
			r.Verdict = call.Allow
		} else if r.Verdict == call.RequireApproval && !e.Observe {
			if err := e.approve(tx, Request{}, &r); err != nil {
				return err
			}
		}
		goesAhead := r.Verdict == call.Allow || e.Observe
		if goesAhead {
			e.pass.Answered = append(e.pass.Answered, holdKeys(r)...)
			err = tx.Label(state.SessionKey(r.Facts.Call), r.Labels)
		}
		if err == nil && (final || !goesAhead || r.Approval != nil) {
			err = e.recordConnection(r)
		}
		return err
	})
	if err == nil && r.Verdict != call.Allow && !e.Observe {
		return e.refuse(r)
	}
	return err
}

func (e *egress) recordConnection(r Ruling) error {
	entry := r.entry()
	entry.Event, entry.About, entry.Call, entry.Policy = audit.EventConnect, entry.Call, nil, e.Policy.Digest()
	if e.Observe {
		entry.Mode = audit.Observe
	}
	return e.Log.Append(entry)
}

func (e *egress) refuse(r Ruling) error {
	reason := "claw stopped this connection. " + r.Reason
	if r.Verdict == call.RequireApproval {
		reason += fmt.Sprintf(" A person can allow it with: claw approvals approve %s; then repeat the call.", r.Approval.ID)
	}
	e.log(e.Keeper.Scrubber.Scrub(reason))
	return errors.New(reason)
}
