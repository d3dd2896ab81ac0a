// Package settings edits other programs' configuration files in place, so that
// all else in them stays as their user wrote it, comments too.
package settings

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A JSON is the text of a JSON, JSONC or JSON5 file. A step of a path is a key,
// or an index into a list.
type JSON struct {
	text string
	root *node
}

// A node is one value, at text[start:end].
type node struct {
	start, end int
	// from is where its key starts, or else start; comma is where its comma is, or 0.
	from, comma int
	key         string
	children    []*node
}

// ParseJSON reads a file's text. An empty file is an empty object.
func ParseJSON(text string) (*JSON, error) {
	if strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")) == "" {
		text = "{}\n"
	}
	s := scanner{text: text}
	root, err := s.value(0)
	if s.skip(); err == nil && (s.at < len(text) || text[root.start] != '{') {
		err = errors.New("this must be one JSON object")
	}
	if err != nil {
		return nil, fmt.Errorf("%d: %w", 1+strings.Count(text[:min(s.at, len(text))], "\n"), err)
	}
	return &JSON{text, root}, nil
}

func (j *JSON) String() string { return j.text }

// find follows a path as far as it exists, and returns the rest.
func (j *JSON) find(path []string) (parent, n *node, rest []string) {
	for n = j.root; len(path) > 0; path = path[1:] {
		var next *node
		for _, child := range n.children { // of two equal keys, the last counts
			if child.key == path[0] {
				next = child
			}
		}
		if next == nil {
			break
		}
		parent, n = n, next
	}
	return parent, n, path
}

// Get returns the value at a path, or nil.
func (j *JSON) Get(path ...string) any {
	if _, n, rest := j.find(path); len(rest) == 0 {
		return j.decode(n)
	}
	return nil
}

// List returns the list at a path, or nil.
func (j *JSON) List(path ...string) []any {
	list, _ := j.Get(path...).([]any)
	return list
}

func (j *JSON) decode(n *node) any {
	switch raw := j.text[n.start:n.end]; raw[0] {
	case '{':
		object := map[string]any{}
		for _, child := range n.children {
			object[child.key] = j.decode(child)
		}
		return object
	case '[':
		list := []any{}
		for _, child := range n.children {
			list = append(list, j.decode(child))
		}
		return list
	case '"', '\'':
		return unquote(raw)
	default:
		var value any
		if json.Unmarshal([]byte(raw), &value) != nil {
			return raw // one of JSON5's numbers
		}
		return value
	}
}

// Set puts a value at a path, and makes the objects that lead to it.
func (j *JSON) Set(value any, path ...string) error {
	_, n, rest := j.find(path)
	if len(rest) == 0 {
		if same(j.decode(n), value) {
			return nil
		}
		return j.splice(n.start, n.end, j.format(value, j.indentAt(n.from)))
	}
	if j.text[n.start] != '{' {
		return j.mistyped(n, "an object")
	}
	for _, key := range slices.Backward(rest[1:]) {
		value = map[string]any{key: value}
	}
	key, _ := jsontext.AppendQuote(nil, rest[0]) // invalid UTF-8 becomes U+FFFD
	return j.insert(n, string(key)+": ", value)
}

// Update sets an object's members, and deletes those that are nil.
func (j *JSON) Update(members map[string]any, path ...string) (err error) {
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if members[name] != nil {
			err = errors.Join(err, j.Set(members[name], append(slices.Clone(path), name)...))
		}
	}
	for name, value := range members { // last, since Delete takes an empty object away
		if value == nil {
			err = errors.Join(err, j.Delete(append(slices.Clone(path), name)...))
		}
	}
	return err
}

// Append adds a value to the list at a path, which it makes if need be.
func (j *JSON) Append(value any, path ...string) error {
	_, n, rest := j.find(path)
	if len(rest) > 0 {
		return j.Set([]any{value}, path...)
	}
	if j.text[n.start] != '[' {
		return j.mistyped(n, "a list")
	}
	return j.insert(n, "", value)
}

func (j *JSON) mistyped(n *node, want string) error {
	return fmt.Errorf("%d: %s must be %s", 1+strings.Count(j.text[:n.start], "\n"), n.key, want)
}

// insert adds a last member, after any comment on the one before.
func (j *JSON) insert(n *node, label string, value any) error {
	outer := j.indentAt(n.from)
	indent, at := outer+j.unit(), len(strings.TrimRight(j.text[:n.end-1], " \t\r\n"))
	if len(n.children) == 0 {
		return j.splice(at, n.end-1, j.newline()+indent+label+j.format(value, indent)+j.newline()+outer)
	}
	last := n.children[len(n.children)-1]
	if strings.Contains(j.text[n.start:last.from], "\n") {
		indent = j.indentAt(last.from)
	}
	added := j.newline() + indent + label + j.format(value, indent)
	if last.comma > 0 {
		return j.splice(at, at, added+",")
	}
	return j.splice(last.end, at, ","+j.text[last.end:at]+added)
}

// Delete removes the value at a path, if there is one, and then each object or
// list that this leaves empty.
func (j *JSON) Delete(path ...string) error {
	parent, n, rest := j.find(path)
	if len(rest) > 0 || parent == nil {
		return nil
	}
	from, to := len(strings.TrimRight(j.text[:n.from], " \t\r\n")), max(n.end, n.comma+1)
	if !strings.HasPrefix(strings.TrimLeft(j.text[to:], " \t\r"), "\n") && strings.Contains(j.text[from:n.from], "\n") && strings.Contains(j.lineBefore(from), "//") {
		from = n.from // the line before ends in a comment, which must not swallow what follows
	}
	kept := ""
	switch at := slices.Index(parent.children, n); {
	case len(parent.children) == 1 && strings.TrimSpace(j.text[parent.start+1:from]+j.text[to:parent.end-1]) == "":
		if parent != j.root {
			return j.Delete(path[:len(path)-1]...)
		}
		from, to = parent.start+1, parent.end-1
	case n.comma == 0 && at > 0:
		comma := parent.children[at-1].comma
		from, kept = comma, j.text[comma+1:from]
	}
	return j.splice(from, to, kept)
}

func (j *JSON) splice(from, to int, text string) error {
	edited, err := ParseJSON(j.text[:from] + text + j.text[to:])
	if err == nil {
		*j = *edited
	}
	return err
}

func (j *JSON) lineBefore(at int) string {
	return j.text[strings.LastIndexByte(j.text[:at], '\n')+1 : at]
}

func (j *JSON) indentAt(at int) string {
	line := j.lineBefore(at)
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// unit is the file's own step of indentation.
func (j *JSON) unit() string {
	if len(j.root.children) > 0 && j.indentAt(j.root.children[0].from) != "" {
		return j.indentAt(j.root.children[0].from)
	}
	return "  "
}

func (j *JSON) newline() string { return newlineOf(j.text) }

func newlineOf(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

func (j *JSON) format(value any, indent string) string {
	text, _ := json.Marshal(value, json.Deterministic(true), jsontext.WithIndent(j.unit()), jsontext.WithIndentPrefix(indent), jsontext.AllowInvalidUTF8(true)) // plain values
	return strings.ReplaceAll(string(text), "\n", j.newline())
}

func same(a, b any) bool {
	first, _ := json.Marshal(a, json.Deterministic(true)) // plain values
	second, _ := json.Marshal(b, json.Deterministic(true))
	return string(first) == string(second)
}

// Index is a list's index as a step of a path.
func Index(i int) string { return strconv.Itoa(i) }
