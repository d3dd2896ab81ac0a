//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"claw/audit"
	"claw/internal/testenv"
)

// A fleet is gateways that share a database, under a role that claw database setup has limited.
type fleet struct {
	pg       *testenv.Postgres
	url      string
	gateways []*gateway
}

func newFleet(t testing.TB, n int, newMachine func() *machine, settings string) fleet {
	f := fleet{pg: testenv.StartPostgres(t)}
	owner := f.pg.NewDatabase()
	if err := f.pg.Exec(owner, "CREATE ROLE gateway LOGIN"); err != nil {
		t.Fatal(err)
	}
	f.url = strings.Replace(owner, "admin", "gateway", 1)
	for i := range n {
		m := newMachine()
		m.write(m.home+"/.claw/claw.yaml", "database: env:DATABASE_URL\n"+settings)
		if m.env = append(m.env, "DATABASE_URL="+owner); i == 0 {
			m.claw("database", "setup", "--role", "gateway")
		}
		if m.env = append(m.env, "DATABASE_URL="+f.url); i == 0 {
			f.gateways = append(f.gateways, m.serve())
		} else {
			m.project = f.gateways[0].project // a call is bound to its folder
			f.gateways = append(f.gateways, &gateway{m, "http://" + m.listen("claw", "serve", "--listen=%s"), f.gateways[0].tokens})
		}
	}
	return f
}

func plain(t testing.TB) func() *machine { return func() *machine { return newMachine(t) } }

func TestThreeGatewaysRunACallOnce(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 3, func() *machine { return newSkillMachine(t, "") }, "require_approval: [probe]")
	g := f.gateways
	const body = `{"tool": "probe", "args": {"expression": "'it ' + 'ran'"}}`
	id := approvalIn(t, g[0].request("agent", "POST /v1/call", body))
	contains(t, g[1].request("approver", "POST /v1/approvals/"+id+"/approve", ""), `"approved"`)
	replies := make([]string, 30)
	var racing sync.WaitGroup
	for i := range replies {
		racing.Go(func() { replies[i] = g[i%3].request("agent", "POST /v1/call", body) })
	}
	racing.Wait()
	if all := strings.Join(replies, ""); strings.Count(all, `"result":"it ran"`) != 1 || strings.Count(all, `"decision":"require_approval"`) != 29 {
		t.Errorf("got %s", all)
	}

	// A waiter on one gateway hears of an answer on another machine, and one that stops lets its waiters go.
	waited := make(chan string)
	wait := func(on *gateway) {
		before := len(on.records(audit.EventDecision))
		go func() { waited <- on.request("agent", "POST /v1/decide", `{"tool": "x", "wait": "5m"}`) }()
		testenv.Await(t, "the call", func() bool { return len(on.records(audit.EventDecision)) > before })
	}
	wait(g[2])
	g[0].claw("approvals", "grant", "--last", "--for", "1ms")
	contains(t, <-waited, `"decision":"allow"`)
	wait(g[2])
	g[2].claw("stop")
	contains(t, <-waited, `200 {`, `"decision":"require_approval"`)

	contains(t, g[2].claw("audit", "verify")+g[2].claw("audit", "show", id)+g[2].claw("audit", "report", "--format=md")+g[2].claw("policy", "replay")+g[2].claw("doctor"),
		"unbroken chains", "answered by the-approver", "the log verifies", "no verdict changes", "cannot change its log")
	contains(t, g[1].request("none", "GET /metrics", "")+g[1].request("none", "GET /readyz", ""), `claw_decisions_total{decision="require_approval"}`, "claw_pending_requests 2", `"ok"`)
	for _, statement := range []string{"SET claw.archiving = on; DELETE FROM audit", "UPDATE audit SET line = ''", "TRUNCATE audit", "DELETE FROM audit_checkpoints", "UPDATE audit_policies SET policy = ''"} {
		if err := f.pg.Exec(f.url, statement); err == nil || !strings.Contains(err.Error(), "permission denied") {
			t.Errorf("%s: %v", statement, err)
		}
	}
	g[0].claw("token", "revoke", "the-agent")
	contains(t, g[1].request("agent", "POST /v1/decide", body), "401 ")
}

func TestAFleetOutlivesItsFailures(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2, plain(t), "audit: {checkpoint_every: 200ms}")
	var allowed sync.Map
	var counts [2]atomic.Int64
	var over atomic.Bool
	var load sync.WaitGroup
	for client := range 8 {
		load.Go(func() {
			for ; !over.Load(); time.Sleep(5 * time.Millisecond) {
				var reply struct{ ID, Decision string }
				_, text, _ := strings.Cut(f.gateways[client%2].request("agent", "POST /v1/decide", `{"tool": "Bash", "args": {"command": "ls"}}`), " ")
				if json.Unmarshal([]byte(text), &reply) == nil && reply.Decision == "allow" {
					allowed.Store(reply.ID, true)
					counts[client%2].Add(1)
				}
			}
		})
	}
	defer load.Wait()
	defer over.Store(true)
	recovered := func() {
		a, b := counts[0].Load(), counts[1].Load()
		testenv.Await(t, "calls on both gateways", func() bool { return counts[0].Load() > a+50 && counts[1].Load() > b+50 })
	}
	for round := range 4 {
		recovered()
		g := f.gateways[round%2]
		g.signal(g.gateway(), syscall.SIGKILL)
		testenv.Start(t, g.command("claw", "serve", "--listen", strings.TrimPrefix(g.url, "http://")))
		if round%2 == 0 {
			recovered()
		}
		f.pg.Crash()
		other := f.gateways[1-round%2]
		contains(t, other.request("none", "GET /readyz", "")+other.request("none", "GET /healthz", "")+other.hook("ls"), "503 {", "200 {", `"deny"`, "check that PostgreSQL runs")
		f.pg.Start()
	}
	recovered()
	over.Store(true)
	load.Wait()
	for _, r := range f.gateways[0].records(audit.EventDecision) {
		allowed.Delete(r.CallID)
	}
	allowed.Range(func(id, _ any) bool {
		t.Errorf("the call %s went through unrecorded", id)
		return true
	})
	contains(t, f.gateways[0].claw("audit", "verify"), "unbroken chains")
}

func TestLoggingInThroughAProvider(t *testing.T) {
	t.Parallel()
	// A balancer takes turns, so no two steps of a log-in reach the same gateway.
	var f fleet
	var turn atomic.Int32
	balancer := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", strings.TrimPrefix(f.gateways[turn.Add(1)%2].url, "http://")
	}, ErrorHandler: func(http.ResponseWriter, *http.Request, error) {}})
	defer balancer.Close()
	m := newMachine(t)
	prefix := os.Getenv("CLAW_TEST_HOSTS")
	if _, err := os.Stat(prefix + "/node_modules/oidc-provider"); err != nil {
		testenv.Missing(t, "oidc-provider in $CLAW_TEST_HOSTS")
	}
	issuer := "http://" + m.listen(testenv.Need(t, "node"), testenv.Root()+"/internal/e2e/testdata/provider.mjs", prefix, balancer.URL+"/console/login", "%s")
	f = newFleet(t, 2, func() *machine {
		m := newMachine(t)
		m.write(m.home+"/.claw/secret", "made-up-secret\n")
		m.write(m.home+"/.claw/policies/a.rego", `package claw
			require_approval contains {"id": "prod", "approvers": "sre", "approvals": 2} if input.tool == "deploy"`)
		return m
	}, fmt.Sprintf("approvals: {console: %s/console/}\noidc: {issuer: %q, client_id: claw, client_secret: secret, roles: {agent: eng, approver: [sre], auditor: audit}}", balancer.URL, issuer))
	g := f.gateways[0]
	g.tokens["carol"] = strings.TrimSpace(g.claw("token", "create", "laptop", "--user", "carol@example.com"))
	result := make(chan string, 1)
	go func() { result <- g.request("carol", "POST /v1/decide", `{"tool": "deploy", "wait": "4m"}`) }()

	logIn := func(name, lands string) browser {
		b := newBrowser(t, m)
		b.do(chromedp.Navigate(balancer.URL))
		b.press(`a[href="/console/login"]`, kb.Enter)
		b.press("input[name=login]", name+kb.Tab+"any"+kb.Enter)
		b.press("input[value=consent] + button", kb.Enter)
		b.await(lands, "login")
		return b
	}
	logIn("eve+eng", "in no group of approvers")
	if b := logIn("dan+audit", "The log, newest first"); strings.Contains(b.eval("document.body.innerText"), "Queue") {
		t.Error("an auditor is offered the queue")
	}
	for _, step := range [][2]string{{"carol+sre", "in your own name"}, {"ann+sre", "so far it has ann@example.com"}, {"bob+sre", "Nothing is waiting"}} {
		b := logIn(step[0], "It needs 2 other people in the group sre")
		b.press("button[value=approve]", kb.Enter)
		b.await(step[1], "quorum")
		b.press("header button", kb.Enter)
		b.await("Log in with", "signin-provider")
	}
	contains(t, <-result, `"decision":"allow"`, "Approved by ann@example.com and bob@example.com")

	for name, form := range map[string][2]string{"bot": {"bot+eng+sre", "urn:claw"}, "script": {"script+sre", "urn:claw"}, "stray": {"script+sre", "urn:other"}} {
		response, err := http.PostForm(issuer+"/token", url.Values{"grant_type": {"client_credentials"}, "client_id": {form[0]}, "client_secret": {"made-up"}, "resource": {form[1]}})
		if err != nil {
			t.Fatal(err)
		}
		text, _ := io.ReadAll(response.Body)
		response.Body.Close()
		var tokens map[string]any
		_ = json.Unmarshal(text, &tokens)
		g.tokens[name] = fmt.Sprint(tokens["access_token"])
	}
	for route, want := range map[[2]string]string{
		{"bot", "POST /v1/decide"}: "200 ", {"bot", "GET /v1/approvals"}: "403 ", {"script", "GET /v1/approvals"}: "200 ", {"script", "GET /v1/audit"}: "403 ", {"stray", "GET /v1/approvals"}: "401 ",
		{"none", "GET /console/login?code=a&state=b"}: "403 ",
	} {
		if got := g.request(route[0], route[1], `{"tool": "x"}`); !strings.HasPrefix(got, want) {
			t.Errorf("%v: %.300s", route, got)
		}
	}
}
