package call

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Clip shortens text for a message. It cuts between words only, since half a
// key would slip past the masking of the log.
func Clip(text string) string {
	const limit = 160
	if len(text) <= limit {
		return text
	}
	return text[:strings.LastIndexAny(text[:limit], " \t\n")+1] + "…"
}

// Printable spells out control and bidirectional characters, so that an agent's
// text cannot steer a terminal or reorder what a person reads.
func Printable(text string) string {
	hidden := func(r rune) bool { return (r < ' ' || r > '~') && !unicode.IsGraphic(r) }
	if !strings.ContainsFunc(text, hidden) {
		return strings.ToValidUTF8(text, "\uFFFD")
	}
	var out strings.Builder
	for _, r := range text {
		if hidden(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Words splits a name in snake_case, kebab-case or camelCase, into lower case.
func Words(name string) []string {
	var spaced strings.Builder
	var last rune
	for _, r := range name {
		if !unicode.IsLetter(r) || (unicode.IsUpper(r) && unicode.IsLower(last)) {
			spaced.WriteByte(' ')
		}
		if unicode.IsLetter(r) {
			spaced.WriteRune(unicode.ToLower(r))
		}
		last = r
	}
	return strings.Fields(spaced.String())
}

// A Text is a key, string or number inside a JSON value.
type Text struct {
	Value string
	// Keys are those of the objects around it, outermost first.
	Keys  []string
	IsKey bool
}

// Rewrite passes each key, string and number of a JSON value through change,
// and leaves all other bytes as they are. A changed number becomes a string.
func Rewrite(value jsontext.Value, change func(Text) string) (jsontext.Value, error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var out []byte
	keys := make([]string, 0, 8)
	copied, whole := 0, string(value) // a text with no escapes is a part of it, and needs no copy of its own
	for {
		start := int(dec.InputOffset())
		token, err := dec.ReadToken()
		if errors.Is(err, io.EOF) && out == nil {
			return value, nil
		} else if errors.Is(err, io.EOF) {
			return append(out, value[copied:]...), nil
		} else if err != nil {
			return nil, err
		}
		switch token.Kind() {
		case '{':
			keys = append(keys, "")
		case '}':
			keys = keys[:len(keys)-1]
		case '"', '0':
			end := int(dec.InputOffset())
			for strings.IndexByte(" \t\r\n,:", value[start]) >= 0 {
				start++
			}
			text := Text{Value: strings.Trim(whole[start:end], `"`), Keys: keys}
			if strings.IndexByte(whole[start:end], '\\') >= 0 || !utf8.ValidString(text.Value) {
				text.Value = token.String()
			}
			if kind, n := dec.StackIndex(dec.StackDepth()); kind == '{' && n%2 == 1 {
				keys[len(keys)-1] = text.Value
				text.Keys, text.IsKey = keys[:len(keys)-1], true
			}
			if changed := change(text); changed != text.Value {
				out, _ = jsontext.AppendQuote(append(out, value[copied:start]...), changed) // invalid UTF-8 becomes U+FFFD
				copied = end
			}
		}
	}
}
