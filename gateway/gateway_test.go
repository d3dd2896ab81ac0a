package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway"
	"claw/gateway/app"
	"claw/gateway/approvals"
	"claw/gateway/config"
	"claw/gateway/state"
	"claw/policies/call"
)

// dns answers from a table and remembers the questions.
type dns struct {
	mu    sync.Mutex
	asked []string
}

func (d *dns) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.asked = append(d.asked, host)
	ip, err := netip.ParseAddr(map[string]string{
		"public.example": "93.184.216.34", "inside.example": "10.0.0.5", "trusted.example": "10.0.0.6",
		"meta.example": "169.254.169.254", "meta.internal": "169.254.169.254", "db.internal": "10.0.0.7",
	}[host])
	if err != nil {
		return nil, errors.New("no such host")
	}
	return []netip.Addr{ip}, nil
}

type fixture struct {
	*gateway.Gateway
	t      *testing.T
	home   config.Home
	stores *app.Stores
	desk   approvals.Desk
	dns    *dns
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start builds a gateway on a home folder, as one more process would.
func start(t *testing.T, home config.Home, settings, rules string) fixture {
	t.Helper()
	must(t, os.MkdirAll(filepath.Join(string(home), "policies"), 0o700))
	must(t, os.WriteFile(home.Config(), fmt.Appendf(nil, "database: %q\nallow: [fetch]\n%s", databaseOf(home), settings), 0o600))
	must(t, os.WriteFile(filepath.Join(string(home), "policies", "a.rego"), []byte("package claw\n"+rules), 0o600))
	stores, err := app.OpenStores(home, "", t.Logf)
	must(t, err)
	t.Cleanup(func() { must(t, stores.Close()) })
	a, err := app.New(stores, "")
	must(t, err)
	g, err := a.Gateway()
	must(t, err)
	f := fixture{g, t, home, stores, stores.Desk(), &dns{}}
	g.Resolver = f.dns
	return f
}

func fresh(t *testing.T, settings, rules string) fixture {
	t.Helper()
	return start(t, config.Home(t.TempDir()), settings, rules)
}

func fetch(url string) call.Call {
	return call.Call{Tool: "fetch", Args: call.Args{"url": url}, Agent: "a", User: "u", Session: "s", Cwd: "/w"}
}

func (f fixture) expect(c call.Call, want call.Verdict) gateway.Ruling {
	f.t.Helper()
	ruling := f.Judge(f.t.Context(), gateway.Request{Call: c})
	if ruling.Verdict != want {
		f.t.Fatalf("%v: got %s (%s), want %s", c, ruling.Verdict, ruling.Reason, want)
	}
	return ruling
}

func (f fixture) approve(c call.Call, lasting approvals.Lasting) error {
	f.t.Helper()
	id := f.expect(c, call.RequireApproval).Approval.ID
	_, _, err := f.desk.Answer(f.t.Context(), id, approvals.Answer{Approve: true, By: state.Identity{Name: "p"}, Lasting: lasting})
	return err
}

// race judges a call fifty times at once on several gateways, and counts the allows.
func race(gateways []fixture, c call.Call) int32 {
	var allowed atomic.Int32
	var calls sync.WaitGroup
	for i := range 50 {
		calls.Go(func() {
			g := gateways[i%len(gateways)]
			if ruling := g.Judge(g.t.Context(), gateway.Request{Call: c}); ruling.Verdict == call.Allow {
				allowed.Add(1)
			} else if ruling.Err != nil {
				g.t.Error(ruling.Err)
			}
		})
	}
	calls.Wait()
	return allowed.Load()
}

func TestAnApprovalIsUsedOnce(t *testing.T) {
	f := fresh(t, "", "")
	must(t, f.approve(fetch("http://10.0.0.1"), approvals.Lasting{}))
	if allowed := race([]fixture{f, start(t, f.home, "", "")}, fetch("http://10.0.0.1")); allowed != 1 {
		t.Errorf("%d calls were allowed", allowed)
	}
	if pending, err := f.desk.List(t.Context(), false); err != nil || len(pending) != 1 {
		t.Errorf("%d requests wait, error %v", len(pending), err)
	}
}

func TestAnApprovalIsBoundToItsCall(t *testing.T) {
	f := fresh(t, "", "")
	must(t, f.approve(fetch("http://10.0.0.1"), approvals.Lasting{}))
	for _, change := range []func(*call.Call){
		func(c *call.Call) { c.Args["url"] = "http://10.0.0.1/other" },
		func(c *call.Call) { c.Args["method"] = "DELETE" },
		func(c *call.Call) { c.Server = "x" },
		func(c *call.Call) { c.Cwd = "/x" },
		func(c *call.Call) { c.Agent = "x" },
		func(c *call.Call) { c.User = "x" },
		func(c *call.Call) { c.Session = "x" },
	} {
		other := fetch("http://10.0.0.1")
		change(&other)
		f.expect(other, call.RequireApproval)
	}
	start(t, f.home, "", `deny contains "no" if input.url.port == 80`).expect(fetch("http://10.0.0.1"), call.Deny)
	start(t, f.home, "", `require_approval contains "new" if input.url.port == 80`).expect(fetch("http://10.0.0.1"), call.RequireApproval)
	f.expect(fetch("http://10.0.0.1"), call.Allow)
}

func TestRequestsExpire(t *testing.T) {
	f := fresh(t, "approvals: {expire: 150ms}", "")
	held := f.expect(fetch("http://10.0.0.1"), call.RequireApproval)
	current, patient := func() (*gateway.Gateway, error) { return f.Gateway, nil }, func(gateway.Ruling) context.Context { return t.Context() }
	if _, ruling := gateway.JudgeAndWait(t.Context(), f.Log, current, gateway.Request{Call: fetch("http://10.0.0.1")}, patient); ruling.Verdict != call.Deny {
		t.Errorf("an unanswered call got %s", ruling.Verdict)
	}
	if _, _, err := f.desk.Answer(t.Context(), held.Approval.ID, approvals.Answer{Approve: true}); err == nil || !strings.Contains(err.Error(), "expired") {
		t.Errorf("got %v", err)
	}
}

func TestGrants(t *testing.T) {
	f := fresh(t, "", `require_approval contains {"id": "always", "grantable": false} if input.url.port == 81`)
	must(t, f.approve(fetch("http://10.0.0.1/a"), approvals.Lasting{Session: true}))
	f.expect(fetch("http://10.0.0.1/b"), call.Allow)
	f.expect(fetch("http://10.0.0.2/b"), call.RequireApproval)
	f.expect(fetch("http://10.0.0.1/b http://10.0.0.2/b"), call.RequireApproval)
	otherSession, otherAgent := fetch("http://10.0.0.1/b"), fetch("http://10.0.0.1/b")
	otherSession.Session, otherAgent.Agent = "x", "x"
	f.expect(otherSession, call.RequireApproval)
	f.expect(otherAgent, call.RequireApproval)

	must(t, f.approve(fetch("http://10.0.0.3/a"), approvals.Lasting{For: time.Nanosecond}))
	f.expect(fetch("http://10.0.0.3/b"), call.RequireApproval)

	must(t, f.approve(call.Call{Tool: "mail", Args: call.Args{"n": "1"}}, approvals.Lasting{For: time.Hour}))
	f.expect(call.Call{Tool: "mail", Args: call.Args{"n": "2"}}, call.RequireApproval)

	for _, url := range []string{"http://8.8.8.8:81", "http://[unknown"} {
		if err := f.approve(fetch(url), approvals.Lasting{For: time.Hour}); err == nil {
			t.Errorf("%s was granted", url)
		}
		f.expect(fetch(url), call.RequireApproval)
	}
}

func TestNothingChangesWithoutARecord(t *testing.T) {
	f := fresh(t, "", "")
	id := f.expect(fetch("http://10.0.0.2"), call.RequireApproval).Approval.ID
	must(t, f.approve(fetch("http://10.0.0.1"), approvals.Lasting{}))
	mend := f.breakLog()
	f.expect(fetch("http://8.8.8.8"), call.Deny)
	f.expect(fetch("http://10.0.0.1"), call.Deny)
	if _, _, err := f.desk.Answer(t.Context(), id, approvals.Answer{Approve: true}); err == nil {
		t.Error("an answer was taken without a record")
	}
	mend()
	f.expect(fetch("http://10.0.0.1"), call.Allow)
	f.expect(fetch("http://10.0.0.2"), call.RequireApproval)
}

func TestNamesAreResolvedOnceTheyPass(t *testing.T) {
	f := fresh(t, "trusted_hosts: [trusted.example]", `deny contains "no" if input.url.host == "banned.example"`)
	f.expect(fetch("http://banned.example http://public.example"), call.Deny)
	must(t, f.approve(fetch("http://meta.internal"), approvals.Lasting{}))
	must(t, f.approve(fetch("http://db.internal"), approvals.Lasting{}))
	if len(f.dns.asked) > 0 {
		t.Errorf("looked up %v", f.dns.asked)
	}
	f.expect(fetch("http://meta.internal"), call.Deny)
	f.expect(fetch("http://db.internal"), call.Allow)
	f.expect(fetch("http://public.example"), call.Allow)
	f.expect(fetch("http://unresolved.example"), call.Allow)
	f.expect(fetch("http://trusted.example"), call.Allow)
	f.expect(fetch("http://meta.example"), call.Deny)
	must(t, f.approve(fetch("http://inside.example"), approvals.Lasting{}))
	f.expect(fetch("http://inside.example"), call.Allow)
}

func TestANamesApprovalLiftsNoQuorumOnItsAddress(t *testing.T) {
	f := fresh(t, "", `require_approval contains {"id": "two", "approvals": 2} if input.url.address == "10.0.0.7"`)
	must(t, f.approve(fetch("http://db.internal"), approvals.Lasting{}))
	if ruling := f.expect(fetch("http://db.internal"), call.RequireApproval); !slices.Contains(ruling.Rules, "two") {
		t.Errorf("got %v", ruling.Rules)
	}
}

func TestSessionState(t *testing.T) {
	const rules = `label contains "seen" if input.url.port == 81
		deny contains "tainted" if { input.url.port == 82; "seen" in input.labels }
		deny contains "enough" if input.counts.session.fetch >= 10`
	f := fresh(t, "", rules)
	f.expect(fetch("http://10.0.0.1:81"), call.RequireApproval) // it has not gone ahead
	f.expect(fetch("http://8.8.8.8:82"), call.Allow)
	f.expect(fetch("http://8.8.8.8:81"), call.Allow)
	if ruling := f.expect(fetch("http://8.8.8.8:82"), call.Deny); !slices.Contains(strings.Fields(ruling.Reason), "tainted") {
		t.Errorf("reason %q", ruling.Reason)
	}
	if allowed := race([]fixture{f, start(t, f.home, "", rules)}, fetch("http://8.8.8.8")); allowed != 8 {
		t.Errorf("%d more calls were allowed", allowed)
	}
	other := fetch("http://8.8.8.8:82")
	other.Session = "other"
	f.expect(other, call.Allow)
}

// A dialer is a tool that asks for connections, all of which must be refused.
type dialer []string

func (urls dialer) Run(ctx context.Context, job gateway.Job) (jsontext.Value, error) {
	var refusals []string
	for _, url := range urls {
		_, err := job.Dial(ctx, "GET", url, nil)
		refusals = append(refusals, err.Error())
	}
	return nil, errors.New(strings.Join(refusals, "\n"))
}

func TestConnectionsAreJudgedByTheirAddress(t *testing.T) {
	f := start(t, config.Home(t.TempDir()), "", `deny contains "No." if input.url.host == "secret.example"`)
	ruling := f.Judge(t.Context(), gateway.Request{Call: call.Call{Tool: "fetch"}})
	_, failure := f.Run(t.Context(), ruling, dialer{"http://inside.example", "http://meta.example", "http://secret.example", "http://0x7f.1"}, t.Logf)
	for _, want := range []string{"inside.example (10.0.0.5), which is an internal", "metadata service", "No.", "127.0.0.1, which is an internal"} {
		if !strings.Contains(failure.Message, want) {
			t.Errorf("%q is missing from %s", want, failure.Message)
		}
	}
	if slices.Contains(f.dns.asked, "secret.example") {
		t.Error("a denied name was looked up")
	}
}
