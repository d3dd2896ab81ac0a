package builtin_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway/app"
	"claw/gateway/config"
	"claw/internal/testenv"
	"claw/policies"
	"claw/policies/call"
	"claw/policies/document"
)

var update = flag.Bool("update", false, "rewrite the generated pages in docs")

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// trial is claw with no configuration, for the user that the cases are about.
func trial(t testing.TB) *policies.Trial {
	t.Helper()
	stores, err := app.OpenStores(config.Home(t.TempDir()), "", t.Logf)
	must(t, err)
	a, err := app.New(stores, "")
	must(t, err)
	trial, err := a.Trial()
	must(t, err)
	trial.Finder.Home, trial.Finder.Settings.ClawHome = "/home/dev", "/home/dev/.claw"
	trial.Finder.Settings.ClawFiles = nil
	return trial
}

func casesIn(t testing.TB, file string, text []byte) []policies.Case {
	t.Helper()
	docs, err := document.ParseJSON(file, text)
	must(t, err)
	cases, err := policies.Cases(docs)
	must(t, err)
	return cases
}

func TestCases(t *testing.T) {
	trial := trial(t)
	files, _ := filepath.Glob("testdata/*.jsonl")
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		for _, c := range casesIn(t, file, text) {
			if _, d := trial.Judge(t.Context(), c); c.Check(d) != "" || slices.Contains(d.Rules, call.RuleError) {
				t.Errorf("%s:%d: %v: %s (%s)", file, c.Line, c.Call.Args, c.Check(d), d.Reason)
			}
		}
	}
}

// Each rule's boundary is a line of boundaries.yaml: a command that it stops, and
// a near neighbour that nothing stops.
func TestBoundaries(t *testing.T) {
	docs, err := document.Read("testdata/boundaries.yaml")
	must(t, err)
	var boundaries map[string][][2]string
	must(t, docs[0].Decode(&boundaries))
	trial := trial(t)
	for _, rule := range trial.Engine.Rules() {
		// Those need a server, a stored secret or a host, which other packages' tests have.
		if rule.Kind != policies.KindAllow && !slices.Contains([]string{"mcp.changed", "credentials.marker", "hosts.session_folder"}, rule.ID) && len(boundaries[rule.ID]) == 0 {
			t.Errorf("%s has no boundary", rule.ID)
		}
	}
	for id, pairs := range boundaries {
		for _, pair := range pairs {
			for side, command := range pair {
				_, d := trial.Judge(t.Context(), policies.Case{Call: call.Call{Tool: "Bash", Args: call.Args{"command": command}, Cwd: "/workspace/app"}})
				if side == 0 && !slices.Contains(d.Rules, id) || side == 1 && d.Verdict != call.Allow {
					t.Errorf("%s: %s got %s by %v", id, command, d.Verdict, d.Rules)
				}
			}
		}
	}
}

func TestRealCallsAreRarelyStopped(t *testing.T) {
	trial := trial(t)
	// stops counts the calls and the stops in each group.
	stops := func(file string, groups func(policies.Case) []string) map[string][2]int {
		counts := map[string][2]int{}
		for _, c := range casesIn(t, file, testenv.Data(t, file)) {
			_, d := trial.Judge(t.Context(), c)
			if d.Verdict == call.Deny {
				t.Errorf("%s is denied: %s", c.Name, d.Reason)
			}
			for _, group := range groups(c) {
				n := counts[group]
				if n[0]++; d.Verdict != call.Allow {
					n[1]++
				}
				counts[group] = n
			}
		}
		t.Log(file, counts)
		return counts
	}
	for group, n := range stops("agent-commands.jsonl", func(c policies.Case) []string { return []string{"all", strings.Split(c.Name, "#")[0]} }) {
		if 100*n[1] > 4*n[0] || group == "all" && 100*n[1] > 2*n[0] {
			t.Errorf("%s: %d of %d commands are stopped", group, n[1], n[0])
		}
	}
	tools := stops("agent-tool-calls.jsonl", func(c policies.Case) []string {
		return []string{fmt.Sprint("mcp ", strings.HasPrefix(c.Call.Tool, "mcp__"))}
	})
	if mcp, rest := tools["mcp true"], tools["mcp false"]; 3*mcp[1] > mcp[0] || 100*rest[1] > 2*rest[0] {
		t.Errorf("too many tool calls are stopped: %v", tools)
	}
}

func TestGeneratedPages(t *testing.T) {
	var page strings.Builder
	page.WriteString("# The built-in rules\n\n<!-- Generated from policies/builtin by: go test ./policies/builtin -update -->\n\n" +
		"Whatever these rules do not stop is allowed, except a tool that claw does not know: that gets the `default`, unless it only reads\n" +
		"or the host asks about it itself. To lift a rule, [waive](policies.md#rules) its id. *Once* marks a rule that no grant can cover.\n")
	family := ""
	for _, rule := range trial(t).Engine.Rules() {
		if rule.Kind == policies.KindAllow {
			continue
		}
		if file, _, _ := strings.Cut(rule.Location, ":"); file != family {
			family = file
			fmt.Fprintf(&page, "\n## [%s](../policies/%s)\n\n| Id | Verdict | Reason | Hint |\n|---|---|---|---|\n", strings.TrimSuffix(filepath.Base(file), ".rego"), file)
		}
		verdict := rule.Kind.String()
		if rule.OnceOnly {
			verdict += ", once"
		}
		row := fmt.Sprintf("| `%s` | %s | %s | %s |\n", rule.ID, verdict, regexp.MustCompile("`?%s`?").ReplaceAllString(rule.Reason, "…"), rule.Hint)
		if !strings.HasSuffix(page.String(), row) {
			page.WriteString(row)
		}
	}
	schema, err := json.Marshal(policies.InputSchema(), json.Deterministic(true), jsontext.WithIndent("  "))
	must(t, err)
	for name, want := range map[string]string{"rules.md": page.String(), "input.schema.json": string(schema) + "\n"} {
		file := filepath.Join(testenv.Root(), "docs", name)
		if *update {
			must(t, os.WriteFile(file, []byte(want), 0o644))
		}
		if got, _ := os.ReadFile(file); string(got) != want {
			t.Errorf("docs/%s is stale; run: go test ./policies/builtin -update", name)
		}
	}
}

func BenchmarkLongCommand(b *testing.B) {
	trial := trial(b)
	for _, n := range []int{10, 100, 1000} {
		var command strings.Builder
		for i := range n {
			fmt.Fprintf(&command, "v%d=src/%[1]d; grep -n x $v%[1]d | sort > out/%[1]d && git add out/%[1]d\n", i)
		}
		c := policies.Case{Call: call.Call{Tool: "Bash", Args: call.Args{"command": command.String()}, Cwd: "/workspace/app"}}
		b.Run(fmt.Sprintf("lines=%d", n), func(b *testing.B) {
			for b.Loop() {
				if _, d := trial.Judge(b.Context(), c); d.Verdict != call.Allow {
					b.Fatal(d.Reason)
				}
			}
		})
	}
}

func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		_, err := policies.Load(policies.Options{})
		must(b, err)
	}
}
