//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// Each benchmark here makes a fixed number of calls, and prints its own table:
//
//	go test ./internal/e2e -run '^$' -bench . -benchtime 1x -timeout 1h -hooks 'A;B' -proxies 'A --;B --'

var (
	peerHooks   = flag.String("hooks", "", "peers' hooks for Claude Code, as command lines with ; between them")
	peerProxies = flag.String("proxies", "", "peers' MCP proxies, likewise")
	logRecords  = flag.Int("records", 1_000_000, "the size of the large log, and the calls that memory is watched over")
)

func commandLines(list string) (lines [][]string) {
	for line := range strings.SplitSeq(list, ";") {
		if argv := strings.Fields(line); len(argv) > 0 {
			lines = append(lines, argv)
		}
	}
	return lines
}

// A contender does its i-th piece of work, and returns how long that took.
type contender struct {
	name string
	do   func(i int) time.Duration
}

// A timing is in milliseconds.
type timing struct{ median, p99 float64 }

// race has the contenders take turns, so that a slow minute is everyone's.
func race(title string, n int, contenders ...contender) []timing {
	turn := min(20, max(1, n/10))
	times := make([][]time.Duration, len(contenders))
	for from := 0; from < n; from += turn {
		for c, one := range contenders {
			for i := from; i < from+turn; i++ {
				times[c] = append(times[c], one.do(i))
			}
		}
	}
	fmt.Printf("\n%s, %d times: median and p99 in ms\n", title, n)
	var timings []timing
	for c, all := range times {
		slices.Sort(all)
		timings = append(timings, timing{all[len(all)/2].Seconds() * 1000, all[len(all)*99/100].Seconds() * 1000})
		fmt.Printf("  %-44s %10.3f %10.3f\n", contenders[c].name, timings[c].median, timings[c].p99)
	}
	return timings
}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

// goal prints a figure beside the bound that it should keep, as in "<=" 3.
func goal(what string, got float64, relation string, bound float64) {
	met := map[string]bool{"<=": got <= bound, ">=": got >= bound}[relation]
	fmt.Printf("  GOAL %-6s %s: %.3g, goal %s %.3g\n", map[bool]string{true: "met", false: "MISSED"}[met], what, got, relation, bound)
}

// process is a contender that starts a program each time.
func (m *machine) process(name string, stdin func(i int) string, argv ...string) contender {
	return contender{name, func(i int) time.Duration {
		text := ""
		if stdin != nil {
			text = stdin(i)
		}
		cmd := m.command(argv[0], argv[1:]...)
		if cmd.Stdin = strings.NewReader(text); stdin == nil {
			cmd.Stdin = nil
		}
		var stderr strings.Builder
		cmd.Stderr = &stderr
		took := timed(func() { _ = cmd.Run() })
		deniesByCode := !strings.HasPrefix(argv[0], "claw") || slices.Contains(argv, "codex") && !strings.HasPrefix(stderr.String(), "claw denied this call:")
		if code := cmd.ProcessState.ExitCode(); code != 0 && (code != 2 || !deniesByCode) {
			m.t.Fatalf("%v: exit %d: %s", argv, code, &stderr)
		}
		return took
	}}
}

func (m *machine) cli(args ...string) contender {
	return m.process("claw "+strings.Join(args, " "), nil, append([]string{"claw"}, args...)...)
}

func BenchmarkDisk(b *testing.B) {
	file, err := os.Create(filepath.Join(b.TempDir(), "a"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	race("The disk", 2000, contender{"append 1 KB and fsync", func(int) time.Duration {
		return timed(func() {
			if _, err := file.Write(make([]byte, 1024)); err != nil || file.Sync() != nil {
				b.Fatal("the disk fails")
			}
		})
	}})
}
