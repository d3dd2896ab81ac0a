package mcp

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"claw/audit"
)

const (
	firstBackoff, maxBackoff = 100 * time.Millisecond, 30 * time.Second
	// maxStartWait is how long a request waits out a backoff, before it fails instead.
	maxStartWait = 2 * time.Second
	// steadyAfter is how long a server must run for its earlier deaths to be forgotten.
	steadyAfter = 10 * time.Second
	// startTimeout allows for a server that is downloaded first.
	startTimeout = 2 * time.Minute
)

// A link is one life of a server: a process, or a remote session.
type link interface {
	// exchange returns a request's reply, and nil for any other message.
	exchange(context.Context, exchange) (*message, error)
	close()
}

// A life is a link, and whether it has ended.
type life struct {
	link
	began time.Time
	// ended is cancelled with the cause, which is stamped in endedAt.
	ended   context.Context
	endedAt atomic.Int64
	release func()
}

func (l *life) close() {
	if l.link != nil {
		l.link.close()
	}
	if l.release != nil {
		l.release()
	}
}

// linkEvents are what a link tells its owner.
type linkEvents struct {
	unsolicited func(*message)
	warn        func(string)
	// end says that the link is no longer usable. It cancels ended.
	end   func(cause error)
	ended context.Context
}

// An upstream keeps a server running. It starts a new life for the next message,
// and never sends a client's request twice, apart from initialize.
type upstream struct {
	*Backend
	server      Server
	unsolicited func(*message)
	// lost is called when a life ends.
	lost func()

	current atomic.Pointer[life]
	// turn is held to start a life and greet it, and guards the fields below.
	turn    chan struct{}
	hello   *message
	backoff time.Duration
	closed  bool
}

func (u *upstream) exchange(ctx context.Context, x exchange) (*message, error) {
	if x.isReply() { // a server may want it before it answers initialize
		if l := u.current.Load(); l != nil && l.ended.Err() == nil {
			return l.exchange(ctx, x)
		}
		return nil, nil
	}
	select {
	case u.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, errors.New("is still starting")
	}
	release := sync.OnceFunc(func() { <-u.turn })
	defer release()
	if x.method == "initialize" {
		u.hello = nil
		defer func() { u.hello = x.message }()
	}
	l, err := u.running(ctx, x)
	if x.method != "initialize" && x.method != "notifications/initialized" { // all else waits for the handshake
		release()
	}
	if err != nil {
		return nil, err
	}
	return l.exchange(ctx, x)
}

// running returns a life that is ready for x.
func (u *upstream) running(ctx context.Context, x exchange) (*life, error) {
	last := u.current.Load()
	if u.closed {
		return nil, errors.New("has been closed")
	} else if last != nil && last.ended.Err() == nil {
		return last, nil
	} else if last != nil {
		if err := u.waitOutBackoff(last); err != nil {
			return nil, err
		}
	}
	// A start outlives the request that caused it, so that a slow server gets there.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
	defer cancel()
	l, end := u.start(ctx)
	if u.current.Store(l); l.ended.Err() == nil && u.hello != nil {
		if err := greet(ctx, l, u.hello, x.method != "notifications/initialized"); err != nil {
			end(err)
		}
	}
	return l, context.Cause(l.ended)
}

func (u *upstream) waitOutBackoff(last *life) error {
	endedAt := time.Unix(0, last.endedAt.Load())
	if endedAt.Sub(last.began) > steadyAfter {
		u.backoff = 0
	}
	backoff := min(max(2*u.backoff, firstBackoff), maxBackoff)
	wait := time.Until(endedAt.Add(backoff))
	if wait > maxStartWait {
		return fmt.Errorf("%w; claw will try it again in %s", context.Cause(last.ended), wait.Round(time.Second))
	}
	time.Sleep(wait)
	u.backoff = backoff
	go last.close()
	return nil
}

func (u *upstream) start(ctx context.Context) (*life, func(error)) {
	ended, cancel := context.WithCancelCause(context.Background())
	l := &life{began: time.Now(), ended: ended}
	events := linkEvents{unsolicited: u.unsolicited, warn: func(text string) { u.warn(u.server.Name, text) }, ended: ended}
	events.end = func(cause error) {
		if l.endedAt.CompareAndSwap(0, time.Now().UnixNano()) {
			u.lost()
			if cancel(cause); !errors.Is(cause, errClosed) {
				events.warn(cause.Error())
			}
		}
	}
	access, err := u.server.Prepare(ctx)
	if err == nil {
		l.release = sync.OnceFunc(func() {
			if err := access.Release(); err != nil {
				events.warn(err.Error())
			}
		})
	}
	if err == nil && len(u.server.Secrets) > 0 {
		err = u.Log.Append(audit.Entry{Event: audit.EventSecret, Tool: u.server.Name, Secrets: u.server.Secrets})
	}
	if err == nil && u.server.URL != "" {
		l.link = newRemote(u.server.URL, access.Header, events)
	} else if err == nil {
		l.link, err = startChild(u.server, access.Env, events)
	}
	if err != nil {
		events.end(fmt.Errorf("cannot be started: %w", err))
	}
	return l, events.end
}

// greet repeats the client's initialize to a new life.
func greet(ctx context.Context, l link, hello *message, finish bool) error {
	reply, err := l.exchange(ctx, ownExchange(hello.with(ownID(), "id")))
	if err == nil && reply.failed() {
		err = errors.New("refuses to initialize: " + reply.cause())
	}
	if err == nil && finish {
		_, err = l.exchange(ctx, ownExchange(newMessage("method", "notifications/initialized")))
	}
	return err
}

var errClosed = errors.New("was closed by claw")

func (u *upstream) close() {
	closeCurrent := func() {
		if l := u.current.Load(); l != nil {
			l.close()
		}
	}
	closeCurrent() // which ends a greeting that holds the turn
	u.turn <- struct{}{}
	defer func() { <-u.turn }()
	u.closed = true
	closeCurrent()
}
