package policies

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"claw/policies/builtin"
	"claw/policies/call"
	"claw/policies/document"
)

// Options say what a policy is made of.
type Options struct {
	// Paths are Rego files, and folders of them.
	Paths   []string
	Builtin Builtin
	// Default is the verdict on an action that no rule speaks of.
	Default call.Verdict
	Lists   []List
	// Bundle, if set, holds Rego and data too.
	Bundle *Bundle
	// Team, if set, is a policy that this one can only tighten.
	Team *Engine
}

// Builtin says how much of the built-in pack applies.
type Builtin int

// The settings of builtin in claw.yaml.
const (
	BuiltinOn Builtin = iota
	BuiltinOff
	// BuiltinRestrict keeps the pack's stops and drops its allows.
	BuiltinRestrict
	// builtinAllows keeps only its allows.
	builtinAllows
)

var builtinSettings = []string{"true", "false", "restrict", "only its allows"}

// UnmarshalJSON reads true, false or "restrict".
func (b *Builtin) UnmarshalJSON(text []byte) error {
	index := slices.Index(builtinSettings, strings.ToLower(strings.Trim(string(text), `"`)))
	if index < 0 {
		return fmt.Errorf("%s is not a setting; use true, false or restrict", text)
	}
	*b = Builtin(index)
	return nil
}

// A source is one Rego module's text.
type source struct {
	File    string `json:"file"`
	Text    string `json:"text"`
	Builtin bool   `json:"builtin,omitzero"`
	// location replaces file and line for a module made from claw.yaml.
	location string
}

// sources are all that a policy is compiled from.
type sources struct {
	Builtin Builtin        `json:"builtin"`
	Default call.Verdict   `json:"default"`
	Modules []source       `json:"modules"`
	Data    call.Args      `json:"data"`
	Team    jsontext.Value `json:"team,omitzero"`
	team    *Engine
	tests   []source
	lists   []List
	// dataFiles maps each key of Data to its file.
	dataFiles map[string]string
}

func readSources(options Options) (*sources, error) {
	s := &sources{Builtin: options.Builtin, Default: options.Default, Data: call.Args{}, lists: options.Lists, dataFiles: map[string]string{}}
	if options.Builtin != BuiltinOff {
		if err := s.addBuiltin(); err != nil {
			return nil, err
		}
	}
	if s.team = options.Team; s.team != nil {
		s.Team = s.team.text
	}
	if options.Bundle != nil {
		s.Modules, s.Data = append(s.Modules, options.Bundle.modules...), options.Bundle.data
	}
	for _, list := range options.Lists {
		s.Modules = append(s.Modules, list.module())
	}
	files, err := Files(options.Paths)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		switch {
		case IsData(file):
			err = s.addData(file)
		case IsRego(file):
			err = s.addModule(file)
		case strings.HasSuffix(strings.ToLower(file), ".rego.txt"):
			err = fmt.Errorf("%s would never apply; remove the .txt that an editor added to its name", file)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *sources) addBuiltin() error {
	names, err := fs.Glob(builtin.Files, map[bool]string{false: "*.rego", true: "allow.rego"}[s.Builtin == builtinAllows])
	for _, name := range names {
		text, _ := builtin.Files.ReadFile(name) // embedded, and just listed
		s.Modules = append(s.Modules, source{File: "builtin/" + name, Text: string(text), Builtin: true})
	}
	return err
}

func (s *sources) addModule(file string) error {
	text, err := document.ReadText(file)
	if err != nil {
		return err
	}
	module := source{File: file, Text: string(text)}
	if IsRegoTest(file) {
		s.tests = append(s.tests, module)
	} else {
		s.Modules = append(s.Modules, module)
	}
	return nil
}

func (s *sources) addData(file string) error {
	docs, err := document.Read(file)
	doc, err := document.One(file, docs, err)
	if err != nil {
		return err
	}
	value, err := call.DecodeValue(jsontext.NewDecoder(bytes.NewBuffer(doc.JSON)))
	if err != nil {
		return doc.Errorf("", "%w", err)
	}
	object, ok := value.(map[string]any)
	if !ok && value != nil {
		return doc.Errorf("", "data must be keys and values; put this under a key, such as items:")
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		at := jsontext.Pointer("").AppendToken(key)
		if other, taken := s.dataFiles[key]; taken {
			return doc.Errorf(at, "data.%s is also set in %s; keep it in one file", key, other)
		}
		if key == userPackage || key == builtinPackage {
			return doc.Errorf(at, "data.%s is where the rules live; rename the key", key)
		}
		s.Data[key], s.dataFiles[key] = object[key], file
	}
	return nil
}

// MarshalText writes what UnmarshalJSON reads.
func (b Builtin) MarshalText() ([]byte, error) { return []byte(builtinSettings[b]), nil }

// IsRego reports whether a file's name is that of a Rego module.
func IsRego(file string) bool { return strings.EqualFold(filepath.Ext(file), ".rego") }

// IsRegoTest reports whether a file's name is that of a module of Rego tests.
func IsRegoTest(file string) bool { return strings.HasSuffix(strings.ToLower(file), "_test.rego") }

// IsData reports whether a file's name is that of a data file.
func IsData(file string) bool {
	return slices.Contains([]string{"data.yaml", "data.yml", "data.json"}, strings.ToLower(filepath.Base(file)))
}

// IsLookedAt reports whether a name in a folder is loaded, and so watched and guarded.
func IsLookedAt(name string) bool { return !strings.HasPrefix(name, ".") && name != "node_modules" }

// Files lists the files at or under paths, once each, and the data files beside
// a named Rego file. It follows links and passes over hidden names.
func Files(paths []string) ([]string, error) {
	w := walker{seen: map[string]bool{}}
	for _, path := range paths {
		if err := w.walk(path); err != nil {
			return nil, err
		}
		if IsRego(path) {
			if err := w.walkFolder(filepath.Dir(path), IsData); err != nil {
				return nil, err
			}
		}
	}
	return w.files, nil
}

type walker struct {
	seen  map[string]bool
	files []string
}

func (w *walker) walk(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("%w; correct the path or remove the link", err)
	}
	target, err := filepath.Abs(path)
	if err == nil {
		target, err = filepath.EvalSymlinks(target)
	}
	if err != nil || w.seen[target] {
		return err
	}
	w.seen[target] = true
	if info.IsDir() {
		return w.walkFolder(path, IsLookedAt)
	}
	w.files = append(w.files, path)
	return nil
}

func (w *walker) walkFolder(folder string, wanted func(name string) bool) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if err == nil && wanted(entry.Name()) {
			err = w.walk(filepath.Join(folder, entry.Name()))
		}
	}
	return err
}
