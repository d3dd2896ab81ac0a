package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"claw/policies/call"
)

const (
	// orderWait is how long a message waits for the one before it to reach its server.
	orderWait = 250 * time.Millisecond
	// lastWait is how long open requests may take once the client has closed its end.
	lastWait = 10 * time.Second
	// maxQueued bounds the messages that wait for a client to read.
	maxQueued = 4 * maxMessage
)

var errNotReading = errors.New("the client has stopped reading")

// A stdioClient is a client on a pair of streams.
type stdioClient struct {
	*Backend
	session *session
	caller  call.Call
	stop    context.CancelCauseFunc
	open    sync.WaitGroup
	leaving chan struct{}
	idle    chan func()

	writing sync.Mutex
	queued  atomic.Int64
	out     io.Writer
}

// ServeStdio serves one client until it closes in, or ctx ends. A caller without
// an agent gets the name that the client gives itself.
func (b *Backend) ServeStdio(ctx context.Context, offer Offer, caller call.Call, in io.Reader, out io.Writer) error {
	setup, err := b.Current()
	if err != nil {
		return err
	}
	c := &stdioClient{Backend: b, caller: caller, out: out, leaving: make(chan struct{}), idle: make(chan func())}
	ctx, c.stop = context.WithCancelCause(ctx)
	c.session = newSession(b.open(offer, setup, c.write))
	defer c.session.close()
	go func() {
		c.read(ctx, newLineReader(in))
		close(c.leaving)
		close(c.idle)
		defer time.AfterFunc(lastWait, func() { c.stop(nil) }).Stop()
		c.open.Wait()
		c.stop(nil)
	}()
	<-ctx.Done()
	if errors.Is(context.Cause(ctx), errNotReading) {
		return context.Cause(ctx)
	}
	return nil
}

func (c *stdioClient) read(ctx context.Context, lines *lineReader) {
	lines.messages(parse, func(line []byte, m *message, err error) {
		if err != nil {
			var refusal *message
			refusal, m = c.refuse(line, c.caller, err)
			c.write(refusal)
		}
		if m != nil && ctx.Err() == nil {
			c.dispatch(ctx, m)
		}
	})
}

// dispatch returns once the message has gone on its way, so that the server gets
// messages in the client's order.
func (c *stdioClient) dispatch(ctx context.Context, m *message) {
	if c.caller.Agent == "" {
		c.caller.Agent = call.Clip(textOf(m.body.get("clientInfo", "name")) + textOf(membersOf(m.meta(metaPrefix+"clientInfo")).get("name")))
	}
	passed := make(chan struct{})
	x := exchange{message: m, caller: c.caller, related: c.write, passed: sync.OnceFunc(func() { close(passed) }), leaving: c.leaving}
	x.caller.Agent = cmp.Or(x.caller.Agent, "mcp")
	endless := m.method == "subscriptions/listen"
	if !endless {
		c.open.Add(1)
	}
	c.start(func() {
		if !endless {
			defer c.open.Done()
		}
		defer x.passed()
		if reply := c.session.handle(ctx, x); reply != nil && m.isRequest() {
			c.write(reply)
		}
	})
	select {
	case <-passed:
	case <-time.After(orderWait):
	}
}

// start gives work to an idle goroutine if there is one, since its stack has grown already.
func (c *stdioClient) start(work func()) {
	select {
	case c.idle <- work:
	default:
		go func() {
			for open := true; open; work, open = <-c.idle {
				work()
			}
		}()
	}
}

func (c *stdioClient) write(m *message) {
	defer c.queued.Add(-int64(len(m.raw)))
	if c.queued.Add(int64(len(m.raw))) > maxQueued {
		c.stop(fmt.Errorf("%w, and 128 MiB wait for it", errNotReading))
		return
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	stall := time.AfterFunc(stallTimeout, func() { c.stop(fmt.Errorf("%w, for %s", errNotReading, stallTimeout)) })
	defer stall.Stop()
	for piece := range slices.Chunk(m.line(), pieceSize) {
		if _, err := c.out.Write(piece); err != nil {
			c.stop(nil) // it has gone
			return
		}
		stall.Reset(stallTimeout)
	}
}
