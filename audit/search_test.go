package audit_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"claw/audit"
	"claw/policies/call"
)

func decision(id, session string, actions ...call.Action) audit.Entry {
	return audit.Entry{
		Event: audit.EventDecision, CallID: id, Tool: "mail__Send", Verdict: new(call.Allow), Rules: []string{"team.mail"}, Actions: actions,
		Call: &call.Call{Tool: "Send", Agent: "Zoë", Session: session, Host: "codex", Args: call.Args{"a": true, "actions": []any{}, "text": `say "Hi"`}},
	}
}

func TestFilters(t *testing.T) {
	home, _, _ := logOf(t, audit.Entry{Event: "start", Reason: "other"}, decision("aaaa", "S*1",
		call.Action{URL: &call.URL{Host: "api.example.com", Port: 8443}}, call.Action{File: &call.File{Path: "/w/app/.env"}}))
	for condition, want := range map[string]bool{
		"agent ZOË": true, "agent zo": false, "tool send": true, "tool mcp__mail__send": true, "tool mail": false, "verdict ALLOW": true, "verdict deny": false,
		"rule team.*": true, "rule team": false, "session S*1": true, "session s*1": false, "session S*": false, "host codex": true, "host *.example.com": true,
		"host api.example.com:8443": true, "host example.com": false, "path .env": true, "path /w/": true, "path /app": false, "path app/.e*": true, "path env": false,
		`text "hi"`: true, "text call_id": false, "text say*hi": true, "approver *": false,
	} {
		var f audit.Filter
		name, value, _ := strings.Cut(condition, " ")
		must(t, f.Where(name, value))
		for _, f.Unparsed = range []bool{false, true} {
			if got := all(t, f.Oldest(t.Context(), open(home, 0).Store)); (len(got) == 1) != want || len(got) > 1 {
				t.Errorf("%s picked %d records", condition, len(got))
			}
		}
	}
}

// The indexes must change no result, whatever an agent's arguments look like.
func TestSearchesAgreeWithAFullRead(t *testing.T) {
	home := t.TempDir()
	log := open(home, 300<<10)
	for i := range 600 {
		entry := decision(fmt.Sprintf("%04x%012d", i, i), fmt.Sprint(`"s"`, i%7), call.Action{Command: &call.Command{Flags: map[string]any{"a": true, "session": "other"}}})
		entry.Call.Args = call.Args{"a": strings.Repeat("x ", i*3), "approval": map[string]any{"id": "ffff"}, "call_id": "ffff", "session": "other", "time": "1999"}
		if i%200 == 1 {
			entry.Approval = &audit.Approval{ID: "eeee000000", Status: "pending"}
		}
		must(t, log.AppendLazily(entry))
		if must(t, log.AppendLazily(audit.Entry{Event: audit.EventOutcome, CallID: entry.CallID})); i == 300 {
			compressAtOnce(log)
			log.Upkeep()
		}
	}
	everything := all(t, audit.Filter{}.Oldest(t.Context(), log.Store))
	for id, want := range map[string]int{"0064": 2, "0001000": 6, "EEEE": 6, `"s"3`: 2 * 86} {
		if got := all(t, audit.Story(t.Context(), log.Store, id)); len(got) != want {
			t.Errorf("the story of %s has %d records, want %d", id, len(got), want)
		}
	}
	for _, id := range []string{"ffff", "other", "00"} {
		for _, err := range audit.Story(t.Context(), log.Store, id) {
			if err == nil {
				t.Errorf("%s has a story", id)
			}
		}
	}
	for from := 0; from < 1000; from += 97 {
		f := audit.Filter{Since: everything[from].Time, Until: everything[from+150].Time}
		want := slices.DeleteFunc(slices.Clone(everything), func(r *audit.Found) bool { return !f.Picks(r) })
		last, more, err := f.Last(t.Context(), log.Store, 100)
		if got := all(t, f.Oldest(t.Context(), log.Store)); len(got) != len(want) || err != nil || !more || last[0].Seq != want[len(want)-100].Seq {
			t.Errorf("from record %d: %d records, want %d; %v", from+1, len(got), len(want), err)
		}
	}

	indexes, _ := filepath.Glob(home + "/audit/index/*")
	if _, damage := verify(t, home); damage != nil || len(indexes) < 3 {
		t.Fatalf("%d indexes, %v", len(indexes), damage)
	}
	text, _ := os.ReadFile(indexes[0])
	must(t, os.WriteFile(indexes[0], bytes.Replace(text, []byte(" 006400"), nil, 1), 0o600))
	if _, damage := verify(t, home); damage == nil || damage.Kind != audit.BadIndex {
		t.Errorf("an index that hides a call gave %v", damage)
	}
}

func TestFollowCrossesSegments(t *testing.T) {
	log := open(t.TempDir(), 1<<10)
	must(t, log.Append(three...))
	heads, err := log.Store.Heads(t.Context())
	must(t, err)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	next := uint64(4)
	for r, err := range (audit.Filter{}).Follow(ctx, log.Store, heads) {
		if must(t, err); r == nil {
			must(t, errors.Join(log.Append(three...), log.Append(three...), log.Append(three...)))
		} else if r.Seq != next {
			t.Fatalf("record %d came in place of %d", r.Seq, next)
		} else if next++; next == 30 {
			return
		}
	}
	t.Error("the records did not come")
}
