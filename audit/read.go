package audit

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// A Line is one line of the log. Text is valid until the next is read.
type Line struct {
	File   string
	Number int
	Text   []byte
	// Torn is set on a last line that has no line feed.
	Torn bool
}

// A Damage is a place where the log is not as claw wrote it.
type Damage struct {
	File  string
	Line  int
	Cause string
}

func (d *Damage) Error() string {
	if d.Line == 0 {
		return d.File + ": " + d.Cause
	}
	return fmt.Sprintf("%s:%d: %s", d.File, d.Line, d.Cause)
}

func (l Line) damage(format string, args ...any) error {
	return &Damage{l.File, l.Number, fmt.Sprintf(format, args...)}
}

// Record parses the line.
func (l Line) Record() (Record, error) {
	record, err := Parse(l.Text)
	if err != nil {
		return record, l.damage("this record cannot be read; run claw audit verify")
	}
	return record, nil
}

// Lines yields the log as it stood when reading began, oldest first.
func Lines(dir string) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		files, err := segments(dir)
		for _, file := range files {
			more := true
			if err = readSegment(file, func(line Line) bool { more = yield(line, nil); return more }); err != nil {
				break
			} else if !more {
				return
			}
		}
		if err != nil {
			yield(Line{}, err)
		}
	}
}

func readSegment(path string, yield func(Line) bool) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	size, err := settledSize(file)
	if err != nil {
		return err
	}
	reader := bufio.NewReaderSize(io.NewSectionReader(file, 0, size), 256<<10)
	for line := (Line{File: path, Number: 1}); ; line.Number++ {
		text, err := reader.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			start := bytes.Clone(text)
			text, err = reader.ReadBytes('\n')
			text = append(start, text...)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		line.Text, line.Torn = bytes.TrimSuffix(text, []byte("\n")), err != nil
		if len(text) == 0 || !yield(line) {
			return nil
		}
	}
}

// settledSize is a file's size at a moment when no record is half written.
func settledSize(file *os.File) (int64, error) {
	lock := flock.New(filepath.Join(filepath.Dir(file.Name()), ".lock"), flock.SetFlag(os.O_RDONLY))
	if lock.RLock() == nil { // a copy of the log has no lock, and no writer
		defer lock.Close() //nolint:errcheck // closing releases the lock either way
	}
	return file.Seek(0, io.SeekEnd)
}
