package history

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"claw/audit"
	"claw/policies/call"
)

// Columns name the cells of a record.
var Columns = strings.Fields("time chain seq event call_id tool decision rules reason agent user host session cwd args subjects " +
	"request status approver note secrets outcome mode policy hash")

// inert puts a quote wherever a spreadsheet might start a formula. Some split a line at ; and not at a comma.
func inert(text string) string {
	parts := strings.Split(text, ";")
	for i, part := range parts {
		first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(part, func(r rune) bool { return r == '"' || unicode.IsSpace(r) }))
		if strings.ContainsRune("-=+@＝＋－＠", first) {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

// Cells are a record's, each of which a spreadsheet takes as text.
func Cells(r audit.Record) []string {
	c, a := cmp.Or(r.Call, &call.Call{}), cmp.Or(r.Approval, &audit.Approval{})
	var verdict, args string
	if r.Verdict != nil {
		verdict = r.Verdict.String()
	}
	if r.Call != nil {
		args = ArgsText(c.Args)
	}
	var subjects []string
	for _, action := range r.Actions {
		if action.Kind != call.KindCall {
			subjects = append(subjects, string(action.Kind)+" "+cmp.Or(action.Subject(), action.String()))
		}
	}
	cells := []string{
		r.Time.Format(time.RFC3339Nano), r.Chain, strconv.FormatUint(r.Seq, 10), r.Event, r.CallID, r.Tool, verdict, strings.Join(r.Rules, " "), r.Reason,
		c.Agent, c.User, c.Host, c.Session, c.Cwd, args, strings.Join(slices.Compact(subjects), " | "),
		a.ID, a.Status, a.By, a.Note, strings.Join(r.Secrets, " "), cmp.Or(r.Outcome, &audit.Outcome{}).Status, r.Mode, r.Policy, r.Hash,
	}
	for i, text := range cells {
		const most = 32_000 // Excel's cell holds 32,767 characters
		if text = inert(call.Printable(text)); len(text) > most {
			text = strings.ToValidUTF8(text[:most], "") + "…"
		}
		cells[i] = text
	}
	return cells
}
