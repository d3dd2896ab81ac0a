package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"github.com/klauspost/compress/zstd"
)

const (
	compressedSuffix = ".zst"
	blockBytes       = 256 << 10
)

func segmentName(first uint64) string { return fmt.Sprintf("%012d.jsonl", first) }

// A segmentFile is named after its first record, in an archive after its chain too.
type segmentFile struct {
	path, chain string
	first       uint64
}

func (s segmentFile) compressed() bool { return strings.HasSuffix(s.path, compressedSuffix) }

func (s segmentFile) plainPath() string { return strings.TrimSuffix(s.path, compressedSuffix) }

// segments lists the log's files in order.
func (f *Folder) segments() (files []segmentFile, err error) {
	if info, err := os.Stat(f.Dir); f.foreign && err == nil && !info.IsDir() {
		return []segmentFile{{path: f.Dir}}, nil
	}
	entries, err := os.ReadDir(f.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		stem, ok := strings.CutSuffix(strings.TrimSuffix(entry.Name(), compressedSuffix), ".jsonl")
		dot := strings.LastIndexByte(stem, '.')
		if first, err := strconv.ParseUint(stem[dot+1:], 10, 63); ok && err == nil && (dot < 0 || f.foreign) {
			files = append(files, segmentFile{filepath.Join(f.Dir, entry.Name()), stem[:max(dot, 0)], first})
		}
	}
	// While a segment is being compressed, its plain file counts.
	return slices.CompactFunc(files, func(a, b segmentFile) bool { return a.plainPath() == b.plainPath() }), err
}

var decompressor = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(MaxSegmentBytes), zstd.IgnoreChecksum(true)) // the chain has better ones
})

// content is a segment's text.
type content struct {
	io.ReaderAt
	size  int64
	close func() error
}

func (s *segmentFile) open() (content, error) {
	file, err := os.Open(s.path)
	if errors.Is(err, fs.ErrNotExist) && !s.compressed() {
		s.path += compressedSuffix // it has just been compressed
		file, err = os.Open(s.path)
	}
	if err != nil {
		return content{}, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil || !s.compressed() {
		return content{file, size, file.Close}, err
	}
	defer file.Close() //nolint:errcheck // only read
	packed, err := content{ReaderAt: file}.read(0, min(size, MaxSegmentBytes))
	decoder, unusable := decompressor()
	if err := errors.Join(err, unusable); err != nil {
		return content{}, err
	}
	text, err := decoder.DecodeAll(packed, nil)
	if err != nil {
		return content{}, &Damage{Kind: Edited, File: s.path, Cause: "this segment cannot be decompressed: " + err.Error()}
	}
	return content{inMemory(text), int64(len(text)), func() error { return nil }}, nil
}

// inMemory is a text that blocks are cut from without a copy.
type inMemory []byte

func (m inMemory) ReadAt(p []byte, at int64) (int, error) { return bytes.NewReader(m).ReadAt(p, at) }

func (c content) read(from, to int64) ([]byte, error) {
	if text, ok := c.ReaderAt.(inMemory); ok && to <= c.size {
		return text[from:to:to], nil
	}
	text := make([]byte, to-from)
	_, err := c.ReadAt(text, from)
	return text, err
}

// blockAt returns the lines that start at from and fit a block, or the first if none does.
func (c content) blockAt(from int64) ([]byte, error) {
	for length := int64(blockBytes); ; length *= 2 {
		text, err := c.read(from, min(from+length, c.size))
		if err != nil || from+length >= c.size {
			return text, err
		} else if end := bytes.LastIndexByte(text, '\n'); end >= 0 {
			return text[:end+1], nil
		}
	}
}

// blockBefore returns at least one line that ends at to.
func (c content) blockBefore(to, length int64) ([]byte, error) {
	for ; ; length *= 2 {
		text, err := c.read(max(0, to-length), to)
		if err != nil || length >= to {
			return text, err
		} else if start := bytes.IndexByte(text[:len(text)-1], '\n'); start >= 0 {
			return text[start+1:], nil
		}
	}
}

const glanceBytes = 8 << 10

// lastLine returns the last whole line, if there is one, and the bytes after it.
func lastLine(file io.ReaderAt, size int64) (last, torn []byte, err error) {
	for size > 0 {
		text, err := content{ReaderAt: file}.blockBefore(size, glanceBytes)
		if err != nil {
			return nil, nil, err
		}
		line := text[bytes.LastIndexByte(text[:len(text)-1], '\n')+1:]
		if line[len(line)-1] == '\n' {
			return chop(line), torn, nil
		}
		torn, size = line, size-int64(len(line))
	}
	return nil, torn, nil
}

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
