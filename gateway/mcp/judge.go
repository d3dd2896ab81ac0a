package mcp

import (
	"context"
	"fmt"
	"time"

	"claw/gateway"
	"claw/gateway/approvals"
	"claw/policies/call"
)

const progressInterval = 2 * time.Second

// judge rules on a call. If it is held, it waits a while for the person.
func (b *Backend) judge(ctx context.Context, x exchange, r gateway.Request, guessedName bool) (*gateway.Gateway, gateway.Ruling) {
	setup, err := b.Current()
	if err != nil {
		return nil, gateway.Refuse(b.Log, gateway.NewCallID(), r.Call, err)
	}
	r = setup.Gateway.Redeem(r, guessedName)
	ruling := setup.Gateway.Judge(ctx, r)
	for deadline := time.Now().Add(setup.Wait); ruling.Verdict == call.RequireApproval && b.await(ctx, x, ruling, deadline); {
		// The policy may have changed while the person thought.
		if setup, err = b.Current(); err != nil {
			return nil, gateway.Refuse(b.Log, ruling.ID, r.Call, err)
		}
		r.ID = ruling.ID
		ruling = setup.Gateway.Judge(ctx, r)
	}
	return setup.Gateway, ruling
}

// await reports whether the person answered in time, and keeps the client from timing out meanwhile.
func (b *Backend) await(ctx context.Context, x exchange, held gateway.Ruling, deadline time.Time) bool {
	x.passed()
	id, token := held.Approval.ID, x.meta("progressToken")
	note := fmt.Sprintf("Waiting for approval: %s approvals approve %s", b.Command, id)
	b.warn(held.Facts.Call.Name(), note)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	answered := make(chan bool, 1)
	go func() {
		a, err := approvals.Desk{DB: b.DB, Log: b.Log}.Wait(ctx, id)
		answered <- err == nil && a.Status != approvals.Expired
	}()
	for step := 1; ; step++ {
		if token != nil { // it must grow, and leave room for the server's own
			x.related(newMessage("method", "notifications/progress", "params", objectOf("progressToken", token, "progress", float64(step)/1e6, "message", note)))
		}
		select {
		case inTime := <-answered:
			return inTime && ctx.Err() == nil
		case <-x.leaving:
			return false
		case <-time.After(progressInterval):
		}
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
