package config

import (
	"cmp"
	"regexp"
	"time"

	"claw/policies/document"
)

// Storage says where claw keeps its log and its queue. A process reads it once.
type Storage struct {
	Audit Audit `json:"audit"`
	// Database is PostgreSQL's URL, or a secret's source that holds it.
	Database Value `json:"database"`
	// Gateway is the URL of a team's.
	Gateway      string     `json:"gateway"`
	GatewayToken Credential `json:"gateway_token"`
	// CACert is also trusted for that gateway, a bundle's server and the OpenID provider.
	CACert string `json:"ca_cert"`
}

// Audit are the settings of the log.
type Audit struct {
	// Key signs checkpoints.
	Key             Credential `json:"key"`
	CheckpointEvery Duration   `json:"checkpoint_every"`
	SegmentKB       int64      `json:"segment_kb" validate:"min=0,max=32768"`
	CompressAfter   Duration   `json:"compress_after"`
}

// A Credential is a secret's source, or else the path of a file that holds it.
type Credential = Value

func (c *Config) credentials() []Credential {
	return []Credential{c.Audit.Key, c.GatewayToken, cmp.Or(c.Bundle, &Bundle{}).Token, cmp.Or(c.OIDC, &OIDC{}).ClientSecret}
}

func (c *Config) completeStorage() {
	c.CACert = c.Path(c.CACert)
	c.Audit.CheckpointEvery = cmp.Or(c.Audit.CheckpointEvery, Duration(10*time.Second))
	c.Audit.CompressAfter = cmp.Or(c.Audit.CompressAfter, Duration(24*time.Hour))
}

// LoadStorage reads only those settings, so that a mistake elsewhere never locks a
// person out of the queue or the log.
func LoadStorage(home Home, file string) (Storage, error) {
	c, err := read(home, file)
	if err == nil && c.exists {
		if err = c.doc.DecodeKnown(&c.Storage); err == nil {
			err = c.checkStorage()
		}
	}
	if err != nil {
		text, _ := document.ReadText(c.File) // one that cannot be read denies every call
		if regexp.MustCompile(`(?mi)^[^#\n]*\b(audit|database|gateway)"?\s*:`).Match(text) {
			return Storage{}, err
		}
	}
	c.completeStorage()
	return c.Storage, nil
}
