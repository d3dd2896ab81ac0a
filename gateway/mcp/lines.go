package mcp

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"time"
)

// A lineReader reads lines in bounded memory.
type lineReader struct {
	*bufio.Reader
	limit int
	// overflowed, if set, is called as soon as a line passes the limit.
	overflowed func()
}

func newLineReader(r io.Reader) *lineReader {
	return &lineReader{Reader: bufio.NewReaderSize(r, 64<<10), limit: maxMessage}
}

// next returns a line without its ending. Of one that is too long, it returns the
// two ends, where an id may be, and errTooLong.
func (r *lineReader) next() ([]byte, error) {
	const end = 256
	var parts [][]byte
	for size := 0; ; {
		part, err := r.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		if size <= r.limit && size+len(part) > r.limit && r.overflowed != nil {
			r.overflowed()
		}
		if size += len(part); size > r.limit {
			kept := bytes.Join(append(parts, part), nil)
			parts = [][]byte{bytes.Clone(kept[:min(end, len(kept))]), bytes.Clone(kept[max(min(end, len(kept)), len(kept)-end):])}
		} else if more {
			parts = append(parts, bytes.Clone(part))
		} else {
			parts = append(parts, part)
		}
		switch {
		case more:
		case err != nil && (size == 0 || !errors.Is(err, io.EOF)):
			return nil, err
		case size > r.limit:
			return bytes.Join(parts, nil), errTooLong
		default:
			return bytes.TrimRight(bytes.Join(parts, nil), "\r\n"), nil
		}
	}
}

// messages passes on each line that is not blank, with what parse makes of it.
func (r *lineReader) messages(parse func([]byte) (*message, error), each func(line []byte, m *message, err error)) {
	for {
		switch line, err := r.next(); {
		case errors.Is(err, errTooLong):
			each(line, nil, err)
		case err != nil:
			return
		case len(bytes.TrimSpace(line)) > 0:
			m, err := parse(line)
			each(line, m, err)
		}
	}
}

// An eventStream reads server-sent events, and keeps what it takes to resume them.
type eventStream struct {
	lines  *lineReader
	lastID string
	retry  time.Duration
}

// next returns the data of the next message event.
func (s *eventStream) next() (data []byte, err error) {
	for kind, id := "", s.lastID; ; {
		line, err := s.lines.next()
		if err != nil {
			return nil, err
		}
		if len(line) == 0 {
			s.lastID = id // not before, or an event that is cut short would not be sent again
		}
		name, value, _ := bytes.Cut(line, []byte(":"))
		switch value = bytes.TrimPrefix(value, []byte(" ")); {
		case len(line) == 0 && len(bytes.TrimSpace(data)) > 0 && (kind == "" || kind == "message"):
			return data, nil
		case len(line) == 0:
			data, kind = nil, ""
		case string(name) == "data" && len(data)+len(value) >= s.lines.limit:
			return nil, errTooLong
		case string(name) == "data" && data == nil:
			data = value
		case string(name) == "data":
			data = append(append(data, '\n'), value...)
		case string(name) == "event":
			kind = string(value)
		case string(name) == "id":
			id = string(value)
		case string(name) == "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 32); err == nil {
				s.retry = time.Duration(ms) * time.Millisecond
			}
		}
	}
}
