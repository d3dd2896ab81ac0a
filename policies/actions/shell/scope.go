package shell

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"claw/policies/actions/unknown"
)

const (
	// dirsName holds the folders that the shell may be in, and envName the names
	// of the variables that commands inherit. Neither can be a variable's name.
	dirsName = " dirs"
	envName  = " env"
	// ownerPrefix and a name hold the level of the shell that set the variable, or exported.
	ownerPrefix = " owner "
	exported    = "exported"
	// paramsName holds $1, $2 and so on.
	paramsName = "@"

	maxDirs = 4
	maxEnv  = 64
)

// A scope holds the variables that the call itself sets. Every change is
// journalled, so that a subshell or a branch costs only what it changes.
type scope struct {
	vars    map[string][]string
	journal []change
}

type change struct {
	name string
	// before is nil for a variable that was not set.
	before []string
}

func (s *scope) set(name string, values ...string) {
	s.journal = append(s.journal, change{name, s.vars[name]})
	s.vars[name] = append([]string{}, values...)
}

// restore gives one variable an earlier value, or none.
func (s *scope) restore(c change) {
	s.set(c.name)
	s.vars[c.name] = c.before
}

func (s *scope) mark() int { return len(s.journal) }

func (s *scope) undo(mark int) {
	for _, c := range slices.Backward(s.journal[mark:]) {
		s.vars[c.name] = c.before
	}
	s.journal = s.journal[:mark]
}

// changesSince returns the present values of what has changed since a mark.
func (s *scope) changesSince(mark int) map[string][]string {
	if mark == len(s.journal) {
		return nil
	}
	changed := map[string][]string{}
	for _, c := range s.journal[mark:] {
		changed[c.name] = s.vars[c.name]
	}
	return changed
}

// attempt runs one branch, undoes it, and returns what it had changed.
func (s *scope) attempt(branch func()) map[string][]string {
	mark := s.mark()
	defer s.undo(mark)
	branch()
	return s.changesSince(mark)
}

// merge makes the scope stand for any of the branches. It reports whether that
// changed anything.
func (s *scope) merge(branches ...map[string][]string) (changed bool) {
	options := map[string][][]string{}
	for _, branch := range branches {
		for name, values := range branch {
			options[name] = append(options[name], values)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if len(options[name]) < len(branches) {
			options[name] = append(options[name], s.vars[name])
		}
		if merged := either(name, options[name]); !slices.Equal(merged, s.vars[name]) {
			s.set(name, merged...)
			changed = true
		}
	}
	return changed
}

// either is one value that stands for all the options.
func either(name string, options [][]string) []string {
	if !slices.ContainsFunc(options, func(o []string) bool { return !slices.Equal(o, options[0]) }) {
		return options[0]
	}
	var all []string
	for _, value := range slices.Concat(options...) {
		if len(all) <= maxEnv && !slices.Contains(all, value) {
			all = append(all, value)
		}
	}
	switch {
	case strings.HasPrefix(name, ownerPrefix):
		return []string{slices.Max(all)}
	case name == envName, name == dirsName && len(all) <= maxDirs:
		return all
	case name == dirsName:
		return []string{unknown.Mark("PWD", 0)}
	case slices.ContainsFunc(options, func(o []string) bool { return len(o) != 1 }) || len(all) > maxEnv:
		return []string{unknown.Mark(name, unknown.Derived(all...))}
	}
	return []string{anyOf(name, all)}
}

// anyOf is one text that stands for all the given ones. Plain names in one folder
// are still a name in that folder.
func anyOf(label string, texts []string) string {
	if len(texts) == 1 {
		return texts[0]
	}
	dir, _ := path.Split(texts[0])
	for _, text := range texts {
		name, sameDir := strings.CutPrefix(text, dir)
		if !sameDir || name == "" || strings.ContainsAny(name[:1], ".~-") || strings.ContainsAny(name, "*? ") || strings.Contains(name, "..") ||
			unknown.Starts(name) || dir == "" && path.IsAbs(name) {
			return unknown.Mark(label, unknown.Derived(texts...))
		}
	}
	return dir + unknown.Mark(label, unknown.Name|unknown.Derived(texts...))
}

// set gives a variable values, and notes which shell has done so.
func (s *Shell) set(name string, values ...string) {
	s.spend(16 * len(values))
	s.scope.set(name, values...)
	if owner := strings.Join(s.vars[ownerPrefix+name], ""); owner != exported && (s.level > 0 || owner != "") {
		s.scope.set(ownerPrefix+name, strconv.Itoa(s.level))
	}
}

// sees reports whether this shell has set a variable, or another has exported it.
func (s *Shell) sees(name string) bool {
	owner := strings.Join(s.vars[ownerPrefix+name], "")
	return s.level == 0 || name == "HOME" || owner == exported || owner == strconv.Itoa(s.level)
}

// assign sets a variable. One in capitals may be exported already.
func (s *Shell) assign(name, value string, export bool) {
	if s.set(name, value); export {
		s.scope.set(ownerPrefix+name, exported)
	}
	if inherited := s.vars[envName]; (export || name == strings.ToUpper(name)) && !slices.Contains(inherited, name) {
		// The latest settings are the ones that a command is likely to be about.
		s.set(envName, append(slices.Clone(inherited[max(0, len(inherited)-maxEnv):]), name)...)
	}
	s.setting(name, value)
}

// environment is what the call has set for the next command.
func (s *Shell) environment() map[string]string {
	names := s.vars[envName]
	if len(names) == 0 {
		return nil
	}
	env := map[string]string{}
	for _, name := range slices.Concat(names, redirectingVariables) {
		if values := s.vars[name]; len(values) > 0 && s.spend(len(name)+len(values[0])) {
			env[name] = unknown.Show(values[0])
		}
	}
	return env
}

// redirectingVariables point a program at other settings. No number of later
// variables may push them out of a command's facts.
var redirectingVariables = strings.Fields("HOME CLAW_HOME CODEX_HOME CLAUDE_CONFIG_DIR")
