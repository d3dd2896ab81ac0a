package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"golang.org/x/term"

	"claw/policies/call"
)

// An output prints for people. Every value goes through call.Printable, so no
// command can pass an agent's control characters on to a terminal.
type output struct {
	w   *bufio.Writer
	err error
}

func newOutput(w io.Writer) *output { return &output{w: bufio.NewWriterSize(w, 64<<10)} }

// raw prints bytes that are data for a program. bufio keeps the first error for flush.
func (o *output) raw(line []byte) {
	_, _ = o.w.Write(line)
	_ = o.w.WriteByte('\n')
}

func (o *output) line(format string, args ...any) {
	o.raw([]byte(strings.TrimRight(call.Printable(fmt.Sprintf(format, args...)), " ")))
}

// text prints some lines, and keeps their indentation.
func (o *output) text(text string) {
	for line := range strings.Lines(text) {
		rest := strings.TrimLeft(line, "\t")
		o.raw([]byte(line[:len(line)-len(rest)] + call.Printable(strings.TrimSuffix(rest, "\n"))))
	}
}

// field prints a labelled value, unless it is empty.
func (o *output) field(label string, value any) {
	if text := fmt.Sprint(value); text != "" {
		o.line("%-10s %s", label, text)
	}
}

func (o *output) json(value any) {
	text, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		o.err = err
		return
	}
	o.raw(text)
}

// table prints rows in columns, after an indent.
func (o *output) table(indent string, rows [][]string) {
	widths := map[int]int{}
	for _, row := range rows {
		for i := range row {
			row[i] = call.Printable(row[i])
			widths[i] = max(widths[i], min(60, utf8.RuneCountInString(row[i])))
		}
	}
	for _, row := range rows {
		text := indent
		for i, cell := range row {
			text += fmt.Sprintf("%-*s  ", widths[i], cell)
		}
		o.line("%s", text)
	}
}

func (o *output) flush() error {
	if err := o.w.Flush(); err != nil {
		return err
	}
	return o.err
}

// list prints items as JSON lines or as a table, or else says that there are none.
func list[T any](c *cli, items []T, none string, header []string, row func(T) []string) {
	rows := [][]string{header}
	for _, item := range items {
		if c.json {
			c.out.json(item)
		} else {
			rows = append(rows, row(item))
		}
	}
	if len(rows) > 1 {
		c.out.table("", rows)
	} else if !c.json {
		c.out.line("%s", none)
	}
}

// report prints a value as JSON, or else a line for people.
func (c *cli) report(value any, format string, args ...any) {
	if c.json {
		c.out.json(value)
	} else {
		c.out.line(format, args...)
	}
}

func timeLeft(t time.Time) string { return max(0, time.Until(t)).Round(time.Second).String() }

// status is one line on stderr that other output replaces.
var status statusLine

type statusLine struct {
	mu    sync.Mutex
	shown bool
}

// show replaces the line; "" removes it.
func (s *statusLine) show(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shown || text != "" {
		fmt.Fprint(os.Stderr, "\r\x1b[K"+text)
	}
	s.shown = text != ""
}

// stdout clears the status line before it writes to the same screen.
type stdout struct{}

var onTerminal = sync.OnceValue(func() bool { return term.IsTerminal(int(os.Stdout.Fd())) }) //nolint:gosec // a descriptor fits an int

func (stdout) Write(p []byte) (int, error) {
	if onTerminal() {
		status.show("")
	}
	return os.Stdout.Write(p)
}
