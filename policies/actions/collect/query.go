package collect

import (
	"claw/policies/actions/sqltext"
	"claw/policies/actions/unknown"
	"claw/policies/call"
)

// A Database is where a query goes, as far as that is known.
type Database struct{ Dialect, Host, Name string }

// Query records each statement in text.
func (c *Collector) Query(site Site, text string, db Database) {
	if len(text) > call.MaxCommandBytes {
		c.Fail(call.LimitError("the length of the SQL", call.MaxCommandBytes, "put it in a file"))
		return
	}
	plain := unknown.Replace(text, func(string, unknown.Taint) string { return sqltext.Unknown })
	for _, statement := range sqltext.Statements(plain, db.Dialect) {
		statement.Host, statement.Database = unknown.Show(db.Host), unknown.Show(db.Name)
		c.Add(site, call.Action{Kind: call.KindQuery, SQL: &statement})
	}
}
