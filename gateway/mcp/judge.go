package mcp

import (
	"context"
	"sync"
	"time"

	"claw/gateway"
)

const progressInterval = 2 * time.Second

// judge rules on a call. If it is held, it waits a while for the person.
func (b *Backend) judge(ctx context.Context, x exchange, r gateway.Request, guessedName bool) (*gateway.Gateway, gateway.Ruling) {
	setup, err := b.Current()
	if err != nil {
		return nil, gateway.Refuse(b.Log, gateway.NewCallID(), r.Call, err)
	}
	waiting, stop := context.WithCancel(ctx)
	var reporting sync.WaitGroup
	defer reporting.Wait()
	defer stop()
	current := gateway.FirstThen(setup.Gateway, func() (*gateway.Gateway, error) {
		later, err := b.Current()
		return later.Gateway, err
	})
	return gateway.JudgeAndWait(ctx, b.Log, current, setup.Gateway.Redeem(r, guessedName), func(held gateway.Ruling) context.Context {
		x.passed()
		reporting.Go(func() {
			defer stop()
			b.reportWaiting(waiting, x, held, time.After(setup.Wait))
		})
		return waiting
	})
}

// reportWaiting keeps the client from timing out, for as long as a call may wait.
func (b *Backend) reportWaiting(ctx context.Context, x exchange, held gateway.Ruling, timeUp <-chan time.Time) {
	token, note := x.meta("progressToken"), "Waiting for approval: "+held.WayToApprove(b.Command)
	b.warn(held.Facts.Call.Name(), note)
	for step := 1; ; step++ {
		if token != nil { // it must grow, and leave room for the server's own
			x.related(newMessage("method", "notifications/progress", "params", objectOf("progressToken", token, "progress", float64(step)/1e6, "message", note)))
		}
		select {
		case <-time.After(progressInterval):
			continue
		case <-ctx.Done():
		case <-x.leaving:
		case <-timeUp:
		}
		return
	}
}

// stopped is the reply to a call that does not go ahead.
func (b *Backend) stopped(x exchange, ruling gateway.Ruling) *message {
	text := ruling.Advice(b.Command)
	if x.method != "tools/call" || !x.isRequest() {
		return failure(x.id, codeStopped, "%s", text)
	}
	return x.result(toolResult(text).with(true, "isError"))
}

func toolResult(text string) object {
	return objectOf("content", []object{objectOf("type", "text", "text", text)})
}
