// Package server is the warm gateway: it answers hooks on a socket that only its
// owner can reach.
package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"claw/audit"
	"claw/gateway/app"
	"claw/gateway/config"
	"claw/gateway/hosts"
	"claw/gateway/wire"
)

// A Server serves one configuration.
type Server struct {
	Live *app.Live
	// ForHooks says that a hook started it. It then ends when idle, and when claw
	// is upgraded, since the next hook starts another.
	ForHooks bool
	Idle     time.Duration
	// HTTP may be nil. Its calls are made in Workspace.
	HTTP      *Listener
	Workspace string
	Log       *slog.Logger
	// Ready is called once it listens. A fleet's further gateways in one folder have no socket.
	Ready func(socket string)

	metrics  *metrics
	hooks    *hosts.Backend
	program  string
	binary   config.Stamp
	started  time.Time
	lastCall atomic.Int64
	waiting  atomic.Int32
	stop     context.CancelCauseFunc
	webLock  sync.Mutex
	web      *web
}

// Address is where the gateway for a configuration is.
func Address(home config.Home, file string) wire.Gateway {
	if file != "" {
		file = config.Absolute(file)
	}
	return wire.Gateway{Home: string(home), Config: file}
}

// grace is how long open requests get to finish.
const grace = 20 * time.Second

// Serve runs until ctx ends, or the gateway has no more reason to.
func (s *Server) Serve(ctx context.Context) (err error) {
	address := Address(s.Live.Home, s.Live.File)
	socket, release, err := s.claim(address)
	if err != nil {
		return err
	}
	defer release()
	if s.program, err = os.Executable(); err != nil {
		return err
	}
	s.binary, s.started, s.hooks, s.metrics = config.NewStamp([]string{s.program}, nil), time.Now(), s.Live.Hooks(), newMetrics(s.Live)
	s.Live.Log.Appended, s.Live.Loading = s.metrics.appended, s.Log
	ctx, s.stop = context.WithCancelCause(ctx)
	defer s.stop(nil)
	s.record(audit.EventStart, "The gateway started.")
	_, _ = s.Live.Gateway() // a failure is recorded, and told to each call
	go s.Live.Log.Upkeep()
	if s.HTTP != nil {
		s.web = s.serveHTTP(s.HTTP)
	}

	var work sync.WaitGroup
	work.Go(func() { app.KeepUp(ctx, s.announcing) })
	if socket == nil {
		s.Ready("")
		<-ctx.Done()
	} else {
		s.Ready(address.Socket())
		work.Go(func() { s.accept(context.WithoutCancel(ctx), socket, &work) })
		s.watch(ctx, address.Socket())
		err = errors.Join(os.Remove(address.Socket()), socket.Close())
	}
	s.Log.Info("stopping", "cause", context.Cause(ctx).Error())
	s.stopHTTP(map[bool]time.Duration{false: grace, true: time.Second}[s.ForHooks]) // a hook may wait for the next gateway
	drained := make(chan struct{})
	go func() { work.Wait(); close(drained) }()
	select {
	case <-drained:
	case <-time.After(wire.Deadline): // those hooks have denied their calls by now
	}
	if errors.Is(context.Cause(ctx), errOrphaned) {
		s.Live.Log.Settle()
		return nil // its folder may be gone, and must not be made again
	}
	s.record(audit.EventStop, fmt.Sprintf("The gateway stopped: %v.", context.Cause(ctx)))
	s.Live.Log.Sign() // before claw stop sees the lock go
	return err
}

// claim takes the lock and the socket of the hooks.
func (s *Server) claim(address wire.Gateway) (socket *net.UnixListener, release func(), err error) {
	lock := inheritedLock(address)
	if lock == nil {
		if lock, err = lockSoon(address); errors.Is(err, wire.ErrRunning) && s.Live.DB.Shared() && s.HTTP != nil {
			return nil, func() {}, nil
		} else if err != nil {
			return nil, nil, fmt.Errorf("%w for %s; end it first with: claw stop", err, s.Live.Home)
		}
	}
	// On a full disk the gateway still serves, if only to say why it denies.
	_ = lock.Truncate(0)
	_, _ = lock.WriteAt([]byte(strconv.Itoa(os.Getpid())), 0)
	release = func() {
		_ = lock.Truncate(0) // without the lock, the id means nothing
		_ = lock.Close()     // closing releases the lock either way
	}
	if socket, err = listen(address); err != nil {
		release()
	}
	return socket, release, err
}

func (s *Server) warn(format string, args ...any) {
	s.Log.Warn(s.Live.Log.Masker.MaskText(fmt.Sprintf(format, args...)))
}

// lockSoon allows for a hook that holds the lock just to see whether it is free.
func lockSoon(address wire.Gateway) (lock *os.File, err error) {
	for range 20 {
		if lock, err = address.Lock(); !errors.Is(err, wire.ErrRunning) {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return lock, err
}

func (s *Server) record(event, reason string) {
	if name, _ := os.Hostname(); s.Live.DB.Shared() { // without one, the process must do
		reason += fmt.Sprintf(" It is process %d on %s.", os.Getpid(), name)
	}
	if err := s.Live.Log.Append(audit.Entry{Event: event, Reason: reason}); err != nil {
		s.warn("%v", err)
	}
}

func listen(address wire.Gateway) (listener *net.UnixListener, err error) {
	_ = os.Remove(address.Socket()) // one that a killed gateway left; the lock is ours
	defer privately()()             // a socket takes its mode from the umask
	err = address.AtSocket(func(name string) error {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: name})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("the gateway cannot listen on %s: %w; keep claw's folder on a local disk", address.Socket(), err)
	}
	listener.SetUnlinkOnClose(false)
	return listener, nil
}

var errOrphaned = errors.New("its socket was removed")

func (s *Server) touch() { s.lastCall.Store(time.Now().UnixNano()) }

// watch returns when the gateway should end.
func (s *Server) watch(ctx context.Context, socket string) {
	ticker := time.NewTicker(min(s.Idle, 2*time.Second))
	defer ticker.Stop()
	s.touch()
	for freedAfter := int64(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if _, err := os.Lstat(socket); err != nil {
			s.stop(errOrphaned)
		} else if s.ForHooks && time.Since(time.Unix(0, s.lastCall.Load())) > s.Idle {
			s.stop(errors.New("it was idle"))
		} else if last := s.lastCall.Load(); last != freedAfter && time.Since(time.Unix(0, last)) > 15*time.Second {
			freedAfter = last
			runtime.GC() // pools empty only at a second collection
			debug.FreeOSMemory()
		}
	}
}

// accept answers one connection after another, and makes sure that another
// goroutine waits meanwhile. A fresh one would grow its stack anew for each call.
func (s *Server) accept(ctx context.Context, listener *net.UnixListener, work *sync.WaitGroup) {
	const spare = 2
	for s.waiting.Load() < spare {
		s.waiting.Add(1)
		conn, err := listener.Accept()
		last := s.waiting.Add(-1) == 0
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(10 * time.Millisecond) // out of descriptors, for now
			continue
		}
		if last {
			work.Go(func() { s.accept(ctx, listener, work) })
		}
		s.handle(ctx, conn)
	}
}

func (s *Server) handle(ctx context.Context, conn net.Conn) {
	defer conn.Close()                                                //nolint:errcheck // a hook without a reply denies
	_ = conn.SetDeadline(time.Now().Add(wire.Deadline + time.Second)) // fails only on a closed connection
	text, err := io.ReadAll(io.LimitReader(conn, 2*wire.MaxPayload))
	if err != nil {
		return
	}
	var reply wire.Reply
	switch request, err := wire.DecodeRequest(text); {
	case err != nil:
		reply = wire.Failure("", err.Error())
	case request.Host == statusHost:
		reply = s.status()
	case request.Host == consoleHost:
		reply = s.consoleLink(ctx)
	case s.ForHooks && (s.binary.Changed() || s.Live.NeedsRestart() || request.Program != "" && request.Program != s.program && config.Real(request.Program) != s.program):
		s.stop(errors.New("another claw takes over"))
		return
	default:
		s.touch()
		reply = s.hooks.Answer(ctx, request)
	}
	_, _ = conn.Write(reply.Encode()) // as for Close
}
