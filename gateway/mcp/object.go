package mcp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An object is a JSON object whose members keep their order and their bytes.
type object []member

type member struct {
	name  string
	value jsontext.Value
}

// lenient is for text that has been checked already, and for claw's own.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// parseObject copies nothing. With an error it returns the members before the fault.
func parseObject(text []byte, options ...jsontext.Options) (o object, err error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), options...)
	if token, err := dec.ReadToken(); err != nil || token.Kind() != '{' {
		return nil, errors.New("it does not start with {")
	}
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return o, err
		} else if token.Kind() == '}' {
			break
		}
		name := token.String()
		value, err := dec.ReadValue()
		if err != nil {
			return o, err
		}
		end := int(dec.InputOffset())
		o = append(o, member{name, text[end-len(value) : end : end]})
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return o, errors.New("text follows its end")
	}
	return o, nil
}

// membersOf is empty for any value but an object.
func membersOf(value jsontext.Value) object {
	if value.Kind() != '{' {
		return nil
	}
	o, _ := parseObject(value, lenient) // it is part of a message that was parsed
	return o
}

// itemsOf is empty for any value but an array.
func itemsOf(value jsontext.Value) (items []jsontext.Value) {
	_ = json.Unmarshal(value, &items, lenient)
	return items
}

// textOf is empty for any value but a string.
func textOf(value jsontext.Value) string {
	if value.Kind() != '"' {
		return ""
	}
	text, _ := jsontext.AppendUnquote(nil, value) // half a surrogate pair becomes U+FFFD
	return string(text)
}

// objectOf takes names and values in turn.
func objectOf(pairs ...any) object {
	o := object{}
	for pair := range slices.Chunk(pairs, 2) {
		o = append(o, member{fmt.Sprint(pair[0]), encode(pair[1])})
	}
	return o
}

func encode(value any) jsontext.Value {
	if raw, ok := value.(jsontext.Value); ok && raw != nil {
		return raw
	}
	text, _ := json.Marshal(value, lenient, jsontext.PreserveRawStrings(true)) // only plain values come here
	return text
}

// get returns the value at a path of names, or nil.
func (o object) get(path ...string) (value jsontext.Value) {
	for i, name := range path {
		if i > 0 {
			o = membersOf(value)
		}
		at := slices.IndexFunc(o, func(m member) bool { return m.name == name })
		if at < 0 {
			return nil
		}
		value = o[at].value
	}
	return value
}

// with returns a copy in which the value at path is set.
func (o object) with(value any, path ...string) object {
	if len(path) > 1 {
		value = membersOf(o.get(path[0])).with(value, path[1:]...).json()
	}
	changed, at := slices.Clone(o), slices.IndexFunc(o, func(m member) bool { return m.name == path[0] })
	if at < 0 {
		return append(changed, member{path[0], encode(value)})
	}
	changed[at].value = encode(value)
	return changed
}

func (o object) without(names ...string) object {
	return slices.DeleteFunc(slices.Clone(o), func(m member) bool { return slices.Contains(names, m.name) })
}

func (o object) json() jsontext.Value {
	text := []byte{'{'}
	for i, m := range o {
		if i > 0 {
			text = append(text, ',')
		}
		text, _ = jsontext.AppendQuote(text, m.name) // invalid UTF-8 becomes U+FFFD
		text = append(append(text, ':'), m.value...)
	}
	return append(text, '}')
}

// MarshalJSON writes the members in order.
func (o object) MarshalJSON() ([]byte, error) { return o.json(), nil }

// checkSpelling refuses a key that some parsers would take for one of names.
func (o object) checkSpelling(names ...string) error {
	for _, m := range o {
		for _, name := range names {
			if m.name != name && strings.EqualFold(m.name, name) {
				return fmt.Errorf("its key %q must be spelt %q", m.name, name)
			}
		}
	}
	return nil
}
