package audit

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
)

// Heads is as for any Reader.
func (f *Folder) Heads(context.Context) ([]Head, error) {
	files, err := f.segments()
	if err != nil {
		return nil, err
	}
	return headsOf(files)
}

func headsOf(files []segmentFile) (heads []Head, err error) {
	found := map[string]bool{}
	for _, file := range slices.Backward(files) {
		if found[file.chain] {
			continue
		}
		text, err := file.open()
		if err != nil {
			return nil, err
		}
		last, _, err := lastLine(text, text.size)
		if err := errors.Join(err, text.close()); err != nil {
			return nil, err
		} else if last == nil {
			continue
		}
		head, err := HeadOf(last)
		if err != nil {
			return nil, &Damage{File: file.path, Cause: "the last record " + err.Error()}
		}
		heads, found[file.chain] = append(heads, head), true
	}
	return heads, nil
}

// snapshot lists the segments, and the last one's size at a moment when no record is half written.
func (f *Folder) snapshot() (files []segmentFile, lastSize int64, err error) {
	lock := flock.New(filepath.Join(f.Dir, ".lock"), flock.SetFlag(os.O_RDONLY))
	if lock.RLock() == nil { // a copy of the log has no lock, and no writer
		defer lock.Close() //nolint:errcheck // closing releases the lock either way
	}
	if files, err = f.segments(); len(files) == 0 || files[len(files)-1].compressed() {
		return files, -1, err
	}
	info, err := os.Stat(files[len(files)-1].path)
	if err != nil {
		return nil, 0, err
	}
	return files, info.Size(), nil
}

// Blocks yields the log as it stood when reading began.
func (f *Folder) Blocks(ctx context.Context, scope Scope) iter.Seq2[Block, error] {
	return func(yield func(Block, error) bool) {
		files, lastSize, err := f.snapshot()
		wanted := scope.wantedKeys()
		for n := 0; n < len(files) && err == nil; n++ {
			i := n
			if scope.Backward {
				i = len(files) - 1 - n
			}
			r := reading{Folder: f, file: files[i], scope: scope, wanted: wanted, limit: -1}
			if i+1 == len(files) {
				r.limit = lastSize
			} else if next := files[i+1]; scope.After != nil && next.chain == r.file.chain && next.first <= scope.After.Seq+1 {
				continue
			}
			r.yield = func(block Block, part float64) bool {
				block.Done = (float64(n) + part) / float64(len(files))
				return yield(block, nil)
			}
			if err = r.run(ctx); errors.Is(err, errEnough) {
				return
			} else if _, damaged := errors.AsType[*Damage](err); damaged {
				if !yield(Block{}, err) {
					return
				}
				err = nil
			}
		}
		if err != nil {
			yield(Block{}, err)
		}
	}
}

var errEnough = errors.New("the reader has had enough")

// A reading is one pass over one segment.
type reading struct {
	*Folder
	file   segmentFile
	scope  Scope
	wanted wantedKeys
	// limit is the size of a segment that may be growing, or -1.
	limit int64
	yield func(block Block, part float64) bool
}

func (r *reading) emit(block Block, part float64) error {
	if block.File = r.file.path; !r.yield(block, part) {
		return errEnough
	}
	return nil
}

func (r *reading) run(ctx context.Context) (err error) {
	var spans []span
	indexed := !r.foreign && (r.limit < 0 || r.limit > MaxSegmentBytes) && r.scope.narrows()
	if indexed {
		if spans, err = r.search(ctx); err != nil || len(spans) == 0 {
			return err
		}
	}
	text, err := r.file.open()
	if err != nil {
		return err
	}
	defer text.close() //nolint:errcheck // only read
	if r.limit >= 0 && !r.file.compressed() {
		text.size = r.limit
	}
	switch {
	case indexed:
		return r.readSpans(text, spans)
	case r.scope.Backward:
		return r.backward(text)
	}
	return r.forward(text)
}

func (r *reading) readSpans(text content, spans []span) error {
	if r.scope.Backward {
		slices.Reverse(spans)
	}
	for i, s := range spans {
		lines, err := text.read(min(s.from, text.size), min(s.to, text.size))
		if err == nil {
			err = r.emit(Block{Text: lines}, float64(i+1)/float64(len(spans)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reading) backward(text content) error {
	for to := text.size; to > 0; {
		lines, err := text.blockBefore(to, blockBytes)
		if to -= int64(len(lines)); err == nil {
			err = r.emit(Block{Text: lines}, 1-float64(to)/float64(text.size))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reading) forward(text content) error {
	from, err := r.start(text)
	check := r.indexChecks(text.size)
	for err == nil && from < text.size {
		var lines []byte
		lines, err = text.blockAt(from)
		if from += int64(len(lines)); err == nil {
			err = r.emit(Block{Text: lines, Check: check(lines, from)}, float64(from)/float64(text.size))
		}
	}
	return err
}

// start finds, from the end, a line at or before the one that the scope starts with.
func (r *reading) start(text content) (int64, error) {
	if r.scope.After == nil || r.file.first > r.scope.After.Seq {
		return 0, nil
	}
	from := text.size
	for length := int64(glanceBytes); from > 0; length = blockBytes {
		lines, err := text.blockBefore(from, length)
		from -= int64(len(lines))
		first, _, _ := bytes.Cut(lines, []byte("\n"))
		if l, malformed := parseLink(first); err != nil || malformed == nil && l.seq <= r.scope.After.Seq+1 {
			return from, err
		}
	}
	return 0, nil
}
