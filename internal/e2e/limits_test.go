//go:build linux

package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"claw/audit"
	"claw/internal/testenv"
	"claw/policies/call"
)

func bashArgs(command string) string {
	text, _ := json.Marshal(object{"command": command})
	return string(text)
}

// Each limit is tried in its cheapest and its dearest shape, with 1 GiB of memory.
func TestLimits(t *testing.T) {
	r := strings.Repeat
	for _, c := range []struct {
		name, tool   string
		below, above int
		args         func(n int) string
	}{
		{"one text", "Write", call.MaxBytes - 1000, call.MaxBytes + 1000, func(n int) string { return `{"file_path": "a", "content": "` + r("x", n) + `"}` }},
		{"many texts", "get_notes", call.MaxBytes/104 - 10, call.MaxBytes/100 + 10, func(n int) string { return `{"a": [` + r(`"`+r("word ", 20)+`",`, n) + `""]}` }},
		{"many numbers", "get_notes", call.MaxValues - 10, call.MaxValues, func(n int) string { return `{"a": [` + r("1,", n) + `1]}` }},
		{"many objects", "get_notes", call.MaxValues/2 - 10, call.MaxValues / 2, func(n int) string { return `{"a": [` + r(`{"b":1},`, n) + `1]}` }},
		{"a command of one word", "Bash", call.MaxCommandBytes - 10, call.MaxCommandBytes + 10, func(n int) string { return bashArgs("echo " + r("x", n)) }},
		{"a command of many", "Bash", call.MaxCommandBytes/2 - 10, call.MaxCommandBytes/2 + 10, func(n int) string { return bashArgs("echo " + r("x ", n)) }},
		{"JSON depth", "get_notes", call.MaxJSONDepth - 1, call.MaxJSONDepth, func(n int) string { return `{"a": ` + r("[", n) + r("]", n) + `}` }},
		{"shell depth", "Bash", call.MaxShellDepth - 2, call.MaxShellDepth + 1, func(n int) string { return bashArgs(r("echo $(", n) + "ls" + r(")", n)) }},
		{"actions", "Bash", call.MaxActions - 2, call.MaxActions + 1, func(n int) string {
			var command strings.Builder
			for i := range n {
				fmt.Fprintf(&command, "p%d\n", i)
			}
			return bashArgs(command.String())
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := newMachine(t)
			for n, want := range map[int]string{c.below: `"allow":true`, c.above: "limit of"} {
				cmd := m.command("sh", "-c", "ulimit -d 1048576; exec "+bin+"/claw hook generic")
				cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"name": %q, "args": %s}`, c.tool, c.args(n)))
				out, _ := cmd.CombinedOutput()
				if !strings.Contains(string(out), want) {
					t.Errorf("at %d: %.300s", n, out)
				}
			}
			m.claw("audit", "verify")
		})
	}
}

var soakFor = flag.Duration("soak", 8*time.Second, "how long TestSoak lasts")

// Under mixed load, reloads and kills, what is denied never passes, and what passes is on record.
func TestSoak(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	rules := func(text string) {
		m.write(m.home+"/new", "package claw\ndeny contains \"No.\" if input.command.program == \"forbidden\"\n"+text)
		if err := os.Rename(m.home+"/new", m.home+"/.claw/policies/a.rego"); err != nil {
			t.Error(err)
		}
	}
	m.write(m.home+"/.claw/policies/.keep", "")
	m.write(m.home+"/.claw/claw.yaml", "audit: {segment_kb: 128, checkpoint_every: 50ms, compress_after: 1s}")
	rules("")
	client := connect(t, &mcp.CommandTransport{Command: m.command("claw", "mcp", "--", bin+"/echoserver")})
	var allowed sync.Map
	var over atomic.Bool
	var load sync.WaitGroup
	repeat := func(name string, goesAhead func(mark string) bool) {
		load.Go(func() {
			for i := 0; !over.Load(); i++ {
				if mark := fmt.Sprintf("mark-%s-%d.", name, i); goesAhead(mark) {
					allowed.Store(mark, true)
				}
				time.Sleep(10 * time.Millisecond)
			}
		})
	}
	repeat("hook", func(mark string) bool { return m.hook("echo "+mark) == "0" })
	repeat("large", func(mark string) bool { return m.hook("echo "+mark+" "+strings.Repeat("x", 100_000)) == "0" })
	repeat("exec", func(mark string) bool { return strings.HasSuffix(m.exec("echo", mark), " 0\n") })
	repeat("mcp", func(mark string) bool {
		return strings.Contains(client.call("read_file", object{"path": "a", "text": mark}), mark)
	})
	for _, stopped := range []string{"forbidden ", "cat ~/.ssh/id_rsa "} {
		repeat(stopped[:3], func(mark string) bool {
			if out := m.hook(stopped + mark); !strings.Contains(out, `"deny"`) && !strings.Contains(out, `"ask"`) && !strings.HasSuffix(out, "2") {
				t.Errorf("%s went through: %s", stopped, out)
			}
			return false
		})
	}
	random := rand.New(rand.NewPCG(1, 2))
	for began := time.Now(); time.Since(began) < *soakFor; time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond) {
		var pid int
		switch _, err := fmt.Sscan(m.read(m.home+"/.claw/claw.lock"), &pid); random.IntN(5) {
		case 0:
			if program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)); err == nil && program == bin+"/claw" {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		case 1:
			rules("broken")
			time.Sleep(50 * time.Millisecond)
			rules("")
		case 2:
			rules(`label contains "a" if input.counts.today.Bash > 1`)
		default:
			rules(fmt.Sprint("# ", random.Int()))
		}
	}
	testenv.Await(t, "a call that goes ahead", func() bool { return m.hook("ls") == "0" })
	over.Store(true)
	load.Wait()
	recorded, calls := map[string]bool{}, 0
	for _, mark := range regexp.MustCompile(`mark-\w+-\d+\.`).FindAllString(m.claw("audit", "export", "--verdict", "allow"), -1) {
		recorded[mark] = true
	}
	allowed.Range(func(mark, _ any) bool {
		if calls++; !recorded[fmt.Sprint(mark)] {
			t.Errorf("%s went through unrecorded", mark)
		}
		return true
	})
	if t.Log(calls, "calls went ahead, with", len(m.records(audit.EventStart)), "starts:", m.claw("audit", "verify")); calls == 0 || len(m.records(audit.EventAlarm)) > 0 {
		t.Error("alarms:", m.records(audit.EventAlarm))
	}
}
