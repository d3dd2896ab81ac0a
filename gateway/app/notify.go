package app

import (
	"context"
	"time"

	"claw/gateway/notify"
)

// Notifier announces requests on the configured channels.
func (a *App) Notifier() notify.Notifier {
	return notify.Notifier{Desk: a.Desk(), Keeper: a.Keeper, Settings: a.Config.Approvals}
}

// KeepUp announces new requests, whichever process made them, and polls for a new bundle, until ctx ends.
func KeepUp(ctx context.Context, current func() *App) {
	for ticker := time.NewTicker(500 * time.Millisecond); ; {
		if a := current(); a != nil {
			a.Notifier().Flush(ctx)
			if subscription, _ := a.Subscription(); subscription != nil { // loading reports an error
				subscription.Refresh(ctx)
				a.bundleFailure.Store(new(subscription.Failure()))
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// Loaded returns the last good configuration, or nil. It reloads nothing.
func (l *Live) Loaded() *App {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.app
}
