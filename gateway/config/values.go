package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/policies/document"
)

// A ToolList is a list of tool names, or true for all tools.
type ToolList []string

// notInNames mark an entry that would match nothing, such as Bash(git push:*).
const notInNames = "(), “”‘’"

// UnmarshalJSONFrom reads a list, one name, true or false.
func (l *ToolList) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	switch dec.PeekKind() {
	case 't':
		*l = ToolList{"*"}
		return dec.SkipValue()
	case 'f':
		return dec.SkipValue()
	case '"':
		token, err := dec.ReadToken()
		if *l = (ToolList{token.String()}); err == nil && (strings.ContainsAny((*l)[0], notInNames) || isYes((*l)[0])) {
			return errors.New("write a list of tool names, such as [a, b], or true for all")
		}
		return err
	}
	err := json.UnmarshalDecode(dec, (*document.List[string])(l))
	for _, name := range *l {
		if strings.ContainsAny(name, notInNames) {
			return fmt.Errorf("%q is no tool's name; list each name alone, with ? for a space, and write a rule for a tool's arguments", name)
		}
	}
	return err
}

// isYes tells the words that older YAML took for true.
func isYes(word string) bool {
	word = strings.ToLower(word)
	return word == "yes" || word == "on" || word == "true" || word == "all"
}

// A Duration is written with a unit, such as 45s, 15m, 8h or 7d.
type Duration time.Duration

// Set reads a duration from a flag.
func (d *Duration) Set(text string) error {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	length, err := time.ParseDuration(text)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		length = time.Duration(n) * 24 * time.Hour //nolint:gosec // at most 16 bits
	}
	if err != nil || length <= 0 {
		return fmt.Errorf("%q is not a length of time; write it with a unit, such as 45s, 15m, 8h or 7d", text)
	}
	*d = Duration(length)
	return nil
}

// UnmarshalJSON reads a duration from a file.
func (d *Duration) UnmarshalJSON(text []byte) error { return d.Set(strings.Trim(string(text), `"`)) }

func (d *Duration) String() string {
	if *d == 0 {
		return ""
	}
	return time.Duration(*d).String()
}

// Type names the flag's value in help texts.
func (*Duration) Type() string { return "duration" }
