package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"claw/policies/actions/collect"
	"claw/policies/actions/unknown"
)

// Each function here takes a command's standard input and returns its output,
// both as text with unknown parts marked.

func (s *Shell) list(stmts []*syntax.Stmt, stdin string) string {
	if len(stmts) == 1 {
		return s.stmt(stmts[0], stdin)
	}
	var out strings.Builder
	for _, stmt := range stmts {
		s.collectOutput(&out, s.stmt(stmt, stdin))
	}
	return out.String()
}

func (s *Shell) collectOutput(out *strings.Builder, text string) {
	if s.spend(len(text)) {
		out.WriteString(text)
	}
}

func (s *Shell) stmt(stmt *syntax.Stmt, stdin string) string {
	if stmt == nil || !s.step() {
		return ""
	}
	if stmt.Background || stmt.Coprocess {
		defer s.undo(s.mark())
	}
	switch stmt.Cmd.(type) {
	case *syntax.CallExpr, *syntax.DeclClause, nil:
	default:
		if len(stmt.Redirs) == 0 {
			return s.compound(stmt.Cmd, stdin)
		}
	}
	outer := s.site.Source
	defer func() { s.site.Source = outer }()
	s.site.Source = s.sourceOf(stmt)
	return s.redirected(stmt, stdin)
}

// sourceOf quotes a statement's first line, without its heredocs.
func (s *Shell) sourceOf(stmt *syntax.Stmt) string {
	start, end := stmt.Pos().Offset(), stmt.Pos().Offset()
	if stmt.Cmd != nil {
		end = stmt.Cmd.End().Offset()
	}
	for _, r := range stmt.Redirs {
		if r.Word != nil {
			end = max(end, r.Word.End().Offset())
		}
	}
	if end > uint(len(s.text)) || start > end {
		return s.site.Source
	}
	text := s.text[start:min(end, start+1024)]
	if first, _, more := strings.Cut(strings.ReplaceAll(text, "\\\n", " "), "\n"); more {
		text = first + " …"
	}
	return collect.Excerpt(text)
}

func (s *Shell) compound(cmd syntax.Command, stdin string) string {
	switch c := cmd.(type) {
	case nil:
		return stdin // as in $(<file)
	case *syntax.CallExpr:
		return s.simple(c, stdin)
	case *syntax.DeclClause:
		return s.declare(c)
	case *syntax.BinaryCmd:
		return s.chain(c, stdin)
	case *syntax.Subshell:
		return s.subshell(func() string { return s.list(c.Stmts, stdin) })
	case *syntax.Block:
		return s.nested(func() string { return s.list(c.Stmts, stdin) })
	case *syntax.IfClause:
		return s.nested(func() string { return s.conditional(c, stdin) })
	case *syntax.CaseClause:
		return s.nested(func() string { return s.choice(c, stdin) })
	case *syntax.WhileClause:
		return s.repeat(func() string { return s.list(c.Cond, stdin) + s.list(c.Do, stdin) })
	case *syntax.ForClause:
		return s.loop(c, stdin)
	case *syntax.FuncDecl:
		s.define(c)
	case *syntax.TimeClause:
		return s.nested(func() string { return s.stmt(c.Stmt, stdin) })
	case *syntax.CoprocClause:
		return s.subshell(func() string { return s.stmt(c.Stmt, "") })
	case *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause:
		s.opaque(c)
	default:
		s.found.Unreadable(s.here())
	}
	return ""
}

// chain follows a && b || c, or a | b | c, without recursing along it.
func (s *Shell) chain(cmd *syntax.BinaryCmd, stdin string) string {
	isPipe := func(c *syntax.BinaryCmd) bool { return c.Op == syntax.Pipe || c.Op == syntax.PipeAll }
	links := []*syntax.BinaryCmd{cmd}
	for {
		first := links[len(links)-1].X
		inner, ok := first.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(inner) != isPipe(cmd) || len(first.Redirs) > 0 {
			break
		}
		links = append(links, inner)
	}
	slices.Reverse(links)
	if isPipe(cmd) {
		text := s.stage(links[0].X, stdin)
		for _, link := range links {
			text = s.stage(link.Y, text)
		}
		return text
	}
	var out strings.Builder
	s.guarded = links[0].Op == syntax.AndStmt || leaves(links[0].Y)
	s.collectOutput(&out, s.stmt(links[0].X, stdin))
	s.guarded = false
	s.rest(links, stdin, &out, false)
	return out.String()
}

// rest takes the rest of a chain. Work is taken to succeed, but what comes after
// a test, or after ||, may not run.
func (s *Shell) rest(links []*syntax.BinaryCmd, stdin string, out *strings.Builder, inBranch bool) {
	for i, link := range links {
		run := func() { s.collectOutput(out, s.stmt(link.Y, stdin)) }
		switch {
		case link.Op == syntax.OrStmt:
			if changes := s.attempt(run); !leaves(link.Y) {
				s.merge(nil, changes)
			}
		case !inBranch && (i == 0 && isTest(link.X) || i > 0 && isTest(links[i-1].Y)):
			s.merge(nil, s.attempt(func() { s.rest(links[i:], stdin, out, true) }))
			return
		default:
			run()
		}
	}
}

var testPrograms = strings.Fields("test [ false grep rg which command type hash cmp diff pgrep ls stat nc")

// isTest reports whether a statement is there for its exit code.
func isTest(stmt *syntax.Stmt) bool {
	if _, declares := stmt.Cmd.(*syntax.DeclClause); declares {
		return false
	}
	simple, ok := stmt.Cmd.(*syntax.CallExpr)
	return !ok || stmt.Negated || len(simple.Args) > 0 && slices.Contains(testPrograms, simple.Args[0].Lit())
}

func (s *Shell) stage(stmt *syntax.Stmt, stdin string) string {
	defer s.undo(s.mark())
	return s.stmt(stmt, stdin)
}

// leaves reports whether a branch ends the script, so that nothing after it sees
// its changes.
func leaves(stmts ...*syntax.Stmt) bool {
	if len(stmts) == 0 {
		return false
	}
	switch last := stmts[len(stmts)-1]; c := last.Cmd.(type) {
	case *syntax.Block:
		return !last.Background && leaves(c.Stmts...)
	case *syntax.CallExpr:
		return !last.Background && len(c.Args) > 0 && c.Args[0].Lit() == "exit"
	}
	return false
}

func (s *Shell) conditional(clause *syntax.IfClause, stdin string) string {
	var out strings.Builder
	var branches []map[string][]string
	for ; clause != nil; clause = clause.Else {
		s.collectOutput(&out, s.list(clause.Cond, stdin))
		if changes := s.attempt(func() { s.collectOutput(&out, s.list(clause.Then, stdin)) }); !leaves(clause.Then...) {
			branches = append(branches, changes)
		}
		if clause.Else == nil && len(clause.Cond) > 0 {
			branches = append(branches, nil)
		}
	}
	s.merge(branches...)
	return uncertain(out.String())
}

func (s *Shell) choice(clause *syntax.CaseClause, stdin string) string {
	s.opaque(clause.Word)
	var out strings.Builder
	branches := []map[string][]string{nil}
	for _, item := range clause.Items {
		for _, pattern := range item.Patterns {
			s.opaque(pattern)
		}
		branches = append(branches, s.attempt(func() { s.collectOutput(&out, s.list(item.Stmts, stdin)) }))
		if item.Op != syntax.Break {
			s.merge(nil, branches[len(branches)-1]) // it falls through
		}
	}
	s.merge(branches...)
	return uncertain(out.String())
}

// uncertain stands for the output of branches of which only some run.
func uncertain(out string) string {
	if out == "" || unknown.Only(out) {
		return out
	}
	return anyOf("output", strings.Split(strings.TrimSuffix(out, "\n"), "\n")) + "\n"
}

// repeat follows a body that runs any number of times, until its variables settle.
func (s *Shell) repeat(body func() string) (out string) {
	for again := true; again && s.step(); {
		again = s.merge(nil, s.attempt(func() { out = s.nested(body) }))
	}
	return out
}

func (s *Shell) loop(clause *syntax.ForClause, stdin string) string {
	body := func() string { return s.list(clause.Do, stdin) }
	words, ok := clause.Loop.(*syntax.WordIter)
	if !ok {
		s.opaque(clause.Loop)
		return s.repeat(body)
	}
	items := s.params()
	if words.InPos.IsValid() {
		items = s.fields(words.Items)
	}
	var out strings.Builder
	for _, item := range items {
		s.set(words.Name.Value, item)
		if unknown.In(item) || collect.HasWildcards(item) {
			s.collectOutput(&out, s.repeat(body)) // it stands for any number of items
		} else if s.step() {
			s.collectOutput(&out, s.nested(body))
		}
	}
	return out.String()
}

// A function is a shell function, with the script that defines it.
type function struct {
	body    *syntax.Stmt
	text    string
	running bool
}

func (s *Shell) define(decl *syntax.FuncDecl) {
	if s.functions == nil {
		s.functions = map[string]*function{}
	}
	if decl.Name != nil {
		s.functions[decl.Name.Value] = &function{body: decl.Body, text: s.text}
	}
}

func (s *Shell) callFunction(f *function, argv []string, stdin string) string {
	if f.running {
		s.found.Unreadable(s.here()) // recursion, as in a fork bomb
		return ""
	}
	outer, params := s.text, s.params()
	s.text, f.running = f.text, true
	s.set(paramsName, argv[1:]...)
	locals := s.locals
	s.locals = nil
	out := s.stmt(f.body, stdin)
	for _, local := range slices.Backward(s.locals) {
		s.restore(local)
	}
	s.set(paramsName, params...)
	s.text, f.running, s.locals = outer, false, locals
	return out
}
