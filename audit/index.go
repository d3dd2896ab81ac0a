package audit

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// A finished segment has an index, which lets a search skip it or most of it. The
// first line is about the whole segment, and each other about one block:
//
//	END EARLIEST LATEST KEY KEY …
//
// END is an offset in the plain text. A key is the start of an id of a call or a
// request, or stands for a session. An index is made anew when it is missing.

const keyBytes = 6

// SessionKey stands for a session in an index.
func SessionKey(session string) string {
	return "s" + strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(session)))>>8|1<<24, 32)
}

func valueAfter(line []byte, name string) (value []byte) {
	_, rest, _ := bytes.Cut(line, []byte(name))
	value, _, _ = bytes.Cut(rest, []byte(`"`))
	return value
}

// Keys are what a line is looked up by.
type Keys struct{ Call, Request, Session string }

// KeysOf finds them without parsing the whole line.
func KeysOf(line []byte) Keys {
	keys := idsOf(line)
	// Only texts come before the call, and the quotes in those are escaped.
	if _, rest, found := bytes.Cut(line, []byte(`ll":{"tool":`)); found {
		keys.Session = sessionOf(line[len(line)-len(rest)-len(`{"tool":`):])
	}
	return keys
}

// idsOf searches from a rare letter, which is several times as fast. An agent's
// arguments may look like a request, but the real one comes after them.
func idsOf(line []byte) Keys {
	keys := Keys{Call: string(valueAfter(line, `_id":"`))}
	for found := true; found; {
		if _, line, found = bytes.Cut(line, []byte(`val":{"id":"`)); found {
			keys.Request = string(valueAfter(line, ""))
		}
	}
	return keys
}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// sessionOf reads the call at the start of text.
func sessionOf(text []byte) string {
	dec, _ := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(dec)
	dec.Reset(bytes.NewBuffer(text), lenient)
	for _, err := dec.ReadToken(); err == nil && dec.PeekKind() == '"'; err = dec.SkipValue() {
		if name, _ := dec.ReadValue(); string(name) == `"session"` { // an error recurs in SkipValue
			value, _ := dec.ReadToken()
			return SessionKey(value.String())
		}
	}
	return ""
}

// describe returns a block's line in the index.
func describe(text []byte, end int64) []byte {
	var earliest, latest, keys []byte
	var before Keys
	for line := range bytes.Lines(text) {
		at := valueAfter(line, `me":"`)
		if earliest == nil || bytes.Compare(at, earliest) < 0 {
			earliest = at
		}
		if bytes.Compare(at, latest) > 0 {
			latest = at
		}
		now := KeysOf(line)
		for _, key := range [][2]string{{now.Call, before.Call}, {now.Request, before.Request}, {now.Session, before.Session}} {
			if key[0] != "" && key[0] != key[1] {
				keys = append(append(keys, ' '), key[0][:min(len(key[0]), keyBytes)]...)
			}
		}
		before = now
	}
	return fmt.Appendf(nil, "%d %s %s%s\n", end, chop(earliest), chop(latest), keys)
}

// A part is one line of an index.
type part struct {
	end                    int64
	earliest, latest, keys []byte
}

func parsePart(line []byte) (p part) {
	end, rest, _ := bytes.Cut(chop(line), []byte(" "))
	p.end, _ = strconv.ParseInt(string(end), 10, 64) // claw audit verify reports a bad index
	p.earliest, rest, _ = bytes.Cut(rest, []byte(" "))
	p.latest, p.keys, _ = bytes.Cut(rest, []byte(" "))
	return p
}

// summarise returns the first line of an index, given the others.
func summarise(lines []byte) []byte {
	var all part
	for line := range bytes.Lines(lines) {
		p := parsePart(line)
		if all.end == 0 || bytes.Compare(p.earliest, all.earliest) < 0 {
			all.earliest = p.earliest
		}
		if all.end = p.end; bytes.Compare(p.latest, all.latest) > 0 {
			all.latest = p.latest
		}
	}
	return fmt.Appendf(nil, "%d %s %s\n", all.end, all.earliest, all.latest)
}

func (f *Folder) indexPath(file segmentFile) string {
	return filepath.Join(f.Dir, "index", strings.TrimSuffix(filepath.Base(file.plainPath()), ".jsonl"))
}

func buildIndex(ctx context.Context, file segmentFile) ([]byte, error) {
	text, err := file.open()
	if err != nil {
		return nil, err
	}
	defer text.close() //nolint:errcheck // only read
	var lines []byte
	for from := int64(0); from < text.size; {
		block, err := text.blockAt(from)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		from += int64(len(block))
		lines = append(lines, describe(block, from)...)
	}
	return append(summarise(lines), lines...), nil
}

// withIndex reads a segment's index, which it makes if there is none of its size.
func (f *Folder) withIndex(ctx context.Context, file segmentFile, read func(whole part, rest io.Reader) error) error {
	if stored, err := os.Open(f.indexPath(file)); err == nil {
		defer stored.Close() //nolint:errcheck // only read
		reader := bufio.NewReaderSize(stored, 128)
		first, err := reader.ReadBytes('\n')
		if info, missing := os.Stat(file.plainPath()); err == nil && (missing != nil || info.Size() == parsePart(first).end) {
			return read(parsePart(first), reader)
		}
	}
	index, err := buildIndex(ctx, file)
	if err != nil {
		return err
	}
	_ = writeWhole(f.indexPath(file), index) // a reviewer may have no right to write
	first, rest, _ := bytes.Cut(index, []byte("\n"))
	return read(parsePart(first), bytes.NewReader(rest))
}

func (s Scope) narrows() bool {
	return !s.Since.IsZero() || !s.Until.IsZero() || s.IDs != nil || s.Session != ""
}

func (s Scope) overlaps(p part) bool {
	const toTheSecond = "2006-01-02T15:04:05"
	return (s.Since.IsZero() || string(p.latest) >= s.Since.UTC().Format(toTheSecond)) &&
		(s.Until.IsZero() || string(p.earliest) <= s.Until.UTC().Format(toTheSecond)+"~")
}

// wantedKeys are those of a scope, or nil for any.
type wantedKeys map[string]bool

func (s Scope) wantedKeys() wantedKeys {
	if s.IDs == nil && s.Session == "" {
		return nil
	}
	keys := wantedKeys{}
	for _, id := range s.IDs {
		keys[id[:min(len(id), keyBytes)]] = true
	}
	if s.Session != "" {
		keys[SessionKey(s.Session)] = true
	}
	return keys
}

func (w wantedKeys) among(keys []byte) bool {
	const few = 8
	if len(w) > few {
		return slices.ContainsFunc(bytes.Fields(keys), func(key []byte) bool { return w[string(key)] })
	}
	for key := range w {
		if bytes.Contains(keys, []byte(key)) {
			return true
		}
	}
	return w == nil
}

// A span is a range of a segment's text.
type span struct{ from, to int64 }

// search returns the blocks that may hold lines in scope.
func (r *reading) search(ctx context.Context) (spans []span, err error) {
	err = r.withIndex(ctx, r.file, func(whole part, rest io.Reader) error {
		if !r.scope.overlaps(whole) {
			return nil
		}
		buffer, _ := indexBuffers.Get().(*bytes.Buffer)
		defer indexBuffers.Put(buffer)
		buffer.Reset()
		_, err := buffer.ReadFrom(rest)
		from := int64(0)
		for line := range bytes.Lines(buffer.Bytes()) {
			p := parsePart(line)
			if p.end > from && r.wanted.among(p.keys) && r.scope.overlaps(p) {
				spans = append(spans, span{from, p.end})
			}
			from = max(from, p.end)
		}
		return err
	})
	return spans, err
}

var indexBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// indexChecks returns what makes each block's Check, in turn.
func (r *reading) indexChecks(size int64) func(block []byte, end int64) func() error {
	var index []byte
	if r.scope.Verifying && !r.foreign {
		index, _ = os.ReadFile(r.indexPath(r.file)) // a missing one hides nothing
	}
	first, rest, _ := bytes.Cut(index, []byte("\n"))
	unused := index == nil || !r.file.compressed() && parsePart(first).end != size
	whole := bytes.Equal(first, chop(summarise(rest)))
	return func(block []byte, end int64) func() error {
		if unused {
			return nil
		}
		var line []byte
		line, rest, _ = bytes.Cut(rest, []byte("\n"))
		return func() error {
			if whole && bytes.Equal(line, chop(describe(block, end))) {
				return nil
			}
			return &Damage{Kind: BadIndex, File: r.indexPath(r.file), Cause: "this index would hide records from searches; delete it, and claw makes it anew"}
		}
	}
}
