package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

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
