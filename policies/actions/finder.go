// Package actions turns a call into the actions that it amounts to. It looks at
// the caller's machine, runs nothing, and holds no opinions.
package actions

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"claw/policies/actions/collect"
	"claw/policies/actions/programs"
	"claw/policies/call"
	"claw/policies/document"
)

// A Finder finds actions. It is safe for concurrent use.
type Finder struct {
	Settings collect.Settings
	// Basis identifies the settings that it finds facts under.
	Basis string
	// Home stands in for a call's missing home folder.
	Home string
	// Tools and Programs hold the operator's own entries.
	Tools    Tools
	Programs programs.Table

	indexOnce sync.Once
	index     toolIndex
}

// Find validates a call and returns its facts. With an error, which denies the
// call, the facts hold the call alone.
func (f *Finder) Find(c call.Call, declared Declaration) (facts call.Facts, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("claw failed while reading the call (%v); write it more simply, and report this", cause)
		}
		if err != nil {
			facts = call.Facts{Call: c}
		}
	}()
	c.Workspace, c.Home = cmp.Or(c.Workspace, c.Cwd), cmp.Or(c.Home, f.Home)
	c.Cwd = cmp.Or(c.Cwd, c.Workspace)
	if err := cmp.Or(declared.Err, c.Validate()); err != nil {
		return facts, err
	}
	tool, err := f.unwrap(&c, declared.Schema != nil && c.Server == "")
	if err != nil {
		return facts, err
	}
	if c.Args, err = declared.Schema.complete(c); err != nil {
		return facts, err
	}
	facts = call.Facts{Call: c, Content: declared.Content, Changed: declared.Changed, Confined: declared.Confined, ReadOnly: soundsReadOnly(c.Tool) && (declared.Content == "" || c.Server != "")}
	facts.Marker = f.Settings.HoldsMarker != nil && anyText(map[string]any(c.Args), f.Settings.HoldsMarker)
	if tool != nil {
		facts.Known, facts.ReadOnly, facts.Descriptions = !tool.Unknown, tool.ReadOnly, tool.Description
	}
	if declared.ReadOnly != nil {
		facts.ReadOnly = *declared.ReadOnly && (facts.ReadOnly || tool == nil && !soundsRisky(c.Tool))
	}

	found := &collect.Collector{Settings: &f.Settings, Call: c, Target: declared.Target}
	site := found.Start()
	site.Dirs = slices.Compact(slices.Concat(site.Dirs, declared.Folders))
	(&arguments{Collector: found, programs: &f.Programs, site: site, readOnly: facts.ReadOnly}).follow(tool, declared.Schema.root())
	for _, name := range declared.Secrets {
		found.Add(found.Start(), call.Action{Kind: call.KindSecret, Secret: &call.Secret{Name: name}})
	}
	facts.Actions, facts.Scripts = found.Actions, found.Scripts
	return facts, found.Err
}

// unwrap splits a host's spelling of an MCP tool, replaces a wrapper such as
// tool_call with the call inside it, and returns the tool's entry.
func (f *Finder) unwrap(c *call.Call, isSkill bool) (*Tool, error) {
	for range call.MaxShellDepth {
		if c.Server == "" {
			c.Server, c.Tool = call.SplitName(c.Tool)
		}
		tool, err := f.entry(*c, isSkill)
		if tool == nil || tool.Wraps == nil {
			return tool, err
		}
		names, inner := valuesAt(c.Args, tool.Wraps.Tool...), valuesAt(c.Args, tool.Wraps.Args...)
		if len(names) != 1 || len(inner) > 1 {
			return nil, fmt.Errorf("%s must name one tool, with one set of arguments; call the tool directly", c.Name())
		}
		name, _ := names[0].(string)
		var args call.Args
		switch v := append(inner, map[string]any{})[0].(type) {
		case map[string]any:
			args = v
		default:
			if err := json.Unmarshal(fmt.Append(nil, v), &args); err != nil {
				return nil, fmt.Errorf("the arguments inside %s cannot be read (%s); give them as an object", c.Name(), document.Cause(err))
			}
		}
		if c.Tool, c.Args = name, args; name == "" {
			return nil, c.Validate()
		}
		if server, _ := call.SplitName(name); server != "" {
			c.Server = ""
		}
	}
	return nil, call.LimitError("the number of wrappers around the call", call.MaxShellDepth, "call the tool directly")
}

// anyText reports whether test holds for any text in a value.
func anyText(value any, test func(string) bool) bool {
	switch v := value.(type) {
	case string:
		return test(v)
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return anyText(item, test) })
	case map[string]any:
		return anyText(slices.Collect(maps.Values(v)), test)
	}
	return false
}
