package audit

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
)

// A segment is the file that records are being appended to.
type segment struct {
	*os.File
	identity fs.FileInfo
	// size is where the last whole record ends, or -1 if that must be read.
	size   atomic.Int64
	onDisk int64 // as of the last isCurrent
	broken atomic.Bool

	syncing sync.Mutex // guards synced and failure
	synced  int64
	failure error
}

// segments lists the log's files in order.
func segments(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var files []string
	for _, entry := range entries {
		if number, ok := strings.CutSuffix(entry.Name(), ".jsonl"); ok && strings.Trim(number, "0123456789") == "" {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files, err
}

func openLast(dir string) (*segment, error) {
	files, err := segments(dir)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, firstSegment)
	if len(files) > 0 {
		path = files[len(files)-1]
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	s := &segment{File: file}
	s.size.Store(-1)
	if s.identity, err = file.Stat(); err == nil && s.identity.Size() == 0 {
		// A new file survives a power cut only once its folders are synced too.
		err = errors.Join(syncFolder(dir), syncFolder(filepath.Dir(dir)))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	s.onDisk = s.identity.Size()
	return s, nil
}

func syncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// isCurrent reports that the file is usable and still has its name.
func (s *segment) isCurrent() bool {
	info, err := os.Stat(s.Name())
	if err != nil || !os.SameFile(info, s.identity) || s.broken.Load() || info.Size() < s.size.Load() {
		return false
	}
	s.onDisk = info.Size()
	return true
}

func (s *segment) unchanged() bool { return s.onDisk == s.size.Load() }

// tail returns the last whole line, if there is one, and the bytes after it.
func (s *segment) tail() (last, torn []byte, err error) {
	for length := int64(8 << 10); ; length *= 4 {
		start := max(0, s.onDisk-length)
		text := make([]byte, s.onDisk-start)
		if _, err := s.ReadAt(text, start); err != nil {
			return nil, nil, err
		}
		end := bytes.LastIndexByte(text, '\n')
		begin := bytes.LastIndexByte(text[:max(end, 0)], '\n') + 1
		if begin == 0 && start > 0 {
			continue
		}
		if end >= 0 {
			last = text[begin:end]
		}
		s.size.Store(start + int64(end) + 1)
		return last, text[end+1:], nil
	}
}

// append writes lines in place of torn. If that fails, the file is put back as
// it was, so that a full disk leaves no half record.
func (s *segment) append(lines, torn []byte) error {
	size := s.size.Load()
	if len(torn) > 0 {
		if err := s.Truncate(size); err != nil {
			return err
		}
	}
	if _, err := s.Write(lines); err != nil {
		if s.Truncate(size) == nil {
			_, _ = s.Write(torn) // the first error is the one to report
		}
		return err
	}
	s.size.Add(int64(len(lines)))
	return nil
}

// sync returns once the first upTo bytes are on disk. Calls that wait together
// share one fsync.
func (s *segment) sync(upTo int64) error {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	if s.synced >= upTo {
		return nil
	}
	// After a failed fsync a second may succeed with the data lost.
	if s.failure == nil {
		written := max(upTo, s.size.Load())
		if s.failure = s.Sync(); s.failure == nil {
			s.synced = written
		}
	}
	s.broken.Store(s.failure != nil)
	return s.failure
}
