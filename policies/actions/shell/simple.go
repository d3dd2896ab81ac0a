package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"claw/policies/actions/collect"
	"claw/policies/actions/unknown"
	"claw/policies/call"
)

// simple follows assignments and the command after them.
func (s *Shell) simple(expr *syntax.CallExpr, stdin string) string {
	capturing := s.capturing
	if len(expr.Args) > 0 && slices.Contains([]string{"env", "eval", "source", "."}, expr.Args[0].Lit()) {
		s.capturing++ // as in env $(cat .env) make
	}
	argv := s.fields(expr.Args)
	s.capturing = capturing
	if len(argv) > 0 && len(expr.Assigns) > 0 {
		// They hold for this command only.
		defer s.restore(change{envName, s.vars[envName]})
		for _, assign := range expr.Assigns {
			for _, name := range []string{assign.Name.Value, ownerPrefix + assign.Name.Value} {
				defer s.restore(change{name, s.vars[name]})
			}
		}
	}
	for _, assign := range expr.Assigns {
		s.assignment(assign, len(argv) > 0)
	}
	if len(argv) == 0 {
		return ""
	}
	// An alias or function may not be in force when the command runs, so a program
	// of that name is judged too.
	var out string
	if text, ok := s.aliases[argv[0]]; ok {
		delete(s.aliases, argv[0])
		out = s.script(text+" "+Quote(argv[1:]), stdin)
		s.aliases[argv[0]] = text
	}
	return out + s.command(argv, stdin)
}

func (s *Shell) assignment(assign *syntax.Assign, export bool) {
	name := assign.Name.Value
	s.capturing++
	defer func() { s.capturing-- }()
	switch {
	case assign.Index != nil:
		s.opaque(assign.Index)
		s.set(name, append(slices.Clone(s.lookup(name)), s.literal(assign.Value, expand.AssignValue))...)
		s.set(name, anyOf(name, s.lookup(name)))
	case assign.Array != nil:
		var items []string
		if assign.Append {
			items = slices.Clone(s.vars[name])
			s.spend(16 * len(items))
		}
		for _, item := range assign.Array.Elems {
			if item.Index != nil {
				s.opaque(item.Index)
			}
			if item.Value != nil {
				items = append(items, s.fields([]*syntax.Word{item.Value})...)
			}
		}
		s.set(name, items...)
	case assign.Append:
		if value := strings.Join(s.lookup(name), " ") + s.literal(assign.Value, expand.AssignValue); s.spend(len(value)) {
			s.assign(name, value, export)
		}
	default:
		s.assign(name, s.literal(assign.Value, expand.AssignValue), export)
	}
}

// declare follows export, local, declare and their like.
func (s *Shell) declare(clause *syntax.DeclClause) string {
	argv, names := []string{clause.Variant.Value}, 0
	export, reference := clause.Variant.Value == "export", clause.Variant.Value == "nameref"
	for _, arg := range clause.Args {
		if arg.Name != nil {
			argv, names = append(argv, arg.Name.Value), names+1
			s.declareName(arg, clause.Variant.Value, export, reference)
			continue
		}
		s.capturing++
		words := s.fields([]*syntax.Word{arg.Value})
		s.capturing--
		for _, word := range words {
			if name, value, ok := strings.Cut(word, "="); ok && syntax.ValidName(name) {
				s.assign(name, value, export)
			}
			if argv = append(argv, word); strings.HasPrefix(word, "-") {
				export, reference = export || strings.Contains(word, "x"), reference || strings.Contains(word, "n")
			} else {
				names++
			}
		}
	}
	index := s.addRun(&call.Command{Program: argv[0], Argv: unknown.ShowAll(argv), Operands: unknown.ShowAll(argv[1:]), Readable: true})
	if slices.Contains(argv, "-p") && slices.ContainsFunc(argv[1:], func(name string) bool { return unknown.Taints(s.lookup(name)...)&unknown.Secret != 0 }) {
		names = 0
	}
	if names == 0 && !slices.Contains(argv, "-f") && !slices.Contains(argv, "-F") {
		s.secretRun = index
		return unknown.Mark("environment", unknown.Environment)
	}
	return ""
}

func (s *Shell) declareName(arg *syntax.Assign, variant string, export, reference bool) {
	name := arg.Name.Value
	if variant != "export" && variant != "readonly" {
		s.locals = append(s.locals, change{name, s.vars[name]})
	}
	switch {
	case !arg.Naked:
		if s.assignment(arg, export); reference {
			s.set(name, unknown.Mark(name, 0))
		}
	case export && len(s.vars[name]) == 1:
		s.assign(name, s.vars[name][0], true)
	}
}

// commandSettings are the variables, and the settings of git and ssh, whose
// values are commands. A git setting counts by its last word.
var commandSettings = strings.Fields("git_ssh_command git_ssh git_editor git_sequence_editor git_pager git_external_diff git_askpass " +
	"ssh_askpass sudo_askpass editor visual pager manpager prompt_command rsync_rsh kube_editor " +
	"sshcommand fsmonitor external askpass textconv smudge packobjectshook proxycommand localcommand knownhostscommand")

// setting follows a variable or an option whose value is a command or an address.
func (s *Shell) setting(name, value string) {
	if name != strings.ToLower(name) || strings.Contains(name, ".") || strings.HasSuffix(name, "_proxy") {
		name = strings.ToLower(strings.TrimPrefix(path.Ext("."+name), "."))
	} else {
		return // a script's own variable
	}
	switch {
	case value == "" || unknown.Only(value):
	case slices.Contains(commandSettings, name):
		s.subshell(func() string { return s.script(value, "") })
	case name == "bash_env":
		s.subshell(func() string { return s.runFile(-1, "", value, "") })
	case name == "http_proxy" || name == "https_proxy" || name == "all_proxy":
		s.found.Connect(s.here(), value, collect.Connection{})
	}
}

// Quote joins arguments into shell text that gives them back.
func Quote(args []string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = Word(arg)
	}
	return strings.Join(quoted, " ")
}

// Word quotes one argument, if it needs that.
func Word(arg string) string {
	if arg != "" && strings.Trim(arg, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./:-") == "" {
		return arg
	}
	return "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
}
