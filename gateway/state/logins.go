package state

import (
	"time"

	"github.com/go-json-experiment/json"
)

// LogIn lets whoever knows a secret act as someone, for a while.
func (t *Tx) LogIn(secret string, who Identity, life time.Duration) error {
	if err := t.Exec(`DELETE FROM logins WHERE expires_at <= $1`, time.Now().UnixMilli()); err != nil {
		return err
	}
	return t.Exec(`INSERT INTO logins VALUES ($1, $2, $3)`, Key(secret), JSON(who), time.Now().Add(life).UnixMilli())
}

// LoggedIn returns whose secret it is, or an Identity without a name.
func (t *Tx) LoggedIn(secret string) (Identity, error) {
	return t.login(`SELECT identity FROM logins WHERE digest = $1 AND expires_at > $2`, secret)
}

// LogOut is LoggedIn, for the last time.
func (t *Tx) LogOut(secret string) (Identity, error) {
	return t.login(`DELETE FROM logins WHERE digest = $1 AND expires_at > $2 RETURNING identity`, secret)
}

func (t *Tx) login(statement, secret string) (who Identity, err error) {
	rows, err := Select(t, Text, statement, Key(secret), time.Now().UnixMilli())
	if len(rows) > 0 {
		err = json.Unmarshal([]byte(rows[0]), &who)
	}
	return who, err
}
