package state

import (
	"crypto/rand"
	"fmt"
	"strings"
	"time"
)

// A Token lets an agent make calls over HTTP, under the token's name. Only its digest is kept.
type Token struct {
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
}

// CreateToken returns a new token's value.
func (t *Tx) CreateToken(name string) (string, error) {
	value := "claw_" + strings.ToLower(rand.Text())
	added, err := Select(t, Text, `INSERT INTO tokens VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING name`, name, Key(value), time.Now().UnixMilli())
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

// Tokens lists them by name.
func (t *Tx) Tokens() ([]Token, error) {
	return Select(t, func(scan Scan) (token Token, err error) {
		var created int64
		err = scan(&token.Name, &created)
		token.Created = time.UnixMilli(created)
		return token, err
	}, `SELECT name, created_at FROM tokens ORDER BY name`)
}

// TokenName returns the name of the token with that value, or "".
func (t *Tx) TokenName(value string) (string, error) {
	names, err := Select(t, Text, `SELECT name FROM tokens WHERE digest = $1`, Key(value))
	return strings.Join(names, ""), err
}
