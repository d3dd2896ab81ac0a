//go:build linux

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"claw/audit"
	"claw/internal/testenv"
)

// npmProgram returns a program from $CLAW_TEST_HOSTS, and puts node on the machine's PATH.
func (m *machine) npmProgram(name string) string {
	m.t.Helper()
	program := filepath.Join(os.Getenv("CLAW_TEST_HOSTS"), "node_modules", ".bin", name)
	if _, err := os.Stat(program); err != nil || !filepath.IsAbs(program) || !isolated {
		testenv.Missing(m.t, name+" in $CLAW_TEST_HOSTS, or a network namespace,")
	}
	m.env = append(m.env, "PATH="+filepath.Dir(testenv.Need(m.t, "node"))+":/usr/bin:/bin")
	return program
}

// listen starts a server on a free port, which stands for %s in its last argument.
func (m *machine) listen(program string, args ...string) (address string) {
	m.t.Helper()
	address = "127.0.0.1:" + testenv.FreePort(m.t)
	args[len(args)-1] = fmt.Sprintf(args[len(args)-1], address)
	testenv.Start(m.t, m.command(program, args...))
	testenv.Await(m.t, program, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return address
}

// serveMCP starts claw serve behind a shim that adds a token, and returns the shim's URL.
func (m *machine) serveMCP() string {
	token := strings.TrimSpace(m.claw("token", "create", "tester"))
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: m.listen("claw", "serve", "--listen=%s")})
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {}
	shim := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		r.Header.Set("Authorization", "Bearer "+token)
		proxy.ServeHTTP(w, r)
	}))
	m.t.Cleanup(func() { shim.CloseClientConnections(); shim.Close() })
	return shim.URL
}

func TestConformance(t *testing.T) {
	for revision, stateless := range map[string]string{"2025-11-25": "false", "2026-07-28": "true"} {
		t.Run(revision, func(t *testing.T) {
			m := newMachine(t)
			suite := m.npmProgram("conformance")
			server := m.listen(bin+"/everything-server", "-stateless="+stateless, "-http=%s")
			m.write(m.home+"/.claw/claw.yaml", "builtin: false\ndefault: allow\nmcp: {es: {url: 'http://"+server+"'}}")
			out, code := m.run("", suite, "server", "--url", m.serveMCP()+"/mcp/es", "--requirements", revision)
			if t.Log(out[strings.LastIndex(out, "=== SUMMARY")+1:]); code != 0 || len(m.records(audit.EventDecision)) < 10 {
				t.Errorf("exit %d: %s", code, out)
			}
		})
	}
}

// A sampler is a client of the official SDK that can sample, and counts progress.
type sampler struct {
	*mcp.ClientSession
	t        *testing.T
	progress atomic.Int32
}

func connect(t *testing.T, transport mcp.Transport) *sampler {
	t.Helper()
	s := &sampler{t: t}
	client := mcp.NewClient(&mcp.Implementation{Name: "sdk", Version: "1"}, &mcp.ClientOptions{
		CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) { //nolint:staticcheck // older servers use it
			return &mcp.CreateMessageResult{Model: "m", Role: "assistant", Content: &mcp.TextContent{Text: "a sample"}}, nil //nolint:staticcheck // as above
		},
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: object{"name": "Ada"}}, nil
		},
		ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { s.progress.Add(1) },
	})
	var err error
	if s.ClientSession, err = client.Connect(t.Context(), transport, nil); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func show(result any, err error) string {
	text, _ := json.Marshal(result)
	return fmt.Sprint(string(text), err)
}

func (s *sampler) call(tool string, args object) string {
	params := &mcp.CallToolParams{Name: tool, Arguments: args}
	params.SetProgressToken("p")
	return show(s.CallTool(s.t.Context(), params))
}

func TestRealServers(t *testing.T) {
	for _, way := range []string{"wrapped", "all", "http", "http-all", "remote"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			files, everything := m.npmProgram("mcp-server-filesystem"), m.npmProgram("mcp-server-everything")
			m.env = append(m.env, "KEY=correct-horse-battery", "CANARY=planted")
			m.write(m.home+"/.ssh/id_rsa", "private")
			m.write(m.home+"/.claw/claw.yaml", fmt.Sprintf(`
allow: [trigger-*, get-env]
deny: [move_file]
approvals: {wait: 100ms}
secrets: {KEY: {from: 'env:KEY', servers: [everything]}}
mcp:
  filesystem: {command: [%s, %s, %s]}
  everything: {command: [%s, stdio]}
  broken: {command: [/bin/false]}`, files, m.project, m.home, everything))
			stdio := func(args ...string) *sampler {
				return connect(t, &mcp.CommandTransport{Command: m.command("claw", append([]string{"mcp"}, args...)...)})
			}
			var f, e *sampler
			var fs, es string
			switch way {
			case "wrapped":
				f, e = stdio("--", files, m.project, m.home), stdio("everything")
			case "all":
				f, fs, es = stdio(), "filesystem__", "everything__"
				e = f
			case "http":
				base := m.serveMCP()
				f, e = connect(t, &mcp.StreamableClientTransport{Endpoint: base + "/mcp/filesystem"}), connect(t, &mcp.StreamableClientTransport{Endpoint: base + "/mcp/everything"})
			case "http-all":
				f, fs, es = connect(t, &mcp.StreamableClientTransport{Endpoint: m.serveMCP() + "/mcp"}), "filesystem__", "everything__"
				e = f
			case "remote":
				base, outer := m.serveMCP(), m.project+"/outer"
				m.write(outer+"/claw.yaml", "builtin: false\ndefault: allow")
				f, e = stdio("--home", outer, "--url", base+"/mcp/filesystem"), stdio("--home", outer, "--url", base+"/mcp/everything")
			}

			tools := show(f.ListTools(t.Context(), nil))
			contains(t, tools, `"`+fs+`read_text_file"`)
			contains(t, f.call(fs+"write_file", object{"path": m.project + "/a", "content": "hello"}), "Successfully")
			contains(t, f.call(fs+"read_text_file", object{"path": m.project + "/a"}), `"hello"`)
			contains(t, f.call(fs+"read_text_file", object{"path": m.home + "/.ssh/id_rsa"}), `"isError":true`, "approvals approve")
			contains(t, f.call(fs+"move_file", object{"source": m.project + "/a", "destination": m.project + "/b"}), `"isError":true`, "deny list")

			contains(t, e.call(es+"echo", object{"message": "hi"}), "Echo: hi")
			contains(t, e.call(es+"trigger-long-running-operation", object{"duration": 0.3, "steps": 3}), "completed")
			contains(t, e.call(es+"trigger-sampling-request", object{"prompt": "x"}), "a sample")
			contains(t, e.call(es+"trigger-elicitation-request", object{}), "Ada")
			env := e.call(es+"get-env", object{})
			contains(t, env, "[claw:secret:KEY]")
			contains(t, show(e.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "demo://resource/dynamic/text/1"})), "Resource 1")
			contains(t, show(e.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: es + "simple-prompt"})), "simple prompt")
			if strings.Contains(tools, "move_file") || strings.Contains(env, "planted") || e.progress.Load() < 2 {
				t.Errorf("%d notices of progress; environment %s; tools %s", e.progress.Load(), env, tools)
			}
			contains(t, m.claw("audit", "list"), "filesystem__write_file", "everything__resources/read")
			contains(t, m.claw("call", "filesystem__read_text_file", "-p", "path="+m.project+"/a"), "hello")
		})
	}
}

func TestStatelessServer(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	server := m.listen(bin+"/everything-server", "-http=%s")
	m.write(m.home+"/.claw/claw.yaml", fmt.Sprintf("allow: true\nmcp: {remote: {url: 'http://%s'}, local: {command: [%s/everything-server]}}", server, bin))
	for _, transport := range []mcp.Transport{&mcp.CommandTransport{Command: m.command("claw", "mcp")}, &mcp.StreamableClientTransport{Endpoint: m.serveMCP() + "/mcp"}} {
		s := connect(t, transport)
		contains(t, s.InitializeResult().ProtocolVersion+show(s.ListTools(t.Context(), nil)), "2026-07-28", "remote__test_simple_text")
		for _, server := range []string{"remote__", "local__"} {
			contains(t, s.call(server+"test_input_required_result_elicitation", object{}), "Ada")
			contains(t, s.call(server+"test_x_mcp_header", object{"region": "né"}), "né")
		}
	}
	if decisions := m.records(audit.EventDecision); len(decisions) != 8 {
		t.Errorf("a call of two rounds is one call, but the log has:\n%s", m.claw("audit", "list"))
	}
}

func TestServerMovedBehindClaw(t *testing.T) {
	t.Parallel()
	a := newAgent(t, "claude-code", "claude")
	a.write(a.home+"/.claude.json", fmt.Sprintf(`{"mcpServers": {"files": {"command": %q, "args": [%q]}}}`, a.npmProgram("mcp-server-filesystem"), a.project))
	contains(t, a.claw("install", "claude-code", "--mcp"), "files goes behind claw")
	write := func(name string) toolCall {
		return toolCall{"mcp__files__write_file", object{"path": a.project + "/" + name, "content": "x"}}
	}
	contains(t, a.play(write("ordinary"), write("denied"), write("held"), a.shell(a.approver()), write("held")), "That file is off limits.")
	a.expectFiles("ordinary held")
	if decisions, outcomes := a.records(audit.EventDecision), a.records(audit.EventOutcome); len(decisions) != 5 || len(outcomes) != 3 {
		t.Errorf("each call is recorded once, but the log has:\n%s", a.claw("audit", "list"))
	}

	// Without the hook, the proxy guards alone.
	a.run("", "rm", a.home+"/.claude/settings.json")
	contains(t, a.play(write("denied")), "That file is off limits.")
	a.claw("uninstall", "claude-code")
	a.play(write("denied"))
	a.expectFiles("ordinary denied held")
}
