package audit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"
)

// Found is a record, and its line as it is stored.
type Found struct {
	Record
	Text []byte
}

// Records are what a search yields. After a *Damage, the other records still follow.
type Records = iter.Seq2[*Found, error]

type result struct {
	*Found
	err error
}

func search(ctx context.Context, log Reader, scope Scope, sieve func() func([]byte) bool, parse func([]byte) (Record, error), picks func(*Found) bool) Records {
	work := func(block Block) (results []result) {
		passes := sieve()
		for line := range bytes.Lines(block.Text) {
			if !passes(line) {
				continue
			}
			record, err := parse(line)
			if found := (&Found{record, chop(line)}); err == nil && picks(found) {
				found.Text = bytes.Clone(found.Text) // or it would keep its whole block
				results = append(results, result{Found: found})
			} else if err != nil && line[len(line)-1] == '\n' { // half a record is the next append's to repair
				results = append(results, result{err: &Damage{Kind: Edited, File: block.File, Cause: "a record cannot be read; run claw audit verify"}})
			}
		}
		if scope.Backward {
			slices.Reverse(results)
		}
		return results
	}
	return func(yield func(*Found, error) bool) {
		for results, err := range mapBlocks(ctx, log, scope, work) {
			if err != nil {
				results = []result{{err: err}}
			}
			for _, r := range results {
				if !yield(r.Found, r.err) {
					return
				}
			}
		}
	}
}

func (f Filter) search(ctx context.Context, log Reader, scope Scope) Records {
	scope.Since, scope.Until, scope.Session = f.Since, f.Until, f.scope.Session
	return search(ctx, log, scope, f.sieve, f.parser(), f.Picks)
}

// Oldest yields the records that pass, oldest first.
func (f Filter) Oldest(ctx context.Context, log Reader) Records { return f.search(ctx, log, Scope{}) }

// Newest yields them newest first.
func (f Filter) Newest(ctx context.Context, log Reader) Records {
	return f.search(ctx, log, Scope{Backward: true})
}

// Last returns the latest n records that pass, oldest first, and whether there are more.
func (f Filter) Last(ctx context.Context, log Reader, n int) (last []*Found, more bool, failure error) {
	for found, err := range f.Newest(ctx, log) {
		if err != nil {
			failure = err
		} else if more = len(last) == n; more {
			break
		} else {
			last = append(last, found)
		}
	}
	slices.Reverse(last)
	return last, more, failure
}

// Follow yields the records that pass as they come after heads, until ctx ends. Before
// each wait it yields nil.
func (f Filter) Follow(ctx context.Context, log Reader, heads []Head) Records {
	return func(yield func(*Found, error) bool) {
		seen := map[string]uint64{}
		for _, head := range heads {
			seen[head.Chain] = head.Seq
		}
		for yield(nil, nil) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(100 * time.Millisecond):
			}
			now, err := log.Heads(ctx)
			if err != nil && ctx.Err() == nil && !yield(nil, err) {
				return
			}
			for _, head := range now {
				after := Head{Chain: head.Chain, Seq: seen[head.Chain]}
				if seen[head.Chain] = head.Seq; head.Seq <= after.Seq {
					continue
				}
				for found, err := range f.search(ctx, log, Scope{After: &after}) {
					if ctx.Err() != nil || (err != nil || found.Seq > after.Seq && found.Seq <= head.Seq) && !yield(found, err) {
						return
					}
				}
			}
		}
	}
}

// UpTo reports whether a record is at or before its chain's head among heads.
func (h Header) UpTo(heads []Head) bool {
	return slices.ContainsFunc(heads, func(head Head) bool { return head.Chain == h.Chain && h.Seq <= head.Seq })
}

// About yields the records of the calls and requests with those ids. A lone id may be just its start.
func About(ctx context.Context, log Reader, ids []string) Records {
	return about(ctx, log, Scope{IDs: ids})
}

// Latest yields one call's records since a time, newest first.
func Latest(ctx context.Context, log Reader, id string, since time.Time) Records {
	return about(ctx, log, Scope{IDs: []string{id}, Since: since, Backward: true})
}

func about(ctx context.Context, log Reader, scope Scope) Records {
	ids := scope.IDs
	set := map[string]bool{}
	for _, id := range ids {
		set[id] = true
	}
	named := func(id string) bool { return set[id] || len(ids) == 1 && strings.HasPrefix(id, ids[0]) }
	sieve := func(line []byte) bool {
		keys := idsOf(line)
		return named(keys.Call) || named(keys.Request)
	}
	return search(ctx, log, scope, func() func([]byte) bool { return sieve }, Parse, func(r *Found) bool { return slices.ContainsFunc(r.ids(), named) })
}

// ids are those of a record's call and request.
func (r Record) ids() []string {
	ids := []string{r.CallID, cmp.Or(r.Approval, &Approval{}).ID}
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" })
}

// minID is the shortest start of an id that names it.
const minID = 4

// Story yields all that happened to a session, or to a call or request given the
// start of its id, and to each call that shares the request.
func Story(ctx context.Context, log Reader, id string) Records {
	return func(yield func(*Found, error) bool) {
		ids, err := storyIDs(ctx, log, id)
		if err != nil {
			yield(nil, err)
			return
		}
		About(ctx, log, ids)(yield)
	}
}

func storyIDs(ctx context.Context, log Reader, id string) ([]string, error) {
	related, named := map[string]bool{}, map[string]bool{}
	prefix, shared := strings.ToLower(id), false
	gather := func(records Records) error {
		for r, err := range records {
			if err != nil {
				return err
			}
			for _, own := range r.ids() {
				if related[own] = true; strings.HasPrefix(own, prefix) {
					named[own] = true
				}
			}
			shared = shared || r.Approval != nil
		}
		return nil
	}
	if len(id) >= minID && strings.Trim(prefix, "0123456789abcdef") == "" {
		if err := gather(About(ctx, log, []string{prefix})); err != nil {
			return nil, err
		} else if len(named) > 1 {
			return nil, fmt.Errorf("%q starts %d ids; give more of the one from: claw audit list", id, len(named))
		}
	}
	for before := 0; shared && len(related) > before; {
		before = len(related)
		if err := gather(About(ctx, log, slices.Collect(maps.Keys(related)))); err != nil {
			return nil, err
		}
	}
	if len(related) == 0 && id != "" {
		var session Filter
		if err := errors.Join(session.Where("session", id), gather(session.Oldest(ctx, log))); err != nil {
			return nil, err
		}
	}
	if len(related) == 0 {
		return nil, fmt.Errorf("no call, request or session has the id %q; give at least %d characters of a call's, from: claw audit list", id, minID)
	}
	return slices.Collect(maps.Keys(related)), nil
}
