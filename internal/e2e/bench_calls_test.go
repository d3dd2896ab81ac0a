//go:build linux

package e2e

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"

	"github.com/go-json-experiment/json/jsontext"

	clawgateway "claw/gateway"
	"claw/gateway/app"
	"claw/gateway/config"
	"claw/internal/testenv"
	"claw/policies/call"
)

// hookPayloads take an id, a folder and the arguments.
var hookPayloads = map[string]string{
	"claude-code": `{"hook_event_name":"PreToolUse","session_id":"s","tool_use_id":"%d","cwd":%q,"tool_name":"Bash","tool_input":%s}`,
	"codex":       `{"hook_event_name":"PreToolUse","session_id":"s","tool_use_id":"%d","cwd":%q,"tool_name":"Bash","tool_input":%s}`,
	"gemini":      `{"hook_event_name":"BeforeTool","session_id":"%d","cwd":%q,"tool_name":"run_shell_command","tool_input":%s}`,
	"cursor":      `{"hook_event_name":"preToolUse","tool_use_id":"%d","workspace_roots":[%q],"tool_name":"Shell","tool_input":%s}`,
	"copilot":     `{"sessionId":"%d","cwd":%q,"toolName":"bash","toolArgs":%s}`,
	"openclaw":    `{"hook":"before_tool_call","ctx":{"toolCallId":"%d","workspaceDir":%q},"event":{"toolName":"exec","params":%s}}`,
	"generic":     `{"session":"%d","cwd":%q,"name":"shell","arguments":%s}`,
}

func payloads(host string, calls []realCall) func(int) string {
	return func(i int) string {
		return fmt.Sprintf(hookPayloads[host], i, calls[i%len(calls)].Cwd, calls[i%len(calls)].Args)
	}
}

func largeCommand(size int) []realCall {
	args, _ := json.Marshal(object{"command": "cat > a <<'E'\n" + strings.Repeat("some text\n", size/10) + "E"})
	return []realCall{{Tool: "Bash", Args: args, Cwd: "/workspace/app"}}
}

func BenchmarkHook(b *testing.B) {
	commands, m, cold, unstarted := realCommands(b), newMachine(b), newMachine(b), newMachine(b)
	claude := payloads("claude-code", commands)
	first := unstarted.process("", claude, "claw-hook", "claude-code")
	all := []contender{
		m.process("a Go program that only reads stdin", claude, bin+"/readstdin"),
		m.process("claw-hook, warm", claude, "claw-hook", "claude-code"),
		cold.process("claw hook, with no gateway", claude, "claw", "hook", "claude-code"),
		{"claw-hook, which starts the gateway", func(i int) time.Duration { defer unstarted.claw("stop"); return first.do(i) }},
	}
	own := len(all)
	for _, argv := range commandLines(*peerHooks) {
		if out, _ := newMachine(b).run(claude(0), argv[0], argv[1:]...); strings.Contains(out, "parse") { // it would be timed refusing
			b.Fatalf("%v cannot read the payload: %s", argv, out)
		}
		var peer contender
		all = append(all, contender{filepath.Base(argv[0]), func(i int) time.Duration {
			if i%20 == 0 { // one peer slows down as its log grows, so each gets its best case
				peer = newMachine(b).process("", claude, argv...)
				peer.do(i)
			}
			return peer.do(i)
		}})
	}
	all[1].do(0)
	if times := race("Claude Code's hook, over real commands", 600, all...); len(times) > own {
		fastest := slices.MinFunc(times[own:], func(a, b timing) int { return cmp.Compare(a.median, b.median) })
		steadiest := slices.MinFunc(times[own:], func(a, b timing) int { return cmp.Compare(a.p99, b.p99) })
		goal("times the fastest peer's speed, median", fastest.median/times[1].median, ">=", 6)
		goal("times the fastest peer's speed, p99", steadiest.p99/times[1].p99, ">=", 6)
		goal("with no gateway, of the first peer's time", times[2].median/times[own].median, "<=", 1)
		goal("while starting one, of the same", times[3].median/times[own].median, "<=", 1)
	}

	all = nil
	for _, host := range slices.Sorted(maps.Keys(hookPayloads)) {
		all = append(all, m.process(host+", warm", payloads(host, commands), "claw-hook", host), cold.process(host+", cold", payloads(host, commands), "claw", "hook", host))
	}
	for _, size := range []int{100_000, 1_000_000} {
		large := payloads("claude-code", largeCommand(size))
		all = append(all, m.process(fmt.Sprint(size, " B, warm"), large, "claw-hook", "claude-code"), cold.process(fmt.Sprint(size, " B, cold"), large, "claw", "hook", "claude-code"))
	}
	race("Each host's hook, and large commands", 100, all...)
}

// caller makes MCP calls with an argument of some size, through ask.
func caller(b *testing.B, name string, size int, ask func(line []byte, isRequest bool) []byte) contender {
	request := func(id int, method, params string) (reply []byte, took time.Duration) {
		line := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"%s","params":%s}`+"\n", id, method, params)
		took = timed(func() { reply = ask(line, true) })
		return reply, took
	}
	request(1, "initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"b","version":"1"}}`)
	ask([]byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n"), false)
	request(2, "tools/list", "{}")
	text := strings.Repeat(`Some plain words, as in a \"file\". `, size/36+1)
	return contender{name, func(i int) time.Duration {
		reply, took := request(i+3, "tools/call", fmt.Sprintf(`{"name":"read_file","arguments":{"path":"notes.txt","text":"%d %s"}}`, i, text))
		if len(reply) < size || bytes.Contains(reply[:min(len(reply), 200)], []byte("rror")) {
			b.Fatalf("%s refused: %.200s", name, reply)
		}
		return took
	}}
}

func overStdio(b *testing.B, cmd *exec.Cmd) func([]byte, bool) []byte {
	in, _ := cmd.StdinPipe()
	pipe, _ := cmd.StdoutPipe()
	out := bufio.NewReaderSize(pipe, 64<<10)
	testenv.Start(b, cmd)
	return func(line []byte, isRequest bool) (reply []byte) {
		if _, err := in.Write(line); err == nil && isRequest {
			reply, _ = out.ReadBytes('\n')
		}
		return reply
	}
}

func overHTTP(g *gateway) func([]byte, bool) []byte {
	header := http.Header{"Authorization": {"Bearer " + g.tokens["agent"]}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	return func(line []byte, _ bool) []byte {
		request, _ := http.NewRequest(http.MethodPost, g.url+"/mcp/echo", bytes.NewReader(line))
		request.Header = header.Clone()
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return []byte(err.Error())
		}
		defer response.Body.Close()
		if session := response.Header.Get("Mcp-Session-Id"); session != "" {
			header.Set("Mcp-Session-Id", session)
		}
		reply, _ := io.ReadAll(response.Body)
		return reply
	}
}

func BenchmarkMCP(b *testing.B) {
	m, echo := newMachine(b), bin+"/echoserver"
	m.write(m.home+"/.claw/claw.yaml", "mcp: {echo: {command: ["+echo+"]}}")
	g := m.serve()
	for _, round := range [][2]int{{100, 2000}, {10_000, 100}, {100_000, 20}, {1_000_000, 100}} {
		size := round[0]
		all := []contender{
			caller(b, "direct", size, overStdio(b, m.command(echo))),
			caller(b, "claw mcp, over stdio", size, overStdio(b, newMachine(b).command("claw", "mcp", "--", echo))),
			caller(b, "claw serve, over HTTP", size, overHTTP(g)),
		}
		own := len(all)
		for _, argv := range commandLines(*peerProxies) {
			if size < 1_000_000 { // one peer refuses that, and another takes 15 s
				all = append(all, caller(b, filepath.Base(argv[0]), size, overStdio(b, newMachine(b).command(argv[0], append(argv[1:], echo)...))))
			}
		}
		times, fastest := race(fmt.Sprintf("An MCP call of %d B each way", size), round[1], all...), math.Inf(1)
		for _, peer := range times[own:] {
			fastest = min(fastest, peer.median)
		}
		if direct := times[0].median; size == 1_000_000 {
			goal("times a direct call", times[1].median/direct, "<=", 5)
		} else if len(times) > own {
			goal("of the time that the fastest peer adds", (times[1].median-direct)/(fastest-direct), "<=", map[bool]float64{true: 1. / 3, false: 1. / 8}[size == 100])
		}
	}
}

func BenchmarkAPI(b *testing.B) {
	g, bodies := newMachine(b).serve(), apiBodies(b)
	decide := func(name string, body func(int) string) contender {
		return contender{name, func(i int) time.Duration {
			return timed(func() { contains(b, g.request("agent", "POST /v1/decide", body(i))[:4], "200 ") })
		}}
	}
	commands := func(i int) string { return bodies[i%len(bodies)] }
	large, _ := json.Marshal(largeCommand(1_000_000)[0])
	race("The API", 300, decide("/v1/decide, real commands", commands), decide("/v1/decide, 1 MB", func(int) string { return string(large) }),
		contender{"from an answer to the waiting call's verdict", func(i int) time.Duration {
			id, resumed := approvalIn(b, g.request("agent", "POST /v1/decide", `{"tool": "x"}`)), make(chan string)
			go func() { resumed <- g.request("agent", "POST /v1/decide", `{"tool": "x", "wait": "1m"}`) }()
			time.Sleep(time.Duration(5+i%25) * time.Millisecond)
			return timed(func() {
				g.request("approver", "POST /v1/approvals/"+id+"/approve", "")
				contains(b, <-resumed, `"decision":"allow"`)
			})
		}})
	one, many := g.load(b, 1, 10_000, commands), g.load(b, 64, 20_000, commands)
	fmt.Printf("  decisions a second: %.0f from one client, %.0f from 64\n", one, many)
	goal("64 clients' throughput, times one's", many/one, ">=", 1.5)
}

// resident returns the gateway's memory in MB: all of it, and what is not its program's file.
func (m *machine) resident() (all, own float64) {
	status := m.read(fmt.Sprintf("/proc/%d/status", m.gateway()))
	for name, into := range map[string]*float64{"VmRSS:": &all, "RssAnon:": &own} {
		_, rest, _ := strings.Cut(status, name)
		_, _ = fmt.Sscan(rest, into)
	}
	return all / 1024, own / 1024
}

func BenchmarkMemory(b *testing.B) {
	m, commands := newMachine(b), realCommands(b)
	g := m.serve()
	show := func(when string) float64 {
		all, own := m.resident()
		fmt.Printf("  %-44s %10.1f %10.1f\n", when, all, own)
		return all
	}
	fmt.Println("\nThe gateway's memory in MB: resident, and of that not shared")
	m.hook("ls")
	time.Sleep(time.Second)
	goal("idle, in MB", show("idle"), "<=", 50)
	var sizes []float64
	for step, calls := 1, *logRecords/5; step <= 5; step++ {
		g.load(b, 8, calls, func(i int) string {
			c := commands[i%len(commands)]
			c.Session = fmt.Sprint(i % 10_000)
			text, _ := json.Marshal(c)
			return string(text)
		})
		sizes = append(sizes, show(fmt.Sprint("after ", step*calls, " calls in 10,000 sessions")))
	}
	goal("at the end, times that after a fifth", sizes[4]/sizes[0], "<=", 1.1)
	time.Sleep(20 * time.Second)
	goal("idle again, in MB", show("idle again"), "<=", 50)
}

func BenchmarkFleet(b *testing.B) {
	const clients, simple = 32, `{"tool": "Bash", "cwd": "/w", "args": {"command": "git status"}}`
	f, bodies := newFleet(b, 1, plain(b), ""), apiBodies(b)
	g, database := f.gateways[0], strings.Replace(f.url, "gateway", "admin", 1)
	g.request("agent", "POST /v1/decide", simple)
	if err := f.pg.Exec(database, "CREATE TABLE plain (id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, line TEXT)"); err != nil {
		b.Fatal(err)
	}
	record := strings.TrimSpace(g.claw("audit", "list", "--json", "--limit=1"))
	g.write(g.project+"/insert.sql", "INSERT INTO plain (line) VALUES ('"+strings.ReplaceAll(record, ":", " ")+"');")
	b.Setenv("DATABASE_URL", f.url)
	defer debug.SetGCPercent(debug.SetGCPercent(300)) // as claw does
	stores, _ := app.OpenStores(config.Home(g.home+"/.claw"), "", b.Logf)
	defer stores.Close()
	live := &app.Live{Stores: stores}
	inProcess := func(n int, calls []call.Call) float64 {
		var all sync.WaitGroup
		return float64(n) / timed(func() {
			for client := range clients {
				all.Go(func() {
					for i := client; i < n; i += clients {
						if pipeline, err := live.Gateway(); err != nil || pipeline.Judge(b.Context(), clawgateway.Request{Call: calls[i%len(calls)]}).Err != nil {
							b.Error("a call failed", err)
						}
					}
				})
			}
			all.Wait()
		}).Seconds()
	}
	simpleCall, calls := []call.Call{{Tool: "Bash", Cwd: "/w", Args: call.Args{"command": "git status"}}}, asCalls(realCommands(b))
	var rates [5][]float64
	for range 5 {
		out, err := exec.Command(f.pg.Bin+"/pgbench", "-n", "-c", fmt.Sprint(clients), "-j", "2", "-T", "3", "-f", g.project+"/insert.sql", database).CombinedOutput()
		_, rate, _ := strings.Cut(string(out), "tps = ")
		var inserts float64
		if _, malformed := fmt.Sscan(rate, &inserts); err != nil || malformed != nil {
			b.Fatalf("%v: %s", err, out)
		}
		for i, rate := range []float64{
			inserts, inProcess(25_000, simpleCall), g.load(b, clients, 25_000, func(int) string { return simple }),
			inProcess(10_000, calls), g.load(b, clients, 10_000, func(i int) string { return bodies[i%len(bodies)] }),
		} {
			rates[i] = append(rates[i], rate)
		}
	}
	fmt.Println("\nPostgreSQL with 32 clients: the median of 5 turns, a second")
	for i, name := range []string{"pgbench's inserts of one record's bytes", "git status, in process", "git status, over HTTP", "real commands, in process", "real commands, over HTTP"} {
		slices.Sort(rates[i])
		if fmt.Printf("  %-44s %10.0f\n", name, rates[i][2]); i > 0 {
			goal("of pgbench's rate", rates[i][2]/rates[0][2], ">=", 0.5)
		}
	}
	size, _ := exec.Command(f.pg.Bin+"/psql", database, "-Atc", "SELECT pg_total_relation_size('audit') / count(*), sum(length(line)) / count(*) FROM audit").Output()
	fmt.Printf("  bytes a record, stored|as text: %s", size)

	laptop := newMachine(b)
	laptop.write(laptop.home+"/.claw/claw.yaml", "gateway: "+g.url)
	laptop.write(laptop.home+"/.claw/gateway.token", g.tokens["agent"])
	race("A laptop under that gateway, on loopback", 600, laptop.process("claw-hook, warm", payloads("claude-code", realCommands(b)), "claw-hook", "claude-code"))
}

func asCalls(commands []realCall) (calls []call.Call) {
	for _, c := range commands {
		one := call.Call{Tool: c.Tool, Cwd: c.Cwd, Home: "/home/dev"}
		_ = one.Args.UnmarshalJSONFrom(jsontext.NewDecoder(bytes.NewReader(c.Args)))
		calls = append(calls, one)
	}
	return calls
}

func BenchmarkVerdict(b *testing.B) {
	calls := asCalls(realCommands(b))
	query, err := rego.New(rego.Query("data.p.deny"), rego.Module("p.rego", `package p
		deny contains "no" if input.program == "rm"`)).PrepareForEval(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	input, actions := rego.EvalParsedInput(ast.MustParseTerm(`{"program": "ls"}`).Value), 0
	under := func(added int) contender {
		m, rules := newMachine(b), "package claw\n"
		for i := range added / 2 {
			rules += fmt.Sprintf("deny contains \"p%d\" if { input.action == \"run\"; input.command.program == \"program%[1]d\" }\n", i)
			rules += fmt.Sprintf("deny contains \"h%d\" if { input.action == \"connect\"; endswith(input.url.host, \".host%[1]d.example\") }\n", i)
		}
		m.write(m.home+"/policies/added.rego", rules)
		stores, _ := app.OpenStores(config.Home(m.home), "", b.Logf)
		a, _ := app.New(stores, "")
		trial, err := a.Trial()
		if err != nil {
			b.Fatal(err)
		}
		return contender{fmt.Sprintf("5,000 real commands, with %d more rules", added), func(int) time.Duration {
			return timed(func() {
				actions = 0
				for _, c := range calls {
					facts, _ := trial.Finder.Find(c, trial.Declare(c))
					trial.Engine.Decide(b.Context(), facts, call.State{})
					actions += len(facts.Actions)
				}
			})
		}}
	}
	defer debug.SetGCPercent(debug.SetGCPercent(300)) // as claw does
	const evaluations = 100_000
	times := race("From text to verdict, in process", 9, under(0), under(1000), contender{"100,000 bare evaluations of one rule", func(int) time.Duration {
		return timed(func() {
			for range evaluations {
				_, _ = query.Eval(b.Context(), input)
			}
		})
	}})
	action, bare := 1000*times[0].median/float64(actions), 1000*times[2].median/evaluations
	fmt.Printf("  µs for each of %d actions: %.1f; for a bare evaluation: %.1f\n", actions, action, bare)
	goal("an action, times a bare evaluation", action/bare, "<=", 7)
	goal("with 1,000 more rules, times that", times[1].median/times[0].median, "<=", 1.2)
}

func BenchmarkRunning(b *testing.B) {
	m := newSkillMachine(b, "")
	m.run("", "cp", "-r", filepath.Join(testenv.Root(), "examples/skills/skills/word-count"), m.home+"/.claw/skills")
	session, err := mcp.NewClient(&mcp.Implementation{Name: "b"}, nil).Connect(b.Context(), &mcp.CommandTransport{Command: m.command("claw", "mcp")}, nil)
	if err != nil {
		b.Fatal(err)
	}
	defer session.Close()
	m.write(m.project+"/large", strings.Repeat("some text\n", 1_000_000))
	race("Tools that claw runs", 60,
		m.process("a Python skill, bare", func(int) string { return `{"text": "a b"}` }, "/usr/bin/python3", m.home+"/.claw/skills/word-count/main.py"),
		contender{"the same, confined, through claw mcp", func(int) time.Duration {
			return timed(func() {
				if result, err := session.CallTool(b.Context(), &mcp.CallToolParams{Name: "word-count", Arguments: object{"text": "a b"}}); err != nil || result.IsError {
					b.Fatal(show(result, err))
				}
			})
		}},
		m.cli("call", "word-count", "-p", "text=a b"), m.cli("call", "word-count", "-p", "text="+strings.Repeat("a ", 50_000)).named("claw call, with 100 KB"),
		m.cli("exec", "--", "true"), m.cli("exec", "--", "cat", "large").named("claw exec -- cat, of 10 MB"))
}

func (c contender) named(name string) contender { return contender{name, c.do} }
