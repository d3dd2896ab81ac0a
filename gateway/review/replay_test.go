package review_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"claw/audit"
	"claw/gateway"
	"claw/gateway/app"
	"claw/gateway/approvals"
	"claw/gateway/config"
	"claw/gateway/review"
	"claw/gateway/review/history"
	"claw/gateway/state"
	"claw/internal/testenv"
	"claw/policies"
	"claw/policies/call"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type noDNS struct{}

func (noDNS) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return nil, errors.New("no such host")
}

// A site is a home folder whose gateway makes a real log.
type site struct {
	*testing.T
	*app.Stores
	g      *gateway.Gateway
	policy *policies.Engine
}

func newSite(t *testing.T, rules string) *site {
	stores, err := app.OpenStores(config.Home(t.TempDir()), "", t.Logf)
	must(t, err)
	t.Cleanup(func() { must(t, stores.Close()) })
	s := &site{T: t, Stores: stores}
	s.configure("", rules)
	return s
}

func (s *site) configure(settings, rules string) {
	s.Helper()
	must(s.T, os.MkdirAll(string(s.Home)+"/policies", 0o700))
	must(s.T, errors.Join(os.WriteFile(s.Home.Config(), []byte(settings), 0o600), os.WriteFile(string(s.Home)+"/policies/a.rego", []byte("package claw\n"+rules), 0o600)))
	a, err := app.New(s.Stores, "")
	must(s.T, err)
	s.g, err = a.Gateway()
	must(s.T, err)
	s.g.Resolver, s.policy = noDNS{}, a.Policy
}

func (s *site) bash(session, command string) gateway.Ruling {
	return s.g.Judge(s.Context(), gateway.Request{Call: call.Call{Tool: "Bash", Args: call.Args{"command": command}, Cwd: "/w/app", Home: "/home/dev", Agent: "a", User: "u", Session: session}})
}

// answer has a person answer a call, and repeats it.
func (s *site) answer(approve bool, command string) {
	s.Helper()
	_, _, err := s.Desk().Answer(s.Context(), s.bash("s", command).Approval.ID, approvals.Answer{Approve: approve, By: state.Identity{Name: "ann"}})
	must(s.T, err)
	s.bash("s", command)
}

func (s *site) replay(rules string) review.Replayed {
	s.Helper()
	s.configure("", rules)
	result, err := (&review.Replay{Log: s.Log.Store, Policy: s.policy}).Run(s.Context())
	must(s.T, err)
	return result
}

func shifts(r review.Replayed) (all []string) {
	for _, c := range r.Changes {
		for _, sample := range c.Samples {
			all = append(all, fmt.Sprint(c.To, " ", sample.Gist))
		}
	}
	slices.Sort(all)
	return all
}

func TestReplayOfRealCalls(t *testing.T) {
	s := newSite(t, "")
	var touched []string
	for line := range bytes.Lines(slices.Concat(testenv.Data(t, "agent-commands.jsonl"), testenv.Data(t, "agent-tool-calls.jsonl"))) {
		var c struct{ Call call.Call }
		must(t, json.Unmarshal(line, &c, json.MatchCaseInsensitiveNames(true)))
		ruling := s.g.Judge(t.Context(), gateway.Request{Call: c.Call})
		if ruling.Verdict != call.Deny && slices.ContainsFunc(ruling.Facts.Actions, func(a call.Action) bool { return a.Command != nil && a.Command.Program == "npm" }) {
			touched = append(touched, ruling.ID)
		}
	}
	if same := s.replay(""); len(same.Changes) > 0 || same.Judged+len(same.Unjudged.IDs) != 6002 || len(same.Unjudged.IDs) > 10 {
		t.Errorf("under the same policy: %v; %d judged, and not %v", shifts(same), same.Judged, same.Unjudged.Samples)
	}
	var changed []string
	for _, change := range s.replay(`deny contains "No." if input.command.program == "npm"`).Changes {
		changed = append(changed, change.IDs...)
	}
	slices.Sort(changed)
	if slices.Sort(touched); len(touched) < 50 || !slices.Equal(changed, touched) {
		t.Errorf("%d calls changed, and the rule touches %d", len(changed), len(touched))
	}
}

func TestReplayFollowsSessions(t *testing.T) {
	const taint = `label contains "seen" if input.file.name == "customers.csv"
		deny contains "No." if { input.action == "connect"; "seen" in input.labels }
		`
	const quota = `deny contains "Enough." if input.counts.session.Bash >= 3`
	for _, recordedUnder := range []string{"", taint + quota} {
		s := newSite(t, recordedUnder)
		for _, c := range [][2]string{{"1", "curl a.example"}, {"1", "cat customers.csv"}, {"2", "curl b.example"}, {"1", "curl c.example"}, {"1", "ls d"}, {"1", "ls e"}} {
			s.bash(c[0], c[1])
		}
		want := map[string]string{"": "[]", taint: "[deny curl c.example]", quota: "[deny ls d deny ls e]", taint + quota: "[deny curl c.example deny ls e]"}
		if recordedUnder != "" {
			want = map[string]string{taint + quota: "[]", taint: "[allow ls e]", quota: "[allow curl c.example deny ls d]", "": "[allow curl c.example allow ls e]"}
		}
		for rules, changes := range want {
			if got := fmt.Sprint(shifts(s.replay(rules))); got != changes {
				t.Errorf("recorded under %q, replayed under %q: %s, want %s", recordedUnder, rules, got, changes)
			}
		}
	}
}

func TestReplayOwnsUpToMissingText(t *testing.T) {
	const rule = `deny contains "No." if contains(input.args.command, "hunter2")` + "\n"
	s := newSite(t, rule)
	s.bash("s", "db --password hunter2")
	s.bash("s", "db --password other")
	s.answer(true, "git reset --hard")
	for _, rules := range []string{rule, rule + "# another policy"} {
		if got := s.replay(rules); len(got.Changes) > 0 || len(got.Unjudged.IDs) != 1 || len(got.Partial.IDs) != 1 {
			t.Errorf("got %+v", got)
		}
	}
	if got := s.replay(""); got.Looser != 1 {
		t.Errorf("without the rule: %+v", got)
	}
}

func TestReplayRunsAnApprovedCallOnce(t *testing.T) {
	s := newSite(t, "")
	for range 3 {
		s.answer(true, "git reset --hard")
	}
	if got := s.replay(`waive contains "git.discard"` + "\n" + `deny contains "Enough." if input.counts.session.Bash >= 3`); got.Looser != 3 || got.Stricter != 0 {
		t.Errorf("got %v", shifts(got))
	}
}

func TestSuggestionsAreNarrow(t *testing.T) {
	s := newSite(t, "")
	for i := range 10 {
		s.answer(i > 0, fmt.Sprint("curl http://10.0.0.5:3000/", i))
		s.answer(i > 1, "curl http://10.0.0.6/")
		s.answer(false, fmt.Sprint("git push --force origin b", i))
		s.answer(true, fmt.Sprint("touch ~/notes/", i))
		s.answer(true, "sudo ls")
	}
	suggestions, err := review.Suggest(t.Context(), s.Log.Store, audit.Filter{}, s.policy, 5)
	must(t, err)
	rules := ""
	for _, one := range suggestions {
		rules += one.Rego + "\n"
	}
	s.configure("", rules)
	for command, want := range map[string]call.Verdict{
		"curl http://10.0.0.5:3000/new": call.Allow, "curl http://10.0.0.5:22/": call.RequireApproval, "curl -X PUT http://10.0.0.5:3000/": call.RequireApproval,
		"curl http://10.0.0.6/": call.RequireApproval, "git push -f origin new": call.Deny, "git push origin new": call.Allow,
		"touch ~/notes/new": call.Allow, "touch ~/new": call.RequireApproval, "rm ~/notes/1": call.RequireApproval, "sudo ls": call.RequireApproval,
	} {
		if got := s.bash("s", command); got.Verdict != want {
			t.Errorf("%s: %s under\n%s", command, got.Verdict, rules)
		}
	}
	if again, err := review.Suggest(t.Context(), s.Log.Store, audit.Filter{}, s.policy, 5); len(suggestions) != 3 || len(again) > 0 || err != nil {
		t.Errorf("%d suggestions, and once they apply %v, %v", len(suggestions), again, err)
	}
}

func TestSavedCasesPass(t *testing.T) {
	s := newSite(t, `deny contains "Enough." if input.counts.session.Bash >= 3`)
	for _, command := range []string{"no", "cat <<E\n\t a: \u0085'\"\n\nE\n", "git push -f", "1e3", "ls", "ls"} {
		s.bash("s", command)
	}
	for _, name := range []string{"a.yaml", "a.json", "a.jsonl"} {
		trial, err := review.Proposed(s.Stores, "", nil, false)
		must(t, err)
		path := filepath.Join(t.TempDir(), name)
		file, err := review.CreateCaseFile(path, trial)
		must(t, err)
		_, err = (&review.Replay{Log: s.Log.Store, Policy: trial.Engine, Each: func(r *audit.Record, state call.State, d call.Decision) error {
			return file.Add(t.Context(), r, state, d)
		}}).Run(t.Context())
		must(t, errors.Join(err, file.Close()))
		suites, err := review.Suites(s.Stores, "", []string{path})
		must(t, err)
		if report, err := review.Run(t.Context(), suites); err != nil || report.Passed != 5 || report.Failed > 0 {
			t.Errorf("%s: %+v, %v", name, report, err)
		}
	}
}

func TestFindings(t *testing.T) {
	s := newSite(t, `deny contains "No." if input.command.program == "wget"`)
	s.bash("s", "curl old.example")
	heads, err := s.Log.Store.Heads(t.Context())
	must(t, err)
	s.bash("s", "wget paste.example")
	s.bash("other", "curl paste.example")
	s.bash("s", "cat .env")
	s.bash("s", "ls -l .env; git status")
	s.bash("s", "curl paste.example old.example")
	s.bash("s", "source .env")
	s.answer(true, "cat ~/.aws/credentials")
	s.bash("s", "TOKEN=s curl localhost:3000 drop.example")
	s.configure("mode: observe", "")
	s.bash("third", "rm -rf ~")
	s.configure("", "")
	s.bash("third", "ls")

	var filter audit.Filter
	for r := range filter.Oldest(t.Context(), s.Log.Store) {
		if !r.UpTo(heads) {
			filter.Since = r.Time
			break
		}
	}
	report, err := history.Read(t.Context(), s.Log.Store, history.Options{Filter: filter, Top: 10, Findings: true})
	must(t, err)
	want := map[string][]string{
		"workaround": {"kept from paste.example", "kept from /w/app/.env"}, "credential_then_connection": {"drop.example"},
		"observe_mode": {"of 1 call, 1 would"}, "quick_approval": {"ann approved after"}, "new_host": {"paste.example", "drop.example", "localhost"},
	}
	for _, topic := range report.Topics {
		if !slices.EqualFunc(topic.Findings, want[topic.Kind], func(f *history.Finding, text string) bool { return strings.Contains(f.Text, text) }) {
			t.Errorf("%s: %+v", topic.Kind, topic.Findings)
		}
	}
	if report.Decisions != (history.Counts{Allowed: 7, Held: 2, Denied: 2}) || report.Waits.Count != 1 {
		t.Errorf("got %+v", report.Stats)
	}
}

func TestCellsHoldNoFormula(t *testing.T) {
	for text, want := range map[string]string{"=1+1": "'=1+1", " @x": "' @x", "a;=b;-c": "a;'=b;'-c", "\t=a": `\t=a`, "＝a": "'＝a", "a=b": "a=b"} {
		if got := history.Cells(audit.Record{Entry: audit.Entry{Tool: text}})[slices.Index(history.Columns, "tool")]; got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}
