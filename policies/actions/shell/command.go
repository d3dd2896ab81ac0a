package shell

import (
	"path"
	"slices"
	"strings"

	"claw/policies/actions/collect"
	"claw/policies/actions/programs"
	"claw/policies/actions/unknown"
	"claw/policies/call"
)

// A run is one simple command being followed.
type run struct {
	*Shell
	*programs.Command
	program string
	argv    []string
	stdin   string
	// facts are the run action's, and index its place; -1 for a mere wrapper.
	facts *call.Command
	index int
	// inputs are the contents of the files that it reads.
	inputs []string
	// dials is set once it connects somewhere.
	dials bool
}

// command follows a program with its arguments, and returns what it prints.
func (s *Shell) command(argv []string, stdin string) string {
	if len(argv) == 0 || !s.step() {
		return ""
	}
	program := path.Base(argv[0])
	canonical := strings.TrimSuffix(strings.ToLower(program), ".exe")
	entry, err := s.programs.Lookup(canonical)
	if err != nil {
		s.found.Fail(err)
		return ""
	}
	var out string
	if f := s.functions[argv[0]]; f != nil {
		if out = s.callFunction(f, argv, stdin); entry == nil {
			return out
		}
	}
	if entry != nil {
		program = canonical
	}
	r := &run{Shell: s, Command: programs.Parse(entry, argv[1:]), program: program, argv: argv, stdin: stdin, index: -1}
	r.record()
	if strings.Contains(argv[0], "/") && entry == nil {
		s.found.Script(s.here(), argv[0])
	}
	if content, ok := s.wrote(argv[0]); ok && strings.Contains(argv[0], "/") {
		return s.subshell(func() string { return r.runWritten(content) })
	}
	if printed, ok := r.builtin(); ok {
		return out + printed
	}
	return out + r.follow()
}

// record adds the command's run action.
func (r *run) record() {
	r.facts = &call.Command{
		Program: unknown.Show(r.program), Subcommand: unknown.Show(r.Subcommand), Flags: r.Flags,
		Argv: unknown.ShowAll(r.argv), Operands: unknown.ShowAll(r.Operands), Input: originOf(r.stdin), Env: r.environment(),
		Readable: !unknown.In(r.program) && !unknown.In(r.Subcommand) && !collect.HasWildcards(r.program),
	}
	if slices.ContainsFunc(r.argv, unknown.In) {
		r.facts.Flags = map[string]any{}
		for name, value := range r.Flags {
			if text, ok := value.(string); ok {
				value = unknown.Show(text)
			}
			r.facts.Flags[unknown.Show(name)] = value
		}
	}
	if unknown.Taints(r.program)&unknown.Download != 0 {
		r.facts.Code = call.OriginDownload
	}
	if !r.Wrapper || r.Rest == nil {
		r.index = r.addRun(r.facts)
		r.found.AddEffects(r.index, strings.Fields(r.Does)...)
	}
}

func (s *Shell) addRun(facts *call.Command) int {
	s.lastRun = s.found.Add(s.here(), call.Action{Kind: call.KindRun, Command: facts})
	return s.lastRun
}

// originOf says where a text comes from.
func originOf(text string) call.Origin {
	switch taint := unknown.Taints(text); {
	case text == "":
		return ""
	case taint&unknown.Download != 0:
		return call.OriginDownload
	case taint&unknown.File != 0:
		return call.OriginFile
	case unknown.Only(text):
		return call.OriginUnknown
	}
	return call.OriginText
}

// follow turns the command's arguments into actions, role by role.
func (r *run) follow() string {
	switch r.acted = true; r.program {
	case "command", "builtin": // in this very shell, and past any function
		if len(r.Rest) > 0 && r.functions[r.Rest[0]] != nil {
			defer func(f *function) { r.functions[r.Rest[0]] = f }(r.functions[r.Rest[0]])
			delete(r.functions, r.Rest[0])
		}
		return r.nested(func() string { return r.command(r.Rest, r.stdin) })
	case "find", "gfind", "bfs":
		return r.find()
	}
	defer r.undo(r.mark())
	local := r.Last("container")+r.Last("image") == ""
	for i, arg := range r.Args {
		if strings.HasSuffix(r.program, "tar") && arg.Value == r.Flags["file"] && arg.Value != "-" {
			r.Args[i].Value = r.found.Join(r.here(), arg.Value)[0] // -C does not move the archive
		}
	}
	for _, arg := range r.Args {
		if arg.Role == "dir" && local && r.found.Err == nil {
			r.enter(arg.Value, false)
		}
		// A captured value may log in, but go nowhere else.
		if !slices.Contains([]programs.Role{"header", "database", "host", "port", programs.Env}, arg.Role) && r.program != "test" && r.program != "[" {
			r.release(unknown.Taints(arg.Value))
		}
	}
	out, told := r.imply()
	r.files()
	r.network()
	r.database()
	if carried, ok := r.carry(); ok {
		return carried
	}
	if told {
		return out
	}
	return r.output()
}

// output is what the command prints, as far as its entry tells.
func (r *run) output() string {
	source := r.stdin
	if r.inputs != nil {
		source = strings.Join(r.inputs, "")
	}
	taint := unknown.Derived(source)
	if r.dials {
		taint = unknown.Download
	}
	switch r.Prints {
	case "input":
		return source
	case "lines":
		return r.filtered(source)
	case "name":
		return unknown.Mark(strings.Join(append([]string{r.program}, r.Operands[:min(1, len(r.Operands))]...), "_"), unknown.Name) + "\n"
	case "names", "paths":
		return r.names()
	case "settings":
		return ""
	case "data":
		taint |= unknown.File
	case "secret":
		taint |= unknown.Secret
	case "environment":
		taint |= r.variables()
	}
	if r.Has("password-stdin") || r.Last(programs.Maybe) != "" {
		taint &^= unknown.Secret // it logs in, or is a program that claw does not know
	}
	if taint&(unknown.Secret|unknown.Environment)&^unknown.Taints(source) != 0 {
		r.secretRun = r.index
	}
	return unknown.Mark(r.program, taint) + "\n"
}

// variables is the taint of what printenv prints.
func (r *run) variables() (taint unknown.Taint) {
	names := r.Values("variable")
	for _, name := range names {
		taint |= unknown.Derived(r.lookup(name)...)
	}
	if len(names) == 0 {
		return unknown.Environment
	}
	return taint
}

// filtered is some of the lines of source.
func (r *run) filtered(source string) string {
	taint := unknown.Derived(source)
	if patterns := r.Values("pattern"); len(patterns) > 0 && !r.Has("invert-match") && !slices.ContainsFunc(patterns, r.seeksSecrets) {
		taint &^= unknown.Environment
	}
	narrowed := source
	if r.Values("pattern") != nil && !r.Has("invert-match") || strings.HasSuffix(r.program, "head") || strings.HasSuffix(r.program, "tail") {
		name := unknown.Mark("name", unknown.Name) + "\n"
		narrowed = strings.NewReplacer("\n*\n", "\n"+name, "/*\n", "/"+name).Replace("\n" + source)[1:]
	}
	if r.inputs == nil && taint == 0 && (unknown.Taints(narrowed)&unknown.Name != 0 || collect.HasWildcards(source)) && r.spend(len(source)) {
		return narrowed // still a list of paths
	}
	return unknown.Mark(r.program, taint) + "\n"
}

var secretTopics = strings.Fields("key api cred aws azure gcp google openai anthropic gemini github gh gitlab stripe slack twilio sendgrid vault database")

// seeksSecrets reports whether a search of the environment would show credentials.
func (r *run) seeksSecrets(pattern string) bool {
	words := call.Words(pattern)
	return len(words) == 0 || slices.ContainsFunc(words, func(word string) bool {
		return r.found.Settings.IsSecretName(word) || slices.Contains(secretTopics, word)
	})
}

// names is a list of the files that the command finds. ls prints them without
// their folder, and * stands for all.
func (r *run) names() string {
	dirs := append(r.Values("list"), r.Values("read")...)
	if len(dirs) == 0 {
		dirs = []string{"."}
	}
	var out strings.Builder
	for _, dir := range dirs {
		_, isDir := r.found.Stat(r.here(), dir)
		switch {
		case collect.HasWildcards(dir), !isDir && len(path.Ext(path.Base(dir)[1:])) > 1:
			out.WriteString(dir)
		case r.Prints == "names":
			out.WriteString("*")
		default:
			out.WriteString(dir + "/" + unknown.Mark("name", unknown.Name))
		}
		out.WriteString("\n")
	}
	return out.String()
}
