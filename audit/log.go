package audit

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	firstSegment = "000000000001.jsonl"
	timeFormat   = "2006-01-02T15:04:05.000000Z"
	// lockWait bounds the wait for another process that is writing.
	lockWait = 5 * time.Second
)

var noHash = strings.Repeat("0", 2*sha256.Size)

// A Log appends records. Goroutines and processes may share its folder.
type Log struct {
	dir    string
	masker Masker
	lock   *flock.Flock

	mu   sync.Mutex // guards the fields below
	file *segment
	head head
}

// head is the last record of the chain.
type head struct {
	chain string
	seq   uint64
	hash  string
}

// New returns the log in dir. Nothing is opened before the first Append.
func New(dir string, masker Masker) *Log {
	return &Log{dir: dir, masker: masker, lock: flock.New(filepath.Join(dir, ".lock"))}
}

// Append masks the entries and returns once they are on disk. After an error,
// the call that they describe must not go ahead.
func (l *Log) Append(entries ...Entry) error { return l.append(entries, true) }

// AppendLazily is for an entry that no call waits on. It survives a crash of claw
// at once, and a power cut from the next Append or Close.
func (l *Log) AppendLazily(entry Entry) error { return l.append([]Entry{entry}, false) }

func (l *Log) append(entries []Entry, sync bool) error {
	bodies := make([][]byte, len(entries))
	for i, entry := range entries {
		var err error
		if bodies[i], err = l.masker.mask(entry, true); err != nil {
			return fmt.Errorf("the audit record cannot be made: %w", err)
		}
	}
	file, upTo, err := l.write(bodies)
	if err == nil && sync {
		err = file.sync(upTo)
	}
	if _, damaged := errors.AsType[*Damage](err); damaged {
		return fmt.Errorf("the audit log cannot be continued: %w; run claw audit verify, then move %s elsewhere to start a new log", err, l.dir)
	} else if err != nil {
		return fmt.Errorf("the audit log cannot be written: %w; free some disk space, or check the permissions of %s", err, l.dir)
	}
	return nil
}

func (l *Log) write(bodies [][]byte) (*segment, int64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.acquire(); err != nil {
		return nil, 0, err
	}
	defer l.lock.Unlock() //nolint:errcheck // it closes the file, which releases the lock
	torn, err := l.catchUp()
	if err != nil {
		return nil, 0, err
	}
	if len(torn) > 0 {
		repair, err := l.masker.mask(Entry{Event: EventRepair, Reason: "The last record was cut short.", Fragment: string(torn)}, false)
		if err != nil {
			return nil, 0, err
		}
		bodies = append([][]byte{repair}, bodies...)
	}
	next := l.head
	var lines []byte
	for _, body := range bodies {
		lines, next = appendLine(lines, next, body)
	}
	if err := l.file.append(lines, torn); err != nil {
		l.file.size.Store(-1) // read the end again next time
		return nil, 0, err
	}
	l.head = next
	return l.file, l.file.size.Load(), nil
}

func (l *Log) acquire() error {
	locked, err := l.lock.TryLock()
	if errors.Is(err, os.ErrNotExist) {
		err = os.MkdirAll(l.dir, 0o700)
	}
	if locked || err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	if _, err = l.lock.TryLockContext(ctx, 200*time.Microsecond); ctx.Err() != nil && err != nil {
		return fmt.Errorf("another process has held its lock for %s", lockWait)
	}
	return err
}

// catchUp finds the head again if another process has changed the log. It
// returns the bytes of a record that a crash left unfinished.
func (l *Log) catchUp() (torn []byte, err error) {
	if l.file == nil || !l.file.isCurrent() {
		// Calls that still wait on the old file's sync keep it open.
		if l.file, err = openLast(l.dir); err != nil {
			return nil, err
		}
	} else if l.file.unchanged() {
		return nil, nil
	}
	last, torn, err := l.file.tail()
	if err != nil {
		return nil, err
	}
	if last == nil {
		l.head = head{chain: strings.ToLower(rand.Text()[:16]), hash: noHash}
		return torn, nil
	}
	link, err := parseLink(last)
	if err != nil {
		l.file.size.Store(-1)
		return nil, &Damage{File: l.file.Name(), Cause: "the last record " + err.Error()}
	}
	l.head = head{link.Chain, link.Seq, link.Hash}
	return torn, nil
}

// appendLine adds the record after previous to lines.
func appendLine(lines []byte, previous head, body []byte) ([]byte, head) {
	start := len(lines)
	lines = fmt.Appendf(lines, `{"v":%d,"chain":"%s","seq":%d,"time":"%s",%s,"prev":"%s"`, Version,
		previous.chain, previous.seq+1, time.Now().UTC().Format(timeFormat), bytes.TrimSuffix(body[1:], []byte("}")), previous.hash)
	sum := sha256.Sum256(lines[start:])
	next := head{previous.chain, previous.seq + 1, hex.EncodeToString(sum[:])}
	return fmt.Appendf(lines, `,"hash":"%s"}`+"\n", next.hash), next
}

// Close releases the log's file.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	file := l.file
	if l.file = nil; file == nil {
		return nil
	}
	return errors.Join(file.sync(file.size.Load()), file.Close())
}

// Masker is the log's masker, for whatever else is stored beside it.
func (l *Log) Masker() Masker { return l.masker }
