package audit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"
)

// The sizes of a segment. One that has grown beyond the largest is read by its index, and not compressed.
const (
	DefaultSegmentBytes = 8 << 20
	MaxSegmentBytes     = 64 << 20
)

// A Folder is the Store of one machine: one chain, in files. Nothing is opened
// before it is needed.
type Folder struct {
	Dir string
	// CheckpointDir lies outside Dir, so that it outlives an emptied log.
	CheckpointDir string
	// SegmentBytes is the size at which a segment ends, if its day does not end first.
	SegmentBytes  int64
	CompressAfter time.Duration
	// foreign is set for a copy, in which nothing is written and no index believed.
	foreign bool

	mu   sync.Mutex // guards the fields below
	lock *flock.Flock
	file *segment
}

// Copy reads the log in a folder, an archive or one exported file.
func Copy(path string) (Reader, error) {
	f := &Folder{Dir: path, foreign: true}
	if files, err := f.segments(); len(files) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("there is no log in %s; give the folder that holds its .jsonl files", path))
	}
	return f, nil
}

func (f *Folder) String() string { return f.Dir }

// lockWait bounds the wait for another process.
const lockWait = 5 * time.Second

// acquire locks a file, and makes its folder if need be.
func acquire(lock *flock.Flock) error {
	locked, err := lock.TryLock()
	if errors.Is(err, os.ErrNotExist) {
		err = os.MkdirAll(filepath.Dir(lock.Path()), 0o700)
	}
	if locked || err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	if _, err = lock.TryLockContext(ctx, 200*time.Microsecond); ctx.Err() != nil && err != nil {
		return fmt.Errorf("another process has held %s for %s", lock.Path(), lockWait)
	}
	return err
}

// locked does work while no other process does any under that lock.
func locked(path string, work func() error) error {
	lock := flock.New(path)
	if err := acquire(lock); err != nil {
		return err
	}
	return errors.Join(work(), lock.Close())
}

// writeWhole leaves the old file or the new one, whatever happens.
func writeWhole(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return maybe.WriteFile(path, text, 0o600)
}

func syncFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// readAll returns the files of a folder whose names start with prefix.
func readAll(dir, prefix string) (all []Kept, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if err == nil && strings.HasPrefix(entry.Name(), prefix) && entry.Name()[0] != '.' {
			kept := Kept{Name: filepath.Join(dir, entry.Name())}
			kept.Text, err = os.ReadFile(kept.Name)
			all = append(all, kept)
		}
	}
	return all, err
}

// Checkpoints is as for any Store.
func (f *Folder) Checkpoints(context.Context) ([]Kept, error) {
	latest, err := readAll(f.CheckpointDir, "latest")
	unmet, failure := readAll(f.CheckpointDir, "unmet-")
	return append(slices.DeleteFunc(latest, func(k Kept) bool { return filepath.Base(k.Name) != "latest" }), unmet...), errors.Join(err, failure)
}

// KeepCheckpoint is as for any Store.
func (f *Folder) KeepCheckpoint(_ context.Context, next func([]byte) ([]byte, [][]byte, error)) error {
	path := filepath.Join(f.CheckpointDir, "latest")
	return locked(filepath.Join(f.CheckpointDir, ".lock"), func() error {
		latest, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		successor, unmet, err := next(latest)
		if err != nil {
			return err
		}
		for _, text := range unmet {
			if err := writeWhole(filepath.Join(f.CheckpointDir, fmt.Sprintf("unmet-%.6x", sha256.Sum256(text))), text); err != nil {
				return err
			}
		}
		// After a power cut, a checkpoint must not be ahead of the log.
		files, err := f.segments()
		if len(files) > 0 {
			err = syncFile(files[len(files)-1].path)
		}
		if err != nil {
			return err
		}
		return writeWhole(path, successor)
	})
}

// KeepPolicy is as for any Store.
func (f *Folder) KeepPolicy(_ context.Context, digest string, text func() ([]byte, error)) error {
	path := filepath.Join(f.Dir, "policies", digest+".json")
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	masked, err := text()
	if err != nil {
		return err
	}
	return writeWhole(path, masked)
}

// Policies is as for any Reader.
func (f *Folder) Policies(_ context.Context, prefix string) ([]Kept, error) {
	all, err := readAll(filepath.Join(f.Dir, "policies"), prefix)
	for i := range all {
		all[i].Name = strings.TrimSuffix(filepath.Base(all[i].Name), ".json")
	}
	return all, err
}

// Close releases the file that was being written.
func (f *Folder) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	file := f.file
	if f.file = nil; file == nil {
		return nil
	}
	return errors.Join(file.sync(file.size.Load()), file.Close())
}
