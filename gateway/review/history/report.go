package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"claw/audit"
	"claw/gateway/approvals"
)

// Integrity is the result of verifying a log.
type Integrity struct {
	OK bool `json:"ok"`
	audit.Summary
	// Pinned says that the checkpoints were held against a known key.
	Pinned bool          `json:"pinned"`
	Damage *audit.Damage `json:"damage,omitzero"`
	Error  string        `json:"error,omitzero"`
}

// Verify holds the parts of a log against checkpoints. public gives the key that
// must have signed those, or "" for any.
func Verify(ctx context.Context, kept []audit.Kept, public func(context.Context) (string, error), parts ...audit.Reader) *Integrity {
	var key string
	var err error
	if len(kept) > 0 {
		if key, err = public(ctx); err != nil {
			return Failed(fmt.Errorf("the checkpoints cannot be checked: %w; or give the public key with --key", err))
		}
	}
	checkpoints := make([]audit.Checkpoint, len(kept))
	for i := range kept {
		if checkpoints[i], err = audit.OpenCheckpoint(kept[i], key); err != nil {
			return Failed(err)
		}
	}
	summary, err := audit.Verify(ctx, checkpoints, parts...)
	if err != nil {
		return Failed(err)
	}
	return &Integrity{OK: true, Summary: summary, Pinned: key != ""}
}

// Failed is the result for a log that did not verify.
func Failed(err error) *Integrity {
	damage, _ := errors.AsType[*audit.Damage](err)
	return &Integrity{Damage: damage, Error: err.Error()}
}

// Lines say what has been proved, and what has not.
func (i Integrity) Lines() (lines []string) {
	add := func(holds bool, format string, args ...any) {
		if holds {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	if !i.OK {
		return []string{i.Error}
	} else if i.Records == 0 {
		return []string{"The log has no records."}
	}
	if len(i.Heads) == 1 {
		add(true, "%s in an unbroken chain; the last hash is %s", Count(i.Records, "record"), i.Heads[0].Hash)
	}
	add(len(i.Heads) > 1, "%s in %d unbroken chains", Count(i.Records, "record"), len(i.Heads))
	add(i.Signed.IsZero(), "No checkpoint was checked, so a cut end or a rewritten chain would not show.")
	add(!i.Signed.IsZero() && i.Unsigned == 0, "The checkpoint of %s vouches for all of them.", Stamp(i.Signed))
	add(!i.Signed.IsZero() && i.Unsigned > 0, "The checkpoint of %s vouches for all but the latest %d.", Stamp(i.Signed), i.Unsigned)
	add(!i.Signed.IsZero() && !i.Pinned, "It was checked against the key that it names itself, since no other is known.")
	add(i.Archived > 0, "Not checked: %s in the archive.", Count(i.Archived, "earlier record"))
	add(i.Unfinished, "Half a record follows, as a crash leaves it. The next call repairs that, and records the repair.")
	return lines
}

// A Report is what a reviewer reads of a period.
type Report struct {
	Made time.Time `json:"made"`
	Log  string    `json:"log"`
	// Scope says which records it covers.
	Scope     string     `json:"scope"`
	Integrity *Integrity `json:"integrity,omitzero"`
	Topics    []Topic    `json:"findings"`
	Stats     `json:"stats"`
	// Unreadable counts the lines that are no records.
	Unreadable int `json:"unreadable,omitzero"`
}

// Options say what a report holds.
type Options struct {
	Filter audit.Filter
	// Top is the length of each ranking.
	Top      int
	Findings bool
}

// Read makes a report, less its Integrity. An answer counts if the filter picks it or its call.
func Read(ctx context.Context, log audit.Reader, o Options) (Report, error) {
	report := Report{Made: time.Now(), Log: log.String(), Scope: o.Filter.Describe(Stamp)}
	counts, detective := newCounter(), newDetective()
	var requests Requests
	for found, err := range o.Filter.Period().Oldest(ctx, log) {
		if _, damaged := errors.AsType[*audit.Damage](err); damaged {
			report.Unreadable++
			continue
		} else if err != nil {
			return report, err
		}
		r, picked := &found.Record, o.Filter.Picks(found)
		asked := requests.See(found)
		switch {
		case r.Verdict != nil:
			if picked {
				counts.decision(r)
			}
			if o.Findings {
				detective.decision(r, picked)
			}
		case r.Event == audit.EventAnswer && r.Approval != nil && slices.Contains([]string{approvals.Approved, approvals.Seconded, approvals.Rejected}, r.Approval.Status):
			if picked = picked || PicksRequest(o.Filter, asked); picked {
				counts.answer(r, asked)
			}
			detective.answer(r, asked, picked)
		default:
			detective.other(r)
		}
	}
	var err error
	if report.Stats = counts.finish(o.Top); o.Findings {
		report.Topics, err = detective.finish(ctx, log, o.Filter.Since)
	}
	return report, err
}
