package settings

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"
)

const (
	// ownMark ends each line that claw adds to a TOML file.
	ownMark = " # by claw install"
	// asideMark starts each line of the user's that claw sets aside.
	asideMark = "# set aside by claw install: "
)

// A TOML is the text of a TOML file. Edits are whole marked lines, so Reset can
// undo them all.
type TOML struct {
	lines   []string
	newline string
	// mark is the byte order mark, if the file starts with one.
	mark string
}

// ParseTOML reads a file's text.
func ParseTOML(text string) (*TOML, error) {
	t := &TOML{newline: newlineOf(text)}
	if rest, marked := strings.CutPrefix(text, "\ufeff"); marked {
		t.mark, text = "\ufeff", rest
	}
	if text != "" {
		t.lines = strings.Split(strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n")
	}
	_, err := decodeTOML(t.lines)
	if problem, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := problem.Position()
		return nil, fmt.Errorf("%d: %w", line, err)
	} else if err != nil {
		return nil, fmt.Errorf("1: %w", err)
	}
	return t, nil
}

func decodeTOML(lines []string) (tables map[string]any, err error) {
	err = toml.Unmarshal([]byte(strings.Join(lines, "\n")), &tables)
	return tables, err
}

func (t *TOML) String() string {
	if len(t.lines) == 0 {
		return ""
	}
	return t.mark + strings.Join(t.lines, t.newline) + t.newline
}

// Get returns the value at a path, or nil.
func (t *TOML) Get(path ...string) any { return valueIn(t.lines, path) }

func valueIn(lines, path []string) any {
	tables, err := decodeTOML(lines)
	if err != nil {
		return nil
	}
	return Dig(tables, path...)
}

// Dig returns the value at a path through objects, or nil.
func Dig(value any, path ...string) any {
	for _, key := range path {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return value
}

// Reset takes claw's lines out, and puts the user's back. A table's header stays
// if others have added to the table since.
func (t *TOML) Reset() {
	var kept []string
	for i, line := range t.lines {
		line, own := strings.CutSuffix(line, ownMark)
		if !own || strings.HasPrefix(line, "[") && hasOthersKeys(t.lines[i+1:]) {
			kept = append(kept, strings.TrimPrefix(line, asideMark))
		}
	}
	t.lines = kept
}

func hasOthersKeys(table []string) bool {
	for _, line := range table {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") {
			break
		} else if line != "" && line[0] != '#' && !strings.HasSuffix(line, ownMark) {
			return true
		}
	}
	return false
}

// Add appends lines.
func (t *TOML) Add(lines ...string) error {
	for _, line := range lines {
		t.lines = append(t.lines, line+ownMark)
	}
	_, err := decodeTOML(t.lines)
	return err
}

// Set gives a key a value: a boolean or a string. TOML has several ways to write
// one table and forbids mixing them, so each is tried until one reads back right.
func (t *TOML) Set(value any, path ...string) error {
	if t.Get(path...) == value {
		return nil
	}
	table, key := path[:len(path)-1], path[len(path)-1]
	assignment := " = " + Literal(value) + ownMark
	for _, lines := range t.withoutKey(path) {
		attempts := [][]string{slices.Concat(lines, []string{"[" + dotted(table) + "]" + ownMark, dotted([]string{key}) + assignment})}
		for at, line := range append([]string{"["}, lines...) {
			for depth := 0; depth < len(path) && strings.HasPrefix(strings.TrimSpace(line), "["); depth++ {
				attempts = append(attempts, slices.Insert(slices.Clone(lines), at, dotted(path[depth:])+assignment))
			}
		}
		for _, attempt := range attempts {
			if valueIn(attempt, path) == value {
				t.lines = attempt
				return nil
			}
		}
	}
	return fmt.Errorf("1: claw cannot set %s here; write %s as a table of its own, not inline", dotted(path), dotted(table))
}

// withoutKey returns the lines with the key's own set aside, if it has one.
func (t *TOML) withoutKey(path []string) [][]string {
	if t.Get(path...) == nil {
		return [][]string{t.lines}
	}
	for i, line := range t.lines {
		lines := slices.Clone(t.lines)
		lines[i] = asideMark + line
		if _, err := decodeTOML(lines); err == nil && strings.Contains(line, path[len(path)-1]) && !strings.Contains(line, "{") && valueIn(lines, path) == nil {
			return [][]string{lines}
		}
	}
	return nil
}

// Update sets a table's members, and deletes those that are nil. Unlike Set, it
// keeps no copy of what was there.
func (t *TOML) Update(members map[string]any, path ...string) error {
	lines := t.lines
	for _, name := range slices.Sorted(maps.Keys(members)) {
		key := append(slices.Clone(path), name)
		lines = withoutValue(lines, key)
		if members[name] == nil {
			continue
		}
		for at, line := range lines {
			attempt := slices.Insert(slices.Clone(lines), at+1, dotted([]string{name})+" = "+Literal(members[name]))
			if isHeader(line) && valueIn(attempt, key) != nil {
				lines = attempt
				break
			}
		}
	}
	for name, value := range members {
		if Literal(valueIn(lines, append(slices.Clone(path), name))) != Literal(value) {
			return fmt.Errorf("1: claw cannot change %s here; write it as a table of its own, not inline", dotted(path))
		}
	}
	t.lines = lines
	return nil
}

func isHeader(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "[") }

// withoutValue removes the fewest lines in a row that take away one key, and nothing else.
func withoutValue(lines, path []string) []string {
	want, _ := decodeTOML(lines) // they have been parsed
	table, _ := Dig(want, path[:len(path)-1]...).(map[string]any)
	key := path[len(path)-1]
	if table[key] == nil {
		return lines
	}
	delete(table, key)
	for from, line := range lines {
		for to := from + 1; strings.Contains(line, key) && to <= len(lines); to++ {
			attempt := slices.Delete(slices.Clone(lines), from, to)
			if got, err := decodeTOML(attempt); err == nil && reflect.DeepEqual(got, want) {
				return attempt
			} else if to < len(lines) && isHeader(lines[to]) || err == nil && !isHeader(line) {
				break
			}
		}
	}
	return lines
}

// Literal writes a value as TOML, on one line.
func Literal(value any) string {
	var items []string
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.String:
		quoted, _ := jsontext.AppendQuote(nil, v.String()) // invalid UTF-8 becomes U+FFFD
		return string(quoted)
	case reflect.Slice:
		for _, item := range v.Seq2() {
			items = append(items, Literal(item.Interface()))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case reflect.Map:
		for key, item := range v.Seq2() {
			items = append(items, dotted([]string{key.String()})+" = "+Literal(item.Interface()))
		}
		slices.Sort(items)
		return "{" + strings.Join(items, ", ") + "}"
	}
	return fmt.Sprint(value)
}

func dotted(path []string) string {
	steps := slices.Clone(path)
	for i, step := range steps {
		if !regexp.MustCompile(`^[\w-]+$`).MatchString(step) {
			steps[i] = Literal(step)
		}
	}
	return strings.Join(steps, ".")
}
