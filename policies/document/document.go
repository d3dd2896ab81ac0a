// Package document reads the YAML and JSON files that people write. Both become
// JSON and are decoded strictly, and every error names the file and line.
package document

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Document is one value from a file.
type Document struct {
	File string
	JSON jsontext.Value
	// lineAt maps an offset in JSON to a line of File.
	lineAt func(offset int) int
	cut    error
}

// Uncut refuses YAML such as {command: cut -d, -f1}, where a comma has ended the
// text and made the rest a key. Other programs' files may mean a set by that.
func (d Document) Uncut() error { return d.cut }

// Text turns a file's bytes into UTF-8 with LF line ends.
func Text(raw []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))), err
}

// ReadText reads a file as Text.
func ReadText(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Text(raw)
}

// Read returns the values in a file: JSON if its name ends in .json or .jsonl,
// and otherwise YAML.
func Read(path string) ([]Document, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(strings.ToLower(filepath.Ext(path)), ".json") {
		return ParseJSON(path, text)
	}
	return ParseYAML(path, text)
}

// One returns the only value of a file. An empty file holds null.
func One(file string, docs []Document, err error) (Document, error) {
	switch {
	case err != nil:
		return Document{}, err
	case len(docs) == 0:
		return Document{File: file, JSON: jsontext.Value("null"), lineAt: func(int) int { return 1 }}, nil
	case len(docs) > 1:
		return Document{}, docs[1].Errorf("", "a second document starts here; join the two")
	}
	return docs[0], nil
}

// ParseJSON returns the JSON values that follow each other in text.
func ParseJSON(file string, text []byte) ([]Document, error) {
	var docs []Document
	lines := newLineIndex(text)
	dec := jsontext.NewDecoder(bytes.NewBuffer(text))
	for {
		value, err := dec.ReadValue()
		if err == io.EOF { //nolint:errorlint // a cut value wraps another error
			return docs, nil
		}
		if err != nil {
			offset := int(dec.InputOffset())
			if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
				offset = min(int(syntax.ByteOffset), len(text)-1)
			}
			return nil, fmt.Errorf("%s:%d: %s; correct the JSON", file, lines.at(offset), Cause(err))
		}
		end := int(dec.InputOffset())
		start := end - len(value)
		docs = append(docs, Document{File: file, JSON: text[start:end], lineAt: func(offset int) int { return lines.at(start + offset) }})
	}
}

// JSONLines yields each line of text that is not blank, so that one broken line
// spoils no other.
func JSONLines(file string, text []byte) iter.Seq2[Document, error] {
	return func(yield func(Document, error) bool) {
		number := 0
		for line := range bytes.Lines(text) {
			number++
			at := number
			doc := Document{File: file, JSON: bytes.TrimSpace(line), lineAt: func(int) int { return at }}
			var err error
			if len(doc.JSON) == 0 {
				continue
			} else if cause := json.Unmarshal(doc.JSON, new(jsontext.Value)); cause != nil {
				err = doc.Errorf("", "%s; write one whole JSON object a line", Cause(cause))
			}
			if !yield(doc, err) {
				return
			}
		}
	}
}

// Cause is what a JSON error says, without the decoder's own details.
func Cause(err error) string {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(syntax.Err, jsontext.ErrDuplicateName) {
			return fmt.Sprintf("the key %q appears twice", syntax.JSONPointer.LastToken())
		}
		return syntax.Err.Error()
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		if semantic.Err != nil {
			return semantic.Err.Error()
		}
		return cmp.Or(semantic.JSONPointer.LastToken(), "the value") + " has the wrong type"
	}
	return err.Error()
}

// Items returns the elements of a list, or else the document itself.
func (d Document) Items() []Document {
	if d.JSON.Kind() != '[' {
		return []Document{d}
	}
	var items []Document
	dec := jsontext.NewDecoder(bytes.NewBuffer(d.JSON))
	for _, err := dec.ReadToken(); err == nil && dec.PeekKind() != ']'; {
		var item Document
		item, err = d.next(dec)
		items = append(items, item)
	}
	return items
}

// Member returns the value of one key of an object.
func (d Document) Member(name string) (Document, bool) {
	if d.JSON.Kind() != '{' {
		return Document{}, false
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(d.JSON))
	for _, err := dec.ReadToken(); err == nil && dec.PeekKind() == '"'; {
		key, _ := dec.ReadToken() // the JSON was checked when it was parsed
		found := key.String() == name
		var value Document
		if value, err = d.next(dec); found {
			return value, true
		}
	}
	return Document{}, false
}

func (d Document) next(dec *jsontext.Decoder) (Document, error) {
	value, err := dec.ReadValue()
	end := int(dec.InputOffset())
	start := end - len(value)
	return Document{File: d.File, JSON: d.JSON[start:end], lineAt: func(offset int) int { return d.lineAt(start + offset) }}, err
}

// Line is the line of the value at a JSON pointer, or else of the nearest one
// that would hold it.
func (d Document) Line(pointer jsontext.Pointer) int {
	dec := jsontext.NewDecoder(bytes.NewBuffer(d.JSON))
	for pointer != "" {
		if _, err := dec.ReadToken(); err != nil {
			return d.Line(pointer.Parent())
		}
		if dec.StackPointer() == pointer {
			return d.lineAt(int(dec.InputOffset()) - 1)
		}
	}
	return d.lineAt(0)
}

// Errorf is an error about the value at a JSON pointer.
func (d Document) Errorf(pointer jsontext.Pointer, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", d.File, d.Line(pointer), fmt.Errorf(format, args...))
}

// Decode fills target. A key that target lacks is an error.
func (d Document) Decode(target any) error {
	return d.explain(json.Unmarshal(d.JSON, target, json.RejectUnknownMembers(true)))
}

// DecodeKnown fills target and passes over the keys that it lacks.
func (d Document) DecodeKnown(target any) error {
	return d.explain(json.Unmarshal(d.JSON, target))
}

func (d Document) explain(err error) error {
	if err == nil {
		return nil
	}
	problem, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return d.Errorf("", "%w", err)
	}
	at := problem.JSONPointer
	name := strings.ReplaceAll(strings.TrimPrefix(string(at), "/"), "/", ".")
	if name == "" || len(name) > 80 {
		name = "the value"
	}
	switch {
	case errors.Is(problem.Err, json.ErrUnknownName):
		return d.Errorf(at, "unknown key %q; %s", at.LastToken(), suggestKey(at.LastToken(), keysOf(problem.GoType)))
	case problem.GoType == reflect.TypeFor[time.Time]():
		return d.Errorf(at, "%s is no date and time; write it as 2027-01-31T14:00:00Z", name)
	case problem.Err != nil && problem.Err != strconv.ErrSyntax: //nolint:errorlint // bare, it is a fraction for a whole number
		return d.Errorf(at, "%s: %w", name, problem.Err)
	}
	return d.Errorf(at, "%s has the wrong type; write %s", name, describe(problem.GoType))
}

// Nearest returns the name that word is most likely a misspelling of.
func Nearest(word string, names []string) (string, bool) {
	best, least := "", 1+max(1, min(3, len(word)/3))
	for _, name := range names {
		distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(name))
		if distance < least || (distance == 2 && least == 2 && best == "" && len(word) == len(name)) {
			best, least = name, distance
		}
	}
	return best, best != ""
}

// Suggest words the remedy for an unknown name.
func Suggest(word string, names []string) string {
	if nearest, ok := Nearest(word, names); ok {
		return "did you mean " + strconv.Quote(nearest) + "?"
	}
	const most = 40 // room for every key of claw.yaml
	if len(names) > most {
		names = append(names[:most:most], "…")
	}
	return "use one of " + strings.Join(names, ", ")
}

func suggestKey(key string, keys []string) string {
	if outer, inner, dotted := strings.Cut(key, "."); dotted && slices.Contains(keys, outer) {
		return fmt.Sprintf("nest it, as in %s: {%s: …%s}", outer, strings.ReplaceAll(inner, ".", ": {"), strings.Repeat("}", strings.Count(inner, ".")))
	}
	return Suggest(key, keys)
}

func keysOf(t reflect.Type) []string {
	var keys []string
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			keys = append(keys, key)
		}
	}
	return keys
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "text, in quotes"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list, such as [a, b]"
	case reflect.Map, reflect.Struct:
		return "keys and values, such as {key: value}"
	case reflect.Int, reflect.Int32, reflect.Int64, reflect.Uint, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return "a whole number, with no quotes or unit"
	case reflect.Float64:
		return "a number, with no quotes or unit"
	default:
		return "text"
	}
}
