// Package inline reads short programs in Python, JavaScript and other languages
// for the files, addresses and commands that they name. It follows literals,
// variables and the usual path helpers; every other string is text.
package inline

import (
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"claw/policies/actions/unknown"
	"claw/policies/document"
)

// A Use is one call that matters, with its argument.
type Use struct {
	// Role is read, write, permissions, delete, delete_tree, dir, url, sql, shell,
	// argv, eval, destroy, or print for the variables that are printed.
	Role string
	// Values hold one text, or a command's arguments.
	Values    []string
	Method    string
	SendsFile bool
}

// A language is an entry of languages.yaml.
type language struct {
	Comments  string `json:"comments"`
	Triple    bool   `json:"triple_quotes"`
	Backticks bool   `json:"backticks"`
	Regexps   bool   `json:"regexps"`
	// Bare says that a call needs no brackets, and Concat is the sign that joins strings.
	Bare   bool   `json:"bare_calls"`
	Concat string `json:"concat"`
	// Calls list the functions with each meaning.
	Calls map[string]string `json:"calls"`

	meanings map[string]string
}

//go:embed languages.yaml
var table []byte

var languages = sync.OnceValues(func() (all map[string]*language, err error) {
	docs, err := document.ParseYAML("languages.yaml", table)
	if err == nil {
		err = docs[0].Decode(&all)
	}
	for _, l := range all {
		l.meanings = map[string]string{}
		for meaning, names := range l.Calls {
			for name := range strings.FieldsSeq(names) {
				l.meanings[name] = meaning
			}
		}
	}
	return all, err
})

// Reads reports whether Uses can read a language.
func Reads(name string) bool {
	all, err := languages()
	return err == nil && all[name] != nil
}

// Uses lists what a program does, in order.
func Uses(name, text string) ([]Use, error) {
	all, err := languages()
	if err != nil || all[name] == nil {
		return nil, fmt.Errorf("there is no reader for %s: %w", name, err)
	}
	r := reader{language: all[name], tokens: (&lexer{language: all[name], text: text}).run(), variables: map[string]value{}}
	r.program()
	return r.uses, r.err
}

// meaning looks a function up as module.name, then as name if it was written
// alone, then as .name on anything.
func (l *language) meaning(symbol string) string {
	parts := strings.Split(symbol, ".")
	last := len(parts) - 1
	for _, key := range []string{strings.Join(parts[max(0, last-1):], "."), "." + parts[last]} {
		if meaning := l.meanings[key]; meaning != "" {
			return meaning
		}
	}
	return ""
}

// An invocation is a call being read.
type invocation struct {
	name     string
	receiver value
	args     []value
	// keywords are the arguments given by name.
	keywords map[string]value
}

// subject is a call's first argument, or else what it is a method of.
func (c invocation) subject() value {
	if len(c.args) > 0 {
		return c.args[0]
	}
	for _, name := range []string{"url", "path", "file", "args", "command"} {
		if v, ok := c.keywords[name]; ok {
			return v
		}
	}
	return c.receiver
}

// perform records a call by its meaning, and returns its result.
func (r *reader) perform(meaning string, c invocation) value {
	meaning, onReceiver := strings.CutSuffix(meaning, "_self")
	if onReceiver {
		c.args = append([]value{c.receiver}, c.args...)
	}
	subject := c.subject()
	switch meaning {
	case "open":
		return r.open(c)
	case "read":
		r.useKnown("read", subject.text)
		return value{text: unknown.Mark("file", unknown.File|unknown.Verbatim)}
	case "write", "permissions", "dir", "sql":
		r.useKnown(meaning, subject.text)
	case "delete", "delete_tree":
		if meaning == "delete" && slices.ContainsFunc(c.args, func(v value) bool { return v.symbol == "recursive" }) {
			meaning = "delete_tree"
		}
		for _, name := range subject.items() {
			r.use(meaning, name)
		}
	case "copy", "move":
		if len(c.args) > 1 {
			r.useKnown(map[string]string{"copy": "read", "move": "delete_tree"}[meaning], c.args[0].text)
			r.useKnown("write", c.args[1].text)
		}
	case "url":
		return r.fetch(c)
	case "shell", "exec":
		r.run(c, meaning == "exec")
	case "print":
		for _, arg := range c.args {
			if unknown.Taints(arg.text)&unknown.Environment != 0 {
				r.use("print", arg.text)
			}
		}
	case "eval":
		if len(c.args) > 0 {
			r.use("eval", subject.text)
		}
	case "destroy", "destroy_all":
		if meaning == "destroy" || len(c.args) == 0 || c.args[0].symbol == "{}" {
			r.use("destroy", "")
		}
	default:
		return r.compute(meaning, c)
	}
	return opaque(c)
}

// compute works out the helpers that build a path.
func (r *reader) compute(meaning string, c invocation) value {
	subject := c.subject()
	switch meaning {
	case "same":
		return value{text: subject.text, list: subject.list}
	case "join":
		joined := ""
		for _, arg := range c.args {
			joined = joinPath(joined, arg.text)
		}
		return value{text: joined}
	case "home":
		return value{text: "~"}
	case "cwd":
		return value{text: "."}
	case "temp":
		return value{text: "/tmp/" + unknown.Mark("temp", unknown.Name)}
	case "variable":
		return variable(subject.text)
	case "module":
		return value{text: unknown.Mark("module", 0), symbol: strings.ReplaceAll(strings.TrimPrefix(subject.text, "node:"), "/", ".")}
	case "split":
		return value{text: subject.text, list: strings.Fields(subject.text)}
	case "glob":
		if len(c.args) > 1 {
			return value{text: joinPath(c.args[0].text, c.args[1].text)}
		}
		return value{text: subject.text}
	case "names":
		return value{text: unknown.Mark("name", unknown.Name)}
	}
	return opaque(c)
}

func variable(name string) value {
	if name == "HOME" {
		return value{text: "~"}
	}
	return value{text: unknown.Mark(name, unknown.Environment)}
}

func joinPath(dir, name string) string {
	if dir == "" || path.IsAbs(name) {
		return name
	}
	return dir + "/" + name
}

// opaque is the result of a call that is not followed.
func opaque(c invocation) value {
	taint := unknown.Derived(c.receiver.text)
	for _, arg := range c.args {
		taint |= unknown.Derived(arg.text)
	}
	for _, arg := range c.keywords {
		taint |= unknown.Derived(arg.text)
	}
	if c.name == "read" || c.name == "decode" || c.name == "toString" {
		taint |= unknown.Taints(c.receiver.text) & unknown.Verbatim
	}
	return value{text: unknown.Mark(c.name, taint&^unknown.Environment)}
}

func (r *reader) use(role string, values ...string) {
	if len(values) > 0 && (values[0] != "" || role == "destroy") {
		r.uses = append(r.uses, Use{Role: role, Values: values})
	}
}

// useKnown passes over a wholly unknown argument: nearly every program has some.
func (r *reader) useKnown(role, text string) {
	if !unknown.Only(text) && (role == "read" || !unknown.Starts(text)) {
		r.use(role, text)
	}
}

func (r *reader) open(c invocation) value {
	args := slices.DeleteFunc(slices.Clone(c.args), func(v value) bool { return unknown.Only(v.text) && r.Bare })
	name, mode := c.subject().text, c.keywords["mode"].text
	switch {
	case r.Bare && len(args) > 1 && strings.Trim(args[0].text, "<>+") == "": // Perl: open(F, ">", name)
		mode, name = args[0].text, args[1].text
	case r.Bare && len(args) > 0 && strings.ContainsAny(args[0].text[:min(1, len(args[0].text))], "<>"):
		mode, name = args[0].text[:1], strings.TrimLeft(args[0].text, "<> ")
	case len(args) > 0 && !unknown.Starts(c.receiver.text) && c.receiver.text != "": // Path(name).open(mode)
		mode, name = args[0].text, c.receiver.text
	case len(args) > 1:
		mode = args[1].text
	case len(args) == 1:
		name = args[0].text
	}
	if strings.Contains(name, "://") {
		return r.fetch(c)
	}
	if strings.ContainsAny(mode, "wax+>") && !unknown.In(mode) {
		return r.perform("write", invocation{args: []value{{text: name}}})
	}
	return r.perform("read", invocation{args: []value{{text: name}}})
}

func (r *reader) fetch(c invocation) value {
	use := Use{Role: "url", SendsFile: unknown.Taints(opaque(c).text)&unknown.File != 0}
	if slices.Contains([]string{"get", "post", "put", "patch", "delete", "head"}, c.name) {
		use.Method = c.name
	}
	for _, arg := range append(c.args, c.subject()) {
		if strings.Contains(arg.text, "://") && !unknown.Starts(arg.text) {
			use.Values = []string{arg.text}
			r.uses = append(r.uses, use)
			break
		}
	}
	if c.name == "urlretrieve" && len(c.args) > 1 {
		r.useKnown("write", c.args[1].text)
	}
	return value{text: unknown.Mark("download", unknown.Download)}
}

// run records a command: shell text, a list, or a program and its arguments.
func (r *reader) run(c invocation, separate bool) {
	subject := c.subject()
	if dir, ok := c.keywords["cwd"]; ok && !unknown.Starts(dir.text) {
		subject.text = "cd '" + strings.ReplaceAll(dir.text, "'", "") + "'; " + subject.text
	}
	switch {
	case subject.list != nil:
		r.use("argv", subject.list...)
	case len(c.args) > 1 && !strings.Contains(subject.text, " ") && (separate || r.Bare || c.args[1].list != nil):
		var argv []string
		for _, arg := range c.args {
			argv = append(argv, arg.items()...)
		}
		r.use("argv", argv...)
	case len(c.args) > 0 || len(c.keywords) > 0:
		r.use("shell", subject.text)
	}
}
