// Package shell finds the actions of a shell command by following it as a shell
// would, without running anything. What only a run could tell is marked unknown.
package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"claw/policies/actions/collect"
	"claw/policies/actions/programs"
	"claw/policies/actions/unknown"
	"claw/policies/call"
)

const (
	// maxSteps bounds the statements followed, which loops and functions repeat.
	maxSteps  = 200_000
	maxMounts = 256
	// maxExpansion bounds all the text that one call expands to.
	maxExpansion = 32 << 20
)

// A Shell follows the commands of one call.
type Shell struct {
	found    *collect.Collector
	programs *programs.Table
	parser   *syntax.Parser

	// site is where commands run now, and text is the script they come from.
	site collect.Site
	text string
	scope
	functions map[string]*function
	aliases   map[string]string
	// written holds what the call has put into files, by their place.
	written map[string]string
	// implied is what earlier commands have changed for kubectl.
	implied call.Target
	// branches are those that the call has checked out, by worktree.
	branches map[string]string
	// traps are run again at the end of the call.
	traps []string
	// guarded is set while a command runs whose failure would stop what follows,
	// and acted once any program has run.
	guarded, acted bool
	// level counts the programs between the call's own shell and this one.
	level int

	// capturing counts the enclosing substitutions whose output goes into variables.
	capturing int
	// captured are the reads whose content has so far gone only into variables.
	captured []int
	// lastRun is the latest run action, and secretRun the latest that printed a credential.
	lastRun, secretRun int
	// locals are what the running function must put back.
	locals []change

	depth, steps, expanded int
}

// New returns a shell that starts at a site.
func New(found *collect.Collector, table *programs.Table, site collect.Site) *Shell {
	site.Via = call.ViaShell
	s := &Shell{found: found, programs: table, site: site, lastRun: -1, secretRun: -1}
	s.vars = map[string][]string{dirsName: site.Dirs}
	return s
}

// Export sets a variable for all commands.
func (s *Shell) Export(name, value string) { s.assign(name, value, true) }

// Run follows a script.
func (s *Shell) Run(text string) {
	if len(text) > call.MaxCommandBytes {
		s.found.Fail(call.LimitError("the command's length in bytes", call.MaxCommandBytes, "write it to a file and run that"))
		return
	}
	s.reveal(s.script(text, ""))
	for _, trap := range s.traps {
		s.reveal(s.script(trap, ""))
	}
}

// RunArgv follows one program with its arguments.
func (s *Shell) RunArgv(argv []string) {
	s.site.Source = collect.Excerpt(strings.Join(argv, " "))
	s.reveal(s.command(argv, ""))
}

// script follows shell text in the current scope, and returns what it prints.
func (s *Shell) script(text, stdin string) string {
	if !s.spend(len(text)) {
		return ""
	}
	if s.parser == nil {
		s.parser = syntax.NewParser()
	}
	// A shell runs the lines before the one that it cannot parse.
	var stmts []*syntax.Stmt
	var failure error
	for stmt, err := range s.parser.StmtsSeq(strings.NewReader(text)) {
		if failure = err; err != nil {
			break
		}
		stmts = append(stmts, stmt)
	}
	outer, source := s.text, s.site.Source
	s.text = text
	out := s.nested(func() string { return s.list(stmts, stdin) })
	if failure != nil && strings.Contains(failure.Error(), "nesting is deeper") {
		s.tooDeep()
	} else if failure != nil {
		s.site.Source = collect.Excerpt(text)
		s.found.Unreadable(s.here())
	}
	s.text, s.site.Source = outer, source
	return out
}

// here is the current site, with the folders that the shell may be in.
func (s *Shell) here() collect.Site {
	site := s.site
	site.Dirs = s.vars[dirsName]
	return site
}

// nested runs one level deeper.
func (s *Shell) nested(run func() string) string {
	if s.depth > call.MaxShellDepth {
		s.tooDeep()
		return ""
	}
	s.depth++
	defer func() { s.depth-- }()
	return run()
}

func (s *Shell) tooDeep() {
	s.found.Fail(call.LimitError("the depth of the shell's nesting", call.MaxShellDepth, "write the command more flatly"))
}

// subshell runs one level deeper, and undoes what that does to variables and
// the working folder.
func (s *Shell) subshell(run func() string) string {
	defer s.undo(s.mark())
	return s.nested(run)
}

// step counts one statement, and reports whether to go on.
func (s *Shell) step() bool {
	if s.steps++; s.steps > maxSteps {
		s.found.Fail(call.LimitError("the number of steps that the command unrolls to", maxSteps, "use shorter loops, or a script file"))
	}
	return s.found.Err == nil
}

// spend counts expanded text, and reports whether to go on.
func (s *Shell) spend(bytes int) bool {
	if s.expanded += bytes; s.expanded > maxExpansion {
		s.found.Fail(call.LimitError("the number of bytes that the command expands to", maxExpansion, "write it more plainly"))
	}
	return s.found.Err == nil
}

// reveal notes that text leaves the shell: it is shown, stored or passed on.
func (s *Shell) reveal(text string) {
	taint := unknown.Taints(text)
	if taint&(unknown.Secret|unknown.Environment) != 0 {
		s.found.AddEffects(s.secretRun, "show_credential")
	}
	s.release(taint)
}

// release notes that what was read into variables has gone further.
func (s *Shell) release(taint unknown.Taint) {
	if taint&unknown.Captured == 0 {
		return
	}
	for _, index := range s.captured {
		s.found.Actions[index].File.Purpose = ""
	}
	s.captured = nil
}
