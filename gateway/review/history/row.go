package history

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/audit"
	"claw/policies/call"
)

// Stamp writes a time as people here read it.
func Stamp(t time.Time) string { return t.Local().Format(time.DateTime) }

// Count words a number of things.
func Count[N int | uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// ArgsText is a call's arguments as JSON.
func ArgsText(args call.Args) string {
	text, _ := json.Marshal(args, jsontext.AllowInvalidUTF8(true)) // they came from JSON
	return string(text)
}

// Gist is a call's command, or else its arguments, cut short.
func Gist(c *call.Call) string {
	text, isCommand := c.Args["command"].(string)
	if !isCommand {
		text = ArgsText(c.Args)
	}
	if runes := []rune(text[:min(len(text), 1000)]); len(runes) > 160 { // it has been masked, so any place will do
		return string(runes[:160]) + "…"
	}
	return text
}

// Headline is a record's one-word gist.
func Headline(r audit.Record) string {
	switch {
	case r.Verdict != nil && r.Event == audit.EventConnect:
		return "connect " + r.Verdict.String()
	case r.Verdict != nil:
		return r.Verdict.String()
	case r.Approval != nil:
		return r.Approval.Status
	case r.Outcome != nil:
		return "outcome " + r.Outcome.Status
	}
	return r.Event
}

// Summary is the rest of a record, on one line.
func Summary(r audit.Record) string {
	var parts []string
	if r.Call != nil {
		parts = append(parts, Gist(r.Call))
	} else if len(r.Actions) > 0 {
		parts = append(parts, r.Actions[0].Subject())
	}
	if r.Verdict != nil && r.Ruled() != call.Allow {
		parts = append(parts, "["+strings.Join(r.Rules, ", ")+"]")
	}
	return strings.Join(append(parts, Details(r)...), "  ")
}

// Details are what a record says besides its call and verdict.
func Details(r audit.Record) []string {
	var parts []string
	add := func(label, value string) {
		if value != "" {
			parts = append(parts, label+value)
		}
	}
	if a := r.Approval; a != nil {
		if add("request ", a.ID); r.AskedInHost() {
			add("", "asked in the host's prompt")
		}
		add("answered by ", a.By)
		add("note: ", a.Note)
		add("grant ", strings.Join(a.Grants, ", "))
	}
	if r.Mode == audit.Observe {
		add("", "observe mode: not enforced")
	}
	add("reported by ", r.Reporter)
	add("given ", strings.Join(r.Secrets, ", "))
	if r.Outcome != nil {
		if r.Outcome.DurationMS > 0 {
			add("", fmt.Sprintf("%d ms", r.Outcome.DurationMS))
		}
		add("", r.Outcome.Error)
	}
	if r.Verdict == nil {
		add("", r.Reason)
		add("policy ", r.Policy[:min(len(r.Policy), 12)])
	}
	return parts
}

// An ActionRow is an action, and what the rules said of it.
type ActionRow struct {
	call.Action
	Findings, Waivers []call.Finding
}

// Actions lays a decision out.
func Actions(r audit.Record) []ActionRow {
	rows := make([]ActionRow, len(r.Actions))
	for i, action := range r.Actions {
		rows[i].Action = action
	}
	for _, f := range r.Findings {
		rows[f.Action].Findings = append(rows[f.Action].Findings, f)
	}
	for _, f := range r.Waivers {
		rows[f.Action].Waivers = append(rows[f.Action].Waivers, f)
	}
	return rows
}

// Unanswered returns the ids of those calls that went to a host's own prompt and
// have no later record: claw never learned what became of them.
func Unanswered(ctx context.Context, log audit.Reader, records []*audit.Found) map[string]bool {
	var ids []string
	for _, r := range records {
		if r.AskedInHost() {
			ids = append(ids, r.CallID)
		}
	}
	open := map[string]bool{}
	if ids == nil {
		return open
	}
	for r, err := range audit.About(ctx, log, ids) {
		if err == nil && r.AskedInHost() { // the listing itself reports damage
			open[r.CallID] = true
		} else if err == nil {
			delete(open, r.CallID)
		}
	}
	return open
}
