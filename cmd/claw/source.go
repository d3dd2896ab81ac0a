package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"claw/audit"
	"claw/gateway/app"
	"claw/gateway/review/history"
)

// A source is the log that a command reads, and the records that it picks.
type source struct {
	*app.Stores
	log    audit.Reader
	filter audit.Filter
	// copied is the path of a log that is not the configured one.
	copied string
}

// requireHome keeps a mistyped folder from passing for an empty log.
func (s source) requireHome() error {
	if _, err := os.Stat(string(s.Home)); errors.Is(err, os.ErrNotExist) && s.copied == "" && !s.DB.Shared() {
		return fmt.Errorf("%s does not exist, so there is no log; correct --home or CLAW_HOME, or run: claw init", s.Home)
	}
	return nil
}

// A filterValue refuses what would quietly pick more records than were meant.
type filterValue string

func (v *filterValue) String() string { return string(*v) }

func (*filterValue) Type() string { return "string" }

func (v *filterValue) Set(text string) error {
	if text == "" || *v != "" {
		return errors.New("a filter takes one value, which cannot be empty")
	}
	*v = filterValue(text)
	return nil
}

// readsLog makes handle a command's work, and adds --log. With filters, it adds those too.
func (c *cli) readsLog(cmd *cobra.Command, filters bool, handle handler[source]) *cobra.Command {
	flags := cmd.Flags()
	flags.SortFlags = false
	copied := flags.String("log", "", "read the copy or archive of a log at this `path`")
	if filters {
		flags.Var(new(filterValue), "since", "only records from this `time` on: 2h, 7d, today, 2027-01-31 or \"2027-01-31 14:00\"")
		flags.Var(new(filterValue), "until", "only records before this `time`, or up to the end of this day")
		for _, field := range audit.Fields {
			flags.Var(new(filterValue), field.Name, strings.TrimSuffix("only: "+field.Help+"; "+strings.Join(field.Choices, ", "), "; "))
			if field.Choices != nil {
				offer(cmd, field.Name, field.Choices...)
			}
		}
	}
	cmd.RunE = c.withStores(func(cmd *cobra.Command, stores *app.Stores, args []string) (err error) {
		s := source{Stores: stores, log: stores.Log.Store, copied: *copied}
		if err := s.requireHome(); err != nil && c.home != "" { // the usual one is missing until the first call
			return err
		}
		if s.copied != "" {
			if s.log, err = audit.Copy(s.copied); err != nil {
				return err
			}
		}
		if s.filter, err = history.ParseFilter(func(name string) string {
			value, _ := flags.GetString(name) // a command without filters has none
			return value
		}); err != nil {
			return err
		}
		if s.copied == "" && stores.Team != nil {
			warn("this is this machine's copy of its own calls; the team's log, with the answers, is at %s", stores.Team.Console())
		}
		s.log = c.watched(s.log)
		return handle(cmd, s, args)
	})
	return cmd
}

// watched shows on a terminal how far a long read has come.
func (c *cli) watched(log audit.Reader) audit.Reader {
	if !term.IsTerminal(int(os.Stderr.Fd())) { //nolint:gosec // a descriptor fits an int
		return log
	}
	read, next := 0, time.Now().Add(time.Second/2)
	return audit.Watched{Reader: log, Progress: func(block audit.Block) {
		if read += len(block.Text); time.Now().After(next) && read > 16<<20 {
			text := fmt.Sprintf("claw: read %d MB", read>>20)
			if next = time.Now().Add(time.Second / 5); block.Done > 0 {
				text += fmt.Sprintf(", %.0f%%", 100*block.Done)
			}
			status.show(text)
		}
	}}
}

// each yields what the filter picks: the latest limit, or all if that is 0, and with
// follow all that comes later. It calls visit with some records at a time.
func (c *cli) each(cmd *cobra.Command, s source, limit int, follow bool, visit func([]*audit.Found) error) (seen int, failure error) {
	ctx := cmd.Context()
	var heads []audit.Head
	if follow {
		var stop context.CancelFunc
		ctx, stop = interruptible(cmd)
		defer stop()
		if heads, failure = s.log.Heads(ctx); failure != nil {
			return 0, failure
		}
	}
	records := s.filter.Oldest(ctx, s.log)
	if limit > 0 {
		last, more, err := s.filter.Last(ctx, s.log, limit)
		if more && !follow && !cmd.Flags().Changed("limit") {
			defer func() {
				failure = cmp.Or(failure, c.out.flush())
				warn("these are the latest %d; for more, use --since or --limit", limit)
			}()
		}
		failure, records = err, func(yield func(*audit.Found, error) bool) {
			for _, found := range last {
				if !yield(found, nil) {
					return
				}
			}
		}
	}
	var batch []*audit.Found
	take := func(records audit.Records, wanted func(*audit.Found) bool) error {
		const batchRecords = 256
		for found, err := range records {
			if err != nil && ctx.Err() == nil {
				if failure = err; follow {
					warn("%v", err)
				}
			} else if found != nil && wanted(found) {
				batch, seen = append(batch, found), seen+1
			}
			if len(batch) == batchRecords || found == nil {
				if err := cmp.Or(visit(batch), c.out.flush()); err != nil {
					return err
				}
				batch = nil
			}
		}
		return nil
	}
	err := take(records, func(r *audit.Found) bool { return !follow || r.UpTo(heads) })
	if follow && err == nil {
		err = take(s.filter.Follow(ctx, s.log, heads), func(*audit.Found) bool { return true })
	}
	return seen, cmp.Or(err, visit(batch), failure)
}
