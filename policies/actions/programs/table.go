package programs

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"

	"claw/policies/document"
)

//go:embed tables/*.yaml
var files embed.FS

// A lazyEntry is parsed on first use, so that a hook pays only for the programs
// in its command.
type lazyEntry func() (*Entry, error)

type catalogue struct {
	entries  map[string]lazyEntry
	patterns []string
}

// builtin splits the tables at their top-level keys, which are programs' names.
var builtin func() catalogue

func init() { builtin = sync.OnceValue(readCatalogue) }

func readCatalogue() catalogue {
	c := catalogue{entries: map[string]lazyEntry{}}
	names, _ := fs.Glob(files, "tables/*.yaml") // the pattern is well formed
	for _, file := range names {
		text, _ := files.ReadFile(file) // embedded, and just listed
		start, offset := -1, 0
		for line := range bytes.Lines(append(text, "end"...)) {
			if !bytes.ContainsAny(line[:1], " #\n") {
				if start >= 0 {
					c.add(file, text[start:offset])
				}
				start = offset
			}
			offset += len(line)
		}
	}
	return c
}

func (c *catalogue) add(file string, text []byte) {
	key, _, _ := strings.Cut(string(text[:bytes.IndexByte(text, '\n')])+" ", ": ")
	load := sync.OnceValues(func() (*Entry, error) {
		docs, err := document.ParseYAML(file, text)
		doc, err := document.One(file, docs, err)
		entries := map[string]*Entry{}
		if err == nil {
			err = doc.Decode(&entries)
		}
		if err != nil {
			return nil, fmt.Errorf("the entry for %s: %w", key, err)
		}
		return finish(cmp.Or(entries[key], &Entry{}), "")
	})
	for name := range strings.FieldsSeq(key) {
		if c.entries[name] != nil {
			load = func() (*Entry, error) { return nil, fmt.Errorf("%s has two entries", name) } //nolint:unparam // the type of every loader
		}
		if c.entries[name] = load; strings.ContainsAny(name, "*?") {
			c.patterns = append(c.patterns, name)
		}
	}
}

// finish compiles an entry on top of the one that it is like, or else the
// built-in one for name.
func finish(e *Entry, name string) (*Entry, error) {
	name, subcommand, _ := strings.Cut(cmp.Or(e.Like, name), " ")
	var base *Entry
	if load := builtin().entries[name]; load != nil {
		var err error
		if base, err = load(); err != nil {
			return nil, err
		}
	}
	if base != nil && subcommand != "" {
		base = base.commands[subcommand]
	}
	if base != nil {
		e = e.extend(base)
	} else if e.Like != "" {
		return nil, fmt.Errorf("like: claw has no entry for %q; name a program that it knows", e.Like)
	}
	return e, e.compile()
}

// A Table is the built-in entries and a user's own.
type Table struct{ own map[string]*Entry }

// Add adds a user's entry for the programs in names. It extends a built-in one.
func (t *Table) Add(names string, e *Entry) error {
	for name := range strings.FieldsSeq(strings.ToLower(names)) {
		own := *cmp.Or(e, &Entry{})
		entry, err := finish(&own, name)
		if err != nil {
			return err
		}
		if t.own == nil {
			t.own = map[string]*Entry{}
		}
		t.own[name] = entry
	}
	return nil
}

// Lookup returns a program's entry, or nil.
func (t *Table) Lookup(name string) (*Entry, error) {
	if e := t.own[name]; e != nil {
		return e, nil
	}
	c := builtin()
	load := c.entries[name]
	if load == nil {
		load = c.entries[firstMatch(c.patterns, name)]
	}
	if load == nil {
		return nil, nil
	}
	return load()
}

// Canonical returns the name under which rules see a program's flag.
func (t *Table) Canonical(program, subcommand, flag string) string {
	entry, _ := t.Lookup(program) // an error shows when the program is run
	if entry == nil {
		return flag
	}
	p := parser{Command: &Command{}, chain: []*Entry{entry}}
	for word := range strings.FieldsSeq(subcommand) {
		p.descend(word, false)
	}
	if f := p.lookup(flag); f != nil {
		return f.name
	}
	return flag
}

func firstMatch(patterns []string, name string) string {
	for _, pattern := range patterns {
		if matched, _ := path.Match(pattern, name); matched { // a malformed pattern matches nothing
			return pattern
		}
	}
	return ""
}
