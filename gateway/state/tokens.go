package state

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The roles. An agent makes calls, an approver answers requests, and an auditor reads the log.
const (
	RoleAgent    = "agent"
	RoleApprover = "approver"
	RoleAuditor  = "auditor"
)

// An Identity is who has been let in, by a token or a log-in.
type Identity struct {
	Name string `json:"name"`
	// User is the person behind a token, if one is named. Aliases are a person's other names.
	User    string   `json:"user,omitzero"`
	Aliases []string `json:"aliases,omitempty"`
	Groups  []string `json:"groups,omitempty"`
	Roles   []string `json:"roles,omitempty"`
	// Unnamed is set when a provider has given only its own id, which no other name can be compared with.
	Unnamed bool `json:"unnamed,omitzero"`
}

// Has reports whether it has a role.
func (i Identity) Has(role string) bool { return slices.Contains(i.Roles, role) }

// A Token lets its holder act over HTTP, under its name. Only its digest is kept.
type Token struct {
	Name    string    `json:"name"`
	Role    string    `json:"role"`
	User    string    `json:"user,omitzero"`
	Groups  []string  `json:"groups,omitempty"`
	Created time.Time `json:"created"`
}

const (
	// TokenPrefix starts every token's value.
	TokenPrefix = "claw_"
	// TokensTopic is signalled when one is revoked.
	TokensTopic = "tokens"
)

// JSON is a value for a column of text.
func JSON(value any) string {
	text, _ := json.Marshal(value, jsontext.AllowInvalidUTF8(true)) // plain values
	return string(text)
}

// Roles lists them all.
var Roles = []string{RoleAgent, RoleApprover, RoleAuditor}

// CreateToken returns a new token's value.
func (t *Tx) CreateToken(token Token) (string, error) {
	if !slices.Contains(Roles, token.Role) {
		return "", fmt.Errorf("%q is no role; use agent, approver or auditor", token.Role)
	}
	value := TokenPrefix + strings.ToLower(rand.Text())
	added, err := Select(t, Text, `INSERT INTO tokens (name, role, digest, created_at, user_name, user_groups) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT DO NOTHING RETURNING name`, token.Name, token.Role, Key(value), time.Now().UnixMilli(), token.User, JSON(token.Groups))
	if err == nil && len(added) == 0 {
		err = fmt.Errorf("there is a token called %q already; pick another name, or revoke it first", token.Name)
	}
	return value, err
}

// RevokeToken ends a token.
func (t *Tx) RevokeToken(name string) error {
	removed, err := Select(t, Text, `DELETE FROM tokens WHERE name = $1 RETURNING name`, name)
	if len(removed) == 0 {
		return cmp.Or(err, fmt.Errorf("no token is called %q; see: claw token list", name))
	}
	return t.Signal(TokensTopic)
}

func (t *Tx) selectTokens(rest string, args ...any) ([]Token, error) {
	return Select(t, func(scan Scan) (token Token, err error) {
		var created int64
		var groups []byte
		if err = scan(&token.Name, &token.Role, &created, &token.User, &groups); err == nil {
			token.Created, err = time.UnixMilli(created), json.Unmarshal(groups, &token.Groups)
		}
		return token, err
	}, `SELECT name, role, created_at, user_name, user_groups FROM tokens `+rest, args...)
}

// Tokens lists them by name.
func (t *Tx) Tokens() ([]Token, error) { return t.selectTokens(`ORDER BY name`) }

// Holder returns the holder of a token, or an Identity without a name.
func (t *Tx) Holder(value string) (Identity, error) {
	tokens, err := t.selectTokens(`WHERE digest = $1`, Key(value))
	token := append(tokens, Token{})[0]
	return Identity{Name: token.Name, User: token.User, Groups: token.Groups, Roles: []string{token.Role}}, err
}
