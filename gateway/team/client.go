// Package team is a machine's side of a team: its gateway, and its policy bundles.
package team

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/audit"
	"claw/gateway"
	"claw/policies/call"
)

// timeout leaves a hook time to say why it denies.
const timeout = 6 * time.Second

// Lenient lets through what masking and agents' text can put into JSON.
var Lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// NewHTTP returns a client that follows no redirect, and also trusts the certificates in caFile.
func NewHTTP(caFile string) (*http.Client, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 16, IdleConnTimeout: 50 * time.Second,
		HTTP2: &http.HTTP2Config{SendPingTimeout: 5 * time.Second, PingTimeout: 3 * time.Second}}
	if caFile != "" {
		text, err := os.ReadFile(caFile)
		roots, _ := x509.SystemCertPool() // a machine may have none
		if roots == nil {
			roots = x509.NewCertPool()
		}
		if err != nil || !roots.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%s holds no certificate in PEM; correct ca_cert in claw.yaml", caFile)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}, nil
}

// A Client talks to a team's gateway.
type Client struct {
	URL, CAFile string
	Token       func(context.Context) (string, error)

	mu    sync.Mutex
	http  *http.Client
	token string
}

// Console is where people answer requests.
func (c *Client) Console() string { return strings.TrimSuffix(c.URL, "/") + "/console/" }

func (c *Client) prepare(ctx context.Context) (_ *http.Client, token string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.http == nil {
		c.http, err = NewHTTP(c.CAFile)
	}
	if c.token == "" && err == nil {
		if c.token, err = c.Token(ctx); err != nil {
			err = tokenError{err}
		}
	}
	return c.http, c.token, err
}

// A tokenError counts as gateway.ErrUnreachable, since the team's log does not hear
// of the call, but does not send the user to check the network.
type tokenError struct{ error }

func (e tokenError) Unwrap() []error { return []error{e.error, gateway.ErrUnreachable} }

// post wraps gateway.ErrUnreachable in every error.
func (c *Client) post(ctx context.Context, path string, body []byte, reply any) error {
	if err := c.exchange(ctx, path, body, reply); err != nil {
		if errors.Is(err, gateway.ErrUnreachable) {
			return err
		} else if failure, ok := errors.AsType[*url.Error](err); ok {
			err = fmt.Errorf("%w; ask the user to check the network, and gateway in claw.yaml", failure.Err)
		}
		return fmt.Errorf("%w at %s: %w", gateway.ErrUnreachable, c.URL, err)
	}
	return nil
}

func (c *Client) exchange(ctx context.Context, path string, body []byte, reply any) error {
	client, token, err := c.prepare(ctx)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(c.URL, "/")+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // only read
	text := io.LimitReader(response.Body, 4*call.MaxBytes)
	if response.StatusCode == http.StatusOK {
		if json.UnmarshalRead(text, reply, Lenient) != nil {
			return errors.New("its answer is not claw's; ask the user to check gateway in claw.yaml")
		}
		return nil
	}
	if response.StatusCode == http.StatusUnauthorized {
		c.mu.Lock()
		c.token = "" // it may have been replaced
		c.mu.Unlock()
		return tokenError{fmt.Errorf("the team's gateway at %s does not accept this machine's token (HTTP 401); ask the user to put "+
			"a current agent's token where gateway_token in claw.yaml says, or else into gateway.token in claw's folder", c.URL)}
	}
	var refusal struct {
		Error string `json:"error"`
	}
	_ = json.UnmarshalRead(text, &refusal) // a proxy's has none
	return fmt.Errorf("it answered HTTP %d: %s", response.StatusCode,
		cmp.Or(refusal.Error, "ask the user to check that gateway in claw.yaml has the right scheme and no path, and that it runs"))
}

// Relayed reports whether a team's log takes such an entry from another machine:
// what became of its calls, and none that lets one go ahead.
func Relayed(e audit.Entry) bool {
	refusal := (e.Event == audit.EventDecision || e.Event == audit.EventConnect) && e.Verdict != nil && *e.Verdict == call.Deny
	return refusal || e.Event == audit.EventOutcome || e.Event == audit.EventSecret
}

// Relay sends an entry on to the team's log, if that takes it.
func (c *Client) Relay(entry audit.Entry, masked []byte) error {
	if !Relayed(entry) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return c.post(ctx, "/v1/team/record", masked, new(struct{}))
}
