package secrets_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	"claw/secrets"
)

func TestRenewalOutlastsARateLimit(t *testing.T) {
	renewals := make(chan bool, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "renew-self") {
			renewals <- true
		}
		w.WriteHeader(http.StatusTooManyRequests)
		_, _ = io.WriteString(w, `{"errors":["rate limit quota exceeded"]}`)
	}))
	defer server.Close()
	t.Setenv("VAULT_TOKEN", "test")
	t.Setenv("VAULT_ADDR", server.URL)
	vault := &secrets.Vault{}
	_, _ = vault.Lend(t.Context(), "kv/a")
	for range 2 {
		select {
		case <-renewals:
		case <-time.After(time.Minute):
			t.Fatal("the token is renewed no more")
		}
	}
	runtime.KeepAlive(vault)
}
