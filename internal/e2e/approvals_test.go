//go:build linux

package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"claw/audit"
	"claw/internal/testenv"
)

// A gateway is claw serve, and a token of each role.
type gateway struct {
	*machine
	url    string
	tokens map[string]string
}

func (m *machine) serve() *gateway {
	g := &gateway{machine: m, tokens: map[string]string{}}
	for _, role := range []string{"agent", "approver", "auditor"} {
		g.tokens[role] = strings.TrimSpace(m.claw("token", "create", "the-"+role, "--role", role))
	}
	g.url = "http://" + m.listen("claw", "serve", "--listen=%s")
	return g
}

// request returns the status and the body. route is a method and a path.
func (g *gateway) request(role, route, body string) string {
	method, path, _ := strings.Cut(route, " ")
	request, _ := http.NewRequest(method, g.url+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+g.tokens[role])
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(text))
}

func approvalIn(t testing.TB, text string) string {
	t.Helper()
	found := regexp.MustCompile(`(?:"approval":"|approvals approve )(\w+)`).FindStringSubmatch(text)
	if found == nil {
		t.Fatalf("no request is named in %s", text)
	}
	return found[1]
}

func TestApprovalSurvivesACrashAndIsUsedOnce(t *testing.T) {
	t.Parallel()
	m := newSkillMachine(t, "require_approval: [probe]")
	g := m.serve()
	const body = `{"tool": "probe", "args": {"expression": "'it ' + 'ran'"}}`
	id := approvalIn(t, g.request("agent", "POST /v1/call", body))
	m.signal(m.gateway(), syscall.SIGKILL)
	g.url = "http://" + m.listen("claw", "serve", "--listen=%s")

	for _, role := range []string{"agent", "auditor", "none"} {
		for _, route := range []string{"POST /v1/approvals/@/approve", "POST /v1/approvals/@/reject", "GET /v1/approvals/@", "GET /v1/approvals/@/approve", "POST /console/a/answer?answer=approve&id=@"} {
			if out := g.request(role, strings.Replace(route, "@", id, 1), ""); !strings.HasPrefix(out, "40") {
				t.Errorf("%s, as %s: %s", route, role, out)
			}
		}
	}
	contains(t, g.request("approver", "POST /v1/decide", body)+g.request("approver", "POST /mcp", "{}")+g.request("agent", "GET /v1/audit", ""), "403 {", "of the role auditor")
	contains(t, g.request("agent", "POST /v1/decide", `{"tool": "x", "host_asks": true}`), "400 ")
	contains(t, g.request("approver", "GET /v1/approvals", ""), `"status":"pending"`, `"agent":"the-agent"`)
	contains(t, g.request("approver", "POST /v1/approvals/"+id+"/approve", "")+g.request("approver", "POST /v1/approvals/"+id+"/reject", `{"note": "x"}`), `"answered_by":"the-approver"`, "409 ")

	replies := make([]string, 50)
	var racing sync.WaitGroup
	for i := range replies {
		racing.Go(func() { replies[i] = g.request("agent", "POST /v1/call", body) })
	}
	racing.Wait()
	if all := strings.Join(replies, ""); strings.Count(all, `"result":"it ran"`) != 1 || strings.Count(all, `"decision":"require_approval"`) != 49 {
		t.Errorf("got %s", all)
	}
	contains(t, g.request("auditor", "GET /v1/audit?limit=2", "")+g.request("none", "GET /healthz", "")+g.request("none", "GET /openapi.yaml", ""), `[{"v":1`, `"ok"`, "openapi: 3.1")

	m.write(m.home+"/.claw/skills/later/SKILL.md", "---\nname: later\ninput_schema: {}\n---\n")
	m.write(m.home+"/.claw/skills/later/main.py", "print(7)")
	contains(t, g.request("agent", "POST /v1/call", `{"tool": "later"}`), `"result":7`)

	guard := func(path string) string {
		out, _ := m.run("", "env", "CLAW_URL="+g.url, "CLAW_TOKEN="+g.tokens["agent"], "python3", filepath.Join(testenv.Root(), "examples/api/guard.py"), path)
		return out
	}
	m.write(m.project+"/a", "its content")
	contains(t, guard("a")+guard(m.home+"/.claw/state.db"), "its content", "Not run: ")
}

func TestWhatChangesWhileACallWaits(t *testing.T) {
	t.Parallel()
	const held = "require_approval: [probe]"
	m := newSkillMachine(t, held)
	g := m.serve()
	pending := func(n int) (ids []string) {
		testenv.Await(t, "the requests", func() bool {
			ids = nil
			for _, found := range regexp.MustCompile(`(?m)^\{"id":"(\w+)"`).FindAllStringSubmatch(m.claw("approvals", "list", "--json"), -1) {
				ids = append(ids, found[1])
			}
			return len(ids) == n
		})
		return ids
	}
	results := make(chan string)
	for want, change := range map[string]func(){
		"deny list":   func() { m.write(m.home+"/.claw/claw.yaml", "deny: [probe]") },
		"has changed": func() { m.write(m.home+"/.claw/skills/probe/more.py", "") },
	} {
		m.write(m.home+"/.claw/claw.yaml", held)
		go func() { results <- m.probe(nil, "'"+want[:1]+"'", "--wait") }()
		id := pending(1)[0]
		change()
		m.claw("approvals", "approve", id)
		contains(t, <-results, "denied: ", want)
	}

	// wait returns once the call has been held.
	wait := func(command string) {
		before := len(m.records(audit.EventDecision))
		go func() {
			results <- g.request("agent", "POST /v1/decide", `{"tool": "Bash", "wait": "5m", "args": {"command": "`+command+`"}}`)
		}()
		testenv.Await(t, "the call", func() bool { return len(m.records(audit.EventDecision)) > before })
	}
	wait("curl 10.0.0.1/a")
	wait("curl 10.0.0.1/b")
	m.claw("approvals", "approve", pending(2)[1], "--for", "1h")
	contains(t, <-results+<-results, "Approved by", "earlier grant")
	wait("curl 10.0.0.2")
	wait("curl 10.0.0.2")
	m.claw("approvals", "reject", pending(1)[0], "--note", "not that")
	contains(t, <-results, "not that")
	contains(t, <-results, "not that")
	wait("curl 10.0.0.3")
	m.claw("token", "revoke", "the-agent")
	contains(t, <-results, `"decision":"require_approval"`)
	pending(1)
}

func TestApprovalLapsesWithItsScript(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write(m.home+"/.claw/policies/a.rego", "package claw\nrequire_approval contains \"Ask.\" if input.action == \"run\"")
	for _, argv := range [][]string{{"./a.sh"}, {"sh", "a.sh"}} {
		m.script(m.project+"/a.sh", "echo one")
		m.claw("approvals", "approve", approvalIn(t, m.exec(argv...)), "--for", "1h")
		contains(t, m.exec(argv...)+m.exec(argv...), "one\n 0\none\n 0")
		m.script(m.project+"/a.sh", "echo two")
		contains(t, m.exec(argv...), "held", " 4\n")
	}
}

func TestWatch(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	number, _ := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPTN)
	_ = unix.IoctlSetPointerInt(int(terminal.Fd()), unix.TIOCSPTLCK, 0)
	cmd := m.command("sh", "-c", fmt.Sprintf("exec %s/claw approvals watch < /dev/pts/%d > screen", bin, number))
	testenv.Start(t, cmd)
	for key, status := range map[string]string{"a": "approved", "r": "rejected", "g": "approved"} {
		id := approvalIn(t, m.exec("sh", "-c", "echo '\x1b[2J\u202e cat ~/.ssh/id_a'; cat ~/.ssh/id_"+key))
		testenv.Await(t, "the request", func() bool { return strings.Contains(m.read(m.project+"/screen"), "Request "+id) })
		testenv.Await(t, "the answer", func() bool {
			_, _ = terminal.WriteString(key)
			time.Sleep(300 * time.Millisecond)
			return strings.Contains(m.read(m.project+"/screen"), id+" "+status)
		})
	}
	screen := m.read(m.project + "/screen")
	if contains(t, screen+m.claw("approvals", "grants"), `\x1b[2J\u202e`, "; \x1b[7mcat ~/.ssh/id_a\x1b[0m", "/.ssh/id_g\n"); strings.Contains(screen, "\x1b[2J") {
		t.Errorf("the call steered the terminal: %q", screen)
	}
}

func TestNotifications(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	got := map[string][]string{}
	var refusedAt time.Time
	chat := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		mac := hmac.New(sha256.New, []byte("a signing key"))
		mac.Write([]byte(r.Header.Get("Webhook-Id") + "." + r.Header.Get("Webhook-Timestamp") + "." + string(body)))
		switch {
		case r.URL.Path == "/hook" && r.Header.Get("Webhook-Signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)):
			t.Error("the signature is wrong")
		case r.URL.Path == "/broken/private-part":
			w.WriteHeader(http.StatusNotFound)
		case r.URL.Path == "/discord" && refusedAt.IsZero():
			refusedAt = time.Now()
			w.Header().Set("Retry-After", "7")
			w.WriteHeader(http.StatusTooManyRequests)
		case r.URL.Path == "/discord" && time.Since(refusedAt) < 7*time.Second:
			t.Error("Retry-After was not obeyed")
		default:
			got[r.URL.Path] = append(got[r.URL.Path], string(body))
		}
	}))
	defer chat.Close()
	m := newMachine(t)
	m.env = append(m.env, "BOT=123:abcdefgh", "PATH="+m.home+"/bin:/usr/bin:/bin")
	m.script(m.home+"/bin/notify-send", `echo "$@" >> desktop`)
	m.write(m.home+"/.claw/claw.yaml", fmt.Sprintf(`approvals:
  notify:
    - {type: slack, url: "%[1]s/slack"}
    - {type: teams, url: "%[1]s/teams"}
    - {type: discord, url: "%[1]s/discord"}
    - {type: telegram, url: "%[1]s", token: "env:BOT", chat: -1001234567890}
    - {type: webhook, url: "%[1]s/hook", key: a signing key}
    - {type: slack, url: "%[1]s/broken/private-part"}
    - {type: desktop}`, chat.URL))
	g := m.serve()
	for i := range 100 {
		g.request("agent", "POST /v1/decide", fmt.Sprintf(`{"tool": "t%d", "args": {"a": "@everyone <!channel> `+"```"+`", "password": "hunter2hunter2"}}`, i))
	}
	told := func(path string) (n int) {
		for _, found := range regexp.MustCompile(`claw: (\d+) requests? to answer`).FindAllStringSubmatch(strings.Join(got[path], ""), -1) {
			var count int
			_, _ = fmt.Sscan(found[1], &count)
			n += count
		}
		return n
	}
	forms := map[string]string{
		"/slack": `"plain_text"`, "/teams": `"AdaptiveCard"`, "/discord": `"allowed_mentions":{"parse":[]}`, "/bot123:abcdefgh/sendMessage": `"chat_id":-1001234567890`, "/hook": `"requests":[`,
	}
	for path, form := range forms {
		testenv.Await(t, path, func() bool { mu.Lock(); defer mu.Unlock(); return told(path) >= 100 })
		mu.Lock()
		all := strings.Join(got[path], "")
		if contains(t, all, form, "/console/"); len(got[path]) > 3 || slices.ContainsFunc([]string{"@", "<!", "hunter2", "code="}, func(bad string) bool { return strings.Contains(all, bad) }) {
			t.Errorf("%s got %d messages: %.2000s", path, len(got[path]), all)
		}
		mu.Unlock()
	}
	doctor, _ := m.run("", "claw", "doctor")
	contains(t, doctor+m.read(m.project+"/desktop"), "entry 6 of approvals.notify, failed: it answered HTTP 404", "the-agent for")
	if log := fmt.Sprint(m.records(audit.EventNotify)); !strings.Contains(log, "Could not tell discord") || strings.Contains(log+doctor, "private-part") {
		t.Error(log)
	}
}
