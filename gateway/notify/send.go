package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway/config"
	"claw/gateway/state"
)

const sendTimeout = 5 * time.Second

// A delivery is how sending went, and how long the service asks claw to wait.
type delivery struct {
	err        error
	retryAfter time.Duration
}

var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (n Notifier) send(ctx context.Context, channel config.Channel, m message) delivery {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if channel.Type == "desktop" {
		return delivery{err: showOnDesktop(ctx, m)}
	}
	request, err := n.request(ctx, channel, m)
	if err != nil {
		return delivery{err: err}
	}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok { // its text has the URL, which is a secret
		return delivery{err: failure.Err}
	}
	defer response.Body.Close() //nolint:errcheck // it is only read
	if response.StatusCode/100 == 2 {
		return delivery{}
	}
	return delivery{fmt.Errorf("it answered HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode)), retryAfter(response)}
}

func (n Notifier) request(ctx context.Context, channel config.Channel, m message) (*http.Request, error) {
	values := map[string]string{"URL": string(channel.URL), "TOKEN": string(channel.Token), "KEY": string(channel.Key)}
	for name, value := range values {
		if ref, isRef := config.Value(value).Ref(); isRef {
			var err error
			if values[name], err = n.Keeper.Get(ctx, strings.ToUpper(channel.Type)+"_"+name, ref); err != nil {
				return nil, err
			}
		}
	}
	if channel.Type == "telegram" {
		values["URL"] = cmp.Or(values["URL"], "https://api.telegram.org") + "/bot" + values["TOKEN"] + "/sendMessage"
	}
	body, err := json.Marshal(payloads[channel.Type](m, channel.Chat), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, values["URL"], bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("its url is malformed")
	}
	if request.Header.Set("Content-Type", "application/json"); channel.Type == "webhook" {
		sign(request.Header, "msg_"+state.Key(m.news[0].ID, m.title)[:24], body, values["KEY"])
	}
	return request, nil
}

// sign follows Standard Webhooks.
func sign(header http.Header, id string, body []byte, key string) {
	secret, now := []byte(key), strconv.FormatInt(time.Now().Unix(), 10)
	if decoded, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(key, "whsec_")); strings.HasPrefix(key, "whsec_") && err == nil {
		secret = decoded
	}
	mac := hmac.New(sha256.New, secret)
	mac.Write(append([]byte(id+"."+now+"."), body...))
	header.Set("Webhook-Id", id)
	header.Set("Webhook-Timestamp", now)
	header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
}

// retryAfter reads the header, and the fields in which Discord and Telegram say it.
func retryAfter(response *http.Response) time.Duration {
	var body struct {
		Seconds    float64 `json:"retry_after"`
		Parameters struct {
			Seconds float64 `json:"retry_after"`
		} `json:"parameters"`
	}
	_ = json.UnmarshalRead(io.LimitReader(response.Body, 64<<10), &body) // most have neither
	seconds, _ := strconv.ParseFloat(response.Header.Get("Retry-After"), 64)
	if date, err := http.ParseTime(response.Header.Get("Retry-After")); err == nil {
		seconds = time.Until(date).Seconds()
	}
	return time.Duration(min(max(seconds, body.Seconds, body.Parameters.Seconds), 24*3600) * float64(time.Second))
}

func showOnDesktop(ctx context.Context, m message) error {
	argv := []string{"notify-send", "--app-name=claw", "--", m.title, strings.ReplaceAll(m.body, "&", "&amp;")}
	if runtime.GOOS == "darwin" {
		argv = []string{"osascript", "-e", "on run a\ndisplay notification (item 2 of a) with title (item 1 of a)\nend run", m.title, m.body}
	}
	if err := exec.CommandContext(ctx, argv[0], argv[1:]...).Run(); err != nil {
		return fmt.Errorf("%s: %w", argv[0], err)
	}
	return nil
}
