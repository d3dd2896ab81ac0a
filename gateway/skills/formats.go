package skills

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/policies/actions/address"
	"claw/policies/call"
	"claw/policies/document"
)

// loaders are keyed by the file that marks their format, in lower case.
var loaders map[string]func(*Skill, string) error

func init() { // the loaders refer to it
	loaders = map[string]func(*Skill, string) error{
		"skill.md": (*Skill).loadMarkdown, "manifest.json": (*Skill).loadManifest, "skill.yaml": (*Skill).loadYAML, "skill.yml": (*Skill).loadYAML,
	}
}

// manifestsIn lists the files that mark a format, SKILL.md first.
func manifestsIn(dir string) (names []string) {
	entries, _ := os.ReadDir(dir) // the caller reports a folder without one
	for _, entry := range entries {
		if name := entry.Name(); strings.EqualFold(name, "SKILL.md") {
			names = slices.Insert(names, 0, name)
		} else if loaders[strings.ToLower(name)] != nil {
			names = append(names, name)
		}
	}
	return names
}

// load prefers the other manifests, since a SKILL.md beside one is usually its manual.
func (s *Skill) load() (err error) {
	names := manifestsIn(s.Dir)
	if len(names) == 0 {
		return fmt.Errorf("%s has no SKILL.md, manifest.json or skill.yaml; add one, or move the folder away", s.Dir)
	}
	for i, name := range slices.Backward(names) {
		if err = loaders[strings.ToLower(name)](s, filepath.Join(s.Dir, name)); s.Format != "" || i == 0 {
			break
		}
		s.Warnings = append(s.Warnings, err)
	}
	return err
}

type texts = document.List[string]

// A hostEntry is one of the hosts that a skill declares: host:port, or {host, port}.
type hostEntry address.Pattern

func (h *hostEntry) UnmarshalJSON(text []byte) error {
	var parts struct {
		Host string `json:"host"`
		Port any    `json:"port"`
	}
	if json.Unmarshal(text, &parts.Host) != nil {
		if err := json.Unmarshal(text, &parts); err != nil {
			return err
		}
	}
	if parts.Port != nil && parts.Port != "*" {
		parts.Host += fmt.Sprint(":", parts.Port)
	}
	if port, isAny := strings.CutPrefix(parts.Host+":", "*:"); isAny {
		number, err := strconv.Atoi(cmp.Or(strings.TrimSuffix(port, ":"), "0"))
		*h = hostEntry(address.AnyHost(number))
		return err
	}
	return (*address.Pattern)(h).UnmarshalText([]byte(parts.Host))
}

// A hostList is nil for true.
type hostList struct{ patterns []address.Pattern }

func (l *hostList) UnmarshalJSON(text []byte) error {
	var entries document.List[hostEntry]
	if string(text) == "true" {
		l.patterns = nil
		return nil
	} else if string(text) != "false" {
		if err := json.Unmarshal(text, &entries); err != nil {
			return fmt.Errorf("network must list hosts, such as [api.example.com:443] (%s)", document.Cause(err))
		}
	}
	l.patterns = []address.Pattern{}
	for _, entry := range entries {
		l.patterns = append(l.patterns, address.Pattern(entry))
	}
	return nil
}

// permit notes permissions, whose names follow no standard.
func (w *Wants) permit(permissions []string) {
	w.Permissions = permissions
	var reads, writes bool
	for _, permission := range permissions {
		words := call.Words(permission)
		has := func(list string) bool {
			return slices.ContainsFunc(strings.Fields(list), func(word string) bool { return slices.Contains(words, word) })
		}
		if has("file files filesystem fs storage workspace") {
			reads, writes = true, writes || !has("read") || has("write")
		}
	}
	w.Files, w.ReadOnly = reads, reads && !writes
}

func (s *Skill) loadMarkdown(file string) error {
	text, err := document.ReadText(file)
	if err != nil {
		return err
	}
	doc, warnings, err := readFrontmatter(file, text)
	if s.doc, s.Warnings = doc, append(s.Warnings, warnings...); err != nil {
		return err
	}
	var front struct {
		Name        any            `json:"name"`
		Description any            `json:"description"`
		Summary     any            `json:"summary"`
		Schema      jsontext.Value `json:"input_schema"`
		Entry       string         `json:"entry"`
		RequireEnv  texts          `json:"require_env"`
		Permission  texts          `json:"permission"`
		Metadata    jsontext.Value `json:"metadata"`
	}
	if err := s.doc.DecodeKnown(&front); err != nil {
		return err
	}
	s.Description, s.Wants.Variables = cmp.Or(plain(front.Description), plain(front.Summary)), front.RequireEnv
	permissions, _ := s.doc.Member("permissions")
	for _, item := range permissions.Items() {
		if name := ""; item.JSON.Kind() == '"' && item.Decode(&name) == nil {
			front.Permission = append(front.Permission, name)
		}
	}
	s.Wants.permit(front.Permission)
	s.Wants.require(front.Metadata)
	if err := cmp.Or(s.setName(plain(front.Name)), s.readLimits(markdownKeys...)); err != nil {
		return err
	}
	switch {
	case front.Schema != nil:
		s.Format = FormatSchema
		return s.entryTool(front.Schema, "/input_schema", cmp.Or(front.Entry, "main.py"), "/entry", output.json)
	case s.has("methods/__init__.py"):
		s.Format = FormatMethods
		s.pythonTools("methods/__init__.py")
	case front.Entry != "" || s.has("main.py") && !s.has("scripts"):
		return s.doc.Errorf("/input_schema", "the skill has a program but no input_schema; add one, such as input_schema: {type: object}")
	default:
		return s.scriptsTool()
	}
	return nil
}

// plain is a value as text. A description in brackets is a list to YAML.
func plain(value any) string {
	if value == nil {
		return ""
	}
	return strings.TrimSpace(fmt.Sprint(value))
}

// require reads metadata.HOST.requires, whichever name the host had at the time.
func (w *Wants) require(metadata jsontext.Value) {
	var hosts map[string]jsontext.Value
	var text string
	if json.Unmarshal(metadata, &text) == nil {
		metadata = jsontext.Value(text)
	}
	_ = json.Unmarshal(metadata, &hosts) // metadata may be anything
	for _, host := range hosts {
		var entry struct {
			Requires struct {
				Env     texts `json:"env,case:ignore"`
				Bins    texts `json:"bins,case:ignore"`
				AnyBins texts `json:"anyBins,case:ignore"`
			} `json:"requires,case:ignore"`
		}
		if json.Unmarshal(host, &entry) == nil {
			r := entry.Requires
			w.Variables, w.Programs, w.AnyProgram = append(w.Variables, r.Env...), append(w.Programs, r.Bins...), append(w.AnyProgram, r.AnyBins...)
		}
	}
}

func (s *Skill) has(name string) bool {
	_, err := os.Stat(filepath.Join(s.Dir, name))
	return err == nil && filepath.IsLocal(name)
}

// entryTool makes a tool of a program that reads its arguments as JSON on stdin.
func (s *Skill) entryTool(schema jsontext.Value, schemaAt jsontext.Pointer, entry string, entryAt jsontext.Pointer, read func(output) (jsontext.Value, error)) error {
	argv := []string{entry}
	if !s.has(entry) {
		argv = strings.Fields(entry) // such as: node index.js
	}
	if err := s.oneTool(schema, schemaAt, func(c call.Call) (invocation, error) { return invocation{argv, c.Args, read}, nil }); err != nil {
		return err
	}
	if !slices.ContainsFunc(argv, s.has) {
		return s.doc.Errorf(entryAt, "the skill's folder has no %s; add a program that reads JSON on stdin and prints JSON", entry)
	}
	if interpreter := s.interpreterOf(argv[0]); interpreter != nil {
		s.Wants.Programs = append(s.Wants.Programs, interpreter[0])
	}
	return nil
}

func (s *Skill) scriptsTool() error {
	var scripts []string
	_ = fs.WalkDir(os.DirFS(filepath.Join(s.Dir, "scripts")), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && path != "." && (entry.Name() == "node_modules" || strings.ContainsAny(entry.Name()[:1], "._")) {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() && (info.Mode()&0o111 != 0 || s.interpreterOf("scripts/"+path) != nil) {
			scripts = append(scripts, path)
		}
		return nil
	}) // a skill without the folder has none
	if s.Format = FormatScripts; len(scripts) == 0 {
		s.Format = FormatInstructions
		return nil
	}
	schema, err := json.Marshal(object{"type": "object", "required": []string{"script"}, "additionalProperties": false, "properties": object{
		"script": object{"type": "string", "enum": scripts, "description": "A file in the skill's scripts folder."},
		"args":   object{"type": "array", "items": object{"type": "string"}},
	}}, json.Deterministic(true))
	if err != nil {
		return fmt.Errorf("%s/scripts holds a name that is not UTF-8; rename it", s.Dir)
	}
	return s.oneTool(schema, "", func(c call.Call) (invocation, error) {
		argv := []string{fmt.Sprint("scripts/", c.Args["script"])}
		args, _ := c.Args["args"].([]any)
		for _, arg := range args {
			argv = append(argv, fmt.Sprint(arg))
		}
		return invocation{argv: argv, read: output.text}, nil
	})
}

type object = map[string]any

// A param is one argument, as manifest.json's tools and skill.yaml describe it.
type param struct {
	Name        string         `json:"name"`
	Type        string         `json:"type"`
	Description string         `json:"description"`
	Pattern     string         `json:"pattern"`
	Required    bool           `json:"required"`
	Default     jsontext.Value `json:"default"`
	Enum        jsontext.Value `json:"enum"`
	Items       any            `json:"items"`
}

var typeNames = map[string]string{"str": "string", "int": "integer", "float": "number", "bool": "boolean", "list": "array", "dict": "object"}

func schemaOf(params []param) jsontext.Value {
	properties, required := object{}, []string{}
	for _, p := range params {
		if name, isName := p.Items.(string); isName {
			p.Items = object{"type": cmp.Or(typeNames[name], name)}
		}
		properties[p.Name] = struct {
			Type        string         `json:"type,omitzero"`
			Description string         `json:"description,omitzero"`
			Pattern     string         `json:"pattern,omitzero"`
			Default     jsontext.Value `json:"default,omitzero"`
			Enum        jsontext.Value `json:"enum,omitzero"`
			Items       any            `json:"items,omitzero"`
		}{cmp.Or(typeNames[strings.ToLower(p.Type)], strings.ToLower(p.Type)), p.Description, p.Pattern, unlessNull(p.Default), p.Enum, p.Items}
		if p.Required {
			required = append(required, p.Name)
		}
	}
	text, _ := json.Marshal(object{"type": "object", "properties": properties, "required": required, "additionalProperties": false}, json.Deterministic(true)) // it came from JSON
	return text
}

func unlessNull(value jsontext.Value) jsontext.Value {
	if value.Kind() == 'n' {
		return nil
	}
	return value
}

// read decodes a manifest of one document.
func (s *Skill) read(file string, into any) error {
	docs, err := document.Read(file)
	if s.doc, err = document.One(file, docs, err); err != nil {
		return err
	}
	return s.doc.DecodeKnown(into)
}

func (s *Skill) loadManifest(file string) error {
	var manifest struct {
		Name        string `json:"name"`
		Description string `json:"description"`
		Entry       string `json:"entry"`
		Permissions texts  `json:"permissions"`
		Secrets     texts  `json:"secrets"`
	}
	// Until it names an entry, it may be some other program's manifest.
	if err := s.read(file, &manifest); err != nil {
		return err
	} else if manifest.Entry == "" {
		return s.doc.Errorf("/entry", "the manifest names no entry; set it to the Python file with the tools")
	}
	s.Format, s.Description, s.Wants.Optional = FormatManifest, manifest.Description, manifest.Secrets
	s.Wants.permit(manifest.Permissions)
	if err := cmp.Or(s.setName(manifest.Name), s.readLimits()); err != nil {
		return err
	} else if !s.has(manifest.Entry) {
		return s.doc.Errorf("/entry", "the skill's folder has no %s; set entry to the Python file with the tools", manifest.Entry)
	}
	s.pythonTools(manifest.Entry)
	return nil
}

func (s *Skill) loadYAML(file string) error {
	var manifest struct {
		Name        string  `json:"name"`
		Description string  `json:"description"`
		Entrypoint  string  `json:"entrypoint"`
		Params      []param `json:"params"`
		Permissions *struct {
			Storage texts `json:"storage"`
			Network any   `json:"network"`
		} `json:"permissions"`
	}
	s.Format = FormatYAML
	if err := s.read(file, &manifest); err != nil {
		return err
	}
	if err := cmp.Or(s.setName(manifest.Name), s.readLimits("entrypoint"), checkSet(s.doc, "permissions", "write {} for none, or remove it")); err != nil {
		return err
	}
	if s.Description = manifest.Description; manifest.Permissions != nil {
		var storage []string
		for _, right := range manifest.Permissions.Storage {
			storage = append(storage, "storage."+right)
		}
		s.Wants.permit(storage)
		if manifest.Permissions.Network == nil && s.Wants.Hosts == nil {
			s.Wants.Hosts = []address.Pattern{}
		}
	}
	if at := slices.IndexFunc(manifest.Params, func(p param) bool { return p.Name == "" }); at >= 0 {
		return s.doc.Errorf(jsontext.Pointer(fmt.Sprint("/params/", at)), "this parameter has no name; give it one")
	}
	return s.entryTool(schemaOf(manifest.Params), "/params", cmp.Or(manifest.Entrypoint, "main.py"), "/entrypoint", output.jsonOrText)
}
