package mcp

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"claw/gateway/state"
	"claw/policies/call"
)

const (
	// maxClients bounds the sessions, each of which has its own servers' processes.
	maxClients = 128
	maxIdle    = 30 * time.Minute
)

// A route is who asks for which server. A session serves only its own.
type route struct{ agent, server string }

// A client is a session, or what a route's sessionless requests share.
type client struct {
	peer
	// id is the session's secret, and name what rules and the log see of it.
	id, name string
	route    route
	closed   context.Context
	end      context.CancelFunc
	// users and idle are guarded by the lock of clients.
	users int
	idle  *time.Timer
	since time.Time

	// backlog waits for the session's GET stream.
	backlog chan *message
	mu      sync.Mutex
	streams []*responder
}

// attach lets a request's response carry unsolicited messages, until it is detached.
func (c *client) attach(r *responder) (detach func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.streams = append(c.streams, r)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.streams = slices.DeleteFunc(c.streams, func(other *responder) bool { return other == r })
	}
}

// unsolicited sends what a server did not tie to a request. Requests and logs
// mostly belong to an open one, and a client need not have a GET stream.
func (c *client) unsolicited(m *message) {
	c.mu.Lock()
	streams := slices.Clone(c.streams)
	c.mu.Unlock()
	if m.isRequest() || m.method == "notifications/message" {
		for _, stream := range slices.Backward(streams) {
			if stream.offer(m) {
				return
			}
		}
	}
	select {
	case c.backlog <- m:
	default: // nobody listens
	}
}

func (c *client) serveUnsolicited(ctx context.Context, out *responder) {
	for m := (*message)(nil); out.offer(m); {
		select {
		case m = <-c.backlog:
		case <-ctx.Done():
			return
		case <-c.closed.Done():
			return
		}
	}
}

// clients are the open sessions, by id.
type clients struct {
	mu      sync.Mutex
	byID    map[string]*client
	closing sync.WaitGroup
}

// find returns a client, which must be released.
func (s *clients) find(id string, r route) *client {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.byID[id]; c != nil && c.route == r {
		c.users++
		return c
	}
	return nil
}

// add returns a new session or the shared client, which must be released.
func (s *clients) add(r route, ownSession bool, version string, open func(unsolicited func(*message)) peer) (*client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &client{id: state.Key(r.agent, r.server, version), name: "mcp-" + r.agent, route: r, users: 1}
	if shared := s.byID[c.id]; shared != nil && !ownSession {
		shared.users++
		return shared, nil
	}
	if len(s.byID) >= maxClients && !s.dropOldest() {
		return nil, call.LimitError("the number of busy sessions", maxClients, "end some")
	}
	if c.peer = open(c.unsolicited); ownSession {
		c.id, c.name, c.peer, c.backlog = rand.Text(), ownID(), newSession(c.peer), make(chan *message, 64)
	}
	c.closed, c.end = context.WithCancel(context.Background())
	c.idle = time.AfterFunc(maxIdle, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if c.users == 0 {
			s.drop(c)
		}
	})
	if s.byID == nil {
		s.byID = map[string]*client{}
	}
	s.byID[c.id] = c
	return c, nil
}

func (s *clients) release(c *client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.users, c.since = c.users-1, time.Now(); c.closed.Err() == nil {
		c.idle.Reset(maxIdle)
	}
}

func (s *clients) dropOldest() bool {
	var oldest *client
	for _, c := range s.byID {
		if c.users == 0 && (oldest == nil || c.since.Before(oldest.since)) {
			oldest = c
		}
	}
	if oldest != nil {
		s.drop(oldest)
	}
	return oldest != nil
}

func (s *clients) drop(c *client) {
	if c.closed.Err() == nil {
		delete(s.byID, c.id)
		c.end()
		c.idle.Stop()
		s.closing.Go(c.close)
	}
}

func (s *clients) remove(c *client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drop(c)
}

func (s *clients) closeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.byID {
		s.drop(c)
	}
	s.closing.Wait()
}
