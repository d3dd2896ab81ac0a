//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	jsonv2 "github.com/go-json-experiment/json"

	"claw/audit"
	"claw/internal/testenv"
)

// writeLog makes a log of n decisions, two seconds apart, drawn from samples. It returns the first call's id.
func (m *machine) writeLog(n int, samples []audit.Record) (firstID string) {
	random, head, began := rand.New(rand.NewPCG(1, 2)), audit.Start(audit.NewLogID()), time.Now().Add(-2*time.Second*time.Duration(n))
	var segment []byte
	for i, first := 0, 1; i < n; i++ {
		entry, at := samples[random.IntN(len(samples))].Entry, began.Add(2*time.Second*time.Duration(i))
		entry.CallID, entry.Call.Session, entry.State.Time = fmt.Sprintf("%016x", random.Uint64()), fmt.Sprint("s", i/100), at
		if entry.Approval != nil {
			entry.Approval.ID = entry.CallID[6:]
		} else if firstID == "" {
			firstID = entry.CallID
		}
		body, _ := jsonv2.Marshal(entry)
		if segment, head = head.Extend(segment, body, at); len(segment) >= audit.DefaultSegmentBytes || i == n-1 {
			m.write(fmt.Sprintf("%s/.claw/audit/%012d.jsonl", m.home, first), string(segment))
			segment, first = segment[:0], i+2
		}
	}
	return firstID
}

func BenchmarkReview(b *testing.B) {
	testenv.Need(b, "jq")
	small, large, bodies := newMachine(b), newMachine(b), apiBodies(b)
	g := newMachine(b).serve()
	g.load(b, 4, len(bodies), func(i int) string { return bodies[i%len(bodies)] })
	samples := g.records(audit.EventDecision)
	var cases strings.Builder
	for _, r := range samples {
		text, _ := jsonv2.Marshal(object{"call": r.Call, "expect": []string{"allow", "require_approval", "deny"}})
		cases.Write(append(text, '\n'))
	}
	small.write(small.project+"/real.jsonl", cases.String())
	smallID, largeID := small.writeLog(10_000, samples), large.writeLog(*logRecords, samples)
	race("claw policy test", 10, small.cli("policy", "test", testenv.Root()+"/examples/cookbook/daily-quota").named("one example"), small.cli("policy", "test", "real.jsonl").named("5,000 real commands"))

	// A gateway would have made the indexes.
	small.claw("audit", "show", smallID)
	large.claw("audit", "show", largeID)
	times := race("Look-ups in a log of 10,000 records, and in the large one", 40,
		small.cli("audit", "show", smallID).named("show, small"), large.cli("audit", "show", largeID).named("show, large"),
		small.cli("audit", "list", "--since", "1h").named("list --since 1h, small"), large.cli("audit", "list", "--since", "1h").named("list --since 1h, large"))
	goal("show, large by small", times[1].median/times[0].median, "<=", 1.5)
	goal("--since 1h, large by small", times[3].median/times[2].median, "<=", 1.5)

	peak := 0.0
	whole := func(m *machine, args ...string) contender {
		return contender{"claw " + strings.Join(args, " "), func(int) time.Duration {
			// A child of this large process would start with its peak, so a shell comes between.
			cmd := m.command("sh", append([]string{"-c", `"$@" >/dev/null & while [ -e /proc/$!/status ] && now=$(grep VmHWM /proc/$!/status); do last=$now; sleep 0.05; done; wait $! && echo $last`, "sh", bin + "/claw"}, args...)...)
			var out []byte
			var err error
			took := timed(func() { out, err = cmd.Output() })
			var kb float64
			if _, _ = fmt.Sscanf(string(out), "VmHWM: %f", &kb); err != nil {
				b.Fatal(args, err)
			}
			peak = max(peak, kb/1024)
			return took
		}}
	}
	shell := func(script string) contender {
		return large.process(script, nil, "sh", "-c", "cd ~/.claw/audit; "+script)
	}
	times = race(fmt.Sprint("A log of ", *logRecords, " records"), 1,
		shell("sha256sum *.jsonl"), whole(large, "audit", "verify"),
		shell(`jq -c 'select(.decision == "require_approval")' *.jsonl`),
		whole(large, "audit", "list", "--json", "-n0", "--verdict", "require_approval"), whole(large, "audit", "list", "--json", "-n0", "--verdict", "allow"),
		whole(large, "audit", "list", "-n0", "--host", "github.com"), whole(large, "audit", "stats"), whole(large, "audit", "report"),
		whole(large, "audit", "export"), whole(large, "audit", "export", "--format", "csv"), whole(large, "policy", "replay"), whole(large, "policy", "suggest"))
	goal("verify, times sha256sum", times[1].median/times[0].median, "<=", 3)
	goal("a filtered list, times jq's speed", times[2].median/times[3].median, ">=", 5)

	folder := &audit.Folder{Dir: large.home + "/.claw/audit"}
	if err := folder.Tidy(b.Context()); err != nil {
		b.Fatal(err)
	}
	times = race("The same, compressed", 3, shell("sha256sum *.jsonl*"), whole(large, "audit", "verify"), whole(large, "audit", "list", "--json", "-n0", "--verdict", "require_approval"))
	goal("verify, times sha256sum of the compressed files", times[1].median/times[0].median, "<=", 3)
	goal("the most memory of any, in MB", peak, "<=", 200)
	race("A log of 10,000 records", 10, small.cli("audit", "verify"), small.cli("audit", "list"), small.cli("audit", "stats"), small.cli("audit", "report"), small.cli("audit", "export"), small.cli("policy", "replay"))
}
