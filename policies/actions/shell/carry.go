package shell

import (
	"cmp"
	"path"
	"strings"

	"claw/policies/actions/collect"
	"claw/policies/actions/inline"
	"claw/policies/actions/programs"
	"claw/policies/actions/unknown"
	"claw/policies/call"
)

// away is the site of a command that runs on another machine or in a container.
func (s *Shell) away(kind call.RemoteKind, name string) collect.Site {
	site := s.site
	site.Remote, site.Dirs = &call.Remote{Kind: kind, Name: unknown.Show(name[strings.LastIndexByte(name, '@')+1:])}, []string{collect.ContainerDir}
	if site.Mounts = nil; kind == call.RemoteMachine {
		site.Dirs = []string{"~"}
	}
	return site
}

// travel moves the shell to where the command's own command runs, with none of
// this shell's variables. The result moves it back.
func (r *run) travel() (back func()) {
	site := r.here()
	switch {
	case r.Last("machine") != "":
		site = r.away(call.RemoteMachine, r.Last("machine"))
	case r.Last("container") != "":
		site = r.away(call.RemoteContainer, r.Last("container"))
	case r.Last("image") != "":
		site = r.away(call.RemoteNewContainer, r.Last("image"))
		site.Mounts = map[string]string{}
		for _, spec := range r.Values("mount") {
			if len(site.Mounts) == maxMounts {
				r.found.Fail(call.LimitError("the number of a container's mounts", maxMounts, "mount a folder that holds them"))
			} else if inside, outside := r.mount(spec); inside != "" {
				site.Mounts[inside] = outside
			}
		}
	default:
		return func() {}
	}
	outerSite, outerScope := r.site, r.scope
	r.site, r.scope = site, scope{vars: map[string][]string{dirsName: site.Dirs}}
	if dir := r.Last("dir"); dir != "" {
		r.enter(dir, true)
	}
	return func() { r.site, r.scope = outerSite, outerScope }
}

// carry follows the commands and the code among a command's arguments. It
// reports whether their output is the command's.
func (r *run) carry() (out string, carried bool) {
	for _, option := range r.Values("option") {
		if at := strings.IndexAny(option, "= "); at > 0 {
			r.setting("."+option[:at], option[at+1:])
		}
	}
	defer r.travel()()
	r.level++
	defer func() { r.level-- }()
	hasCode := r.Rest != nil
	for _, arg := range r.Args {
		switch arg.Role {
		case programs.Env:
			if name, value, ok := strings.Cut(arg.Value, "="); ok {
				r.assign(name, value, true)
			}
		case "shell":
			out, carried, hasCode = out+r.shellText(arg.Value, true), true, true
		case "code":
			out, hasCode = r.code(r.index, r.Speaks, arg.Value, r.stdin+strings.Join(r.inputs, "")), true
			carried = out != ""
		}
	}
	if keys := r.Values("keys"); keys != nil {
		r.shellText(typed(keys), true)
	}
	if r.Rest != nil {
		return out + r.rest(), true
	}
	if r.Input == "code" && !hasCode && r.stdin != "" {
		return r.code(r.index, r.Speaks, r.stdin, ""), true
	}
	return out, carried
}

// rest follows the words after a carrier's own options.
func (r *run) rest() string {
	argv := r.Rest
	if len(argv) > 1 && argv[0] == "--" {
		argv = argv[1:]
	}
	switch r.RestRole {
	case programs.Words:
		return r.shellText(strings.Join(argv, " "), true)
	case programs.Script:
		if r.Has("command") { // sh -c TEXT NAME ARGUMENTS
			r.set(paramsName, argv[min(2, len(argv)):]...)
			r.set("0", argv[min(1, len(argv)-1)])
			return r.code(r.index, r.Speaks, computed(argv[0]), r.stdin)
		}
		if entry, _ := r.programs.Lookup(path.Base(argv[0])); entry != nil && entry.When != nil { // such as manage.py
			r.nested(func() string { return r.command(argv, r.stdin) })
		}
		r.set(paramsName, argv[1:]...)
		return r.runFile(r.index, r.Speaks, argv[0], r.stdin)
	case programs.Package:
		if isWebURL(argv[0]) {
			return r.runFile(r.index, "", argv[0], r.stdin)
		}
		argv = append([]string{packageProgram(argv[0])}, argv[1:]...)
	}
	switch r.program {
	case "xargs", "gxargs", "parallel":
		return r.xargs()
	case "fd", "fdfind":
		return r.fd()
	}
	argv = append(r.entrypoint(argv[0]), argv...)
	return r.nested(func() string { return r.command(argv, r.stdin) })
}

// entrypoint is the program that a new container passes its arguments to, if
// they name none: the one that its image is named after.
func (r *run) entrypoint(first string) []string {
	if program, ok := r.Flags["entrypoint"].(string); ok && program != "" {
		return []string{program}
	}
	image, _, _ := strings.Cut(path.Base(r.Last("image")), ":")
	own, _ := r.programs.Lookup(path.Base(first)) // an error shows when either is run
	if named, _ := r.programs.Lookup(image); r.Last("image") != "" && (named != nil && own == nil || isWebURL(first)) {
		return []string{image}
	}
	return nil
}

// packageProgram is the program that a package such as @scope/name@1.2 runs.
func packageProgram(name string) string {
	if unknown.In(name) {
		return name
	}
	if at := strings.LastIndexByte(name, '@'); at > 0 {
		name = name[:at]
	}
	name, _, _ = strings.Cut(name, "==")
	return cmp.Or(map[string]string{"@anthropic-ai/claude-code": "claude", "@google/gemini-cli": "gemini"}[name], path.Base(name))
}

// typed is the text that tmux send-keys types.
func typed(keys []string) string {
	var text strings.Builder
	for _, key := range keys {
		switch {
		case key == "Enter" || key == "C-m" || key == "C-j":
			text.WriteByte('\n')
		case key == "Space":
			text.WriteByte(' ')
		case len(key) != 3 || key[1] != '-':
			text.WriteString(key)
		}
	}
	return text.String()
}

// shellText follows text that a shell runs: a new one, or this one.
func (r *run) shellText(text string, newShell bool) string {
	if newShell {
		defer r.undo(r.mark())
	}
	return r.code(r.index, "", computed(text), r.stdin)
}

// computed takes a file's content for any other unknown text. A script is run as
// it is, but here it is spliced into a command.
func computed(text string) string {
	return unknown.Replace(text, func(label string, taint unknown.Taint) string { return unknown.Mark(label, taint&^unknown.Verbatim) })
}

// runFile follows a script. Only one that this call wrote can be seen into.
func (s *Shell) runFile(index int, language, name, stdin string) string {
	if name == "-" || name == "/dev/stdin" {
		return s.code(index, language, stdin, "")
	}
	if isWebURL(name) {
		s.found.Connect(s.here(), name, collect.Connection{})
		return s.code(index, language, unknown.Mark("download", unknown.Download), stdin)
	}
	s.found.File(s.here(), name, accesses["use"])
	s.found.Script(s.here(), name)
	return s.code(index, language, s.content(name), stdin)
}

// runWritten follows a program that this call wrote, by its #! line.
func (r *run) runWritten(content string) string {
	language := ""
	if line, ok := strings.CutPrefix(content, "#!"); ok {
		line, _, _ = strings.Cut(line, "\n")
		for word := range strings.FieldsSeq(line) {
			if entry, _ := r.programs.Lookup(path.Base(word)); entry != nil && entry.Input == "code" { // an error shows when it is run by name
				language = entry.Speaks
			}
		}
	}
	r.level++
	defer func() { r.level-- }()
	r.set(paramsName, r.argv[1:]...)
	return r.code(r.index, language, content, r.stdin)
}

// code follows a program's text, and tells the run action at index where it came
// from. A language that claw has no reader for cannot be read.
func (s *Shell) code(index int, language, text, stdin string) string {
	origin, taint := call.OriginText, unknown.Taints(text)
	isShell := language == "" || language == "ssh"
	opaque := unknown.Only(text) || unknown.Starts(strings.TrimSpace(text)) && taint&unknown.Download != 0
	readable := isShell || inline.Reads(language)
	switch {
	case opaque && taint&unknown.Download != 0:
		origin = call.OriginDownload
	case opaque && (taint&unknown.Verbatim != 0 || taint&unknown.Captured != 0):
		origin, readable = call.OriginFile, true
	case opaque:
		origin, readable = call.OriginUnknown, false
	}
	if index >= 0 {
		facts := s.found.Actions[index].Command
		if facts.Readable = facts.Readable && readable; facts.Code != call.OriginDownload {
			facts.Code = origin
		}
	} else if !readable || origin == call.OriginDownload {
		s.found.Unreadable(s.here())
	}
	switch {
	case opaque || !readable:
		return unknown.Mark("output", unknown.Derived(stdin)&^unknown.Secret) + "\n"
	case isShell:
		return s.script(withoutFiles(text), stdin)
	}
	return s.nested(func() string { return s.inline(index, language, text, stdin) })
}

// withoutFiles drops the unseen start of a script that the call has appended to.
func withoutFiles(text string) string {
	if before, _, taint, after, _ := unknown.Cut(text); before == "" && taint&unknown.Verbatim != 0 && strings.HasPrefix(after, "\n") {
		return after
	}
	return text
}

// markSecrets tells the secret ones among the variables that inline code reads.
func (s *Shell) markSecrets(label string, taint unknown.Taint) string {
	if taint&unknown.Environment != 0 && (label == inline.AllVariables || s.found.Settings.IsSecretName(label)) {
		taint |= unknown.Secret
	}
	return unknown.Mark(label, taint&^unknown.Environment)
}

// inline follows what a program in another language does with its literals.
func (s *Shell) inline(index int, language, text, stdin string) string {
	if !s.spend(len(text)) {
		return ""
	}
	uses, err := inline.Uses(language, withoutFiles(text))
	if err != nil {
		s.found.Fail(err)
	}
	taint := unknown.Derived(stdin)
	for _, use := range uses {
		for i, text := range use.Values {
			use.Values[i] = unknown.Replace(text, s.markSecrets)
		}
		switch value := use.Values[0]; use.Role {
		case "print":
			if unknown.Taints(value)&unknown.Secret != 0 {
				s.secretRun, taint = index, taint|unknown.Secret
			}
		case "read":
			s.read(value, false)
			taint |= unknown.Derived(s.content(value))
		case "write", "delete", "permissions":
			s.found.File(s.here(), value, accesses[programs.Role(use.Role)])
		case "delete_tree":
			s.found.File(s.here(), value, collect.Access{Kind: call.KindDelete, Recursive: true})
		case "url":
			s.found.Connect(s.here(), value, collect.Connection{Method: use.Method, SendsFile: use.SendsFile})
			taint |= unknown.Download
		case "dir":
			s.enter(value, false)
		case "sql":
			s.found.Query(s.here(), value, collect.Database{})
		case "shell":
			taint |= unknown.Derived(s.subshell(func() string { return s.code(index, "", value, "") }))
		case "argv":
			taint |= unknown.Derived(s.subshell(func() string { return s.command(use.Values, "") }))
		case "eval":
			s.code(index, language, value, "")
		case "destroy":
			s.found.AddEffects(index, "destroy")
		}
	}
	return unknown.Mark("output", taint) + "\n"
}
