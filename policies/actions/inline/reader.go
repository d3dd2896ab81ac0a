package inline

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"claw/policies/actions/unknown"
	"claw/policies/call"
)

const (
	maxDepth = 200
	// maxValue bounds a computed string; no path or command is longer.
	maxValue = 16 << 10
)

// A value is what is known of an expression.
type value struct {
	text string
	// list is set for a list, and symbol for a name such as os.path.join.
	list   []string
	symbol string
}

func (v value) items() []string {
	if v.list != nil {
		return v.list
	}
	return []string{v.text}
}

// A reader walks a program's tokens once, from top to bottom. It takes every
// branch, and passes over whatever it does not understand.
type reader struct {
	*language
	tokens    []token
	variables map[string]value
	uses      []Use
	depth     int
	err       error
}

func (r *reader) peek(ahead int) token { return r.tokens[min(ahead, len(r.tokens)-1)] }

func (r *reader) next() token {
	t := r.tokens[0]
	if len(r.tokens) > 1 {
		r.tokens = r.tokens[1:]
	}
	return t
}

func (r *reader) take(sign string) bool {
	taken := r.peek(0).is(sign)
	if taken {
		r.next()
	}
	return taken
}

func (r *reader) takeWord(word string) bool {
	taken := r.peek(0).kind == nameToken && r.peek(0).text == word
	if taken {
		r.next()
	}
	return taken
}

func (r *reader) program() {
	for r.peek(0).kind != endToken && r.err == nil {
		r.statement()
	}
}

// statement reads at least one token.
func (r *reader) statement() value {
	switch first, second := r.peek(0), r.peek(1); {
	case first.kind != nameToken:
	case first.text == "import" && second.kind == nameToken, first.text == "from" && second.kind == nameToken:
		r.imports()
		return value{}
	case second.is("=") || second.is("+="):
		r.tokens = r.tokens[2:]
		assigned := r.expression()
		if second.is("+=") {
			assigned = value{text: unknown.Mark(first.text, unknown.Derived(assigned.text))}
		}
		r.variables[first.text] = assigned
		return assigned
	case second.kind == nameToken && (second.text == "in" || second.text == "of"):
		r.tokens = r.tokens[2:]
		items := r.expression()
		r.variables[first.text] = value{text: items.text, list: items.list}
		return value{}
	case slices.Contains([]string{"def", "function", "sub"}, first.text) && second.kind == nameToken:
		r.tokens = r.tokens[2:] // its name is no call
		r.variables[second.text] = value{text: unknown.Mark(second.text, 0), symbol: "own"}
		return value{}
	}
	return r.expression()
}

// imports reads import a.b as c, and from a import b as c, d.
func (r *reader) imports() {
	module := ""
	if r.takeWord("from") {
		module = r.dotted() + "."
	}
	for r.takeWord("import"); r.peek(0).kind == nameToken; {
		symbol := r.dotted()
		name := symbol
		if r.takeWord("as") {
			name = r.next().text
		} else if r.takeWord("from") { // JavaScript: import name from "module"
			r.variables[name] = r.compute("module", invocation{args: []value{{text: r.next().text}}})
			return
		}
		if r.variables[name] = (value{text: unknown.Mark(name, 0), symbol: module + symbol}); !r.take(",") {
			return
		}
	}
}

func (r *reader) dotted() string {
	name := r.next().text
	for len(name) < 200 && r.take(".") {
		name += "." + r.next().text
	}
	return name
}

func (r *reader) expression() value {
	if r.depth++; r.depth > maxDepth {
		r.err = call.LimitError("the depth of the inline program", maxDepth, "write it more flatly")
		r.tokens = r.tokens[len(r.tokens)-1:]
	}
	defer func() { r.depth-- }()
	v := r.operand()
	for {
		switch t := r.peek(0); {
		case t.kind == stringToken && !t.startsLine && v.symbol == "":
			v = value{text: v.text + r.operand().text}
		case t.is(r.Concat):
			r.next()
			right := r.operand()
			if v.list != nil && len(v.list) < maxDepth {
				v = value{text: v.text, list: slices.Concat(v.list, right.items())}
			} else {
				v = value{text: v.text + right.text}
			}
		case t.is("/") && !r.Regexps:
			r.next()
			v = value{text: joinPath(v.text, r.operand().text)}
		case t.is("%"):
			r.next()
			v = value{text: fill(v.text, "%s", r.operand().items())}
		default:
			return v
		}
		if len(v.text) > maxValue {
			v = value{text: unknown.Mark("text", unknown.Derived(v.text))}
		}
	}
}

func fill(format, placeholder string, args []string) string {
	for _, arg := range args {
		if len(format) <= maxValue {
			format = strings.Replace(format, placeholder, arg, 1)
		}
	}
	return format
}

// operand reads a literal or a name, with its members, indexes and calls.
func (r *reader) operand() value {
	v, name := r.primary()
	var receiver value
	for {
		switch t := r.peek(0); {
		case (t.is(".") && r.Concat != "." || t.is("::") || t.is("->") || t.is("?.")) && r.peek(1).kind == nameToken:
			r.next()
			receiver, name = v, r.next().text
			v = value{text: unknown.Mark(name, unknown.Derived(v.text)&^unknown.Environment), symbol: v.symbol[max(0, len(v.symbol)-100):] + "." + name}
			if isEnvironment(receiver.symbol) && !r.peek(0).is("(") {
				v = variable(name)
			} else if isEnvironment(v.symbol) {
				v.text = unknown.Mark(AllVariables, unknown.Environment)
			}
		case t.is("(") && !t.startsLine:
			r.next()
			v = r.invoke(v.symbol, r.arguments(invocation{name: name, receiver: receiver}, ")"))
		case t.is("[") && !t.startsLine, t.is("{") && isEnvironment(v.symbol):
			index := r.group()
			if key := strings.TrimPrefix(index.symbol, "{"); isEnvironment(v.symbol) {
				v = variable(cmp.Or(key, index.text))
			} else {
				v = value{text: unknown.Mark("item", unknown.Derived(v.text))}
			}
		case r.Bare && r.meaning(v.symbol) != "":
			c := invocation{name: name, receiver: receiver}
			if !t.startsLine && (t.kind == stringToken || t.kind == nameToken && !slices.Contains([]string{"do", "if", "end", "or", "and"}, t.text)) {
				c = r.arguments(c, "")
			}
			v = r.invoke(v.symbol, c)
		default:
			return v
		}
	}
}

// AllVariables is the label of the whole environment.
const AllVariables = "environment"

func isEnvironment(symbol string) bool {
	return slices.Contains([]string{"os.environ", "process.env", "Bun.env", "ENV", "$ENV", "$_ENV", "$_SERVER"}, symbol)
}

func (r *reader) invoke(symbol string, c invocation) value {
	if c.name == "format" {
		var args []string
		for _, arg := range c.args {
			args = append(args, arg.text)
		}
		return value{text: fill(c.receiver.text, "{}", args)}
	}
	if slices.ContainsFunc(c.args, func(arg value) bool { return arg.symbol == "eval" }) { // as in .then(eval)
		r.use("eval", unknown.Mark("code", unknown.Derived(c.receiver.text)))
	}
	result := r.perform(r.meaning(symbol), c)
	if r.peek(0).kind == nameToken && r.peek(0).text == "as" && r.peek(1).kind == nameToken {
		r.variables[r.peek(1).text] = result // with open(…) as f
	}
	return result
}

func (r *reader) primary() (v value, name string) {
	if t := r.peek(0); t.is("(") || t.is("[") || t.is("{") {
		return r.group(), ""
	}
	switch t := r.next(); t.kind {
	case stringToken:
		return value{text: r.interpolate(t)}, ""
	case commandToken:
		r.use("shell", r.interpolate(t))
	case nameToken:
		if unknown.In(t.text) {
			return value{text: t.text}, ""
		}
		if (t.text == "await" || t.text == "new") && r.peek(0).kind == nameToken {
			t = r.next()
		}
		if v, ok := r.variables[t.text]; ok {
			return v, t.text
		}
		return value{text: unknown.Mark(t.text, 0), symbol: t.text}, t.text
	case signToken, endToken:
	}
	return value{text: unknown.Mark("value", 0)}, ""
}

// group reads what is in brackets: a list, a block, an object or one expression.
func (r *reader) group() value {
	opener := r.next().text
	c := r.arguments(invocation{name: "value"}, map[string]string{"(": ")", "[": "]", "{": "}"}[opener])
	switch _, recursive := c.keywords["recursive"]; {
	case opener == "{" && len(c.args)+len(c.keywords) == 0:
		return value{text: unknown.Mark("object", 0), symbol: "{}"}
	case opener == "{" && recursive:
		return value{text: opaque(c).text, symbol: "recursive"}
	case opener == "{" && len(c.args) == 1:
		return value{text: cmp.Or(c.args[0].text, "{"), symbol: "{" + c.args[0].symbol}
	case opener == "{" || len(c.args) == 0:
		return opaque(c)
	case opener == "(" && len(c.args) == 1:
		return c.args[0]
	}
	v := value{text: c.args[0].text, list: []string{}}
	for _, arg := range c.args {
		v.list = append(v.list, arg.text)
	}
	return v
}

// arguments reads up to a closing sign, or for a call without brackets to the
// end of its statement. Each argument's value is that of its first expression.
func (r *reader) arguments(c invocation, closer string) invocation {
	for first := true; r.peek(0).kind != endToken && !r.take(closer); {
		switch t, after := r.peek(0), r.peek(1); {
		case t.is(","):
			r.next()
			first = true
		case closer == "" && (!first || t.kind == signToken && strings.Contains(";)]}", t.text)):
			return c
		case first && t.kind != signToken && (after.is("=") && closer == ")" || after.is(":") || after.is("=>") && r.Bare):
			r.tokens = r.tokens[2:]
			if c.keywords == nil {
				c.keywords = map[string]value{}
			}
			c.keywords[t.text], first = r.expression(), false
		case first:
			c.args, first = append(c.args, r.statement()), false
		default:
			r.statement()
		}
	}
	return c
}

// placeholders are {x} in Python, ${x} in JavaScript, #{x} in Ruby, and $x in Perl and PHP.
var placeholders = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$ENV\{\w+\}|[$#]?\{[^{}\n]{1,200}\}|\$\w+`) })

func (r *reader) interpolate(t token) string {
	if !t.interpolates || len(t.text) > maxValue {
		return t.text
	}
	size := 0
	return placeholders().ReplaceAllStringFunc(t.text, func(code string) string {
		if sigil := r.Concat == "."; code[0] == '{' && !r.Triple || code[0] == '$' && code[1] != '{' && !sigil {
			return code
		} else if strings.HasSuffix(code, "}") && !strings.HasPrefix(code, "$ENV") {
			code = code[strings.IndexByte(code, '{')+1 : len(code)-1]
		}
		outer := r.tokens
		r.tokens = (&lexer{language: r.language, text: code}).run()
		text := r.expression().text
		if r.tokens, size = outer, size+len(text); size > maxValue {
			return unknown.Mark("text", 0)
		}
		return text
	})
}
