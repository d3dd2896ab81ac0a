// Package skills loads and runs the tools that live in folders.
package skills

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"claw/policies/actions"
	"claw/policies/document"
)

// A Skill is a folder with SKILL.md and main.py.
type Skill struct {
	Name        string
	Description string
	Dir         string
	Schema      *actions.Schema
	Timeout     time.Duration
}

// A Set is the skills in some folders, and the reasons why others did not load.
type Set struct {
	byName map[string]*Skill
	// Problems are keyed by the skill's name, or else its folder's.
	Problems map[string]error
}

// Load reads each skill in, or directly under, the given folders.
func Load(folders []string, timeout time.Duration) *Set {
	set := &Set{byName: map[string]*Skill{}, Problems: map[string]error{}}
	for _, folder := range folders {
		if manifestOf(folder) != "" {
			set.add(folder, timeout)
			continue
		}
		entries, err := os.ReadDir(folder)
		if err != nil {
			set.Problems[filepath.Base(folder)] = fmt.Errorf("%w; correct skills in claw.yaml", err)
		}
		for _, entry := range entries {
			dir := filepath.Join(folder, entry.Name())
			if info, err := os.Stat(dir); entry.Name()[0] != '.' && (err != nil || info.IsDir()) {
				set.add(dir, timeout)
			}
		}
	}
	return set
}

func (s *Set) add(dir string, timeout time.Duration) {
	skill := &Skill{Name: filepath.Base(dir), Dir: dir, Timeout: timeout}
	err := skill.read()
	if other := s.byName[skill.Name]; other != nil && err == nil {
		err = fmt.Errorf("%s and %s are both named %s; rename one", other.Dir, dir, skill.Name)
	}
	if err != nil {
		s.Problems[skill.Name] = err
	} else {
		s.byName[skill.Name] = skill
	}
}

// Names lists the skills that loaded.
func (s *Set) Names() []string { return slices.Sorted(maps.Keys(s.byName)) }

// Has reports whether there is a skill of that name, even a broken one.
func (s *Set) Has(name string) bool { return s.byName[name] != nil || s.Problems[name] != nil }

// Find returns a skill, or says why there is none of that name.
func (s *Set) Find(name string) (*Skill, error) {
	if err := s.Problems[name]; err != nil {
		return nil, err
	}
	if skill := s.byName[name]; skill != nil {
		return skill, nil
	}
	if broken, ok := document.Nearest(name, slices.Sorted(maps.Keys(s.Problems))); ok {
		return nil, s.Problems[broken]
	}
	if len(s.byName) == 0 {
		return nil, fmt.Errorf("there is no tool %q; put its folder under skills in claw's home, or pass --config", name)
	}
	return nil, fmt.Errorf("there is no tool %q; %s", name, document.Suggest(name, s.Names()))
}

// manifestOf finds SKILL.md in any letter case.
func manifestOf(dir string) string {
	entries, _ := os.ReadDir(dir) // the caller reports a folder without one
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), "SKILL.md") {
			return filepath.Join(dir, entry.Name())
		}
	}
	return ""
}

func (s *Skill) read() error {
	file := manifestOf(s.Dir)
	if file == "" {
		return fmt.Errorf("%s has no SKILL.md; add one, or move the folder away", s.Dir)
	}
	doc, err := readFrontmatter(file)
	if err != nil {
		return err
	}
	var front struct {
		Name        string         `json:"name"`
		Description string         `json:"description"`
		InputSchema jsontext.Value `json:"input_schema"`
	}
	if err := doc.DecodeKnown(&front); err != nil {
		return err
	}
	if !regexp.MustCompile(`^[\w.-]{1,128}$`).MatchString(front.Name) || strings.Contains(front.Name, "__") {
		return doc.Errorf("/name", "the skill needs a name of letters, digits, - and single _; set name")
	}
	s.Name, s.Description = front.Name, front.Description
	if front.InputSchema.Kind() != '{' {
		return doc.Errorf("/input_schema", "the skill has no input_schema; add one, such as input_schema: {type: object}")
	}
	if s.Schema, err = actions.ParseSchema(front.InputSchema); err != nil {
		return doc.Errorf("/input_schema", "input_schema is no JSON Schema (%w); correct it", err)
	}
	if _, err := os.Stat(filepath.Join(s.Dir, "main.py")); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s has no main.py; add one that reads JSON on stdin and prints JSON", s.Dir)
	}
	return nil
}

func readFrontmatter(file string) (document.Document, error) {
	text, err := document.ReadText(file)
	if err != nil {
		return document.Document{}, err
	}
	// The opening --- stays, so that lines keep their numbers.
	front := regexp.MustCompile(`\A\s*---[ \t]*\n(?s:.*?\n)??---[ \t]*(?:\n|\z)`).Find(text)
	if front == nil {
		return document.Document{}, fmt.Errorf("%s:1: there is no frontmatter; start the file with name, description and input_schema between two --- lines", file)
	}
	docs, err := document.ParseYAML(file, front[:bytes.LastIndex(front, []byte("---"))])
	return document.One(file, docs, err)
}

// Digest identifies the skill's code.
func (s *Skill) Digest() (string, error) {
	hash := sha256.New()
	err := fs.WalkDir(os.DirFS(s.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", ".venv", "node_modules", "__pycache__"}, entry.Name()):
			return fs.SkipDir
		case !slices.Contains(codeExtensions, strings.ToLower(filepath.Ext(path))):
			return nil
		}
		text, err := os.ReadFile(filepath.Join(s.Dir, path))
		_, _ = fmt.Fprintf(hash, "%q %x\n", path, sha256.Sum256(text)) // a hash never fails
		return err
	})
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// codeExtensions leave out the files that a skill may write as it runs.
var codeExtensions = strings.Fields(".py .md .sh .js .mjs .cjs .ts .rb .pl .php")
