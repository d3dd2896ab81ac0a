package audit

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/klauspost/compress/zstd"
)

func (f *Folder) tidyLock() string { return filepath.Join(f.Dir, ".tidy") }

// Tidy indexes the finished segments, and compresses the old ones.
func (f *Folder) Tidy(ctx context.Context) error {
	if files, err := f.segments(); len(files) < 2 || files[len(files)-2].compressed() {
		return err
	}
	lock := flock.New(f.tidyLock())
	if mine, err := lock.TryLock(); !mine {
		return err
	}
	defer lock.Close() //nolint:errcheck // closing releases the lock either way
	files, err := f.segments()
	for i := 0; i < len(files)-1 && err == nil; i++ {
		if err = ctx.Err(); err == nil && !files[i].compressed() {
			err = f.tidy(ctx, files[i])
		}
	}
	return err
}

func (f *Folder) tidy(ctx context.Context, file segmentFile) error {
	whole, err := f.extent(ctx, file)
	if err != nil || whole.end > MaxSegmentBytes || !whole.before(time.Now().Add(-f.CompressAfter)) {
		return err
	}
	text, err := os.ReadFile(file.path)
	if err == nil {
		err = writeCompressed(file.path+compressedSuffix, text)
	}
	if err != nil {
		return err
	}
	return os.Remove(file.path)
}

func (f *Folder) extent(ctx context.Context, file segmentFile) (whole part, err error) {
	err = f.withIndex(ctx, file, func(p part, _ io.Reader) error { whole = p; return nil })
	return whole, err
}

func (p part) before(t time.Time) bool { return string(p.latest) < t.UTC().Format(timeFormat) }

// writeCompressed returns once the file would survive a power cut.
func writeCompressed(path string, text []byte) error {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true))
	if err != nil {
		return err
	}
	if err := writeWhole(path, encoder.EncodeAll(text, nil)); err != nil {
		return err
	}
	return syncFile(filepath.Dir(path))
}

// Removable goes by whole segments.
func (f *Folder) Removable(ctx context.Context, before time.Time) ([]Head, error) {
	if files, err := f.segments(); len(files) == 0 {
		return nil, err
	}
	if _, _, err := f.write(nil, before); err != nil {
		return nil, err
	}
	files, err := f.segments()
	old := 0
	for ; old < len(files)-1 && err == nil; old++ {
		var whole part
		if whole, err = f.extent(ctx, files[old]); !whole.before(before) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	return headsOf(files[:old])
}

// Remove takes the oldest first, so that what a crash leaves has no gap.
func (f *Folder) Remove(_ context.Context, upTo []Head) error {
	return locked(f.tidyLock(), func() error {
		files, err := f.segments()
		for i := 0; i < len(files)-1 && files[i+1].first <= upTo[0].Seq+1; i++ {
			for _, path := range []string{files[i].plainPath() + compressedSuffix, files[i].plainPath(), f.indexPath(files[i])} {
				if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
					return err
				}
			}
		}
		return err
	})
}
