package audit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
)

// Append is as for any Store.
func (f *Folder) Append(bodies [][]byte, sync bool) error {
	file, upTo, err := f.write(bodies, time.Time{})
	if err == nil && sync {
		err = file.sync(upTo)
	}
	if _, damaged := errors.AsType[*Damage](err); damaged {
		return fmt.Errorf("the audit log cannot be continued: %w; run claw audit verify, then move %s and %s elsewhere to start a new log", err, f.Dir, f.CheckpointDir)
	} else if err != nil {
		return fmt.Errorf("the audit log cannot be written: %w; free some disk space, or check the permissions of %s", err, f.Dir)
	}
	return nil
}

// write also ends a segment whose last record is from before endBefore.
func (f *Folder) write(bodies [][]byte, endBefore time.Time) (*segment, int64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.lock == nil {
		f.lock = flock.New(filepath.Join(f.Dir, ".lock"))
	}
	if err := acquire(f.lock); err != nil {
		return nil, 0, err
	}
	defer f.lock.Unlock() //nolint:errcheck // it closes the file, which releases the lock
	if err := f.catchUp(); err != nil {
		return nil, 0, err
	}
	const day = 24 * time.Hour
	now := time.Now()
	if s := f.file; s.size.Load() > 0 && (s.size.Load() >= cmp.Or(f.SegmentBytes, DefaultSegmentBytes) || s.written.Before(now.Truncate(day)) || s.written.Before(endBefore)) {
		if err := f.rotate(); err != nil {
			return nil, 0, err
		}
	}
	err := f.file.append(bodies, now)
	return f.file, f.file.size.Load(), err
}

// next is the path of the segment that would follow the one being written.
func (f *Folder) next() string { return filepath.Join(f.Dir, segmentName(f.file.head.Seq+1)) }

// rotate leaves the old file open for the calls that still wait on its sync.
func (f *Folder) rotate() error {
	if err := f.file.sync(f.file.size.Load()); err != nil {
		return err
	}
	next, err := openSegment(f.next())
	if err == nil && next.identity.Size() > 0 {
		err = errors.Join(&Damage{File: next.Name(), Cause: "this segment is out of place"}, next.Close())
	}
	if err != nil {
		return err
	}
	next.head, f.file = f.file.head, next
	return nil
}

// catchUp finds the head again if another process has changed the log.
func (f *Folder) catchUp() error {
	if f.file != nil {
		size, usable := f.file.onDisk()
		if usable && size > f.file.size.Load() {
			usable = f.file.readEnd(size) == nil
		}
		if successor, _ := os.Stat(f.next()); usable && (successor == nil || size == 0) {
			return nil
		}
	}
	f.file = nil
	files, err := f.segments()
	if err != nil {
		return err
	}
	last := append([]segmentFile{{path: filepath.Join(f.Dir, segmentName(1))}}, files...)[len(files)]
	heads, err := headsOf(files) // the last segment may have no whole record yet
	if err != nil {
		return err
	}
	head := append(heads, Start(NewLogID()))[0]
	if last.compressed() {
		last.path = filepath.Join(f.Dir, segmentName(head.Seq+1))
	}
	file, err := openSegment(last.path)
	if err != nil {
		return err
	}
	file.head = head
	if err := file.readEnd(file.identity.Size()); err != nil {
		return errors.Join(err, file.Close())
	}
	f.file = file
	return nil
}

// A segment is the file that records are being appended to.
type segment struct {
	*os.File
	identity fs.FileInfo
	// size is where the last whole record ends. That one is head, and was made at written.
	size    atomic.Int64
	head    Head
	written time.Time
	broken  atomic.Bool

	syncing sync.Mutex // guards synced and failure
	synced  int64
	failure error
}

func openSegment(path string) (*segment, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	s := &segment{File: file}
	if s.identity, err = file.Stat(); err == nil && s.identity.Size() == 0 {
		// A new file survives a power cut only once its folders are synced too.
		err = errors.Join(syncFile(filepath.Dir(path)), syncFile(filepath.Dir(filepath.Dir(path))))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return s, nil
}

// onDisk returns the file's size, and whether it is usable and still has its name.
func (s *segment) onDisk() (int64, bool) {
	info, err := os.Stat(s.Name())
	if err != nil {
		return 0, false
	}
	return info.Size(), os.SameFile(info, s.identity) && !s.broken.Load() && info.Size() >= s.size.Load()
}

// readEnd reads the head, and repairs a record that a crash left unfinished.
func (s *segment) readEnd(size int64) error {
	last, torn, err := lastLine(s, size)
	if err != nil {
		return err
	}
	if last != nil {
		l, err := parseLink(last)
		if err != nil {
			return &Damage{File: s.Name(), Cause: "the last record " + err.Error()}
		}
		s.head, s.written = l.head(), TimeOf(last)
	}
	if s.size.Store(size - int64(len(torn))); len(torn) == 0 {
		return nil
	}
	return s.repair(torn)
}

// repair writes over the torn record, which never leaves the file looking whole without it.
func (s *segment) repair(torn []byte) error {
	body, err := json.Marshal(Entry{Event: EventRepair, Reason: "The last record was cut short.", Fragment: string(torn)}, lenient)
	if err != nil {
		return err
	}
	now := time.Now()
	line, head := s.head.Extend(nil, body, now)
	file, err := os.OpenFile(s.Name(), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(line, s.size.Load())
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	s.size.Add(int64(len(line)))
	s.head, s.written = head, now
	return nil
}

// append puts the file back as it was if it fails, so that a full disk leaves no half record.
func (s *segment) append(bodies [][]byte, now time.Time) error {
	head, lines := s.head, make([]byte, 0, 2<<10)
	for _, body := range bodies {
		lines, head = head.Extend(lines, body, now)
	}
	if _, err := s.Write(lines); err != nil {
		_ = s.Truncate(s.size.Load()) // or else the next append repairs it
		return err
	}
	if len(lines) > 0 {
		s.size.Add(int64(len(lines)))
		s.head, s.written = head, now
	}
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
		written := s.size.Load()
		if s.failure = s.Sync(); s.failure == nil {
			s.synced = written
		}
	}
	s.broken.Store(s.failure != nil)
	return s.failure
}
