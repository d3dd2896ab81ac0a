package audit

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"runtime"
	"time"
)

// A Store keeps a log: a Folder, or a database.
type Store interface {
	Reader
	// Append chains masked entries. With sync, it returns once they are on disk.
	Append(bodies [][]byte, sync bool) error

	// Checkpoints returns the latest one first, then those that the log did not meet.
	Checkpoints(ctx context.Context) ([]Kept, error)
	// KeepCheckpoint stores what next makes of the latest one, which may be nil: its
	// successor, and those to keep as evidence.
	KeepCheckpoint(ctx context.Context, next func(latest []byte) (successor []byte, unmet [][]byte, err error)) error
	// KeepPolicy calls text only if it has none under that digest.
	KeepPolicy(ctx context.Context, digest string, text func() ([]byte, error)) error

	// Removable returns, for each chain, the last record before a time up to which
	// Remove can take records away.
	Removable(ctx context.Context, before time.Time) ([]Head, error)
	Remove(ctx context.Context, upTo []Head) error
	// Tidy does what can wait, until ctx ends.
	Tidy(ctx context.Context) error
	Close() error
}

// A Reader reads a log.
type Reader interface {
	fmt.Stringer
	// Blocks yields the lines in scope, and maybe more. Only after a *Damage may more follow.
	Blocks(ctx context.Context, scope Scope) iter.Seq2[Block, error]
	// Heads returns the end of each chain.
	Heads(ctx context.Context) ([]Head, error)
	// Policies returns the kept ones whose digests start with prefix.
	Policies(ctx context.Context, prefix string) ([]Kept, error)
}

// Kept is a text that a store keeps beside the records.
type Kept struct {
	Name string
	Text []byte
}

// A Scope tells a Reader what it may skip. The zero Scope is all, oldest first.
type Scope struct {
	Since, Until time.Time
	// IDs are those of calls or requests, or one's start. Session is a session's id.
	IDs     []string
	Session string
	// Backward asks for the newest block first. Its lines stay oldest first.
	Backward bool
	// After asks for one chain, from the record after that one.
	After *Head
	// Verifying asks for each chain in its own order, and for Block.Check.
	Verifying bool
}

// A Block is some whole lines of one file. A log's last may lack its line feed.
type Block struct {
	File string
	Text []byte
	// Rows says that they come from a table, and have no line numbers.
	Rows bool
	// Done is how much of the reading is over, from 0 to 1, or 0 if that is unknown.
	Done float64
	// Check, if set, reports an index that would hide these lines from a search.
	Check func() error
}

// Watched is a Reader that reports each block.
type Watched struct {
	Reader
	Progress func(Block)
}

// Blocks is as for any Reader.
func (w Watched) Blocks(ctx context.Context, scope Scope) iter.Seq2[Block, error] {
	return func(yield func(Block, error) bool) {
		for block, err := range w.Reader.Blocks(ctx, scope) {
			if w.Progress(block); !yield(block, err) {
				return
			}
		}
	}
}

// mapBlocks does work on several blocks at once, and yields the results in order.
func mapBlocks[T any](ctx context.Context, log Reader, scope Scope, work func(Block) T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		type outcome struct {
			value T
			err   error
		}
		results := make(chan chan outcome, min(2*runtime.GOMAXPROCS(0), 16))
		go func() {
			defer close(results)
			for block, err := range log.Blocks(ctx, scope) {
				result := make(chan outcome, 1)
				if err = cmp.Or(err, ctx.Err()); err != nil {
					result <- outcome{err: err}
				} else {
					go func() { result <- outcome{value: work(block)} }()
				}
				if results <- result; err != nil && ctx.Err() != nil {
					return
				}
			}
		}()
		defer func() {
			cancel()
			for range results { //nolint:revive // until the reading has ended
			}
		}()
		for result := range results {
			if next := <-result; !yield(next.value, next.err) {
				return
			}
		}
	}
}
