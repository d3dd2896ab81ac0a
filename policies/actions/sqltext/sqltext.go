// Package sqltext tells what SQL statements do, from their tokens.
package sqltext

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/DataDog/go-sqllexer"

	"claw/policies/call"
)

// Unknown is the word that stands for a part of the text that is not known.
const Unknown = "unknown"

var dialects = map[string][]sqllexer.DBMSType{
	"postgresql": {sqllexer.DBMSPostgres},
	"sqlite":     {sqllexer.DBMSPostgres},
	"mysql":      {sqllexer.DBMSMySQL},
	"mssql":      {sqllexer.DBMSSQLServer},
	// The two disagree on where a string ends, so an unknown server gets both readings.
	"": {sqllexer.DBMSPostgres, sqllexer.DBMSMySQL},
}

// IsDialect reports whether Statements knows a dialect by this name.
func IsDialect(name string) bool { return dialects[name] != nil }

// Statements lists the distinct statements in text, those nested in others too.
func Statements(text, dialect string) []call.SQL {
	if !IsDialect(dialect) {
		dialect = ""
	}
	var all []call.SQL
	seen := map[string]bool{}
	for _, dbms := range dialects[dialect] {
		for _, statement := range split(scan(nil, text, dbms, 0)) {
			if key := fmt.Sprint(statement); !seen[key] {
				all, seen[key] = append(all, statement), true
			}
		}
	}
	return all
}

// A token is a word in lower case, a quoted name, a value or a sign.
type token struct {
	text         string
	isWord, name bool
}

func scan(tokens []token, text string, dbms sqllexer.DBMSType, depth int) []token {
	if depth > call.MaxShellDepth {
		return append(tokens, token{text: ";"}, token{Unknown, true, true})
	}
	// The lexer takes a NUL for the end.
	lexer := sqllexer.New(strings.ReplaceAll(text, "\x00", " "), sqllexer.WithDBMS(dbms))
	for {
		t := lexer.Scan()
		runs := len(tokens) > 0 && slices.Contains([]string{"do", "execute", "exec", "immediate"}, tokens[len(tokens)-1].text)
		switch t.Type {
		case sqllexer.EOF:
			return tokens
		case sqllexer.SPACE, sqllexer.COMMENT:
		case sqllexer.MULTILINE_COMMENT:
			// MySQL runs what is in /*!50000 … */.
			if code, ok := strings.CutPrefix(strings.Replace(t.Value, "/*M!", "/*!", 1), "/*!"); ok && dbms == sqllexer.DBMSMySQL {
				tokens = scan(tokens, strings.TrimLeft(strings.TrimSuffix(code, "*/"), "0123456789"), dbms, depth+1)
			}
		case sqllexer.STRING, sqllexer.DOLLAR_QUOTED_STRING, sqllexer.DOLLAR_QUOTED_FUNCTION:
			if runs {
				tokens = scan(append(tokens, token{text: ";"}), unquote(t.Value), dbms, depth+1)
			} else {
				tokens = append(tokens, token{text: "'"})
			}
		case sqllexer.QUOTED_IDENT:
			tokens = append(tokens, token{text: strings.NewReplacer(`"`, "", "`", "", "[", "", "]", "").Replace(t.Value), name: true})
		case sqllexer.IDENT, sqllexer.COMMAND, sqllexer.KEYWORD, sqllexer.FUNCTION, sqllexer.CTE_INDICATOR, sqllexer.ALIAS_INDICATOR, sqllexer.PROC_INDICATOR:
			tokens = append(tokens, token{strings.ToLower(strings.ReplaceAll(t.Value, `"`, "")), true, true})
		default:
			tokens = append(tokens, token{text: t.Value})
		}
	}
}

func unquote(text string) string {
	if end := strings.IndexByte(text[1:], '$'); text[0] == '$' && end >= 0 {
		return strings.TrimSuffix(text[end+2:], text[:end+2])
	}
	return strings.ReplaceAll(strings.TrimSuffix(text[1:], "'"), "''", "'")
}

var (
	// changing verbs start a statement of their own after one of the openers.
	changing = strings.Fields("delete update insert merge drop truncate alter")
	openers  = strings.Fields("( ) begin then else loop analyze verbose go")
	objects  = strings.Fields("table database schema index view function procedure trigger type sequence user role extension " +
		"owned keyspace tablespace policy column constraint partition")
	// Tables follow these words, after any of the fillers.
	beforeTables = strings.Fields("from into update join table truncate")
	fillers      = strings.Fields("table if not exists only ignore low_priority")
	// constants cannot make a WHERE clause depend on the row.
	constants = strings.Fields("and or not is like between in true false null")
)

func split(tokens []token) []call.SQL {
	var statements []call.SQL
	start := 0
	for i := 0; i <= len(tokens); i++ {
		ends := i == len(tokens) || tokens[i].text == ";" && !tokens[i].name
		nested := !ends && i > start && tokens[i].isWord && slices.Contains(changing, tokens[i].text) &&
			slices.Contains(openers, tokens[i-1].text) && (i+1 == len(tokens) || tokens[i+1].text != "(")
		if !ends && !nested {
			continue
		}
		if first := slices.IndexFunc(tokens[start:i], func(t token) bool { return t.isWord }); first >= 0 {
			statements = append(statements, describe(tokens[start+first:i]))
		}
		if start = i; ends {
			start++
		}
	}
	return statements
}

func describe(tokens []token) call.SQL {
	s := call.SQL{Verb: tokens[0].text}
	if s.Verb == "with" {
		s.Verb = "select" // a change inside it is a statement of its own
	}
	depth := 0
	seen := map[string]bool{}
	for i, t := range tokens {
		switch {
		case t.text == "(":
			depth++
		case t.text == ")":
			depth--
		case !t.isWord:
		case t.text == "where" && depth == 0:
			s.HasWhere = dependsOnRow(tokens[i+1:])
		case t.text == "drop" && s.Verb == "alter" && i+1 < len(tokens):
			// ALTER TABLE … DROP x loses a column; DROP DEFAULT and its like do not.
			if !slices.Contains(strings.Fields("constraint default not index key primary foreign check identity expression"), tokens[i+1].text) {
				s.Verb, s.Object = "drop", "column"
			}
		}
		if t.isWord && s.Object == "" && i <= 3 && slices.Contains([]string{"create", "alter", "drop"}, s.Verb) && slices.Contains(objects, t.text) {
			s.Object = t.text
		}
		if t.isWord && slices.Contains(beforeTables, t.text) {
			for _, table := range namesAt(tokens[i+1:]) {
				if !seen[table] {
					s.Tables, seen[table] = append(s.Tables, table), true
				}
			}
		}
	}
	return s
}

// namesAt reads the list of tables at the start of tokens.
func namesAt(tokens []token) (names []string) {
	for skipped := 0; len(tokens) > 0 && skipped < len(fillers) && tokens[0].isWord && slices.Contains(fillers, tokens[0].text); skipped++ {
		tokens = tokens[1:]
	}
	for len(tokens) > 0 && tokens[0].name && !slices.Contains(beforeTables, tokens[0].text) && tokens[0].text != "set" {
		if names = append(names, tokens[0].text); len(tokens) < 3 || tokens[1].text != "," {
			break
		}
		tokens = tokens[2:]
	}
	return names
}

// dependsOnRow is false for a clause such as 1=1, or id = 5 OR true.
func dependsOnRow(clause []token) bool {
	named, depth := false, 0
	for _, t := range clause {
		switch {
		case t.text == "(":
			depth++
		case t.text == ")" && depth > 0:
			depth--
		case t.text == ")", depth == 0 && t.isWord && slices.Contains([]string{"returning", "order", "limit", "where"}, t.text):
			return named
		case t.isWord && t.text == "or" && depth == 0:
			if !named {
				return false
			}
			named = false
		case t.name && (!t.isWord || !slices.Contains(constants, t.text)):
			named = true
		}
	}
	return named
}

// LooksLike tells SQL from the words of a search.
func LooksLike(text string) bool { return looksLikeSQL().MatchString(text[:min(len(text), 4096)]) }

var looksLikeSQL = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?is)^(\s|\(|--[^\n]*\n|/\*.*?\*/)*(select\s.*(\bfrom\b|;)|insert\s+into\b|update\s+\S+\s+set\b|delete\s+from\b|truncate\s+(table\s+)?\S+\s*(;|,|$|cascade|restart)|` +
		`(drop|alter|create)\s+(table|database|schema|index|view|user|role|owned|keyspace)\s+(if\s|\S+\s*(;|,|\(|$|cascade|drop|add|rename|on\b))|with\s+\w+\s+as\s*\(|begin\s*;|do\s+\$|explain\s+analyze\b)`)
})
