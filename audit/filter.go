package audit

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"claw/policies/call"
)

// A Field is something that records can be picked by.
type Field struct {
	Name, Help string
	// values returns the texts that the filter's value is compared with.
	values func(r *Found) []string
	// Choices, if any, are its only values.
	Choices []string
}

func ofCall(value func(*call.Call) string) func(*Found) []string {
	return func(r *Found) []string {
		if r.Call == nil {
			return nil
		}
		return []string{value(r.Call)}
	}
}

// Fields are those of a Filter.
var Fields = []Field{
	{Name: "agent", Help: "the agent's name", values: ofCall(func(c *call.Call) string { return c.Agent })},
	{Name: "user", Help: "whom the agent worked for", values: ofCall(func(c *call.Call) string { return c.User })},
	{Name: "approver", Help: "who answered", values: approvers},
	{Name: "session", Help: "the session's id", values: ofCall(func(c *call.Call) string { return c.Session })},
	{Name: "tool", Help: "the tool, bare or as server__tool", values: func(r *Found) []string {
		_, bare := call.SplitName(r.Tool)
		return []string{r.Tool, bare}
	}},
	{Name: "verdict", Help: "claw's answer", Choices: []string{"allow", "require_approval", "deny"}, values: func(r *Found) []string {
		if r.Verdict == nil {
			return nil
		}
		return []string{r.Verdict.String()}
	}},
	{Name: "rule", Help: "the id of a rule that fired or was waived", values: func(r *Found) []string {
		ids := slices.Clip(r.Rules)
		for _, waiver := range r.Waivers {
			ids = append(ids, waiver.Rule)
		}
		return ids
	}},
	{Name: "host", Help: "a host that was connected to, or the agent's own, such as codex", values: hosts},
	{Name: "path", Help: "a file's path or name, or a folder above it", values: paths},
	{Name: "event", Help: "the kind of record", Choices: Events, values: func(r *Found) []string { return []string{r.Event} }},
	{Name: "text", Help: "a part of any text in the record", values: texts},
}

// ConsoleSuffix follows the name of an OS user who answered in the console.
const ConsoleSuffix = " in the console"

func approvers(r *Found) (names []string) {
	if r.Approval == nil || r.Approval.By == "" {
		return nil
	}
	for name := range strings.SplitSeq(r.Approval.By, " and ") {
		names = append(names, name, strings.TrimSuffix(name, ConsoleSuffix))
	}
	return append(names, r.Approval.By)
}

func hosts(r *Found) []string {
	names := ofCall(func(c *call.Call) string { return c.Host })(r)
	for _, a := range r.Actions {
		if a.URL != nil {
			names = append(names, a.URL.Host, a.URL.Address, call.Action{URL: a.URL}.Subject())
		} else if a.SQL != nil {
			names = append(names, a.SQL.Host)
		}
	}
	return names
}

func paths(r *Found) (names []string) {
	for _, a := range r.Actions {
		if a.File != nil {
			names = append(names, a.File.Path, a.File.Named)
		}
	}
	return names
}

func texts(r *Found) (all []string) {
	_, _ = call.Rewrite(r.Text, func(text call.Text) string { // it has been parsed
		if _, agents := agentPart(text); agents || !text.IsKey {
			all = append(all, text.Value)
		}
		return text.Value
	})
	return all
}

// A Filter picks records. The zero Filter picks all.
type Filter struct {
	// Since is the first moment that counts, and Until the first that does not.
	Since, Until time.Time
	// Unparsed says that only each record's Header and Text are wanted.
	Unparsed bool
	terms    []term
	scope    Scope
}

// A term is one condition. A line that lacks its needle cannot meet it, which
// spares parsing most.
type term struct {
	field  string
	text   string
	needle []byte
	holds  func(*Found) bool
}

// Where adds a condition on a field. Case is ignored, and * stands for any text,
// except in a session's id.
func (f *Filter) Where(name, value string) error {
	field := Fields[slices.IndexFunc(Fields, func(field Field) bool { return field.Name == name })]
	if field.Choices != nil && !slices.Contains(field.Choices, strings.ToLower(value)) {
		return fmt.Errorf("%q is no %s; use one of %s", value, name, strings.Join(field.Choices, ", "))
	}
	pieces, form := strings.Split(value, "*"), `(?is)^%s$`
	switch name {
	case "session":
		pieces, form, f.scope.Session = []string{value}, `^%s$`, value
	case "text":
		form = `(?is)%s`
	case "path":
		if pieces, form = strings.Split(strings.TrimSuffix(value, "/"), "*"), `(?is)(^|/)%s(/|$)`; strings.HasPrefix(value, "/") {
			form = `(?is)^%s(/|$)`
		}
	case "tool":
		if rest, ok := strings.CutPrefix(strings.ToLower(value), "mcp__"); ok && strings.Contains(rest, "__") {
			pieces = strings.Split(rest, "*")
		} else if ok {
			pieces = strings.Split(rest+"__*", "*")
		}
	}
	longest := slices.MaxFunc(pieces, func(a, b string) int { return len(a) - len(b) })
	if name == "host" { // a port is recorded apart
		longest, _, _ = strings.Cut(strings.TrimPrefix(longest, "["), ":")
	}
	quoted, err := jsontext.AppendQuote(nil, longest)
	for i, piece := range pieces {
		pieces[i] = regexp.QuoteMeta(piece)
	}
	pattern, malformed := regexp.Compile(fmt.Sprintf(form, strings.Join(pieces, ".*")))
	if err != nil || malformed != nil {
		return fmt.Errorf("the %s must be text in UTF-8", name)
	}
	f.terms = append(slices.Clip(f.terms), term{name, name + " " + value, bytes.ToLower(quoted[1 : len(quoted)-1]), func(r *Found) bool {
		return slices.ContainsFunc(field.values(r), pattern.MatchString)
	}})
	return nil
}

// Picks reports whether a record passes.
func (f Filter) Picks(r *Found) bool {
	return !r.Time.Before(f.Since) && (f.Until.IsZero() || r.Time.Before(f.Until)) && !slices.ContainsFunc(f.terms, func(t term) bool { return !t.holds(r) })
}

// Describe says which records pass.
func (f Filter) Describe(stamp func(time.Time) string) string {
	var parts []string
	if !f.Since.IsZero() {
		parts = append(parts, "from "+stamp(f.Since))
	}
	if !f.Until.IsZero() {
		parts = append(parts, "before "+stamp(f.Until))
	}
	for _, t := range f.terms {
		parts = append(parts, "with the "+t.text)
	}
	return strings.TrimSpace("all records " + strings.Join(parts, ", "))
}

// Period is the filter with only its times.
func (f Filter) Period() Filter { return Filter{Since: f.Since, Until: f.Until} }

// parser returns what reads a line. Unparsed, it stops where the terms need no more.
func (f Filter) parser() func(line []byte) (Record, error) {
	needsMore := func(fields ...string) bool {
		return slices.ContainsFunc(f.terms, func(t term) bool { return !slices.Contains(fields, t.field) })
	}
	end := []byte(`,"call":{`)
	if !f.Unparsed || needsMore("event", "tool", "verdict", "agent", "user", "session") {
		return Parse
	} else if needsMore("event", "tool", "verdict") {
		end = []byte(`,"actions":[`)
	}
	return func(line []byte) (Record, error) {
		if at := bytes.Index(line, end); at > 0 && bytes.HasSuffix(line, []byte("}\n")) {
			// If an agent's arguments hold that end, this is no JSON.
			if record, err := Parse(append(line[:at:at], '}')); err == nil {
				return record, nil
			}
		}
		return Parse(line)
	}
}

// sieve returns a quick test that every line which passes does pass too.
func (f Filter) sieve() func(line []byte) bool {
	var lower []byte
	since, until := f.Since.UTC().Format(timeFormat[:19]), f.Until.UTC().Format(timeFormat[:19])+"~"
	return func(line []byte) bool {
		if at := valueAfter(line, `me":"`); at != nil && (string(at) < since || !f.Until.IsZero() && string(at) > until) {
			return false
		} else if len(f.terms) == 0 {
			return true
		}
		lower = appendLower(lower[:0], line)
		return !slices.ContainsFunc(f.terms, func(t term) bool { return !bytes.Contains(lower, t.needle) })
	}
}

// appendLower is bytes.ToLower, eight ASCII bytes at a time.
func appendLower(out, text []byte) []byte {
	const ones = 0x0101010101010101
	for len(text) >= 8 {
		word := binary.LittleEndian.Uint64(text)
		if word&(0x80*ones) != 0 {
			r, size := utf8.DecodeRune(text)
			out, text = utf8.AppendRune(out, unicode.ToLower(r)), text[size:]
			continue
		}
		upper := (word + (0x80-'A')*ones) &^ (word + (0x80-'Z'-1)*ones) & (0x80 * ones)
		out, text = binary.LittleEndian.AppendUint64(out, word|upper>>2), text[8:]
	}
	return append(out, bytes.ToLower(text)...)
}
