package team

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"claw/gateway"
)

func TestARejectedTokenNamesItsSetting(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer server.Close()
	c := &Client{URL: server.URL, Token: func(context.Context) (string, error) { return "old", nil }}
	err := c.post(t.Context(), "/", nil, nil)
	if !errors.Is(err, gateway.ErrUnreachable) || !strings.Contains(err.Error(), "gateway_token") || strings.Contains(err.Error(), "cannot be reached") {
		t.Error(err)
	}
}
