package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// maxAliasBytes stops aliases of aliases from filling memory.
const maxAliasBytes = 16 << 20

// ParseYAML returns the documents in text, less the empty ones.
func ParseYAML(file string, text []byte) ([]Document, error) {
	var docs []Document
	dec := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var node yaml.Node
		if err := dec.Decode(&node); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, syntaxError(file, text, err)
		}
		w := jsonWriter{file: file, limit: 8*len(text) + maxAliasBytes}
		if err := w.value(node.Content[0], 0); err != nil {
			return nil, err
		}
		if string(w.out) != "null" {
			docs = append(docs, Document{file, w.out, w.lines.at, w.cut})
		}
	}
}

// faultyLine is the first that brings an error about. The parser names only where the enclosing block starts.
func faultyLine(text []byte, err error) int {
	lines := bytes.SplitAfter(text, []byte("\n"))
	return sort.Search(len(lines), func(n int) bool {
		for dec := yaml.NewDecoder(bytes.NewReader(bytes.Join(lines[:n], nil))); ; {
			if early := dec.Decode(new(yaml.Node)); early != nil {
				return early.Error() == err.Error()
			}
		}
	})
}

func syntaxError(file string, text []byte, err error) error {
	line, cause := faultyLine(text, err), regexp.MustCompile(`^yaml: (line \d+: )?`).ReplaceAllString(err.Error(), "")
	if strings.HasPrefix(cause, "unknown anchor") { // the name may be a password
		cause = "a value that starts with * names no anchor"
	}
	return fmt.Errorf("%s:%d: %s; from this line on, check the indentation (spaces, not tabs), "+
		"close brackets and quotes, and quote values that hold a colon or start with *", file, line, cause)
}

// A jsonWriter turns YAML nodes into JSON and remembers their lines.
type jsonWriter struct {
	file  string
	out   []byte
	lines lineIndex
	limit int
	cut   error
}

func (w *jsonWriter) errorf(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", w.file, node.Line, fmt.Errorf(format, args...))
}

func (w *jsonWriter) value(node *yaml.Node, depth int) error {
	if len(w.out) > w.limit || depth > 1000 {
		return w.errorf(node, "the aliases expand without end; write the values out")
	}
	w.lines = append(w.lines, mark{len(w.out), node.Line})
	switch node.Kind {
	case yaml.AliasNode:
		return w.value(node.Alias, depth+1)
	case yaml.MappingNode:
		w.out = append(w.out, '{')
		err := w.members(node, map[string]bool{}, false, depth)
		w.out = append(w.out, '}')
		return err
	case yaml.SequenceNode:
		w.out = append(w.out, '[')
		for i, item := range node.Content {
			if i > 0 {
				w.out = append(w.out, ',')
			}
			if err := w.value(item, depth+1); err != nil {
				return err
			}
		}
		w.out = append(w.out, ']')
		return nil
	default:
		return w.scalar(node)
	}
}

// members writes a mapping's own keys, then those it merges in with <<.
func (w *jsonWriter) members(node *yaml.Node, seen map[string]bool, merged bool, depth int) error {
	var merges []*yaml.Node
	for i := 0; i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		switch {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merges = append(merges, value.Content...)
			continue
		case key.Tag == "!!merge":
			merges = append(merges, value)
			continue
		case key.Kind != yaml.ScalarNode:
			return w.errorf(key, "a key must be text; quote it")
		case seen[key.Value] && merged:
			continue
		case seen[key.Value]:
			return w.errorf(key, "the key %q appears twice; keep one", key.Value)
		case len(seen) > 0:
			w.out = append(w.out, ',')
		}
		if w.cut == nil && node.Style&yaml.FlowStyle != 0 && value.Tag == "!!null" && value.Value == "" {
			w.cut = w.errorf(key, "the key at column %d has no value, and inside { } a comma ends a text; "+
				"put the whole text in quotes, or give the key a value", key.Column)
		}
		seen[key.Value] = true
		w.lines = append(w.lines, mark{len(w.out), key.Line})
		w.out, _ = jsontext.AppendQuote(w.out, key.Value) // the parser refuses invalid UTF-8
		w.out = append(w.out, ':')
		if err := w.value(value, depth+1); err != nil {
			return err
		}
	}
	for _, source := range merges {
		if source.Kind == yaml.AliasNode {
			source = source.Alias
		}
		if w.limit -= len(source.Content) + 1; source.Kind != yaml.MappingNode || depth > 1000 || w.limit < 0 {
			return w.errorf(source, "this cannot be merged with <<; write the keys out")
		}
		if err := w.members(source, seen, true, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (w *jsonWriter) scalar(node *yaml.Node) error {
	var value any = node.Value
	switch node.ShortTag() {
	case "!!int", "!!float":
		if jsontext.Value(node.Value).IsValid() {
			w.out = append(w.out, node.Value...) // every digit is kept
			return nil
		}
		fallthrough
	case "!!bool", "!!null":
		if err := node.Decode(&value); err != nil {
			return w.errorf(node, "%s is not a valid value; quote it", strconv.Quote(node.Value))
		}
	}
	text, err := json.Marshal(value)
	if err != nil {
		return w.errorf(node, "%s has no JSON form; quote it", strconv.Quote(node.Value))
	}
	w.out = append(w.out, text...)
	return nil
}

// ToYAML writes JSON as YAML that reads back the same.
func ToYAML(value jsontext.Value) ([]byte, error) {
	node, err := toNode(jsontext.NewDecoder(bytes.NewBuffer(value)))
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(node), encoder.Close())
	return text.Bytes(), err
}

func toNode(dec *jsontext.Decoder) (*yaml.Node, error) {
	token, err := dec.ReadToken()
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: token.String()}
	switch token.Kind() {
	case '"':
		if node.Tag = "!!str"; strings.ContainsAny(node.Value, "\n\t<") { // a block loses some white space, and << merges
			node.Style = yaml.DoubleQuotedStyle
		}
		return node, err
	case '{':
		node = &yaml.Node{Kind: yaml.MappingNode}
	case '[':
		node = &yaml.Node{Kind: yaml.SequenceNode}
	default:
		return node, err
	}
	for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		item, err := toNode(dec)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, item)
	}
	_, err = dec.ReadToken()
	return node, err
}
