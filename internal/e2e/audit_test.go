//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"claw/audit"
	"claw/gateway/wire"
	"claw/internal/testenv"
)

func TestKillsLoseNoAcknowledgedRecord(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write(m.home+"/.claw/claw.yaml", "audit: {segment_kb: 64, checkpoint_every: 5ms, compress_after: 1ms}")
	address, random := wire.Gateway{Home: m.home + "/.claw"}, rand.New(rand.NewPCG(1, 2))
	var acknowledged sync.Map
	for round := range 200 {
		serve := m.command("claw", "serve", "--listen=")
		if err := serve.Start(); err != nil {
			t.Fatal(err)
		}
		var calls sync.WaitGroup
		var killed atomic.Bool
		answered := make(chan bool, 1)
		for client := range 4 {
			calls.Go(func() {
				for n := 0; !killed.Load(); n++ {
					session := fmt.Sprint(round, "-", client, "-", n)
					payload := fmt.Sprintf(`{"tool": "Bash", "session": %q, "args": {"command": "echo %s"}}`, session, strings.Repeat("word ", 300*client))
					reply, err := address.Ask(wire.Request{Host: "generic", Payload: []byte(payload)}.Encode(), time.Now().Add(time.Minute))
					if err != nil {
						time.Sleep(2 * time.Millisecond)
						continue
					} else if !strings.Contains(string(reply.Stdout), `"allow":true`) {
						t.Errorf("%s", reply.Stdout)
					}
					acknowledged.Store(session, true)
					select {
					case answered <- true:
					default:
					}
				}
			})
		}
		<-answered
		testenv.Await(t, "the first checkpoint", func() bool { _, err := os.Stat(address.Home + "/checkpoints/latest"); return err == nil })
		time.Sleep(time.Duration(random.IntN(15_000)) * time.Microsecond)
		_ = serve.Process.Signal(syscall.SIGKILL)
		_ = serve.Wait()
		killed.Store(true)
		calls.Wait()
		m.claw("audit", "verify")
	}
	for _, r := range m.records(audit.EventDecision) {
		acknowledged.Delete(r.Call.Session)
	}
	acknowledged.Range(func(session, _ any) bool {
		t.Errorf("the record of %s is lost", session)
		return true
	})
	if alarms := m.records(audit.EventAlarm); len(alarms) > 0 {
		t.Error(alarms[0].Reason)
	}
}

// The verifier in testdata follows docs/audit-format.md, and shares no code with claw.
func TestASecondVerifierAgrees(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write(m.home+"/.claw/claw.yaml", "audit: {segment_kb: 1, compress_after: 1ms}")
	for range 5 {
		m.exec("echo", "é\u2028")
	}
	m.write(m.project+"/checkpoint", m.claw("audit", "checkpoint"))
	verify := func() string {
		out, _ := m.run("", testenv.Need(t, "node"), testenv.Root()+"/internal/e2e/testdata/verify.mjs", m.home+"/.claw/audit", "checkpoint", strings.TrimSpace(m.claw("audit", "key")))
		return out
	}
	if out := verify(); strings.Contains(out, "zstdDecompressSync") {
		testenv.Missing(t, "Node 24")
	}
	contains(t, verify()+m.claw("audit", "verify"), "10 records verify", "ok: 10 records")
	m.run("", "sh", "-c", "rm $(ls ~/.claw/audit/*.jsonl | tail -1)")
	contains(t, verify(), "does not hold")
}
