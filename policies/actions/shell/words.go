package shell

import (
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"claw/policies/actions/unknown"
	"claw/policies/call"
)

const (
	// maxSequence is the longest {1..n} that is spelled out.
	maxSequence = 32
	// maxEdited is the longest value on which ${name/a/b} and its like are worked out.
	maxEdited = 1024
)

// fields expands words into arguments. Wildcards stay as they are.
func (s *Shell) fields(words []*syntax.Word) []string {
	fields := make([]string, 0, len(words))
	for _, word := range words {
		if text, ok := plain(word); ok {
			fields = append(fields, text)
			s.spend(len(text) + 16)
			continue
		}
		fields = s.appendExpanded(fields, s.prepare(word, true))
	}
	return fields
}

func (s *Shell) appendExpanded(fields []string, word *syntax.Word) []string {
	limit := len(fields) + call.MaxActions
	for alternative, err := range expand.BracesSeq(nil, word) {
		var more []string
		if err == nil {
			more, err = expand.Fields(s.config(), alternative)
		}
		if err != nil {
			return append(fields, unknown.Mark("word", 0))
		}
		for _, field := range more {
			s.spend(len(field) + 16)
		}
		if fields = append(fields, more...); len(fields) > limit {
			s.found.Fail(call.LimitError("the number of arguments that one word expands to", call.MaxActions, "write it more plainly"))
		}
		if !s.spend(16) {
			break
		}
	}
	return fields
}

// plain returns the text of a word that needs no expansion.
func plain(word *syntax.Word) (string, bool) {
	if len(word.Parts) != 1 {
		return "", false
	}
	switch part := word.Parts[0].(type) {
	case *syntax.Lit:
		return part.Value, !strings.ContainsAny(part.Value, `\{~`)
	case *syntax.SglQuoted:
		return part.Value, !part.Dollar
	}
	return "", false
}

// literal expands a word into one text, with expand.AssignValue or its like.
func (s *Shell) literal(word *syntax.Word, with func(*expand.Config, *syntax.Word) (string, error)) string {
	if word == nil {
		return ""
	}
	text, err := with(s.config(), s.prepare(word, false))
	if err != nil || !s.spend(len(text)) {
		return unknown.Mark("word", 0)
	}
	return text
}

func (s *Shell) config() *expand.Config {
	return &expand.Config{
		Env: environ{s},
		CmdSubst: func(w io.Writer, sub *syntax.CmdSubst) error {
			_, err := io.WriteString(w, s.substitute(sub.Stmts))
			return err
		},
		ProcSubst: func(sub *syntax.ProcSubst) (string, error) {
			name := "/dev/fd/" + strconv.Itoa(len(s.written)+10)
			if sub.Op == syntax.CmdIn {
				s.write(name, s.substitute(sub.Stmts))
			} else {
				s.reveal(s.subshell(func() string { return s.list(sub.Stmts, unknown.Mark("input", 0)) }))
			}
			return name, nil
		},
	}
}

func (s *Shell) substitute(stmts []*syntax.Stmt) string {
	out := s.subshell(func() string { return s.list(stmts, "") })
	if !s.spend(len(out)) {
		return ""
	}
	return out
}

// prepare copies a word, with marks in place of what expansion would get wrong
// or take too long over.
func (s *Shell) prepare(word *syntax.Word, braces bool) *syntax.Word {
	copied := &syntax.Word{Parts: slices.Clone(word.Parts)}
	if braces {
		syntax.SplitBraces(copied)
	}
	copied.Parts = s.prepareParts(copied.Parts)
	return copied
}

func (s *Shell) prepareParts(parts []syntax.WordPart) []syntax.WordPart {
	parts = slices.Clone(parts)
	for i, part := range parts {
		switch p := part.(type) {
		case *syntax.DblQuoted:
			parts[i] = &syntax.DblQuoted{Parts: s.prepareParts(p.Parts)}
		case *syntax.BraceExp:
			parts[i] = s.prepareBraces(p)
		case *syntax.ArithmExp:
			s.opaque(p)
			parts[i] = &syntax.Lit{Value: unknown.Mark("number", unknown.Name)}
		case *syntax.ExtGlob:
			parts[i] = &syntax.Lit{Value: "*"}
		case *syntax.ParamExp:
			if word := s.fallback(p); word != nil {
				parts[i] = &syntax.Lit{Value: strings.ReplaceAll(s.literal(word, expand.Literal), `\`, "")}
			} else if mark, hidden := s.parameter(p); hidden {
				parts[i] = &syntax.Lit{Value: mark}
			}
		}
	}
	return parts
}

func (s *Shell) prepareBraces(braces *syntax.BraceExp) syntax.WordPart {
	if braces.Sequence {
		from, _ := strconv.ParseFloat(braces.Elems[0].Lit(), 64) // a letter's range is short
		to, _ := strconv.ParseFloat(braces.Elems[1].Lit(), 64)
		if max(to-from, from-to) > maxSequence {
			return &syntax.Lit{Value: unknown.Mark("number", unknown.Name)}
		}
		return braces
	}
	copied := &syntax.BraceExp{}
	for _, word := range braces.Elems {
		copied.Elems = append(copied.Elems, &syntax.Word{Parts: s.prepareParts(word.Parts)})
	}
	return copied
}

// fallback takes ${OUT:-dist} for dist, unless OUT is known to be set, or is a secret.
func (s *Shell) fallback(p *syntax.ParamExp) *syntax.Word {
	defaults := []syntax.ParExpOperator{syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull}
	if p.Param == nil || p.Index != nil || p.Excl || !slices.Contains(defaults, operator(p)) || p.Exp.Word == nil ||
		p.Exp.Word.Lit() == "" || strings.Contains(p.Exp.Word.Lit(), " ") {
		return nil
	}
	if name := p.Param.Value; s.vars[name] != nil || !slices.Equal(s.lookup(name), []string{unknown.Mark(name, 0)}) {
		return nil
	}
	return p.Exp.Word
}

// parameter returns a mark for an expansion that cannot be worked out.
func (s *Shell) parameter(p *syntax.ParamExp) (mark string, hidden bool) {
	if p.Param == nil {
		s.opaque(p)
		return unknown.Mark("word", 0), true
	}
	all := p.Index == nil || isAll(p.Index)
	if all && !p.Excl && !p.Length && p.Slice == nil && p.Repl == nil && p.Exp == nil {
		return "", false
	}
	name := p.Param.Value
	value := strings.Join(s.lookup(name), " ")
	nested := s.opaque(p)
	switch op := operator(p); {
	case !all && digitsIn(p.Index) == 0 && !p.Length && value != "":
		return anyOf(name, s.lookup(name)), true
	case !unknown.In(value) && !nested && !p.Excl && len(value) <= maxEdited && p.End().Offset()-p.Pos().Offset() <= maxEdited && s.spend(len(value)*len(value)/8):
		return "", false
	case p.Length, op == syntax.AlternateUnset, op == syntax.AlternateUnsetOrNull, p.Slice != nil && digitsIn(p.Slice.Length) == 1:
		return unknown.Mark("part", 0), true // it gives no secret away
	case op == syntax.ErrorUnset, op == syntax.ErrorUnsetOrNull:
		return value, true
	case (op == syntax.RemSmallSuffix || op == syntax.RemLargeSuffix) && !unknown.Starts(value) && strings.HasPrefix(p.Exp.Word.Lit(), "."):
		return path.Join(path.Dir(value), unknown.Mark(name, unknown.Name)), true // an extension is taken off
	}
	return unknown.Mark(name, unknown.Derived(value)), true
}

func operator(p *syntax.ParamExp) syntax.ParExpOperator {
	if p.Exp == nil || p.Exp.Word == nil && (p.Exp.Op == syntax.RemSmallSuffix || p.Exp.Op == syntax.RemLargeSuffix) {
		return 0
	}
	return p.Exp.Op
}

// digitsIn is the length of a number that is written out, and otherwise 0.
func digitsIn(expr syntax.ArithmExpr) int {
	if word, ok := expr.(*syntax.Word); ok && strings.Trim(word.Lit(), "0123456789") == "" {
		return len(word.Lit())
	}
	return 0
}

func isAll(index syntax.ArithmExpr) bool {
	word, ok := index.(*syntax.Word)
	return ok && (word.Lit() == "@" || word.Lit() == "*")
}

// opaque follows the substitutions in a node whose own value does not matter or
// cannot be known. It reports whether the node depends on anything unknown.
func (s *Shell) opaque(node syntax.Node) (depends bool) {
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.CmdSubst:
			s.substitute(n.Stmts)
		case *syntax.ProcSubst:
			s.substitute(n.Stmts)
		case *syntax.ParamExp:
			depends = depends || n != node && (n.Param == nil || unknown.In(strings.Join(s.lookup(n.Param.Value), "")))
			return true
		case *syntax.BinaryArithm:
			if op := n.Op.String(); strings.HasSuffix(op, "=") && !slices.Contains([]string{"==", "!=", "<=", ">="}, op) {
				s.count(n.X)
			}
			return true
		case *syntax.UnaryArithm:
			s.count(n.X)
			return true
		default:
			return true
		}
		depends = true
		return false
	})
	return depends
}

// count gives a variable that arithmetic changes a number that is not known.
func (s *Shell) count(variable syntax.ArithmExpr) {
	if word, ok := variable.(*syntax.Word); ok && syntax.ValidName(word.Lit()) {
		s.set(word.Lit(), unknown.Mark(word.Lit(), unknown.Name))
	}
}

func (s *Shell) params() []string {
	if params := s.vars[paramsName]; params != nil {
		return params
	}
	return []string{unknown.Mark("arguments", 0)}
}

// lookup returns a variable's values: one, unless it is an array.
func (s *Shell) lookup(name string) []string {
	if name == "*" || name == paramsName {
		return s.params()
	}
	if values := s.vars[name]; values != nil && s.sees(name) {
		return values
	}
	if n, err := strconv.Atoi(name); err == nil && n > 0 && s.vars[paramsName] != nil {
		return s.params()[min(n-1, len(s.params())):min(n, len(s.params()))]
	}
	return []string{s.inherited(name)}
}

// inherited is the value of a variable that the call has not set.
func (s *Shell) inherited(name string) string {
	local := s.site.Remote == nil
	switch {
	case name == "HOME":
		return s.found.Home(s.site)
	case name == "PWD", name == "HOME +": // the library asks for ~user as "HOME user"
		return anyOf("PWD", s.vars[dirsName])
	case name == "HOME root":
		return "/root"
	case strings.HasPrefix(name, "HOME ") && name != "HOME -":
		return path.Join(path.Dir(s.found.Home(s.site)), name[len("HOME "):])
	case name == "IFS":
		return " \t\n"
	case name == "TMPDIR":
		return "/tmp"
	case name == "SHELL", name == "BASH":
		return "/bin/sh"
	case local && (name == "USER" || name == "LOGNAME"):
		return path.Base(s.found.Home(s.site))
	case local && (name == "CLAUDE_PROJECT_DIR" || name == "GEMINI_PROJECT_DIR") && s.found.Call.Workspace != "":
		return s.found.Call.Workspace
	case local && name == "CLAW_HOME" && s.found.Settings.ClawHome != "":
		return s.found.Settings.ClawHome
	case slices.Contains([]string{"$", "!", "?", "#", "RANDOM", "PPID", "BASHPID", "UID", "EUID", "SECONDS", "HOSTNAME"}, name):
		return unknown.Mark("number", unknown.Name)
	case s.found.Settings.IsSecretName(name) && name == strings.ToUpper(name):
		return unknown.Mark(name, unknown.Secret)
	}
	return unknown.Mark(name, 0)
}

// environ shows the scope to the expansion library.
type environ struct{ shell *Shell }

func (e environ) Get(name string) expand.Variable {
	values := e.shell.lookup(name)
	for _, value := range values {
		if !e.shell.spend(len(value) + 1) {
			return expand.Variable{Set: true, Kind: expand.String}
		}
	}
	if len(values) == 1 && name != paramsName && name != "*" {
		return expand.Variable{Set: true, Kind: expand.String, Str: values[0]}
	}
	return expand.Variable{Set: len(values) > 0, Kind: expand.Indexed, List: values}
}

func (environ) Each(func(string, expand.Variable) bool) {}
