package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Archive moves the records from before a time into a folder, and returns the last
// of each chain. It records and signs the move before it removes anything, and can
// be repeated after a crash. Verify the log first: no evidence should go with them.
func (l *Log) Archive(ctx context.Context, before time.Time, dir, by string) ([]Head, error) {
	cuts, err := l.Store.Removable(ctx, before)
	if err != nil || len(cuts) == 0 {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	archive := &Folder{Dir: dir, foreign: true}
	for _, cut := range cuts {
		if err := copyChain(ctx, l.Store, archive, cut); err != nil {
			return nil, err
		}
	}
	// The records of earlier moves may be among those that go, so this one names every chain.
	archived, earlier := slices.Clone(cuts), Filter{}
	if err := earlier.Where("event", EventArchive); err != nil {
		return nil, err
	}
	for r, err := range earlier.Newest(ctx, l.Store) {
		if err != nil {
			return nil, err
		}
		archived = append(archived, slices.DeleteFunc(r.Archived, func(old Head) bool {
			return slices.ContainsFunc(cuts, func(cut Head) bool { return cut.Chain == old.Chain })
		})...)
		break
	}
	reason := fmt.Sprintf("%s moved records from before %s to %s.", by, before.Format(time.RFC3339), dir)
	if err := l.recordArchive(ctx, reason, archived); err != nil {
		return nil, err
	}
	return cuts, l.Store.Remove(ctx, cuts)
}

// recordArchive signs the record itself, since the next checkpoint would cover a forged one too.
func (l *Log) recordArchive(ctx context.Context, reason string, archived []Head) error {
	l.signing.Lock()
	key, err := l.Key(ctx)
	if l.signing.Unlock(); err != nil {
		return err
	}
	vouched, err := key.sign(archiveTitle, archived)
	if err == nil {
		err = l.Append(Entry{Event: EventArchive, Reason: reason, Archived: archived, Vouched: vouched.Note})
	}
	if err == nil {
		_, err = l.Checkpoint(ctx)
	}
	return err
}

// copyChain adds to an archive the records up to cut that it lacks.
func copyChain(ctx context.Context, log Reader, archive *Folder, cut Head) error {
	heads, err := archive.Heads(ctx)
	if err != nil {
		return err
	}
	done := Head{Chain: cut.Chain}
	for _, head := range heads {
		if head.Chain == cut.Chain {
			done = head
		}
	}
	var text []byte
	var first uint64
	for block, err := range log.Blocks(ctx, Scope{After: new(done)}) {
		for line := range bytes.Lines(block.Text) {
			l, malformed := parseLink(chop(line))
			if err != nil || malformed != nil || l.seq <= done.Seq || l.seq > cut.Seq {
				continue
			}
			if len(text) == 0 {
				first = l.seq
			}
			if text, done.Seq = append(text, line...), l.seq; len(text) >= DefaultSegmentBytes || l.seq == cut.Seq {
				err = writeCompressed(filepath.Join(archive.Dir, cut.Chain+"."+segmentName(first)+compressedSuffix), text)
				text = text[:0]
			}
		}
		if err != nil {
			return err
		} else if done.Seq >= cut.Seq {
			break
		}
	}
	if found, err := firstFrom(ctx, archive, cut); err != nil || found != cut {
		return errors.Join(err, fmt.Errorf("%s does not hold record %d after the copy, so nothing was removed; give another folder", archive.Dir, cut.Seq))
	}
	return nil
}
