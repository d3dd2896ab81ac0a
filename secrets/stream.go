package secrets

import (
	"encoding/binary"
	"io"
	"slices"
	"strings"
)

// A Stream scrubs what is written to it, also a value that is split between
// writes. It must be closed.
type Stream struct {
	scrubber *Scrubber
	out      io.Writer
	// held may be the start of a value.
	held string
}

// Stream returns a Stream that writes to out.
func (s *Scrubber) Stream(out io.Writer) *Stream { return &Stream{scrubber: s, out: out} }

func (s *Stream) Write(p []byte) (int, error) {
	text, t := s.held+string(p), s.scrubber.table.Load()
	matches, open := t.find(text)
	if len(t.byTag)+len(t.short) > 0 {
		// The last bytes are too few to tell. A line's end is let out, or output would lag.
		open = min(open, max(len(text)-(window-1), strings.LastIndexByte(text, '\n')+1, 0))
	}
	for i := len(matches) - 1; i >= 0; i-- {
		if matches[i].end > open {
			open = min(open, matches[i].start)
		}
	}
	for len(matches) > 0 && matches[len(matches)-1].start >= open {
		matches = matches[:len(matches)-1]
	}
	s.held = text[open:]
	_, err := io.WriteString(s.out, replace(text[:open], matches))
	return len(p), err
}

// Close writes what was held back.
func (s *Stream) Close() error {
	_, err := io.WriteString(s.out, s.scrubber.Scrub(s.held))
	return err
}

// A match is a known value at text[start:end].
type match struct {
	start, end int
	name       string
}

// nextCandidate returns the first place from start on at which a value may begin, or -1.
func (t *table) nextCandidate(text string, start int) int {
	salt, filter := t.Salt, &t.filter
	probe := func(head string) uint64 {
		bit := binary.BigEndian.Uint64([]byte(head)) * salt >> (64 - filterBits)
		return filter[bit/64] >> (bit % 64) & 1
	}
	// Four places at a time, since nearly all are none.
	for ; start+window+3 <= len(text); start += 4 {
		if s := text[start : start+window+3]; probe(s[:window])|probe(s[1:window+1])|probe(s[2:window+2])|probe(s[3:]) != 0 {
			break
		}
	}
	for ; start+window <= len(text); start++ {
		if probe(text[start:start+window]) != 0 {
			return start
		}
	}
	return -1
}

// find returns the known values in text, in order of their start, and where the
// first one begins that the text may end in the middle of.
func (t *table) find(text string) (matches []match, open int) {
	open = len(text)
	for start := 0; len(t.byTag) > 0; start++ {
		if start = t.nextCandidate(text, start); start < 0 {
			break
		}
		for _, known := range t.byTag[t.tag(binary.BigEndian.Uint64([]byte(text[start:start+window])))] {
			if end := start + known.Length; end > len(text) {
				open = min(open, start)
			} else if t.digest(text[start:end]) == known.Digest {
				matches = append(matches, match{start, end, known.Name})
				break
			}
		}
	}
	for _, value := range t.short {
		for at := 0; ; {
			found := strings.Index(text[at:], value)
			if found < 0 {
				break
			}
			at += found + len(value)
			matches = append(matches, match{at - len(value), at, t.unsaved[value]})
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return a.start - b.start })
	return matches, open
}

func replace(text string, matches []match) string {
	if len(matches) == 0 {
		return text
	}
	var out strings.Builder
	done := 0
	for _, m := range matches {
		if m.start >= done { // otherwise it overlaps the last, whose marker serves both
			out.WriteString(text[done:m.start])
			out.WriteString(MarkerPrefix + m.name + "]")
		}
		done = max(done, m.end)
	}
	out.WriteString(text[done:])
	return out.String()
}
