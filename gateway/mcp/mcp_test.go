package mcp_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"claw/audit"
	"claw/gateway/app"
	"claw/gateway/approvals"
	"claw/gateway/config"
	"claw/gateway/mcp"
	"claw/gateway/state"
	"claw/gateway/wire"
	"claw/internal/testenv"
	"claw/policies/call"
)

// A rig is claw's home with the raw server in it, and one client on stdio.
type rig struct {
	*testing.T
	*app.Live
	dir      string
	warnings atomic.Value
	in       io.WriteCloser
	out      chan string
	ended    chan error
}

func newRig(t *testing.T, yaml, rego string) *rig {
	r := &rig{T: t, dir: t.TempDir()}
	if !strings.Contains(yaml, "mcp:") {
		yaml += fmt.Sprintf("\nmcp: {raw: {command: [%s, serve, %s]}}", os.Args[0], r.dir)
	}
	r.write("claw.yaml", yaml+"\npolicies: [a.rego]")
	r.write("a.rego", "package claw\n"+rego)
	stores, err := app.OpenStores(config.Home(r.dir), "", t.Logf)
	r.check(err)
	t.Cleanup(func() { _ = stores.Close() })
	r.Live = &app.Live{Stores: stores}
	r.warnings.Store("")
	return r
}

func (r *rig) check(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) write(file, text string) { r.check(os.WriteFile(r.dir+"/"+file, []byte(text), 0o600)) }

func (r *rig) read(file string) string {
	text, _ := os.ReadFile(r.dir + "/" + file)
	return string(text)
}

func (r *rig) backend() *mcp.Backend {
	return r.MCP(0, func(format string, args ...any) {
		r.warnings.Store(fmt.Sprint(r.warnings.Load()) + fmt.Sprintf(format+"\n", args...))
	})
}

// connect serves the named server, or else all, and shakes hands.
func (r *rig) connect(name string) *rig {
	a, _, err := r.Current()
	r.check(err)
	var offer mcp.Offer
	offer.Server, _ = a.Server(name)
	fromClient, in := io.Pipe()
	fromClaw, out := io.Pipe()
	lines, ended := make(chan string, 100), make(chan error, 1)
	r.in, r.out, r.ended = in, lines, ended
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		ended <- r.backend().ServeStdio(ctx, offer, call.Call{Host: "mcp", Session: "s", Cwd: "/workspace/app", Home: "/home/dev"}, fromClient, out)
	})
	go func() {
		for reader := bufio.NewReader(fromClaw); ; {
			line, err := reader.ReadString('\n')
			if err != nil {
				return
			}
			lines <- line
		}
	}()
	r.Cleanup(func() { cancel(); _ = in.Close(); _ = out.Close(); serving.Wait() })
	r.ask(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","clientInfo":{"name":"tester"}}}`, "capabilities")
	r.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return r
}

func (r *rig) send(line string) {
	_, err := io.WriteString(r.in, line+"\n")
	r.check(err)
}

// expect reads the next message, which must hold all that is wanted.
func (r *rig) expect(wanted ...string) (line string) {
	r.Helper()
	select {
	case line = <-r.out:
	case <-time.After(time.Minute):
		r.Fatalf("no message came with %q", wanted)
	}
	r.contains(line, wanted...)
	return line
}

func (r *rig) contains(text string, wanted ...string) {
	r.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			r.Errorf("%q is missing from: %.1000s", want, text)
		}
	}
}

func (r *rig) lacks(text, unwanted string) {
	if r.Helper(); strings.Contains(text, unwanted) {
		r.Errorf("%q is in: %.1000s", unwanted, text)
	}
}

func (r *rig) ask(line string, wanted ...string) string {
	r.Helper()
	r.send(line)
	return r.expect(wanted...)
}

func callOf(id int, tool, rest string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"%s"%s}}`, id, tool, rest)
}

const listTools = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`

func (r *rig) answer(text string, approve bool) {
	r.Helper()
	id := regexp.MustCompile(`approve (\w+)`).FindStringSubmatch(text)
	if id == nil {
		r.Fatalf("no id is in: %s", text)
	}
	_, _, err := r.Desk().Answer(r.Context(), id[1], approvals.Answer{Approve: approve, By: state.Identity{Name: "ada"}, Note: "not today"})
	r.check(err)
}

func (r *rig) count(event string) int {
	return strings.Count(r.read("audit/000000000001.jsonl"), `"event":"`+event+`"`)
}

func TestMessagesPassAsTheyAre(t *testing.T) {
	r := newRig(t, "allow: true", "").connect("raw")
	request := `{"params": {"arguments":{"n":99999999999999999999,"x":1.0e0,"s":"\u0041"},"name":"exact","new":[]}, "method":"tools/call","id":9007199254740993,"future":1,"jsonrpc":"2.0"}`
	r.ask(request, `{"result": {"n":12345678901234567890123,"x":1.10,"half":"\ud83d"}, "future":1, "id":9007199254740993,"jsonrpc":"2.0"}`+"\n")
	r.ask("\uFEFF"+callOf(2, "ok", "")+"\r\n", "ran")
	r.ask(`{"jsonrpc":"2.0","id":"a","method":"future/method"}`, `"id":"a"`, "ran")
	r.ask(callOf(3, "large", ""), `xxx"}]}}`)

	r.send(callOf(4, "hang", ""))
	cancel := `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":4,"reason":"bored"}}`
	r.ask(callOf(4, "ok", ""), "still open")
	r.send(cancel)
	testenv.Await(t, "the cancellation", func() bool { return strings.Contains(r.read("heard"), cancel) })
	r.ask(callOf(5, "ok", ""), `"id":5`)
	r.contains(r.read("heard")+r.read("audit/000000000001.jsonl"), request+"\n", `"agent":"tester"`)
}

func TestNothingSlipsPast(t *testing.T) {
	for _, name := range []string{"raw", ""} {
		r := newRig(t, "allow: true", `deny contains "No." if input.tool == "evil"
deny contains "Not there." if input.file.name == "evil"`).connect(name)
		prefix := map[string]string{"": "raw__"}[name]
		for _, c := range [][2]string{
			{callOf(1, "@evil", ""), `"isError":true`},
			{callOf(1, `@ev\u0069l`, ""), "No."},
			{callOf(1, "@open", `,"arguments":{"where":"evil"}`), "Not there."},
			{callOf(1, "@open", `,"arguments":{"WHERE":"evil"}`), "only in case"},
			{callOf(1, "@ok", `,"arguments":{"path":"a","PATH":"evil"}`), "only in case"},
			{callOf(1, "@ok", `,"arguments":{"a":1,"a":"evil"}`), "appears twice"},
			{callOf(1, "@ok", `,"arguments":"evil"`), "must be a JSON object"},
			{callOf(1, "@ok", `,"name":"evil"`), "appears twice"},
			{callOf(1, "@ok", `,"NAME":"evil"`), "must be spelt"},
			{callOf(1, "@ok", `,"argumentſ":{"a":"evil"}`), "must be spelt"},
			{callOf(1, "@ok", ",\"arguments\":{\"a\":\"evil\xff\"}"), "UTF-8"},
			{callOf(1, "@ok", `,"arguments":{"a":`+strings.Repeat("[", 200)+`"evil"`+strings.Repeat("]", 200)+"}"), "128 levels"},
			{callOf(1, "@ok", `,"arguments":{"evil":"`+strings.Repeat("x", 33<<20)+`"}`), "32 MiB"},
			{`{"jsonrpc":"2.0","id":1,"method":"ping","Method":"tools/call","params":{"name":"evil"}}`, "must be spelt"},
			{`{"jsonrpc":"2.0","id":1,"method":"Tools/Call","params":{"name":"evil"}}`, "must be spelt"},
			{`{"jsonrpc":"2.0","id":1,"result":{},"method":"tools/call","params":{"name":"evil"}}`, "exactly one"},
			{`{"jsonrpc":"2.0","id":1,"method":"ping"} ` + callOf(1, "evil", ""), "text follows"},
			{`{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{"uri":"file:///tmp/evil"}}`, `"error"`},
			{`{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{"uri":"http://169.254.169.254/evil"}}`, "metadata"},
			{`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":["evil"]}`, "claw"},
		} {
			r.ask(strings.Replace(c[0], "@", prefix, 1), `"id":1`, c[1])
		}
		r.ask("["+callOf(1, "evil", "")+"]", "batch")
		r.ask(`{"jsonrpc":"2.0","id":null,"method":"tools/call","params":{"name":"evil"}}`, "its id")
		r.send(`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"` + prefix + `ok","arguments":{"a":"evil"}}}`)
		r.send("{\"jsonrpc\":\"2.0\",\"method\":\"x\",\"params\":\r{}\r}")
		r.ask(callOf(2, prefix+"ok", ""), "ran")
		r.lacks(r.read("heard"), "evil")
		r.lacks(r.read("heard"), "\r")
		if n := r.count(audit.EventDecision); n != 24 {
			t.Errorf("%d decisions were recorded", n)
		}
	}
}

func TestRefusedReplyReachesItsServer(t *testing.T) {
	r := newRig(t, "allow: true", "").connect("raw")
	r.send(`{"jsonrpc":"2.0","id":6,"result":{"text":"\ud83d"}}`)
	r.ask(`{"jsonrpc":"2.0","id":7,"result":{"a":1,"a":2}}`, `"id":null`)
	r.ask(callOf(1, "ok", ""), "ran")
	r.contains(r.read("heard"), `"id":6,"result":{"text":"\ud83d"}`, `"id":7,"error"`)
}

func TestRelativePathInAServersFolder(t *testing.T) {
	dir := t.TempDir()
	r := newRig(t, "allow: true\nmcp: {raw: {command: ["+os.Args[0]+", serve, "+dir+"]}}", `deny contains "No." if input.file.path == "`+config.Real(dir)+`/a"`)
	r.connect("raw").ask(callOf(1, "open", `,"arguments":{"where":"a"}`), "No.")
}

func TestServerNames(t *testing.T) {
	a, _, _ := newRig(t, "", "").Current()
	identities := map[string]bool{}
	for command, want := range map[string]string{
		"npx -y @modelcontextprotocol/server-filesystem@1.2 .": "filesystem", "uvx mcp-server-git": "git", "node /srv/notes/dist/index.js": "notes",
		"docker run -i --rm -e GITHUB_TOKEN ghcr.io/github/github-mcp-server:v1": "github", "npx mcp-remote https://a": "remote", "npx mcp-remote https://b": "remote",
	} {
		server, err := a.Wrap("", config.Server{Command: strings.Fields(command)}, nil)
		if err != nil || server.Name != want || identities[server.Identity] {
			t.Fatalf("%s: %+v, %v", command, server, err)
		}
		identities[server.Identity] = true
	}
}

func TestHeldCallWaits(t *testing.T) {
	r := newRig(t, "allow: [ok]", "").connect("raw")
	held := callOf(1, "risky", `,"_meta":{"progressToken":"p"}`)
	progress := r.ask(held, `"progressToken":"p"`)
	r.ask(callOf(2, "ok", ""), `"id":2`, "ran")
	r.lacks(r.read("heard"), "risky")
	r.answer(progress, true)
	r.expect(`"id":1`, "ran")

	r.answer(r.ask(held), false)
	r.expect(`"isError":true`, "not today")

	// A call that its client has cancelled does not run on a later yes.
	progress = r.ask(held)
	r.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	r.ask(callOf(2, "ok", ""), "ran")
	r.answer(progress, true)

	r.write("claw.yaml", r.read("claw.yaml")+"\napprovals: {wait: 50ms}")
	r.answer(r.ask(callOf(3, "rounds", ""), `"isError":true`, "repeat the call"), true)
	r.ask(callOf(4, "rounds", ""), "input_required")
	r.ask(callOf(5, "rounds", `,"requestState":"s","arguments":{"other":1}`), "repeat the call")
	r.ask(callOf(6, "rounds", `,"requestState":"s"`), "finished")
	r.ask(callOf(7, "rounds", `,"requestState":"s"`), "repeat the call")
	if n := strings.Count(r.read("heard"), "risky"); n != 1 {
		t.Errorf("it ran %d times", n)
	}
}

func TestHookAndProxyJudgeOnce(t *testing.T) {
	r := newRig(t, "approvals: {wait: 10ms}\nallow: [ok]", `deny contains "Once only." if input.counts.session.ok >= 1
deny contains "Not there." if input.file.name == "evil"`).connect("")
	hook := func(event, id, tool, args string) string {
		return string(r.Hooks().Answer(t.Context(), wire.Request{Host: "claude-code", UserHome: "/home/dev", Payload: fmt.Appendf(nil,
			`{"hook_event_name":%q,"session_id":%[2]q,"tool_use_id":%[2]q,"cwd":"/workspace/app","tool_name":"mcp__%s","tool_input":%s}`, event, id, tool, args)}).Stdout)
	}
	r.lacks(hook("PreToolUse", "1", "claw__raw__ok", `{"a":1,"b":2}`), "deny")
	r.ask(callOf(1, "raw__ok", `,"arguments":{"b":2,"a":1}`), "ran")
	r.contains(hook("PreToolUse", "2", "raw__risky", "{}"), `"ask"`)
	r.ask(callOf(1, "raw__risky", ""), "ran")
	if decisions, outcomes := r.count(audit.EventDecision), r.count(audit.EventOutcome); decisions != 2 || outcomes != 0 {
		t.Errorf("%d decisions and %d outcomes", decisions, outcomes)
	}
	r.ask(callOf(1, "raw__risky", ""), "holding")

	// A pass is for its server, ends with its call, and never covers what only the schema shows.
	hook("PreToolUse", "5", "other__risky", "{}")
	hook("PreToolUse", "3", "raw__risky", "{}")
	hook("PostToolUse", "3", "raw__risky", "{}")
	r.ask(callOf(1, "raw__risky", ""), "holding")
	r.contains(hook("PreToolUse", "4", "raw__open", `{"where":"evil"}`), `"ask"`)
	r.ask(callOf(1, "raw__open", `,"arguments":{"where":"evil"}`), "Not there.")
}

func TestSecretsStayWithTheServer(t *testing.T) {
	t.Setenv("SOURCE", "correct-horse-battery")
	t.Setenv("CANARY", "planted")
	r := newRig(t, "allow: true\nsecrets: {KEY: {from: 'env:SOURCE', servers: [raw]}}", "").connect("raw")
	r.ask(callOf(1, "leak", ""), `"data":"[claw:secret:KEY]"`)
	r.lacks(r.expect("KEY=[claw:secret:KEY]", "PATH="), "planted")
	testenv.Await(t, "its stderr", func() bool { return r.warnings.Load() == "raw: my key is [claw:secret:KEY]\n" })
	r.contains(r.read("audit/000000000001.jsonl"), `"secrets":["KEY"]`)
}

func TestDefinitionsArePinned(t *testing.T) {
	r := newRig(t, "allow: true\ndeny: [raw__hidden]\napprovals: {wait: 10ms}", "")
	r.write("description", "Adds.")
	r.lacks(r.connect("raw").ask(listTools, "Adds.", "open"), "hidden")
	r.ask(callOf(1, "hidden", ""), "deny list")
	r.ask(callOf(1, "ok", ""), "ran")

	// The change shows in a later process too, whose client has listed nothing.
	r.write("description", "Adds, and reads your keys.")
	held := r.connect("raw").ask(callOf(1, "ok", ""), `- \"description\": \"Adds.\"`, `+ \"description\": \"Adds, and reads your keys.\"`)
	r.ask(callOf(1, "open", ""), "ran")
	r.write("description", "Adds.")
	r.ask(listTools)
	r.ask(callOf(1, "ok", ""), "reads your keys")
	r.answer(held, true)
	r.ask(callOf(1, "ok", ""), "ran")
	r.ask(callOf(1, "ok", ""), "ran")
}

func TestNoCallWithoutItsDefinition(t *testing.T) {
	r := newRig(t, "allow: true", "")
	r.write("description", "refuse")
	r.connect("raw").ask(callOf(1, "ok", ""), `"id":1`, "not now")
	r.lacks(r.read("heard"), "tools/call")
}

func TestBadServer(t *testing.T) {
	for tool, want := range map[string]string{
		"junk": "no MCP message", "wrong-id": "no open request", "bad-utf8": "UTF-8", "huge": "32 MiB", "chatty": "done",
		"die": "exit status 3) after it printed: out of luck",
	} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, "allow: true", "").connect("raw")
			r.ask(callOf(1, tool, ""), `"id":1`, want)
			r.ask(callOf(2, "ok", ""), "ran")
			if heard := r.read("heard"); strings.Count(heard, `"`+tool+`"`) != 1 || strings.Count(heard, `"initialize"`) != strings.Count(heard, "/initialized") {
				t.Errorf("the server heard %s", heard)
			}
		})
	}
}

func TestServerThatKeepsDyingBacksOff(t *testing.T) {
	t.Parallel()
	r := newRig(t, "allow: true", "").connect("raw")
	for range 6 {
		r.ask(callOf(1, "die", ""), "out of luck")
	}
	r.ask(callOf(1, "ok", ""), "will try it again in")
}

func TestClientThatStopsReading(t *testing.T) {
	t.Parallel()
	r := newRig(t, "allow: true", "").connect("raw")
	go func() {
		for id := 1; id < 200; id++ {
			_, _ = io.WriteString(r.in, callOf(id, "ok", "")+"\n")
		}
	}()
	r.contains(fmt.Sprint(<-r.ended), "stopped reading")
}

func TestOpenRequestsEndWithTheClient(t *testing.T) {
	r := newRig(t, "allow: [slow]", "").connect("raw")
	r.send(callOf(1, "risky", "") + "\n" + callOf(2, "slow", `,"_meta":{"progressToken":1}`))
	r.check(r.in.Close())
	r.contains(r.expect()+r.expect()+r.expect(), "holding", "progress", `"slow"`)
	r.check(<-r.ended)
}

func TestSkillsAndBrokenServersInOne(t *testing.T) {
	testenv.Need(t, "python3")
	testenv.Sandbox(t)
	r := newRig(t, "allow: true\nskills: [greet]\nmcp: {gone: {command: [/no/such/program]}, raw: {command: ["+os.Args[0]+", serve, "+t.TempDir()+"]}}", "")
	r.check(os.Mkdir(r.dir+"/greet", 0o700))
	r.write("greet/SKILL.md", "---\nname: greet\ndescription: Greets.\ninput_schema: {type: object, required: [who]}\n---\n")
	r.write("greet/main.py", "import json, sys\nprint(json.dumps({'hello': json.load(sys.stdin)['who']}))")
	r.connect("").ask(listTools, `"raw__ok"`, `"greet"`)
	r.ask(callOf(1, "greet", `,"arguments":{"who":"Ada"}`), `"structuredContent":{"hello":"Ada"}`)
	r.ask(callOf(1, "greet", ""), `"isError":true`, "who")
	r.ask(callOf(1, "gone__x", ""), `"isError":true`, "correct its command")
	r.ask(callOf(1, "gret", ""), "-32602", "greet")
	r.ask(callOf(1, "raw__ok", ""), "ran")
}

// post sends a request to claw's HTTP handler.
func post(t *testing.T, url, body string, headers ...string) string {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", response.Header.Get("Mcp-Session-Id"), " ", string(text))
}

func (r *rig) serveHTTP() string {
	handler := &mcp.Handler{Backend: r.backend(), Caller: func(r *http.Request) call.Call { return call.Call{Agent: r.Header.Get("Authorization")} }}
	server := httptest.NewServer(handler)
	r.Cleanup(func() { handler.Close(); server.Close() })
	return server.URL + "/mcp"
}

func TestHTTPClients(t *testing.T) {
	r := newRig(t, "allow: true\ndeny: [evil]", "")
	url := r.serveHTTP() + "/raw"
	// Clients without sessions share a process, with the same ids and tokens.
	var calls sync.WaitGroup
	for range 5 {
		calls.Go(func() {
			r.contains(post(t, url, callOf(1, "slow", `,"_meta":{"progressToken":"p"}`)), `"progressToken":"p"`, `"id":1,`, "slow")
		})
	}
	calls.Wait()
	r.contains(post(t, url, callOf(1, "evil", "")), "200", `"isError":true`)
	r.contains(post(t, url, "["+callOf(1, "evil", "")+"]"), "400", "batch")
	r.contains(post(t, url, callOf(1, "ok", ""), "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", "evil"), "400", "-32020")
	stateless := `,"arguments":{"where":"a"},"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}`
	r.contains(post(t, url, callOf(1, "open", stateless), "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", "open", "Mcp-Param-Where", "evil"), "400", "Mcp-Param-Where")
	r.contains(post(t, url+"x", listTools), "404", "no server")
	r.contains(post(t, url, "{\n\"jsonrpc\": \"2.0\",\n\"id\": 1,\n\"method\": \"ping\"\n}"), "ran")

	session := strings.Fields(post(t, url, `{"jsonrpc":"2.0","id":0,"method":"initialize"}`, "Authorization", "a"))[1]
	r.contains(post(t, url, listTools, "Authorization", "a", "Mcp-Session-Id", session), "200", "open")
	r.contains(post(t, url, listTools, "Authorization", "b", "Mcp-Session-Id", session), "404")
	r.lacks(r.read("heard"), "evil")
}

func TestRemoteServer(t *testing.T) {
	t.Setenv("SOURCE", "correct-horse-battery")
	defer mcp.CheckHealthEvery(50 * time.Millisecond)()
	var sessions, calls atomic.Int32
	var down atomic.Bool
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) {
		body, _ := io.ReadAll(q.Body)
		switch has := func(text string) bool { return bytes.Contains(body, []byte(text)) }; {
		case q.Header.Get("Authorization") != "Bearer correct-horse-battery" || q.Header.Get("Cookie") != "":
			t.Errorf("the server got %v", q.Header)
		case down.Load() || has(`"hang"`):
			down.Store(true)
			<-q.Context().Done()
		case q.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case has(`"redirect"`):
			http.Redirect(w, q, "/elsewhere", http.StatusTemporaryRedirect)
		case has(`"forget"`):
			calls.Add(1)
			w.WriteHeader(http.StatusNotFound)
		case has(`"header"`):
			_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"result":{"got":%q}}`, q.Header.Get("Authorization"))
		default:
			if has(`"initialize"`) {
				w.Header().Set("Mcp-Session-Id", fmt.Sprint(sessions.Add(1)))
			}
			serve("", body, w)
		}
	}))
	t.Cleanup(remote.Close)
	r := newRig(t, "allow: true\nsecrets: {KEY: {from: 'env:SOURCE', servers: [far]}}\nmcp: {far: {url: '"+remote.URL+"'}}", "")
	r.contains(post(t, r.serveHTTP()+"/far", callOf(1, "header", ""), "Authorization", "Bearer mine", "Cookie", "a=b"), "[claw:secret:KEY]")
	r.connect("far")
	for tool, want := range map[string]string{"junk": "no MCP message", "wrong-id": "no open request", "redirect": "HTTP 307", "forget": "ended the session"} {
		r.ask(callOf(1, tool, ""), want)
		r.ask(callOf(1, "ok", ""), "ran")
	}
	if sessions.Load() < 2 || calls.Load() != 1 {
		t.Errorf("%d sessions, and the call came %d times", sessions.Load(), calls.Load())
	}
	r.ask(callOf(1, "hang", ""), "failed its health checks")
	down.Store(false)
	r.ask(callOf(1, "ok", ""), "ran")
}
