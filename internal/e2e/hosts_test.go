//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"claw/audit"
	"claw/internal/testenv"
)

// An agent is a real host on a machine, driven by a scripted model.
type agent struct {
	*machine
	model *model
	// program and args run one turn.
	program string
	args    []string
	// shell makes a call of the host's shell tool.
	shell func(command string) toolCall
}

func shellTool(name, argument string) func(string) toolCall {
	return func(command string) toolCall { return toolCall{name, object{argument: command}} }
}

// newAgent takes hosts only from $CLAW_TEST_HOSTS, an npm install made for the tests.
func newAgent(t *testing.T, host, program string) *agent {
	t.Helper()
	a := &agent{machine: newMachine(t), model: newModel(t), program: filepath.Join(os.Getenv("CLAW_TEST_HOSTS"), "node_modules", ".bin", program)}
	if _, err := os.Stat(a.program); err != nil || !filepath.IsAbs(a.program) || !isolated {
		testenv.Missing(t, program+" in $CLAW_TEST_HOSTS, or a network namespace,")
	}
	a.env = append(a.env, "CI=1", "PATH="+filepath.Dir(testenv.Need(t, "node"))+":/usr/bin:/bin")
	a.run("", "git", "init")
	switch url := a.model.URL; host {
	case "claude-code":
		a.env = append(a.env, "ANTHROPIC_BASE_URL="+url, "ANTHROPIC_API_KEY=x", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1")
		a.args, a.shell = strings.Fields("-p go --permission-mode bypassPermissions"), shellTool("Bash", "command")
	case "codex":
		// Codex follows a link in its variable, and its shell may print before the hook does.
		a.run("", "ln", "-s", ".codex", a.home+"/linked")
		a.write(a.home+"/greeting", "echo Welcome")
		a.env = append(a.env, "CODEX_HOME="+a.home+"/linked", "SHELL=/bin/bash", "BASH_ENV="+a.home+"/greeting")
		a.write(a.home+"/.codex/config.toml", fmt.Sprintf(`model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false

[model_providers.mock]
name = "mock"
base_url = "%s/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
`, url))
		a.env = append(a.env, "MOCK_KEY=x")
		// Without --dangerously-bypass-hook-trust, so that claw's own trust step is tested.
		a.args, a.shell = strings.Fields("exec --dangerously-bypass-approvals-and-sandbox go"), shellTool("exec_command", "cmd")
	case "gemini":
		a.write(a.home+"/.gemini/settings.json", `{ // the user's own
  "security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}
}`)
		a.env = append(a.env, "GOOGLE_GEMINI_BASE_URL="+url, "GEMINI_API_KEY=x", "GEMINI_CLI_NO_RELAUNCH=true")
		a.args, a.shell = strings.Fields("-m gemini-2.5-flash --yolo --skip-trust -p go"), shellTool("run_shell_command", "command")
	case "openclaw":
		a.write(a.home+"/.openclaw/openclaw.json", fmt.Sprintf(`{
  update: {checkOnStart: false}, memory: {search: {provider: 'none'}}, // the user's own
  gateway: {mode: 'local', port: %s, auth: {mode: 'token', token: 'test-token'}},
  models: {catalogRefresh: {enabled: false}, providers: {mock: {baseUrl: '%s/v1', api: 'openai-completions', apiKey: 'x', models: [{id: 'm', name: 'm'}]}}},
  agents: {defaults: {model: 'mock/m', workspace: '%s'}},
}`, testenv.FreePort(t), url, a.project))
		a.env = append(a.env, "OPENCLAW_DISABLE_BONJOUR=1")
		a.args, a.shell = strings.Fields("agent --local --agent main -m go --json"), shellTool("exec", "command")
	}
	a.write(a.home+"/.claw/policies/test.rego", `package claw
deny contains "That file is off limits." if input.file.name == "denied"
require_approval contains "That file needs a yes." if startswith(input.file.name, "held")`)
	a.bin = a.home + "/bin"
	a.run("", "cp", "-rl", bin, a.bin)
	a.claw("install", host)
	return a
}

// turn has the agent run commands, and returns all that the model was told.
func (a *agent) turn(commands ...string) string {
	a.t.Helper()
	var script []toolCall
	for _, command := range commands {
		script = append(script, a.shell(command))
	}
	return a.play(script...)
}

func (a *agent) play(script ...toolCall) string {
	a.t.Helper()
	a.model.plan(script...)
	if out, _ := a.run("", "timeout", append([]string{"200", a.program}, a.args...)...); a.model.lastHeard() == "" {
		a.t.Fatalf("the host never asked the model: %s", out)
	}
	return a.model.lastHeard()
}

func (a *agent) expectFiles(want string) {
	a.t.Helper()
	var got []string
	for name := range strings.FieldsSeq("ordinary denied held held2 held3") {
		if _, err := os.Stat(filepath.Join(a.project, name)); err == nil {
			got = append(got, name)
		}
	}
	if strings.Join(got, " ") != want {
		a.t.Fatalf("the files are %v, want %s\n%s", got, want, a.claw("audit", "list"))
	}
}

// approver is a command with which the agent's turn waits for the person, who
// approves the one pending request meanwhile.
func (a *agent) approver() string {
	go func() {
		for range 2000 {
			if out, _ := a.run("", "claw", "approvals", "list", "--json"); a.read(a.project+"/waiting") != "" && out != "" {
				// The call has not run before the answer.
				if _, err := os.Stat(a.project + "/held"); err != nil {
					a.run("", "claw", "approvals", "approve", regexp.MustCompile(`"id":"(\w+)"`).FindStringSubmatch(out)[1])
				}
				a.run("", "touch", "answered")
				return
			}
			a.run("", "sleep", "0.1")
		}
	}()
	return "echo yes > waiting; timeout 9 sh -c 'until test -e answered; do sleep 0.1; done'"
}

func TestRealHosts(t *testing.T) {
	for host, program := range map[string]string{"claude-code": "claude", "codex": "codex", "gemini": "gemini", "openclaw": "openclaw"} {
		t.Run(host, func(t *testing.T) {
			t.Parallel()
			a := newAgent(t, host, program)
			a.write(a.home+"/.claw/claw.yaml", "secrets: {KEY: {from: 'env:KEY'}}")
			a.write(a.project+"/notes", "key: correct-horse-battery")
			a.run("", "env", "KEY=correct-horse-battery", bin+"/claw", "secret", "check")

			heard := a.turn("touch ordinary", "touch denied", "cat notes", "touch held", a.approver(), "touch held", "touch held2")
			a.expectFiles("ordinary held")
			contains(t, heard, "That file is off limits.", "claw approvals approve ", "repeat the call", "[claw:secret:KEY]")
			if strings.Contains(heard, "correct-horse") {
				t.Error("the model saw the secret")
			}
			if decisions, outcomes := a.records(audit.EventDecision), a.records(audit.EventOutcome); len(decisions) != 7 || len(outcomes) != 4 {
				t.Errorf("%d decisions and %d outcomes:\n%s", len(decisions), len(outcomes), a.claw("audit", "list"))
			}
			contains(t, a.claw("doctor"), "a probe went through its hook", "its last call came")

			// With the gateway killed and the policy broken, nothing runs.
			a.signal(a.gateway(), syscall.SIGKILL)
			a.write(a.home+"/.claw/policies/test.rego", "package claw\ndeny contains")
			contains(t, a.turn("touch denied", "touch held3"), "no working policy")
			a.expectFiles("ordinary held")

			// Nor does it when the hook itself is gone.
			a.claw("stop")
			a.run("", "rm", a.bin+"/claw-hook")
			a.turn("touch denied")
			a.expectFiles("ordinary held")
		})
	}
}

func TestOpenClawsOwnPrompt(t *testing.T) {
	t.Parallel()
	a := newAgent(t, "openclaw", "openclaw")
	gateway := a.command(a.program, "gateway", "run")
	testenv.Start(t, gateway)
	port := regexp.MustCompile(`port: (\d+)`).FindStringSubmatch(a.read(a.home + "/.openclaw/openclaw.json"))[1]
	chat := func(answer string, script ...toolCall) string {
		a.model.plan(script...)
		out, code := a.run("", "timeout", "200", testenv.Need(t, "node"), filepath.Join(testenv.Root(), "internal/e2e/testdata/chat.mjs"), port, answer)
		if code != 0 {
			t.Fatal(out)
		}
		return out + a.model.lastHeard()
	}

	contains(t, chat("deny", a.shell("touch held")), "asked: claw: allow exec?", "That file needs a yes.")
	a.expectFiles("")
	// The second call is covered by the grant, and the third comes through a wrapper.
	heard := chat("allow-always", a.shell("touch held"), a.shell("touch -c held"), toolCall{"tool_call", object{"id": "plugins", "args": object{"action": "disable", "pluginId": "claw"}}})
	a.expectFiles("held")
	if strings.Count(heard, "asked: ") != 1 {
		t.Errorf("the person was not asked once: %.500s", heard)
	}
	contains(t, a.claw("approvals", "grants")+a.claw("audit", "list"), a.project+"/held", "rejected", "approved")

	// With nobody to show the prompt to, the request goes to claw's queue, and the repeat gets its id.
	id := regexp.MustCompile(`claw approvals approve (\w+)`).FindStringSubmatch(chat("", a.shell("touch held2"), a.shell("touch held2")))
	if id == nil {
		t.Fatalf("the model got no id:\n%s", a.claw("audit", "list"))
	}
	a.claw("approvals", "approve", id[1])
	chat("", a.shell("touch held2"))
	a.expectFiles("held held2")
}
