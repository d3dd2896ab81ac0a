package state

import (
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/rogpeppe/go-internal/diff"
)

// A Pin is one definition of an MCP server's tool.
type Pin struct{ Server, Tool, Digest, Definition string }

// NewPin ignores the order of a definition's keys, and its spacing.
func NewPin(server, tool string, definition jsontext.Value) Pin {
	definition = slices.Clone(definition)
	_ = definition.Format(jsontext.ReorderRawObjects(true), jsontext.WithIndent(" "), jsontext.AllowInvalidUTF8(true)) // else it is pinned as it is
	return Pin{server, tool, Key(string(definition)), string(definition) + "\n"}
}

// Pin accepts a definition.
func (t *Tx) Pin(p Pin) error {
	return t.Exec(`INSERT INTO pins VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`, p.Server, p.Tool, p.Digest, p.Definition, time.Now().UnixMilli())
}

// Compare returns the lines in which a definition differs from the latest pin, or
// "" if it has been accepted. A tool's first definition is.
func (t *Tx) Compare(p Pin) (string, error) {
	if err := t.Lock("pins"); err != nil {
		return "", err
	}
	pins, err := Select(t, func(scan Scan) (pin Pin, err error) {
		err = scan(&pin.Definition)
		return pin, err
	}, `SELECT definition FROM pins WHERE server = $1 AND tool = $2 ORDER BY digest = $3 DESC, pinned_at DESC LIMIT 1`, p.Server, p.Tool, p.Digest)
	switch {
	case err != nil || len(pins) == 1 && pins[0].Definition == p.Definition:
		return "", err
	case len(pins) == 0:
		return "", t.Pin(p)
	}
	const headerLines = 3
	var changes []string
	for _, line := range strings.Split(string(diff.Diff("", []byte(pins[0].Definition), "", []byte(p.Definition))), "\n")[headerLines:] {
		if strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-") {
			changes = append(changes, line[:1]+" "+strings.TrimSpace(line[1:]))
		}
	}
	return strings.Join(changes, " "), nil
}
