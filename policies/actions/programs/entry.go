// Package programs knows how programs read their command lines. The knowledge is
// data, in tables/*.yaml and under programs in claw.yaml; docs/programs.md
// describes its form.
package programs

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"

	"claw/policies/call"
	"claw/policies/document"
)

// An Entry describes a program or one of its subcommands.
type Entry struct {
	// Like names a program, or one of its subcommands, whose entry this one adds to.
	Like string `json:"like"`
	// Style is how options are written, if not as GNU programs do.
	Style string `json:"style"`
	// Flags are specifications such as `force|f output|o=write`. Subcommands
	// inherit them, but not those in Before.
	Flags  string `json:"flags"`
	Before string `json:"before"`
	Meaning
	When []Variant `json:"when"`
	// Commands are keyed by names or patterns, separated by spaces.
	Commands map[string]*Entry `json:"commands"`

	flags, before map[string]*flag
	commands      map[string]*Entry
	// patterns are the keys of commands that hold wildcards, longest first.
	patterns []string
}

// A Meaning says what a command does.
type Meaning struct {
	// Operands are roles, such as `text read...`.
	Operands string `json:"operands"`
	// Input is the role of standard input.
	Input Role `json:"input"`
	// Also are implied arguments, such as `write=.`.
	Also string `json:"also"`
	// Does are effects, separated by spaces.
	Does string `json:"does"`
	// Prints says what its output is.
	Prints string `json:"prints"`
	// Speaks is the language of its code, the dialect of its SQL, or the scheme
	// of its addresses.
	Speaks    string `json:"speaks"`
	Method    string `json:"method"`
	Recursive bool   `json:"recursive"`
	// Wrapper says that it only runs another command, and is no action itself.
	Wrapper bool `json:"wrapper"`
}

// A Variant changes the meaning when its condition holds.
type Variant struct {
	If string `json:"if"`
	Meaning
	terms []term
}

// A flag is one option under all its spellings.
type flag struct {
	name string
	// values are the roles of the words that it takes.
	values []Role
	// attached says that it takes a value only in the same word.
	attached bool
}

var (
	styles  = []string{"", "long", "tar", "assign", "shell"}
	outputs = []string{"", "input", "lines", "name", "names", "paths", "data", "secret", "environment", "settings"}
)

func (m *Meaning) apply(more Meaning) {
	m.Operands, m.Input, m.Prints = cmp.Or(more.Operands, m.Operands), cmp.Or(more.Input, m.Input), cmp.Or(more.Prints, m.Prints)
	m.Speaks, m.Method = cmp.Or(more.Speaks, m.Speaks), cmp.Or(more.Method, m.Method)
	m.Also, m.Does = strings.TrimSpace(m.Also+" "+more.Also), strings.TrimSpace(m.Does+" "+more.Does)
	m.Recursive, m.Wrapper = m.Recursive || more.Recursive, m.Wrapper || more.Wrapper
}

func (m Meaning) check() error {
	names := strings.Fields(strings.ReplaceAll(m.Operands, "...", "") + " " + string(m.Input))
	for also := range strings.FieldsSeq(m.Also) {
		role, _, _ := strings.Cut(also, "=")
		names = append(names, role)
	}
	if strings.Count(m.Operands, "...") > 1 {
		return fmt.Errorf("operands %q repeat two roles; only one may end in ...", m.Operands) //nolint:revive,staticcheck // the dots are syntax
	}
	return cmp.Or(oneOf("role", roles, names...), oneOf("effect", call.Effects, strings.Fields(m.Does)...), oneOf("output", outputs, m.Prints))
}

func oneOf(what string, valid []string, names ...string) error {
	for _, name := range names {
		if !slices.Contains(valid, name) {
			return fmt.Errorf("%q is no %s; %s", name, what, document.Suggest(name, valid))
		}
	}
	return nil
}

// extend returns base with e's additions.
func (e *Entry) extend(base *Entry) *Entry {
	all := &Entry{
		Style: cmp.Or(e.Style, base.Style), Flags: base.Flags + " " + e.Flags, Before: base.Before + " " + e.Before,
		Meaning: base.Meaning, When: slices.Concat(base.When, e.When), commands: maps.Clone(base.commands), Commands: e.Commands,
	}
	all.apply(e.Meaning)
	return all
}

// compile checks an entry and builds its look-ups.
func (e *Entry) compile() (err error) {
	if err := cmp.Or(e.check(), oneOf("style", styles, e.Style)); err != nil {
		return err
	}
	if e.flags, err = compileFlags(e.Flags); err != nil {
		return err
	}
	if e.before, err = compileFlags(e.Before); err != nil {
		return err
	}
	for i := range e.When {
		if err := e.When[i].compile(); err != nil {
			return err
		}
	}
	return e.compileCommands()
}

func (e *Entry) compileCommands() error {
	for names, command := range e.Commands {
		for name := range strings.FieldsSeq(names) {
			own := *cmp.Or(command, &Entry{})
			sub := &own
			if base := e.commands[name]; base != nil {
				sub = own.extend(base)
			}
			if err := sub.compile(); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			if e.commands == nil {
				e.commands = map[string]*Entry{}
			}
			e.commands[name] = sub
		}
	}
	e.patterns = slices.DeleteFunc(slices.Sorted(maps.Keys(e.commands)), func(name string) bool { return !strings.Contains(name, "*") })
	slices.SortStableFunc(e.patterns, func(a, b string) int { return len(b) - len(a) })
	return nil
}

func compileFlags(specs string) (map[string]*flag, error) {
	flags := map[string]*flag{}
	for spec := range strings.FieldsSeq(specs) {
		names, values, takesValue := strings.Cut(spec, "=")
		f := &flag{}
		values, f.attached = strings.CutPrefix(values, "=")
		for role := range strings.SplitSeq(values, ",") {
			if role = cmp.Or(role, string(Text)); takesValue {
				f.values = append(f.values, Role(role))
			}
			if err := oneOf("role", roles, role); err != nil {
				return nil, err
			}
		}
		for name := range strings.SplitSeq(names, "|") {
			name = strings.TrimLeft(name, "-")
			f.name, flags[name] = cmp.Or(f.name, name), f
		}
	}
	return flags, nil
}

// A term is one part of a condition: `a|b` (either flag), `a=REGEXP` (a value of
// the flag) or `~REGEXP` (the operands, joined by spaces), after an optional !.
type term struct {
	negated bool
	flags   []string
	pattern func() (*regexp.Regexp, error)
}

func (v *Variant) compile() error {
	v.terms = nil
	for text := range strings.FieldsSeq(v.If) {
		var t term
		text, t.negated = strings.CutPrefix(text, "!")
		names, pattern, hasPattern := strings.Cut(text, "=")
		if operands, ok := strings.CutPrefix(text, "~"); ok {
			pattern, hasPattern = operands, true
		} else {
			t.flags = strings.Split(names, "|")
		}
		if hasPattern {
			t.pattern = sync.OnceValues(func() (*regexp.Regexp, error) { return regexp.Compile("(?i)" + pattern) })
			if _, err := syntax.Parse(pattern, syntax.Perl); err != nil {
				return fmt.Errorf("if: %w", err)
			}
		}
		v.terms = append(v.terms, t)
	}
	return v.check()
}

func (v *Variant) holds(c *Command) bool {
	return !slices.ContainsFunc(v.terms, func(t term) bool { return t.matches(c) == t.negated })
}

func (t term) matches(c *Command) bool {
	if t.pattern == nil {
		return c.Has(t.flags...)
	}
	pattern, _ := t.pattern() // compile has parsed it
	if t.flags == nil {
		return pattern.MatchString(strings.Join(c.Operands, " "))
	}
	return slices.ContainsFunc(c.Args, func(a Arg) bool { return slices.Contains(t.flags, a.Flag) && pattern.MatchString(a.Value) })
}
