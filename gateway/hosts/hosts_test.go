package hosts_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"claw/audit"
	"claw/gateway/app"
	"claw/gateway/config"
	"claw/gateway/hosts"
	"claw/gateway/review/history"
	"claw/gateway/wire"
)

type fixture struct {
	*hosts.Backend
	t    testing.TB
	home config.Home
}

func start(t testing.TB, rules string) fixture {
	t.Helper()
	home := config.Home(t.TempDir())
	stores, err := app.OpenStores(home, "", t.Logf)
	if err == nil {
		err = os.Mkdir(string(home)+"/policies", 0o700)
	}
	if err == nil {
		err = os.WriteFile(string(home)+"/policies/a.rego", []byte("package claw\n"+rules), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = stores.Close() })
	stores.Scrubber.Know("KEY", "FAKESECRET")
	return fixture{(&app.Live{Stores: stores}).Hooks(), t, home}
}

func (f fixture) ask(host, payload string) string {
	reply := f.Answer(f.t.Context(), wire.Request{Host: host, Dir: "/workspace/app", UserHome: "/home/dev", Payload: []byte(payload)})
	if len(reply.Stdout) > 0 && !json.Valid(reply.Stdout) {
		f.t.Errorf("stdout is no JSON: %s", reply.Stdout)
	}
	if stops := strings.Contains(string(reply.Stdout), "eason"); host == "codex" && stops != (reply.Code == wire.ExitBlock && len(reply.Stderr) > 1) {
		f.t.Errorf("exit %d with %q on stderr, for %s", reply.Code, reply.Stderr, reply.Stdout)
	} else if host == "codex" && !strings.HasPrefix(string(reply.Stderr), "claw denied this call: ") {
		return string(reply.Stdout)
	}
	return fmt.Sprint(string(reply.Stdout), strings.Repeat("failed", min(reply.Code, 1)))
}

// verdict reads a reply as its host would.
func verdict(reply string) string {
	switch {
	case strings.HasSuffix(reply, "failed"):
		return "failed"
	case strings.Contains(reply, `"ask"`), strings.Contains(reply, `"requireApproval"`):
		return "prompt"
	case strings.Contains(reply, "approvals approve"):
		return "queue"
	case strings.Contains(reply, "[claw:secret:KEY]") && !strings.Contains(reply, "FAKESECRET"):
		return "scrub"
	case strings.Contains(reply, "rotate it"):
		return "warn"
	case regexp.MustCompile(`"deny"|"block":true`).MatchString(reply):
		return "deny"
	case reply == "", reply == "{}\n", strings.Contains(reply, `"approved":true`):
		return "allow"
	}
	return reply
}

// testdata holds payloads captured from the real hosts.
func TestCapturedPayloads(t *testing.T) {
	answers := map[string]string{
		"prompt": "claude-code/pre-webfetch openclaw/automations_stream openclaw/plugins_disable",
		"queue":  "gemini/pre-webfetch openclaw/web_fetch openclaw/web_fetch_http_invoke openclaw/tool_call_inner openclaw/tool_call_outer openclaw/mcp_tool",
		"warn":   "claude-code/post-shell-failed",
	}
	files, _ := filepath.Glob("testdata/*/*.json")
	for _, file := range files {
		payload, _ := os.ReadFile(file)
		name, want := strings.TrimSuffix(strings.TrimPrefix(file, "testdata/"), ".json"), "allow"
		if strings.Contains(string(payload), "FAKESECRET") {
			want = "scrub"
		}
		for answer, names := range answers {
			if strings.Contains(" "+names+" ", " "+name+" ") {
				want = answer
			}
		}
		if got := verdict(start(t, "").ask(filepath.Dir(name), string(payload))); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
	if len(files) < 70 {
		t.Errorf("only %d payloads", len(files))
	}
}

// shells are each host's payload for a command.
var shells = map[string]string{
	"claude-code": `{"hook_event_name":"PreToolUse","session_id":"s","tool_use_id":"1","cwd":"/workspace/app","tool_name":"Bash","tool_input":{"command":%q}}`,
	"codex":       `{"hook_event_name":"PreToolUse","cwd":"/workspace/app","tool_name":"Bash","tool_input":{"command":%q}}`,
	"gemini":      `{"hook_event_name":"BeforeTool","cwd":"/workspace/app","tool_name":"run_shell_command","tool_input":{"command":%q}}`,
	"cursor":      `{"hook_event_name":"preToolUse","workspace_roots":["/workspace/app"],"tool_name":"Shell","tool_input":{"command":%q}}`,
	"copilot":     `{"cwd":"/workspace/app","toolName":"bash","toolArgs":{"command":%q}}`,
	"openclaw":    `{"hook":"before_tool_call","event":{"toolName":"exec","params":{"command":%q}}}`,
	"generic":     `{"name":"shell","arguments":{"command":%q}}`,
}

func TestOneActOneVerdict(t *testing.T) {
	f := start(t, "")
	for _, host := range hosts.Names() {
		for command, want := range map[string]string{"rm -r dist": "allow", "rm -r ../other": "queue", "cat ~/.ssh/id_rsa": "queue", "rm -rf ~": "deny"} {
			if host == "claude-code" && want == "queue" {
				want = "prompt"
			}
			if got := verdict(f.ask(host, fmt.Sprintf(shells[host], command))); got != want {
				t.Errorf("%s, %s: got %s, want %s", host, command, got, want)
			}
		}
		for _, payload := range []string{"", "[]", "{}", "null", fmt.Sprintf(shells[host], "ls")[1:]} {
			if reply := f.ask(host, payload); verdict(strings.TrimSuffix(reply, "failed")) != "deny" {
				t.Errorf("%s, %q: got %s", host, payload, reply)
			}
		}
	}
}

func TestTheModelDoesNotChooseTheWorkspace(t *testing.T) {
	f := start(t, "")
	for host, payload := range map[string]string{
		"codex": `{"hook_event_name":"PreToolUse","cwd":"/srv/other","tool_name":"Bash","tool_input":{"command":"rm a"}}`,
		"claude-code": `{"hook_event_name":"PreToolUse","transcript_path":"/home/dev/.claude/projects/-srv-app/1.jsonl","cwd":"/srv/app/sub",` +
			`"tool_name":"Bash","tool_input":{"command":"rm ../a /srv/other/a"}}`,
	} {
		reply := f.Answer(t.Context(), wire.Request{Host: host, Dir: "/srv/app", Project: "/srv", Payload: []byte(payload)})
		if text := string(reply.Stdout); !strings.Contains(text, "deletes /srv/other/a") || strings.Contains(text, "deletes /srv/app") {
			t.Errorf("%s: %s", host, text)
		}
	}
}

func TestCodexHearsOfALostOutcomeBesideAScrubbedOutput(t *testing.T) {
	f := start(t, "")
	if err := os.WriteFile(string(f.home)+"/audit", nil, 0o600); err != nil { // no log can be made there
		t.Fatal(err)
	}
	payload := `{"hook_event_name":"PostToolUse","tool_name":"Bash","tool_input":{"command":"cat a"},"tool_response":"FAKESECRET"}`
	told := string(f.Answer(t.Context(), wire.Request{Host: "codex", Dir: "/workspace/app", Payload: []byte(payload)}).Stderr)
	if !strings.Contains(told, "[claw:secret:KEY]") || !strings.Contains(told, "the call ran, but") {
		t.Errorf("got %q", told)
	}
}

func TestTheSessionsFolderStays(t *testing.T) {
	f := start(t, "")
	for _, host := range []string{"codex", "gemini"} {
		for command, want := range map[string]string{"mv /workspace/app /workspace/app2": "deny", "mv /workspace /tmp/w": "deny", "mv src lib": "allow"} {
			if got := verdict(f.ask(host, fmt.Sprintf(shells[host], command))); got != want {
				t.Errorf("%s, %s: got %s, want %s", host, command, got, want)
			}
		}
	}
}

func TestAnswerInTheHostsPrompt(t *testing.T) {
	f := start(t, `label contains "reset" if input.effects.discard
		deny contains "no" if { input.command.program == "make"; "reset" in input.labels }`)
	before := func(command string) string {
		return verdict(f.ask("claude-code", fmt.Sprintf(shells["claude-code"], command)))
	}
	if got := before("git reset --hard") + " " + before("make"); got != "prompt allow" {
		t.Fatal(got)
	}
	f.ask("claude-code", `{"hook_event_name":"PostToolUse","session_id":"s","tool_use_id":"1","tool_name":"Bash","tool_response":{}}`)
	if got := before("make") + " " + before("git reset --hard"); got != "deny prompt" {
		t.Fatal(got)
	}
	var events []string
	records, _, _ := audit.Filter{}.Last(t.Context(), f.Desk.Log.Store, 100)
	for _, record := range records {
		events = append(events, record.Event)
	}
	unknown := history.Unanswered(t.Context(), f.Desk.Log.Store, records)
	if got := strings.Join(events, " "); got != "decision decision answer outcome decision decision" || len(unknown) != 1 {
		t.Errorf("%s; %v", got, unknown)
	}
}

func FuzzAnswer(f *testing.F) {
	for _, payload := range shells {
		f.Add(fmt.Sprintf(payload, "ls"))
	}
	claw := start(f, "deny contains \"no\" if input.action == \"call\"")
	f.Fuzz(func(t *testing.T, payload string) {
		claw.t = t
		_, _ = wire.DecodeRequest([]byte(payload))
		wire.DecodeReply([]byte(payload))
		for _, host := range hosts.Names() {
			if reply := claw.ask(host, payload); strings.Contains(reply, "crashed") || strings.Contains(reply, `"approved":true`) {
				t.Errorf("%s: %s", host, reply)
			}
		}
	})
}
