package shell

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"claw/policies/actions/collect"
	"claw/policies/actions/unknown"
)

// builtin follows the commands that change the shell, or whose output can be
// told from their arguments.
func (r *run) builtin() (out string, ok bool) {
	switch r.program {
	case "cd", "pushd", "popd":
		r.changeDir()
	case "eval":
		return r.shellText(strings.Join(r.argv[1:], " "), false), true
	case "source", ".":
		if len(r.argv) > 1 {
			return r.runFile(r.index, "", r.argv[1], r.stdin), true
		}
	case "trap":
		if len(r.Operands) > 1 {
			if r.reveal(r.shellText(r.Operands[0], true)); r.depth == 1 {
				r.traps = append(r.traps, r.Operands[0])
			}
		}
	case "alias":
		r.alias()
	case "set", "shift", "unset":
		return r.setParams(), true
	case "read", "mapfile", "readarray":
		r.readInput()
	case "echo":
		return r.echo(), true
	case "printf":
		return r.printf(), true
	default:
		return r.pathTool()
	}
	return "", true
}

// pathTool follows the programs that print a path.
func (r *run) pathTool() (out string, ok bool) {
	first := ""
	if len(r.Operands) > 0 {
		first = r.Operands[0]
	}
	switch {
	case r.program == "pwd":
		out = r.inherited("PWD")
	case r.program == "mktemp":
		dir, _ := r.Flags["tmpdir"].(string)
		if out = cmp.Or(dir, "/tmp"); first != "" && !r.Has("tmpdir", "t") {
			out = path.Dir(first)
		}
		out += "/" + unknown.Mark("mktemp"+strconv.Itoa(r.index), unknown.Name)
	case r.program == "which", r.program == "command" && r.Has("v"):
		out = "/usr/bin/" + first
	case first == "" || unknown.Starts(first):
		return "", false
	case r.program == "dirname":
		out = path.Dir(strings.TrimSuffix(first, "/"))
	case r.program == "basename":
		out = strings.TrimSuffix(path.Base(first), strings.Join(r.Operands[1:], ""))
	case r.program == "realpath", r.program == "readlink" && r.Has("f"):
		out = r.found.Locate(r.here(), first)
	default:
		return "", false
	}
	return out + "\n", true
}

func (r *run) changeDir() {
	const stackName = " stack"
	before, stack := r.inherited("PWD"), r.vars[stackName]
	target := r.lookup("HOME")
	switch {
	case r.program == "popd" && len(stack) > 0:
		target = stack[len(stack)-1:]
		r.set(stackName, stack[:len(stack)-1]...)
	case r.program != "cd" && len(r.Operands) == 0, slices.Equal(r.Operands, []string{"-"}):
		target = r.lookup("OLDPWD")
	case len(r.Operands) > 0:
		target = r.Operands
	}
	if r.program == "pushd" {
		r.set(stackName, append(slices.Clone(stack[max(0, len(stack)-maxEnv):]), before)...)
	}
	r.set("OLDPWD", before)
	dir := strings.Join(target[:min(1, len(target))], "")
	// A cd into a folder that is plainly missing fails, and the script goes on where it was.
	if r.acted || r.guarded || unknown.In(dir) || collect.HasWildcards(dir) || !r.isMissing(dir) {
		r.enter(dir, !r.Has("P"))
	} else {
		r.merge(nil, r.attempt(func() { r.enter(dir, !r.Has("P")) }))
	}
}

func (r *run) isMissing(dir string) bool {
	here, _ := r.found.Stat(r.here(), ".")
	there, _ := r.found.Stat(r.here(), dir)
	return here && !there
}

// enter changes the working folder. The shell's own cd takes .. by name, where
// every other program follows links.
func (s *Shell) enter(dir string, byName bool) {
	dirs := s.found.Join(s.here(), dir)
	for i := range dirs {
		if !s.spend(len(dirs[i])) || len(dirs[i]) > 4096 {
			dirs[i] = unknown.Mark("PWD", 0)
		} else if byName && !unknown.In(dirs[i]) {
			dirs[i] = path.Clean(dirs[i])
		}
	}
	s.set(dirsName, dirs...)
}

func (r *run) alias() {
	if r.aliases == nil {
		r.aliases = map[string]string{}
	}
	for _, operand := range r.Operands {
		if name, text, ok := strings.Cut(operand, "="); ok {
			r.aliases[name] = text
		}
	}
}

func (r *run) setParams() string {
	switch params := r.params(); {
	case r.program == "unset" && !r.Has("f"):
		for _, name := range r.Operands {
			r.assign(name, "", false)
		}
	case r.program == "shift" && !unknown.Starts(strings.Join(params, "")):
		n, _ := strconv.Atoi(strings.Join(r.Operands, "")) // 1 unless told
		r.set(paramsName, params[min(len(params), max(n, 1)):]...)
	case r.program == "set" && len(r.argv) == 1:
		r.secretRun = r.index
		return unknown.Mark("environment", unknown.Environment)
	case r.program == "set" && len(r.Operands) > 0:
		r.set(paramsName, r.Operands...)
	}
	return ""
}

// readInput gives read's variables a value that stands for any line of its input.
func (r *run) readInput() {
	names := r.Operands
	if array, ok := r.Flags["a"].(string); ok {
		names = []string{array}
	} else if len(names) == 0 {
		names = []string{"REPLY"}
	}
	for _, name := range slices.DeleteFunc(slices.Clone(names), func(n string) bool { return !syntax.ValidName(n) }) {
		value := unknown.Mark(name, unknown.Derived(r.stdin))
		if len(names) == 1 && r.stdin != "" && r.spend(len(r.stdin)) {
			value = anyOf(name, strings.Split(strings.TrimSuffix(r.stdin, "\n"), "\n"))
		}
		r.set(name, value)
	}
}

func (r *run) echo() string {
	args, end, escapes := r.argv[1:], "\n", false
	for ; len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0][1:], "neE") == ""; args = args[1:] {
		if escapes = escapes || strings.Contains(args[0], "e"); strings.Contains(args[0], "n") {
			end = ""
		}
	}
	text := strings.Join(args, " ")
	if escapes {
		text, _, _ = expand.Format(r.config(), "%b", []string{text}) // the format is well formed
	}
	return r.printed(text + end)
}

var wideField = regexp.MustCompile(`%[-+ #0]*(\*|\d{4}|\d*\.)`)

func (r *run) printf() string {
	if len(r.Operands) == 0 {
		return ""
	}
	var out strings.Builder
	format, args := r.Operands[0], r.Operands[1:]
	for more := true; more; {
		text, used, err := "", 0, error(nil)
		if !wideField.MatchString(format) {
			text, used, err = expand.Format(r.config(), format, args)
		}
		if err != nil || wideField.MatchString(format) || !r.spend(len(text)+len(format)) {
			out.WriteString(unknown.Mark("printf", unknown.Derived(r.Operands...)))
			break
		}
		out.WriteString(text)
		args, more = args[used:], used > 0 && used < len(args)
	}
	if name, ok := r.Flags["v"].(string); ok {
		r.set(name, out.String())
		return ""
	}
	return r.printed(out.String())
}

// printed notes a command that prints a credential which it was given.
func (r *run) printed(out string) string {
	if unknown.Taints(out)&(unknown.Secret|unknown.Environment) != 0 {
		r.secretRun = r.index
	}
	return out
}
