package actions

import (
	_ "embed"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"claw/policies/call"
	"claw/policies/document"
)

// Names are arguments. A dot reaches into an object, or into each object of a list.
type Names = document.List[string]

// A Tool says which of a tool's arguments is what. docs/programs.md describes it.
type Tool struct {
	Run     Names `json:"run"`
	Read    Names `json:"read"`
	Search  Names `json:"search"`
	List    Names `json:"list"`
	Write   Names `json:"write"`
	Delete  Names `json:"delete"`
	Patch   Names `json:"patch"`
	Connect Names `json:"connect"`
	Links   Names `json:"links"`
	Query   Names `json:"query"`
	Send    Names `json:"send"`
	Upload  Names `json:"upload"`
	// Opaque arguments are code that claw cannot read.
	Opaque Names `json:"opaque"`
	Cwd    Names `json:"cwd"`
	Env    Names `json:"env"`
	// Machine names the other machine that the tool works on.
	Machine     Names `json:"machine"`
	Description Names `json:"description"`
	// Text arguments are never searched; * stands for all that have no other role.
	Text Names `json:"text"`

	Does     Names `json:"does"`
	ReadOnly bool  `json:"read_only"`
	// Unknown leaves the tool to the default, although its arguments are described.
	Unknown bool `json:"unknown"`
	// Browser says that it drives a browser for tests.
	Browser bool `json:"test_browser"`
	// Fuzzy says that it looks for a missing path anywhere in the workspace.
	Fuzzy bool `json:"fuzzy"`
	// Wraps names the arguments that hold another tool's name and arguments.
	Wraps *struct {
		Tool Names `json:"tool"`
		Args Names `json:"args"`
	} `json:"wraps"`
	When []struct {
		// If maps an argument to the patterns that it must match.
		If   map[string]Names `json:"if"`
		Does Names            `json:"does"`
	} `json:"when"`
}

// Check refuses an effect that no rule could know.
func (t *Tool) Check() error {
	effects := slices.Clone(t.Does)
	for _, variant := range t.When {
		effects = append(effects, variant.Does...)
	}
	for _, effect := range effects {
		if !slices.Contains(call.Effects, effect) {
			return fmt.Errorf("%q is no effect; %s", effect, document.Suggest(effect, call.Effects))
		}
	}
	return nil
}

// effects are what a call of the tool does.
func (t *Tool) effects(args call.Args) []string {
	effects := slices.Clone(t.Does)
	for _, variant := range t.When {
		holds := true
		for name, patterns := range variant.If {
			holds = holds && slices.ContainsFunc(valuesAt(args, name), func(value any) bool {
				return matchesAny(patterns, strings.ToLower(strings.TrimSpace(fmt.Sprint(value))))
			})
		}
		if holds {
			effects = append(effects, variant.Does...)
		}
	}
	return effects
}

func matchesAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, strings.ReplaceAll(text, "/", "_")) // a malformed pattern matches nothing
		return matched
	})
}

// Tools are entries by name. A key may hold several names, with spaces between,
// and wildcards.
type Tools map[string]*Tool

// A toolIndex finds entries quickly.
type toolIndex struct {
	entries  map[string]*Tool
	patterns []string
	// needles hold the longest plain part of each pattern, which rules out most names quickly.
	needles []string
}

func (tools Tools) index() toolIndex {
	index := toolIndex{entries: map[string]*Tool{}}
	for names, tool := range tools {
		if tool == nil {
			tool = &Tool{}
		}
		for name := range strings.FieldsSeq(names) {
			index.entries[name] = tool
		}
	}
	index.patterns = slices.DeleteFunc(slices.Sorted(maps.Keys(index.entries)), func(name string) bool { return !strings.Contains(name, "*") })
	slices.SortStableFunc(index.patterns, func(a, b string) int { return len(b) - len(a) })
	for _, pattern := range index.patterns {
		needle := ""
		if !strings.ContainsAny(pattern, `?[\`) {
			needle = slices.MaxFunc(strings.Split(pattern, "*"), func(a, b string) int { return len(a) - len(b) })
		}
		index.needles = append(index.needles, needle)
	}
	return index
}

func (x toolIndex) find(name string) *Tool {
	if tool := x.entries[name]; tool != nil {
		return tool
	}
	flat := strings.ReplaceAll(name, "/", "_")
	for i, pattern := range x.patterns {
		if strings.Contains(flat, x.needles[i]) && matchesAny([]string{pattern}, flat) {
			return x.entries[pattern]
		}
	}
	return nil
}

var (
	//go:embed hosts.yaml
	hostsTable []byte
	//go:embed servers.yaml
	serversTable []byte

	hostTools   = builtinTools("hosts.yaml", hostsTable)
	serverTools = builtinTools("servers.yaml", serversTable)
)

func builtinTools(file string, text []byte) func() (toolIndex, error) {
	return sync.OnceValues(func() (toolIndex, error) {
		var tools Tools
		docs, err := document.ParseYAML(file, text)
		if err == nil {
			err = docs[0].Decode(&tools)
		}
		return tools.index(), err
	})
}

// ToolNames lists the tools that have an entry.
func (f *Finder) ToolNames() []string {
	hosts, _ := hostTools() // an error shows on every call
	servers, _ := serverTools()
	var names []string
	for _, index := range []toolIndex{f.Tools.index(), hosts, servers} {
		names = append(names, slices.Sorted(maps.Keys(index.entries))...)
	}
	return names
}

// entry finds a call's tool: among the operator's own entries, then the hosts'
// or the MCP servers'. A skill is none of the hosts' tools, whatever its name.
func (f *Finder) entry(c call.Call, isSkill bool) (*Tool, error) {
	f.indexOnce.Do(func() { f.index = f.Tools.index() })
	for _, name := range []string{c.Name(), c.Tool} {
		if tool := f.index.find(name); tool != nil {
			return tool, nil
		}
	}
	if isSkill {
		return nil, nil
	}
	if c.Server == "" {
		if hosts, err := hostTools(); err != nil || hosts.find(c.Tool) != nil {
			return hosts.find(c.Tool), err
		}
	}
	servers, err := serverTools()
	if tool := servers.entries[c.Tool]; tool != nil {
		return tool, nil
	}
	return servers.find(strings.ToLower(c.Name())), err
}
