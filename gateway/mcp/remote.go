package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

var errNoAnswer = errors.New("did not answer in time")

// healthInterval is the time between a remote server's checks, and their time-out.
var healthInterval = 15 * time.Second

// remoteClient follows no redirect, which would carry the server's secrets elsewhere.
var remoteClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// A remote is a server that speaks Streamable HTTP.
type remote struct {
	linkEvents
	url    string
	header http.Header
	listen sync.Once

	mu                sync.Mutex
	session, revision string
	// probe is the request that checks its health.
	probe *exchange
}

func newRemote(address string, header http.Header, events linkEvents) link {
	r := &remote{linkEvents: events, url: address, header: header}
	go r.checkHealth(healthInterval)
	return r
}

func (r *remote) send(ctx context.Context, method string, header http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.url, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("has a URL that cannot be used")
	}
	request.Header = http.Header{"Accept": {"application/json, text/event-stream"}, "Content-Type": {"application/json"}}
	r.mu.Lock()
	for name, value := range map[string]string{sessionHeader: r.session, revisionHeader: r.revision} {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	r.mu.Unlock()
	maps.Copy(request.Header, header)
	maps.Copy(request.Header, r.header)
	response, err := remoteClient.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok { // its text has the URL, which may hold a key
		return nil, fmt.Errorf("cannot be reached: %w", failure.Err)
	}
	if response.StatusCode == http.StatusNotFound && request.Header.Get(sessionHeader) != "" {
		r.end(errors.New("has ended the session; claw opens another for the next request"))
	}
	return response, nil
}

func (r *remote) exchange(parent context.Context, x exchange) (*message, error) {
	ctx, cancel := context.WithCancel(parent)
	defer context.AfterFunc(r.ended, cancel)()
	if !x.isRequest() {
		defer time.AfterFunc(stallTimeout, cancel).Stop()
	} else if x.method == "initialize" {
		defer time.AfterFunc(listTimeout, cancel).Stop()
	} else {
		x.passed()
	}
	reply, err := r.post(ctx, cancel, x)
	switch {
	case r.ended.Err() != nil:
		return nil, r.cause()
	case err != nil && parent.Err() != nil && x.isRequest() && x.revision() < stateless: // there, hanging up is no cancellation
		go r.exchange(r.ended, ownExchange(cancelNotice(parent, x.message))) //nolint:errcheck // nobody is left to tell
		return nil, errNoAnswer
	case err == nil:
		r.learn(x, reply)
	}
	return reply, err
}

// post calls release when it is done with ctx.
func (r *remote) post(ctx context.Context, release func(), x exchange) (*message, error) {
	response, err := r.send(ctx, http.MethodPost, x.headers(), x.raw) //nolint:bodyclose // drain closes it
	if err != nil {
		release()
		return nil, err
	}
	defer func() { go drain(response.Body, release) }()
	if x.method == "initialize" {
		r.mu.Lock()
		r.session = response.Header.Get(sessionHeader)
		r.mu.Unlock()
	}
	succeeded := response.StatusCode/100 == 2
	if succeeded && !x.isRequest() {
		return nil, nil
	} else if succeeded && isEventStream(response) {
		return r.follow(ctx, x, response.Body)
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxMessage+1))
	var reply *message
	if err == nil && len(text) > maxMessage {
		err = errTooLong
	} else if err == nil {
		reply, err = parseFromServer(text)
	}
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return nil, fmt.Errorf("refuses claw (HTTP %d); check the headers and secrets of its entry", status)
	case !succeeded && err == nil && reply.failed():
		reply = reply.with(x.id, "id")
		reply.status = status
		return reply, nil
	case !succeeded:
		return nil, statusError(status)
	case err != nil:
		return nil, badMessage(err)
	case !reply.isReply() || idKey(reply.id) != idKey(x.id):
		return nil, errWrongID
	}
	return reply, nil
}

// A statusError is an HTTP status that came without a JSON-RPC error.
type statusError int

func (s statusError) Error() string {
	return fmt.Sprintf("answered HTTP %d %s; check its URL", int(s), http.StatusText(int(s)))
}

// drain reads the end of a response, so that its connection serves the next request.
func drain(body io.ReadCloser, release func()) {
	defer release()
	defer time.AfterFunc(time.Second, release).Stop()
	_, _ = io.CopyN(io.Discard, body, 64<<10)
	_ = body.Close()
}

func isEventStream(response *http.Response) bool {
	return strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "text/event-stream")
}

// follow reads events up to a request's reply, and resumes a stream that ends before.
func (r *remote) follow(ctx context.Context, x exchange, body io.Reader) (*message, error) {
	events := &eventStream{lines: newLineReader(body), retry: time.Second}
	for stalls, resumedAt := 0, ""; ; {
		data, err := events.next()
		if errors.Is(err, errTooLong) {
			return nil, badMessage(err)
		} else if err != nil {
			if stalls++; events.lastID != resumedAt {
				stalls, resumedAt = 0, events.lastID
			}
			again := io.ReadCloser(nil)
			if resumedAt != "" && stalls < 100 {
				again = r.openStream(ctx, events)
			}
			if again == nil {
				return nil, errors.New("closed its stream before it answered")
			}
			defer again.Close() //nolint:errcheck // it is only read
			continue
		}
		switch m, err := parseFromServer(data); {
		case err != nil:
			return nil, badMessage(err)
		case !m.isReply():
			x.related(m)
		case idKey(m.id) != idKey(x.id):
			return nil, errWrongID
		default:
			return m, nil
		}
	}
}

// openStream continues events from a GET request, after the wait that the server
// asked for. It returns nil if the server offers none.
func (r *remote) openStream(ctx context.Context, events *eventStream) io.ReadCloser {
	select {
	case <-time.After(events.retry):
	case <-ctx.Done():
		return nil
	}
	header := http.Header{"Accept": {"text/event-stream"}}
	if events.lastID != "" {
		header.Set("Last-Event-ID", events.lastID)
	}
	response, err := r.send(ctx, http.MethodGet, header, nil)
	if err != nil {
		return nil
	} else if response.StatusCode != http.StatusOK || !isEventStream(response) {
		_ = response.Body.Close()
		return nil
	}
	events.lines = newLineReader(response.Body)
	return response.Body
}

// learn notes what the handshake has settled.
func (r *remote) learn(x exchange, reply *message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case x.method == "notifications/initialized":
		r.listen.Do(func() { go r.readUnsolicited() })
	case reply == nil || reply.failed():
	case x.method == "initialize":
		r.revision, r.probe = textOf(reply.body.get("protocolVersion")), new(ownRequest("ping", nil))
	case r.probe == nil && x.revision() >= stateless:
		r.probe = new(x.ownRequest("server/discover", nil))
	}
}

func (r *remote) readUnsolicited() {
	for events := new(eventStream); ; events.retry = cmp.Or(events.retry, time.Second) {
		body := r.openStream(r.ended, events)
		if body == nil {
			return
		}
		for data, err := events.next(); err == nil; data, err = events.next() {
			if m, err := parseFromServer(data); err != nil {
				r.warn(badMessage(err).Error())
			} else if !m.isReply() {
				r.unsolicited(m)
			}
		}
		_ = body.Close()
	}
}

// checkHealth ends the link, and so its open requests, after three checks in a
// row get no answer.
func (r *remote) checkHealth(interval time.Duration) {
	for misses := 0; ; {
		select {
		case <-r.ended.Done():
			return
		case <-time.After(interval):
		}
		r.mu.Lock()
		probe := r.probe
		r.mu.Unlock()
		if probe == nil {
			continue
		}
		ctx, cancel := context.WithTimeout(r.ended, interval)
		_, err := r.post(ctx, cancel, ownExchange(probe.with(ownID(), "id")))
		if misses++; err == nil {
			misses = 0
		} else if misses == 3 {
			r.end(fmt.Errorf("failed its health checks: it %w", err))
		}
	}
}

func (r *remote) close() {
	r.end(errClosed)
	r.mu.Lock()
	session := r.session
	r.session = ""
	r.mu.Unlock()
	if session == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if response, err := r.send(ctx, http.MethodDelete, http.Header{sessionHeader: {session}}, nil); err == nil {
		_ = response.Body.Close()
	}
}
