package inline

import (
	"strconv"
	"strings"

	"claw/policies/actions/unknown"
)

type tokenKind int

const (
	endToken tokenKind = iota
	nameToken
	stringToken
	// commandToken is a string in backticks, which the language runs.
	commandToken
	signToken
)

type token struct {
	kind tokenKind
	text string
	// interpolates is set on a string in which variables are replaced.
	interpolates bool
	startsLine   bool
}

func (t token) is(sign string) bool { return t.kind == signToken && t.text == sign }

// A lexer splits a program into names, strings and signs, and drops the rest.
type lexer struct {
	*language
	text   string
	tokens []token
}

func isNameByte(b byte) bool {
	return b == '_' || b == '$' || b >= 0x80 || (b|0x20)-'a' < 26 || b-'0' < 10
}

func (l *lexer) run() []token {
	for newLine := true; l.text != ""; {
		var t token
		switch c := l.text[0]; {
		case c <= ' ':
			l.text, newLine = l.text[1:], newLine || c == '\n'
			continue
		case l.skipComment():
			continue
		case c == '"' || c == '\'' || c == '`':
			t = l.string("")
		case isNameByte(c):
			t = l.name()
		default:
			t = l.sign()
		}
		t.startsLine, newLine = newLine, false
		l.tokens = append(l.tokens, t)
	}
	return append(l.tokens, token{startsLine: true})
}

func (l *lexer) skipComment() bool {
	for marker := range strings.FieldsSeq(l.Comments) {
		if strings.HasPrefix(l.text, marker) {
			if marker == "/*" {
				_, l.text, _ = strings.Cut(l.text[2:], "*/")
			} else if end := strings.IndexByte(l.text, '\n'); end >= 0 {
				l.text = l.text[end:]
			} else {
				l.text = ""
			}
			return true
		}
	}
	return false
}

func (l *lexer) name() token {
	end := 1
	for end < len(l.text) && isNameByte(l.text[end]) {
		end++
	}
	name := l.text[:end]
	l.text = l.text[end:]
	if l.text != "" && (l.text[0] == '"' || l.text[0] == '\'') && len(name) <= 2 && strings.Trim(name, "rbfuRBFU") == "" {
		return l.string(strings.ToLower(name)) // Python's r'' and f''
	}
	if closer := l.closer(); name == "qx" && closer != "" {
		return l.until(closer, 1, token{kind: commandToken, interpolates: true}, false)
	}
	return token{kind: nameToken, text: name}
}

// closer is the sign that ends a quoting such as qx{…}.
func (l *lexer) closer() string {
	if l.text == "" || !l.Backticks {
		return ""
	}
	return map[byte]string{'(': ")", '{': "}", '[': "]", '/': "/"}[l.text[0]]
}

func (l *lexer) sign() token {
	if rest, ok := strings.CutPrefix(l.text, "%x"); ok && l.Backticks {
		if l.text = rest; l.closer() != "" {
			return l.until(l.closer(), 1, token{kind: commandToken, interpolates: true}, false)
		}
	}
	// After a sign that closes nothing, a slash starts a regular expression.
	if last := len(l.tokens) - 1; strings.HasPrefix(l.text, "/") && l.Regexps && (last < 0 || l.tokens[last].kind == signToken && !strings.Contains(")]}", l.tokens[last].text)) {
		l.until("/", 1, token{}, true)
		return token{kind: signToken, text: "regexp"}
	}
	for _, sign := range []string{"::", "->", "?.", "==", "=>", "=~", "!=", "<=", ">=", ">>", "+="} {
		if rest, ok := strings.CutPrefix(l.text, sign); ok {
			l.text = rest
			return token{kind: signToken, text: sign}
		}
	}
	sign := l.text[:min(1, len(l.text))]
	l.text = l.text[len(sign):]
	return token{kind: signToken, text: sign}
}

func (l *lexer) string(prefix string) token {
	quote := l.text[:1]
	t := token{kind: stringToken, interpolates: strings.Contains(prefix, "f") || quote == "`" || quote == `"` && l.Backticks}
	if quote == "`" && l.Backticks {
		t.kind = commandToken
	}
	if triple := strings.Repeat(quote, 3); l.Triple && strings.HasPrefix(l.text, triple) {
		quote = triple
	}
	raw := l.text
	t = l.until(quote, len(quote), t, len(quote) == 1 && quote != "`" && !l.Backticks)
	if strings.Contains(prefix, "r") {
		t.text = strings.TrimSuffix(raw[len(quote):len(raw)-len(l.text)], quote)
	}
	return t
}

// until reads a quoted text, after its opening bytes, and undoes its escapes.
func (l *lexer) until(closer string, opening int, t token, oneLine bool) token {
	var text strings.Builder
	rest := l.text[opening:]
	for rest != "" && !strings.HasPrefix(rest, closer) && (!oneLine || rest[0] != '\n') {
		if rest[0] != '\\' || len(rest) == 1 {
			text.WriteByte(rest[0])
			rest = rest[1:]
		} else if r, _, tail, err := strconv.UnquoteChar(rest, 0); err == nil && !unknown.In(string(r)) {
			text.WriteRune(r)
			rest = tail
		} else {
			if !strings.ContainsAny(rest[1:2], "'\"`/") {
				text.WriteByte('\\')
			}
			text.WriteByte(rest[1])
			rest = rest[2:]
		}
	}
	l.text, t.text = strings.TrimPrefix(rest, closer), text.String()
	return t
}
