// Package notify announces new requests in chats and on the desktop. What has been
// sent is kept in the database, so any number of processes can share the work.
package notify

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"claw/audit"
	"claw/gateway/approvals"
	"claw/gateway/config"
	"claw/gateway/state"
	"claw/secrets"
)

// After a message a channel pauses, each time three times as long, so that a burst
// merges. It starts afresh once it has been quiet for the longest pause.
const firstPause, longestPause = 5 * time.Second, time.Minute

// A Notifier announces under one configuration.
type Notifier struct {
	Desk     approvals.Desk
	Keeper   secrets.Keeper
	Settings config.Approvals
}

func idOf(channel config.Channel) string { return state.Key(fmt.Sprint(channel)) }

// Flush sends one message to each channel that has news and is not pausing.
func (n Notifier) Flush(ctx context.Context) {
	if len(n.Settings.Notify) == 0 {
		return
	}
	pending, _ := n.Desk.List(ctx, false) // a broken database denies each held call
	var sending sync.WaitGroup
	for _, channel := range n.Settings.Notify {
		sending.Go(func() {
			if len(pending) == 0 {
				return
			}
			if news, err := n.claim(ctx, idOf(channel), pending); err == nil && len(news) > 0 {
				n.settle(context.WithoutCancel(ctx), channel, news, n.send(ctx, channel, newMessage(news, n.Settings.Console)))
			}
		})
	}
	sending.Wait()
}

type pace struct{ notBefore, pause int64 }

// claim returns the requests to announce, and keeps other processes off the channel meanwhile.
func (n Notifier) claim(ctx context.Context, id string, pending []approvals.Approval) (news []approvals.Approval, err error) {
	err = n.Desk.DB.Do(ctx, func(tx *state.Tx) error {
		if err := tx.Lock(id); err != nil {
			return err
		}
		now := time.Now().UnixMilli()
		paces, err := state.Select(tx, func(scan state.Scan) (p pace, err error) {
			err = scan(&p.notBefore, &p.pause)
			return p, err
		}, `SELECT not_before, pause FROM channels WHERE id = $1`, id)
		last := append(paces, pace{})[0]
		if err != nil || now < last.notBefore {
			return err
		}
		told, err := state.Select(tx, state.Text, `SELECT id FROM approvals JOIN announced ON approval_id = id WHERE channel = $1 AND status = $2 AND expires_at > $3`, id, approvals.Pending, now)
		if news = slices.DeleteFunc(slices.Clone(pending), func(a approvals.Approval) bool { return slices.Contains(told, a.ID) }); err != nil || len(news) == 0 {
			return err
		}
		pause := min(3*last.pause, longestPause.Milliseconds())
		if now-last.notBefore > longestPause.Milliseconds() {
			pause = firstPause.Milliseconds()
		}
		return tx.Exec(`INSERT INTO channels VALUES ($1, $2, $3, '') ON CONFLICT (id) DO UPDATE SET not_before = $2, pause = $3`, id, now+2*sendTimeout.Milliseconds(), pause)
	})
	return news, err
}

// settle records a delivery. A failed one leaves its requests for the next.
func (n Notifier) settle(ctx context.Context, channel config.Channel, news []approvals.Approval, result delivery) {
	id, failure := idOf(channel), ""
	entry := audit.Entry{Event: audit.EventNotify, Reason: fmt.Sprintf("Told %s of %s.", channel.Type, requests(len(news)))}
	if result.err != nil {
		failure = n.Desk.Log.Masker.MaskText(result.err.Error())
		entry.Reason = fmt.Sprintf("Could not tell %s of %s, and will try again: %s", channel.Type, requests(len(news)), failure)
	}
	// If either fails, the claim runs out and the message is sent again.
	_ = n.Desk.Log.Append(entry)
	_ = n.Desk.DB.Do(ctx, func(tx *state.Tx) error {
		for _, a := range news {
			if failure != "" {
				break
			} else if err := tx.Exec(`INSERT INTO announced VALUES ($1, $2) ON CONFLICT DO NOTHING`, id, a.ID); err != nil {
				return err
			}
		}
		return tx.Exec(`UPDATE channels SET not_before = $2 + CASE WHEN pause > $3 THEN pause ELSE $3 END, failure = $4 WHERE id = $1`, id, time.Now().UnixMilli(), result.retryAfter.Milliseconds(), failure)
	})
}

// Failures says which channels' last delivery failed, and why.
func (n Notifier) Failures(ctx context.Context) (all []string, err error) {
	for i, channel := range n.Settings.Notify {
		if err := n.Desk.DB.Do(ctx, func(tx *state.Tx) error {
			failures, err := state.Select(tx, state.Text, `SELECT failure FROM channels WHERE id = $1 AND failure != ''`, idOf(channel))
			for _, failure := range failures {
				all = append(all, fmt.Sprintf("the last message to %s, entry %d of approvals.notify, failed: %s", channel.Type, i+1, failure))
			}
			return err
		}); err != nil {
			return nil, err
		}
	}
	return all, nil
}
