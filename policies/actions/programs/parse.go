package programs

import (
	"cmp"
	"slices"
	"strings"

	"claw/policies/actions/unknown"
)

// A Command is a command line as its program would read it.
type Command struct {
	Meaning
	Subcommand string
	// Flags hold true, or an option's last value, by canonical name.
	Flags    map[string]any
	Operands []string
	// Args are the options' values and then the operands, each with its role.
	Args []Arg
	// Rest is all from the argument that ended the options, and RestRole its role.
	Rest     []string
	RestRole Role
	// Unlisted says that the program has subcommands, but not this one.
	Unlisted bool
}

// An Arg is one argument and what the program does with it.
type Arg struct {
	Role  Role
	Value string
	// Flag is empty for an operand.
	Flag string
}

// Has reports whether any of the flags is set.
func (c *Command) Has(flags ...string) bool {
	return slices.ContainsFunc(flags, func(name string) bool { return c.Flags[name] != nil })
}

// Values returns the arguments with a role.
func (c *Command) Values(role Role) []string {
	var values []string
	for _, arg := range c.Args {
		if arg.Role == role {
			values = append(values, arg.Value)
		}
	}
	return values
}

// Last returns the last argument with a role, or "".
func (c *Command) Last(role Role) string {
	for _, arg := range slices.Backward(c.Args) {
		if arg.Role == role {
			return arg.Value
		}
	}
	return ""
}

type parser struct {
	*Command
	words []string
	// chain is the program's entry and then its subcommands'.
	chain []*Entry
	style string
	// afterUnknown marks the operands that follow an option which may take a value.
	afterUnknown map[int]bool
}

// Parse reads the arguments of a program, whose entry may be nil.
func Parse(entry *Entry, args []string) *Command {
	p := parser{Command: &Command{}, words: args, chain: []*Entry{entry}}
	if entry == nil {
		p.chain[0], p.style = &Entry{Meaning: Meaning{Operands: "maybe..."}}, "unknown"
	} else if p.style = entry.Style; p.style == "tar" {
		p.words = p.spreadTar(args)
	}
	p.read()
	if entry == nil && len(p.Operands) > 0 && !p.afterUnknown[0] && isWord(p.Operands[0]) {
		p.Subcommand = p.Operands[0]
	}
	p.interpret()
	return p.Command
}

func isWord(text string) bool {
	return text != "" && text[0] >= 'a' && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789:_-") == ""
}

func (p *parser) leaf() *Entry { return p.chain[len(p.chain)-1] }

func (p *parser) next() (word string) {
	word, p.words = p.words[0], p.words[1:]
	return word
}

func (p *parser) read() {
	options, mayBeValue := true, false
	for len(p.words) > 0 && p.Rest == nil {
		word := p.next()
		switch name, _, assigns := strings.Cut(word, "="); {
		case options && word == "--":
			if options = false; len(p.words) > 0 {
				p.set("--", true)
			}
		case options && len(word) > 1 && (word[0] == '-' || word[0] == '+' && p.style == "shell"):
			mayBeValue = p.option(word)
			continue
		case p.style == "assign" && assigns && p.lookup(name) != nil:
			p.option("--" + word)
		case !p.descend(word, mayBeValue):
			p.operand(word, mayBeValue)
			options = options && roleAt(p.leaf().Operands, len(p.Operands)-1) != "image"
		}
		mayBeValue = false
	}
}

// descend takes a word as a subcommand, if one is due.
func (p *parser) descend(word string, mayBeValue bool) bool {
	leaf := p.leaf()
	if leaf.commands == nil || len(p.Operands) > 0 || p.Unlisted {
		return false
	}
	sub := leaf.commands[word]
	if sub == nil && mayBeValue && len(p.words) > 0 && slices.ContainsFunc(p.words[:min(len(p.words), 16)], func(w string) bool { return leaf.commands[w] != nil }) {
		return true // the value of an option that the table lacks
	}
	if sub == nil && !unknown.In(word) {
		sub = leaf.commands[firstMatch(leaf.patterns, word)]
	}
	switch {
	case sub != nil:
		p.chain, p.style = append(p.chain, sub), cmp.Or(sub.Style, p.style)
	case leaf.Operands != "":
		return false
	default:
		p.Unlisted = true
	}
	p.Subcommand = strings.TrimSpace(p.Subcommand + " " + word)
	return true
}

func (p *parser) operand(word string, afterUnknown bool) {
	specs := p.leaf().Operands
	if strings.HasPrefix(specs, string(Env)+" ") {
		isSettings := unknown.Only(word) && unknown.Taints(word)&unknown.Captured != 0 // as in env $(cat .env) make
		if name, _, ok := strings.Cut(word, "="); ok && !strings.Contains(name, "/") || word == "-" || isSettings && len(p.words) > 0 {
			p.Args = append(p.Args, Arg{Role: Env, Value: word})
			return
		}
	}
	if role := roleAt(withoutEnv(specs), len(p.Operands)); role.endsOptions() {
		p.Operands, p.words = append(append(p.Operands, word), p.words...), nil
		return
	}
	if afterUnknown {
		if p.afterUnknown == nil {
			p.afterUnknown = map[int]bool{}
		}
		p.afterUnknown[len(p.Operands)] = true
	}
	p.Operands = append(p.Operands, word)
}

func withoutEnv(specs string) string { return strings.TrimPrefix(specs, string(Env)+" ") }

func roleAt(specs string, index int) Role {
	for spec := range strings.FieldsSeq(specs) {
		if index == 0 {
			return Role(spec)
		}
		index--
	}
	return Text
}

func (p *parser) lookup(name string) *flag {
	if f := p.leaf().before[name]; f != nil && !p.Unlisted {
		return f
	}
	for _, e := range slices.Backward(p.chain) {
		if f := e.flags[name]; f != nil {
			return f
		}
	}
	return nil
}

// abbreviated finds the one long option that starts with name, as getopt does.
func (p *parser) abbreviated(name string) (found *flag) {
	if p.style == "long" || len(name) == 0 {
		return nil
	}
	for spelling, f := range p.leaf().flags {
		if len(spelling) > len(name) && strings.HasPrefix(spelling, name) && spelling[len(name)] != '-' {
			if found != nil && found != f {
				return nil
			}
			found = f
		}
	}
	return found
}

func (p *parser) set(name string, value any) {
	if p.Flags == nil {
		p.Flags = map[string]any{}
	}
	p.Flags[name] = value
}

// option reads one word of options. It reports whether the next word may be the
// value of an option that the table lacks.
func (p *parser) option(word string) bool {
	name, value, hasValue := strings.Cut(strings.TrimLeft(word[1:], "-"), "=")
	if word[1] != '-' && p.style != "long" && (len(name) < 2 || p.lookup(name) == nil) {
		if p.style == "unknown" {
			p.set(name, true) // it may be one long option
		}
		return p.cluster(word[1:])
	}
	f := p.lookup(name)
	if f == nil {
		f = p.abbreviated(name)
	}
	if f != nil && f.values != nil {
		p.take(f, value, hasValue)
		return false
	}
	if f != nil {
		name = f.name
	} else if positive, negated := strings.CutPrefix(name, "no-"); negated {
		delete(p.Flags, positive)
	}
	switch {
	case !hasValue, f != nil && value == "true":
		p.set(name, true)
	case value == "false":
		delete(p.Flags, name)
	default:
		p.set(name, value)
		p.Args = append(p.Args, Arg{Text, value, name})
	}
	return f == nil && !hasValue
}

func (p *parser) cluster(letters string) (unknownLast bool) {
	for i, letter := range letters {
		if unknown.Index(letters[i:min(len(letters), i+3)]) == 0 || i > 64 {
			return false
		}
		f := p.lookup(string(letter))
		switch unknownLast = f == nil; {
		case f == nil:
			p.set(string(letter), true)
		case f.values == nil:
			p.set(f.name, true)
		default:
			value := letters[i+len(string(letter)):]
			if len(value) > 1 {
				value = strings.TrimPrefix(value, "=") // -n=prod, but not cut -d=
			}
			p.take(f, value, value != "")
			return false
		}
	}
	return unknownLast
}

// take reads an option's values: the one in its own word, and those that follow.
func (p *parser) take(f *flag, value string, hasValue bool) {
	p.set(f.name, true)
	if f.attached && !hasValue {
		if len(p.words) > 0 && p.words[0] == "" {
			p.next() // BSD's sed -i ''
		}
		return
	}
	for i, role := range f.values {
		if i > 0 || !hasValue {
			if len(p.words) == 0 {
				return
			}
			value = p.next()
		}
		if p.set(f.name, value); role.endsOptions() {
			p.Rest, p.RestRole = append([]string{value}, p.words...), role
			return
		}
		p.Args = append(p.Args, Arg{role, value, f.name})
	}
}

// spreadTar rewrites tar's old first word: czf a.tgz is -c -z -f a.tgz.
func (p *parser) spreadTar(args []string) []string {
	if len(args) == 0 || strings.HasPrefix(args[0], "-") || len(args[0]) > 32 {
		return args
	}
	var spread []string
	rest := args[1:]
	for _, letter := range args[0] {
		spread = append(spread, "-"+string(letter))
		if f := p.lookup(string(letter)); f != nil && f.values != nil && len(rest) > 0 {
			spread, rest = append(spread, rest[0]), rest[1:]
		}
	}
	return append(spread, rest...)
}

// interpret settles the meaning, and gives each operand its role.
func (p *parser) interpret() {
	for _, e := range p.chain {
		p.Speaks = cmp.Or(e.Speaks, p.Speaks)
	}
	if !p.Unlisted {
		p.apply(p.leaf().Meaning)
	}
	for _, e := range p.chain {
		for i := range e.When {
			if e.When[i].holds(p.Command) {
				p.apply(e.When[i].Meaning)
			}
		}
	}
	p.Recursive = p.Recursive || p.Has("recursive")
	asks := p.Flags["help"] == true || len(p.Flags) == 1 && p.Flags["version"] == true && len(p.Operands) == 0 && p.Subcommand == ""
	asks = asks || p.Speaks == "storage" && slices.Equal(p.Operands, []string{"help"}) // as the clouds' clients take it
	if dry := p.Flags["dry-run"]; asks || dry != nil && dry != "none" && dry != "0" {
		p.Does = ""
	}
	p.assignRoles()
	for also := range strings.FieldsSeq(p.Also) {
		role, value, _ := strings.Cut(also, "=")
		// $name stands for that option's value.
		if name, isFlag := strings.CutPrefix(value, "$"); isFlag {
			value, _ = p.Flags[name].(string)
		}
		p.Args = append(p.Args, Arg{Role: Role(role), Value: value})
	}
}

func (p *parser) assignRoles() {
	specs := strings.Fields(withoutEnv(p.Meaning.Operands))
	repeated := slices.IndexFunc(specs, func(spec string) bool { return strings.HasSuffix(spec, "...") })
	// With too few operands, the repeated role is served before those after it.
	extra := max(0, len(p.Operands)-len(specs))
	for i, operand := range p.Operands {
		at := i
		if repeated >= 0 && i > repeated {
			at = max(repeated, i-extra)
		}
		role := Text
		if at < len(specs) {
			role = Role(strings.TrimSuffix(specs[at], "..."))
		}
		if role.endsOptions() {
			p.Rest, p.RestRole = p.Operands[i:], role
			return
		}
		arg := Arg{Role: role, Value: operand}
		if p.afterUnknown[i] && role == Maybe {
			arg.Flag = "unknown"
		}
		p.Args = append(p.Args, arg)
	}
}
