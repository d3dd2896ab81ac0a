package shell

import (
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"claw/policies/actions/collect"
	"claw/policies/actions/unknown"
	"claw/policies/call"
)

// A redirection is a file that a command reads or writes through the shell.
type redirection struct {
	name           string
	reads, appends bool
	carriesOutput  bool
}

// redirected follows a statement with its redirections.
func (s *Shell) redirected(stmt *syntax.Stmt, stdin string) string {
	var files []redirection
	toTerminal := false
	for _, r := range stmt.Redirs {
		standard := r.N == nil || r.N.Value == "0" || r.N.Value == "1"
		if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc {
			stdin = s.heredoc(r)
			continue
		}
		name := strings.Join(s.fields([]*syntax.Word{r.Word}), " ")
		switch r.Op {
		case syntax.WordHdoc:
			stdin = name + "\n"
		case syntax.RdrIn:
			stdin, files = s.content(name), append(files, redirection{name: name, reads: true})
		case syntax.DplIn:
		case syntax.DplOut:
			if strings.Trim(name, "0123456789-") == "" || unknown.In(name) {
				toTerminal = toTerminal || standard
				continue
			}
			fallthrough
		default:
			if r.Op == syntax.RdrInOut {
				stdin, files = s.content(name), append(files, redirection{name: name, reads: true})
			}
			files = append(files, redirection{name: name, appends: r.Op == syntax.AppOut || r.Op == syntax.AppAll, carriesOutput: standard})
		}
	}
	// The files are opened before the command can change the folder.
	site := s.here()
	out := s.compound(stmt.Cmd, stdin)
	defer s.undoDirs(site.Dirs)()
	for _, file := range files {
		if s.open(file, out); file.carriesOutput {
			out = ""
		}
	}
	if toTerminal {
		s.reveal(out)
	}
	return out
}

// undoDirs puts the shell in other folders until the result is called.
func (s *Shell) undoDirs(dirs []string) func() {
	now := s.vars[dirsName]
	s.vars[dirsName] = dirs
	return func() { s.vars[dirsName] = now }
}

func (s *Shell) heredoc(r *syntax.Redirect) string {
	if r.Hdoc == nil {
		return ""
	}
	if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		return r.Hdoc.Lit() // a quoted delimiter makes it plain text
	}
	return s.literal(r.Hdoc, expand.Document)
}

func (s *Shell) open(file redirection, out string) {
	if socket, ok := socketOf(file.name); ok {
		s.found.Connect(s.here(), socket, collect.Connection{SendsFile: file.carriesOutput && unknown.Taints(out)&unknown.File != 0})
		if s.lastRun >= 0 && s.found.Actions[s.lastRun].Command.Flags["interactive"] != nil {
			s.found.AddEffects(s.lastRun, "expose") // a shell for whoever is at the other end
		}
		return
	}
	if file.reads {
		s.read(file.name, false)
		return
	}
	s.found.File(s.here(), file.name, collect.Access{Kind: call.KindWrite})
	if !file.carriesOutput || file.name == "/dev/null" {
		return
	}
	s.reveal(out)
	s.store(file.name, out, file.appends)
}

func (s *Shell) store(name, content string, appends bool) {
	if appends {
		content = s.content(name) + "\n" + content
	}
	s.write(name, content)
}

// socketOf reads bash's /dev/tcp/HOST/PORT.
func socketOf(name string) (string, bool) {
	for _, scheme := range []string{"tcp", "udp"} {
		if rest, ok := strings.CutPrefix(name, "/dev/"+scheme+"/"); ok {
			return scheme + "://" + strings.Replace(rest, "/", ":", 1), true
		}
	}
	return "", false
}

// read records that a file's content is read, to be shown unless it only goes
// into variables.
func (s *Shell) read(name string, recursive bool) {
	how, before := collect.Access{Kind: call.KindRead, Recursive: recursive}, len(s.found.Actions)
	if s.capturing > 0 {
		how.Purpose = call.PurposeCapture
	}
	s.found.File(s.here(), name, how)
	for index := before; index < len(s.found.Actions) && s.capturing > 0; index++ {
		s.captured = append(s.captured, index)
	}
}

func (s *Shell) keyOf(name string) string {
	switch {
	case strings.HasPrefix(name, "/dev/fd/"):
		return name
	case s.site.Remote != nil:
		return s.site.Remote.Name + ":" + s.found.Locate(s.here(), name)
	}
	return s.found.Locate(s.here(), name)
}

// write remembers a file's content, in case the call goes on to run it.
func (s *Shell) write(name, content string) {
	if s.written == nil {
		s.written = map[string]string{}
	}
	if s.spend(len(content)) {
		s.written[s.keyOf(name)] = content
	}
}

// wrote returns what the call has put into a file.
func (s *Shell) wrote(name string) (content string, ok bool) {
	if s.written != nil {
		content, ok = s.written[s.keyOf(name)]
	}
	return content, ok
}

// content is what reading a file gives.
func (s *Shell) content(name string) string {
	if content, ok := s.wrote(name); ok || name == "/dev/null" {
		return content
	}
	if _, isSocket := socketOf(name); isSocket {
		return unknown.Mark("download", unknown.Download)
	}
	if s.capturing > 0 {
		return unknown.Mark("file", unknown.File|unknown.Verbatim|unknown.Captured)
	}
	return unknown.Mark("file", unknown.File|unknown.Verbatim)
}
