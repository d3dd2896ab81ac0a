package config

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"claw/secrets"
)

// A Channel is somewhere that new requests are announced.
type Channel struct {
	Type string `json:"type" validate:"required,oneof=slack teams discord telegram webhook desktop"`
	// URL is the webhook, or another server for Telegram's API.
	URL Value `json:"url"`
	// Token and Chat are Telegram's. Key signs a webhook's messages.
	Token Value `json:"token"`
	Chat  any   `json:"chat"`
	Key   Value `json:"key"`
}

// A Value is written as it is, or as a reference to a secret.
type Value string

// Ref returns the secret that the value names, if it names one.
func (v Value) Ref() (ref secrets.Ref, ok bool) {
	err := ref.UnmarshalText([]byte(v))
	return ref, err == nil
}

func (c *Config) checkChannels() error {
	for i, channel := range c.Approvals.Notify {
		_, isRef := channel.URL.Ref()
		missing := ""
		switch {
		case channel.Type == "desktop":
		case channel.Type == "telegram" && (channel.Token == "" || channel.Chat == nil):
			missing = "a token and a chat"
		case channel.Type == "webhook" && channel.Key == "":
			missing = "a key to sign with"
		case !isRef && !strings.HasPrefix(string(channel.URL), "http") && (channel.Type != "telegram" || channel.URL != ""):
			missing = "a url, as https://… or keyring:NAME"
		}
		if missing != "" {
			return c.doc.Errorf(jsontext.Pointer(fmt.Sprint("/approvals/notify/", i)), "a channel of type %s needs %s; add that", channel.Type, missing)
		}
	}
	return nil
}
