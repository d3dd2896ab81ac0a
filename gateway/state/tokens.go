package state

import (
	"crypto/rand"
	"fmt"
	"strings"
	"time"
)

// The roles. An agent makes calls, an approver answers requests, and an auditor reads the log.
const (
	RoleAgent    = "agent"
	RoleApprover = "approver"
	RoleAuditor  = "auditor"
)

// A Token lets its holder act over HTTP, under its name. Only its digest is kept.
type Token struct {
	Name    string    `json:"name"`
	Role    string    `json:"role"`
	Created time.Time `json:"created"`
}

// CreateToken returns a new token's value.
func (t *Tx) CreateToken(name, role string) (string, error) {
	if role != RoleAgent && role != RoleApprover && role != RoleAuditor {
		return "", fmt.Errorf("%q is no role; use agent, approver or auditor", role)
	}
	value := "claw_" + strings.ToLower(rand.Text())
	added, err := Select(t, Text, `INSERT INTO tokens VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING name`, name, role, Key(value), time.Now().UnixMilli())
	if err == nil && len(added) == 0 {
		err = fmt.Errorf("there is a token called %q already; pick another name, or revoke it first", name)
	}
	return value, err
}

// RevokeToken ends a token.
func (t *Tx) RevokeToken(name string) error {
	removed, err := Select(t, Text, `DELETE FROM tokens WHERE name = $1 RETURNING name`, name)
	if err == nil && len(removed) == 0 {
		err = fmt.Errorf("no token is called %q; see: claw token list", name)
	}
	return err
}

func scanToken(scan Scan) (token Token, err error) {
	var created int64
	err = scan(&token.Name, &token.Role, &created)
	token.Created = time.UnixMilli(created)
	return token, err
}

// Tokens lists them by name.
func (t *Tx) Tokens() ([]Token, error) {
	return Select(t, scanToken, `SELECT name, role, created_at FROM tokens ORDER BY name`)
}

// Token returns the one with that value, or one without a name.
func (t *Tx) Token(value string) (Token, error) {
	tokens, err := Select(t, scanToken, `SELECT name, role, created_at FROM tokens WHERE digest = $1`, Key(value))
	return append(tokens, Token{})[0], err
}
