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
	url.Method, url.Trusted = method, e.Finder().Settings.Trusts(url)
	named := call.Action{Kind: call.KindConnect, Via: call.ViaTool, Source: collect.Excerpt(target), URL: &url}
	actions := []call.Action{named}
	if slices.ContainsFunc(lists, func(list []address.Pattern) bool { return !address.AnyMatches(list, url) }) {
		refusal, facts := Answer{Decision: call.Failure(fmt.Errorf("%s is not among the hosts that the skill, or claw.yaml, lists for it", named.Subject()))}, e.about(actions)
		return nil, errors.Join(e.refuse(refusal), e.Log.Append(asConnection(refusal.Entry(e.call.ID, facts))))
	}
	if _, err := netip.ParseAddr(url.Host); err != nil {
		if err := e.permit(ctx, actions, LookUp); err != nil { // a look-up can itself carry data out
			return nil, err
		}
		if actions = e.addresses(ctx, actions, dialTimeout); len(actions) == 0 {
			return nil, &net.DNSError{Name: url.Host, Err: "no address was found"}
		}
	}
	if err := e.permit(ctx, actions, Connect); err != nil {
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

func (e *egress) about(actions []call.Action) call.Facts {
	facts := e.call.Facts
	facts.Actions = actions
	return facts
}

// permit returns why actions may not go ahead. What is held, and was not approved
// with the call, goes into the queue for the call's next attempt.
func (e *egress) permit(ctx context.Context, actions []call.Action, step Step) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	q := Question{ID: e.call.ID, Step: step, Facts: e.about(actions), Basis: e.Finder().Basis, Pass: e.pass}
	answer, err := e.Decider.Decide(ctx, q)
	if err != nil {
		return err
	} else if answer.Verdict != call.Allow {
		return e.refuse(answer)
	}
	e.pass.Answered = append(e.pass.Answered, holdKeys(q.Facts, answer.Decision)...)
	return nil
}

func (e *egress) refuse(answer Answer) error {
	reason := "claw stopped this connection. " + answer.Reason
	if answer.Verdict == call.RequireApproval {
		reason += fmt.Sprintf(" A person can allow it with: %s; then repeat the call.", Ruling{Answer: answer}.WayToApprove("claw"))
	}
	e.log(e.Keeper.Scrubber.Scrub(reason))
	return errors.New(reason)
}
