package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"
)

// CheckHealthEvery sets the interval for links made until it is undone.
func CheckHealthEvery(interval time.Duration) (undo func()) {
	before := healthInterval
	healthInterval = interval
	return func() { healthInterval = before }
}

// FuzzParse checks that a lax parser reads in an accepted message what claw did.
func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","nAme":"b"}}`))
	f.Add([]byte("{\"jsonrpc\":\"2.0\",\r\"method\":\"tools/call\",\"params\":{\"name\":\"\\u0061\"},\"id\":\"x\"}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		m, err := parse(text)
		if err != nil {
			if reply := failure(guessID(text), codeInvalidRequest, "%v", err); !json.Valid(reply.raw) {
				t.Fatalf("the refusal is %s", reply.raw)
			}
			return
		}
		var lax struct {
			Method string
			Params struct{ Name string }
		}
		_ = json.Unmarshal(m.raw, &lax)
		if name, _ := m.subject(); lax.Method != m.method || m.method == "tools/call" && lax.Params.Name != name || bytes.ContainsAny(m.raw, "\r\n") {
			t.Fatalf("claw read %q %q, and another parser %+v", m.method, name, lax)
		}
		if changed := m.with("x", "params", "_meta", "a"); !json.Valid(changed.raw) || textOf(changed.fields.get("params", "_meta", "a")) != "x" {
			t.Fatalf("it became %s", changed.raw)
		}
	})
}

func smallLines(text string) *lineReader {
	return &lineReader{Reader: bufio.NewReaderSize(strings.NewReader(text), 16), limit: 40}
}

func FuzzLines(f *testing.F) {
	f.Add("a\r\n\n" + strings.Repeat("long ", 200) + "\ndata: x\n\nlast")
	f.Fuzz(func(t *testing.T, text string) {
		lines := smallLines(text)
		for want := range strings.Lines(text) {
			line, err := lines.next()
			if len(want) > lines.limit && (!errors.Is(err, errTooLong) || len(line) > 512) || len(want) <= lines.limit && string(line) != strings.TrimRight(want, "\r\n") {
				t.Fatalf("%q was read as %q, %v", want, line, err)
			}
		}
		events := eventStream{lines: smallLines(text)}
		for data, err := events.next(); err == nil; data, err = events.next() {
			if len(data) > lines.limit {
				t.Fatalf("an event of %d bytes", len(data))
			}
		}
	})
}

func TestEvents(t *testing.T) {
	events := eventStream{lines: smallLines(": hi\r\nid: 7\r\nretry: 20\r\ndata:\r\n\r\nevent: other\ndata: no\n\ndata: a\ndata:b\n\nid: 8\ndata: cut")}
	if data, err := events.next(); string(data) != "a\nb" || err != nil || events.lastID != "7" || events.retry != 20*time.Millisecond {
		t.Errorf("got %q, %v, %+v", data, err, events)
	}
	if data, err := events.next(); err == nil || events.lastID != "7" {
		t.Errorf("an unfinished event gave %q, and the id %s", data, events.lastID)
	}
}
