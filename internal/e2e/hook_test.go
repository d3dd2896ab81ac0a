//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"claw/audit"
	"claw/internal/testenv"
	"claw/policies/call"
)

func (m *machine) payload(command string) string {
	text, _ := json.Marshal(map[string]any{
		"hook_event_name": "PreToolUse", "session_id": "s", "cwd": m.project, "tool_use_id": command[:min(len(command), 40)],
		"tool_name": "Bash", "tool_input": map[string]string{"command": command},
	})
	return string(text)
}

// hook returns what claw-hook prints for a command, and its exit code.
func (m *machine) hook(command string, flags ...string) string {
	out, code := m.run(m.payload(command), "claw-hook", append([]string{"claude-code"}, flags...)...)
	return fmt.Sprint(out, code)
}

func TestRacingHooksStartOneGateway(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.env = append(m.env, "PLANTED=1")
	var hooks sync.WaitGroup
	for range 50 {
		hooks.Go(func() {
			if out := m.hook("ls"); out != "0" {
				t.Error(out)
			}
		})
	}
	hooks.Wait()
	testenv.Await(t, "the gateway", func() bool { return len(m.records(audit.EventPolicy)) > 0 })
	if starts, calls := m.records(audit.EventStart), m.records(audit.EventDecision); len(starts) != 1 || len(calls) != 50 {
		t.Errorf("%d starts and %d decisions", len(starts), len(calls))
	}
	if env := m.read(fmt.Sprintf("/proc/%d/environ", m.gateway())); strings.Contains(env, "PLANTED") || !strings.Contains(env, "HOME=") {
		t.Errorf("the gateway's environment is %q", env)
	}
	if info, err := os.Stat(m.home + "/.claw/claw.sock"); err != nil || info.Mode().Perm()&0o77 != 0 {
		t.Errorf("the socket: %v, %v", info, err)
	}
	contains(t, m.claw("stop")+m.claw("stop")+m.claw("audit", "verify"), "stopped the gateway", "no gateway is running", "ok: 53 records")
}

func TestReload(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	rules := m.home + "/.claw/policies/a.rego"
	contains(t, m.hook("make"), "0")
	m.write(rules, "package claw\ndeny contains \"No make.\" if input.command.program == \"make\"")
	contains(t, m.hook("make"), "No make.")

	m.write(rules, "package claw\ndeny contains")
	contains(t, m.hook("make"), "No make.", `"systemMessage":"claw: your last edit does not load`, "a.rego:2")
	if out := m.hook("ls"); out != "0" {
		t.Errorf("the person is told once, but got %s", out)
	}
	doctor, _ := m.run("", "claw", "doctor")
	contains(t, doctor+m.claw("audit", "list"), "PROBLEM  gateway      your last edit does not load", "policy does not load: "+rules)

	m.signal(m.gateway(), syscall.SIGKILL)
	contains(t, m.hook("ls"), `"deny"`, "no working policy", "a.rego:2", "\n2")
	m.write(rules, "package claw")
	m.write(m.home+"/.claw/claw.yaml", "mode: observe")
	if out := m.hook("rm -rf ~"); out != "0" {
		t.Errorf("observe mode got %s", out)
	}
	decisions := m.records(audit.EventDecision)
	if last := decisions[len(decisions)-1]; *last.Verdict != call.Deny || last.Mode != "observe" {
		t.Errorf("observe mode recorded %+v", last)
	}
	contains(t, m.hook("echo "+strings.Repeat("a", 1<<20)), `"deny"`, "limit")
	doctor, _ = m.run("", "claw", "doctor")
	contains(t, doctor, "NOTHING IS ENFORCED")
}

func TestHungGatewayDeniesInTime(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.hook("ls")
	m.signal(m.gateway(), syscall.SIGSTOP)
	contains(t, m.hook("ls"), "did not come in time", "claw stop\n2")
	m.claw("stop")
	if out := m.hook("ls"); out != "0" {
		t.Error(out)
	}
}

func TestUpgradeReplacesTheGateway(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.bin = m.home + "/bin"
	install := func(program string) {
		if out, code := m.run("", "install", "-D", bin+"/"+program, m.bin+"/"+program); code != 0 {
			t.Fatal(out)
		}
	}
	install("claw-hook")
	contains(t, m.hook("ls"), "install claw beside claw-hook\n2")
	install("claw")
	m.hook("ls")
	old := m.gateway()
	install("claw")
	if out := m.hook("ls"); out != "0" || m.gateway() == old {
		t.Errorf("got %s from process %d", out, old)
	}
}

func TestIdleGatewayEnds(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.claw("serve", "--for-hooks", "--idle", "100ms")
	contains(t, m.claw("audit", "list"), "it was idle")
}

func TestLongHome(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	home := m.home + strings.Repeat("/a long folder", 20)
	m.env = append(m.env, "CLAW_HOME="+home)
	contains(t, m.hook("git reset --hard"), `"ask"`, "--home '"+home+"' approvals grant")
	contains(t, m.claw("stop"), "stopped")
}

func TestBadInputDenies(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	good := m.payload("ls")
	for payload, cause := range map[string]string{
		"":                                       "it is empty",
		good[:len(good)/2]:                       "unexpected EOF",
		"ls":                                     "invalid character",
		`{"tool_name":"Read",` + good[1:]:        "appears twice",
		strings.Replace(good, "PreTool", "X", 1): "does not know the event",
		m.payload(strings.Repeat("x", 20<<20)):   "limit of 16 MiB",
	} {
		for _, argv := range [][]string{{"claw-hook", "codex"}, {"claw", "hook", "codex"}} {
			if out, code := m.run(payload, argv[0], argv[1:]...); code != 2 || !strings.Contains(out, cause) {
				t.Errorf("%v on %.40q: exit %d: %s", argv, payload, code, out)
			}
		}
	}
	contains(t, m.hook("ls", "--wrong"), "usage:", "\n2")
	m.claw("stop")
	// A limit on the size of files stands in for a full disk.
	out, code := m.run(good, "sh", "-c", "ulimit -f 1; "+bin+"/claw-hook codex")
	contains(t, fmt.Sprint(out, code), `"permissionDecision":"deny"`, "free some disk space")
}
