package team

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/renameio/v2/maybe"

	"claw/policies"
)

// A Subscription keeps a copy of the last good bundle from one URL, for all of a
// machine's processes.
type Subscription struct {
	URL, CAFile string
	PublicKey   []byte
	// Token gives a bearer token, or "".
	Token func(context.Context) (string, error)
	Every time.Duration
	// File is the copy. Its signature is checked each time it is read.
	File string
	// Usable returns why a bundle that is signed cannot be put in force.
	Usable func(*policies.Bundle) error
	Alarm  func(reason string)
}

// A status is how the last attempt went. Its file's time is when that was.
type status struct {
	ETag    string `json:"etag"`
	Failure string `json:"failure"`
}

func (s Subscription) status() (last status) {
	text, _ := os.ReadFile(s.File + ".status") // before the first attempt there is none
	_ = json.Unmarshal(text, &last)            // likewise
	return last
}

// Failure says why the last attempt failed, or is empty.
func (s Subscription) Failure() string { return s.status().Failure }

// Current returns the last good bundle.
func (s Subscription) Current() (*policies.Bundle, error) {
	packed, err := os.ReadFile(s.File)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no good bundle yet. %s", s.Failure())
	} else if err != nil {
		return nil, err
	}
	bundle, err := policies.ReadBundle(packed, s.PublicKey)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; delete it", s.File, err)
	}
	return bundle, nil
}

// Refresh asks for a new bundle, if that is due. A failure raises one alarm, and changes nothing.
func (s Subscription) Refresh(ctx context.Context) {
	last, every := s.status(), s.Every
	if _, err := os.Stat(s.File); err != nil {
		last.ETag, every = "", min(every, 2*time.Second)
	}
	if info, err := os.Stat(s.File + ".status"); err == nil && time.Since(info.ModTime()).Abs() < every {
		return
	}
	now := last
	if err := s.fetch(ctx, &now); ctx.Err() != nil {
		return
	} else if now.Failure = ""; err != nil {
		now.Failure = fmt.Sprintf("The bundle at %s is not in force: %v.", s.shownURL(), err)
	}
	if now.Failure != "" && now.Failure != last.Failure {
		s.Alarm(now.Failure)
	}
	if text, err := json.Marshal(now, Lenient); err == nil {
		_ = s.write(s.File+".status", text) // or else the next attempt comes sooner
	}
}

// shownURL leaves out what may be a key.
func (s Subscription) shownURL() string {
	u, _ := url.Parse(s.URL) // it has been validated
	return u.Scheme + "://" + u.Host + u.Path
}

func (s Subscription) write(path string, text []byte) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), maybe.WriteFile(path, text, 0o600))
}

func (s Subscription) fetch(ctx context.Context, now *status) error {
	packed, etag, err := s.download(ctx, now.ETag)
	if packed == nil {
		return err
	}
	if kept, _ := os.ReadFile(s.File); bytes.Equal(kept, packed) { // a server may have no ETags
		now.ETag = etag
		return nil
	}
	bundle, err := policies.ReadBundle(packed, s.PublicKey)
	if err != nil {
		return err
	}
	// Or whoever runs the server could bring back any rules that were ever signed.
	if current, err := s.Current(); err == nil && bundle.Created.Before(current.Created) {
		return errors.New("it is older than the one in force; to go back, build the old rules anew")
	}
	if err := s.Usable(bundle); err != nil {
		return err
	}
	if err = s.write(s.File, packed); err == nil {
		now.ETag = etag
	}
	return err
}

// download returns no bundle if it has not changed.
func (s Subscription) download(ctx context.Context, etag string) (packed []byte, _ string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, timeout/2)
	defer cancel()
	client, err := NewHTTP(s.CAFile)
	request, malformed := http.NewRequestWithContext(ctx, http.MethodGet, s.URL, nil)
	token, missing := s.Token(ctx)
	if err := errors.Join(err, malformed, missing); err != nil {
		return nil, "", err
	}
	defer client.CloseIdleConnections()
	if client.CheckRedirect = nil; token != "" { // the signature vouches for it, wherever it lies
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if etag != "" {
		request.Header.Set("If-None-Match", etag)
	}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, "", failure.Err
	}
	defer response.Body.Close() //nolint:errcheck // only read
	if response.StatusCode == http.StatusNotModified && etag != "" {
		return nil, "", nil
	} else if response.StatusCode != http.StatusOK {
		return nil, "", fmt.Errorf("its server answered HTTP %d", response.StatusCode)
	}
	if packed, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, policies.MaxBundleBytes)); err != nil {
		return nil, "", fmt.Errorf("it did not come whole, within 32 MiB and %s", timeout/2)
	}
	return packed, response.Header.Get("ETag"), nil
}
