package skills

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"claw/gateway/config"
	"claw/policies/document"
)

// A Host is the machine that skills run on, and its operator's settings.
type Host struct {
	Config *config.Config
	Home   config.Home
	// UserHome is the person's. Neither it nor claw's files are ever opened whole.
	UserHome  string
	ClawFiles []string
}

// A Set is the skills in the configured folders, those that did not load too.
type Set struct {
	Skills []*Skill
	// Strays are the entries under sandbox in claw.yaml that name none of them.
	Strays []string
}

// Load reads each skill in, or directly under, the configured folders. It runs nothing.
func Load(host *Host) *Set {
	set := &Set{}
	for _, folder := range host.Config.Skills {
		entries, err := os.ReadDir(folder)
		if err != nil {
			set.Skills = append(set.Skills, &Skill{Name: filepath.Base(folder), Dir: folder, Err: fmt.Errorf("%w; correct skills in claw.yaml", err)})
		} else if len(manifestsIn(folder)) > 0 {
			set.add(host, folder)
			continue
		}
		for _, entry := range entries {
			dir := filepath.Join(folder, entry.Name())
			if info, err := os.Stat(dir); entry.Name()[0] != '.' && (err != nil || info.IsDir()) {
				set.add(host, dir)
			}
		}
	}
	for _, entry := range slices.Sorted(maps.Keys(host.Config.Sandbox)) {
		if entry != "*" && !slices.ContainsFunc(set.Skills, func(s *Skill) bool { return s.Name == entry }) {
			set.Strays = append(set.Strays, entry)
		}
	}
	for _, s := range set.Skills {
		if s.strays = set.Strays; s.Err == nil && s.tools != nil {
			s.Err = s.checkStrays(s.Name, s.Title, filepath.Base(s.Dir))
		}
	}
	return set
}

// checkStrays keeps a skill from running without limits that were meant for it under one of these names.
func (s *Skill) checkStrays(names ...string) error {
	for _, entry := range s.strays {
		parts := strings.FieldsFunc(entry, func(r rune) bool { return strings.ContainsRune(" ,|./", r) })
		for _, part := range append(parts, entry) {
			_, near := document.Nearest(part, names)
			if near || slices.ContainsFunc(names, func(name string) bool {
				matches, _ := path.Match(strings.ToLower(part), strings.ToLower(name)) // a bad pattern matches nothing
				return matches
			}) {
				return s.host.Config.StraySandbox(entry, fmt.Sprintf(", so %s does not run; write %[1]q exactly, or remove the entry", s.Name))
			}
		}
	}
	return nil
}

func (set *Set) add(host *Host, dir string) {
	s := &Skill{Name: filepath.Base(dir), Title: filepath.Base(dir), Dir: config.Absolute(dir), host: host}
	s.Err = s.load()
	s.Terms = host.Config.SandboxOf(s.Name)
	s.Secrets = host.Config.SecretNames(func(secret config.Secret) bool { return slices.Contains(secret.Skills, s.Name) })
	// A name carries secrets and rights, so neither of two skills that share one may run.
	for _, other := range set.Skills {
		if other.Name == s.Name && other.tools != nil && s.tools != nil {
			clash := s.doc.Errorf("/name", "%s and %s are both named %s; rename one", other.Dir, s.Dir, s.Name)
			s.Err, other.Err = cmp.Or(s.Err, clash), cmp.Or(other.Err, clash)
		}
	}
	set.Skills = append(set.Skills, s)
}

// Tools lists the tools of the skills that load, and why the others do not.
func (set *Set) Tools() (all []*Tool, problems []error) {
	var listing sync.WaitGroup
	slots := make(chan struct{}, 8)
	for _, s := range set.Skills {
		slots <- struct{}{}
		listing.Go(func() { _, _ = s.Tools(); <-slots }) // the result is kept
	}
	listing.Wait()
	uses := map[string]int{}
	for _, s := range set.Skills {
		tools, err := s.Tools()
		if err != nil {
			problems = append(problems, err)
		}
		for _, t := range tools {
			all, uses[t.Name] = append(all, new(*t)), uses[t.Name]+1
		}
	}
	for _, t := range all {
		if uses[t.Name] > 1 && t.Skill.runsCodeToList() {
			t.Selector = t.Skill.Name + "." + t.Name
		}
	}
	return all, problems
}

// A NotFoundError is a name that is no skill's and no tool's.
type NotFoundError struct{ error }

// Find returns a tool by its name or as skill.name, or says why there is none.
func (set *Set) Find(name string) (*Tool, error) {
	var named *Skill
	for _, s := range set.Skills {
		if s.Name == name || s.Title == name {
			if tools, err := s.Tools(); err != nil {
				return nil, err
			} else if named = s; len(tools) == 1 && !s.runsCodeToList() {
				return tools[0], nil
			}
		}
	}
	all, problems := set.Tools()
	var selectors, near []string
	for _, t := range all {
		if t.Selector == name || t.Skill.Name+"."+t.Name == name {
			return t, nil
		} else if selectors = append(selectors, t.Selector); t.Name == name || t.Skill == named {
			near = append(near, t.Selector)
		}
	}
	switch {
	case near != nil:
		return nil, fmt.Errorf("%s does not name one tool; call one of: %s", name, strings.Join(near, ", "))
	case named != nil:
		return nil, NotFoundError{fmt.Errorf("the skill %s only instructs an agent, and has nothing to run; to make it a tool, add input_schema and main.py, or scripts/", name)}
	case len(problems) > 0:
		return nil, NotFoundError{fmt.Errorf("there is no tool %q; %s (%d skills did not load; see: claw tools check)", name, document.Suggest(name, selectors), len(problems))}
	case len(all) == 0:
		return nil, NotFoundError{fmt.Errorf("there is no tool %q; put its folder under skills in claw's home, or pass --config", name)}
	}
	return nil, NotFoundError{fmt.Errorf("there is no tool %q; %s", name, document.Suggest(name, selectors))}
}
