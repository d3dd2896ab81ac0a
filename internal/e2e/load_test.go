//go:build linux

package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"claw/internal/testenv"
)

type realCall struct {
	Tool    string          `json:"tool"`
	Args    json.RawMessage `json:"args"`
	Cwd     string          `json:"cwd"`
	Session string          `json:"session,omitempty"`
}

// realCommands are those of the public data, in a fixed order that mixes their sources.
func realCommands(t testing.TB) (calls []realCall) {
	lines := bytes.Split(bytes.TrimSpace(testenv.Data(t, "agent-commands.jsonl")), []byte("\n"))
	for i := range lines {
		var c struct{ Call realCall }
		if err := json.Unmarshal(lines[i*37%len(lines)], &c); err != nil {
			t.Fatal(err)
		}
		calls = append(calls, c.Call)
	}
	return calls
}

func apiBodies(t testing.TB) (bodies []string) {
	for _, c := range realCommands(t) {
		text, _ := json.Marshal(c)
		bodies = append(bodies, string(text))
	}
	return bodies
}

// load makes n decisions, and returns how many a second. Its clients are bare,
// since they share the machine with the gateway.
func (g *gateway) load(b testing.TB, clients, n int, body func(i int) string) float64 {
	var next atomic.Int64
	var all sync.WaitGroup
	began := time.Now()
	for range clients {
		all.Go(func() {
			conn, err := net.Dial("tcp", strings.TrimPrefix(g.url, "http://"))
			if err != nil {
				b.Error(err)
				return
			}
			defer conn.Close()
			for reader, i := bufio.NewReader(conn), 0; ; {
				if i = int(next.Add(1)); i > n {
					return
				}
				text := body(i)
				_, _ = fmt.Fprintf(conn, "POST /v1/decide HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", g.tokens["agent"], len(text), text)
				response, err := http.ReadResponse(reader, nil)
				if err != nil {
					b.Error(err)
					return
				}
				reply, _ := io.ReadAll(response.Body)
				if response.Body.Close(); response.StatusCode != http.StatusOK || bytes.Contains(reply, []byte("claw.error")) {
					b.Errorf("%s", reply)
					return
				}
			}
		})
	}
	all.Wait()
	return float64(n) / time.Since(began).Seconds()
}
