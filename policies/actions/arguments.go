package actions

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"claw/policies/actions/address"
	"claw/policies/actions/collect"
	"claw/policies/actions/programs"
	"claw/policies/actions/shell"
	"claw/policies/call"
)

// arguments turns one tool's arguments into actions.
type arguments struct {
	*collect.Collector
	programs *programs.Table
	site     collect.Site
	tool     *Tool
	readOnly bool
	// taken are the top-level arguments that the tool's entry has a role for.
	taken map[string]bool
}

// valuesAt returns the values of the named arguments, less nulls. Some servers
// ignore the letter case of a name, so every spelling counts.
func valuesAt(args map[string]any, names ...string) []any {
	var values []any
	for _, name := range names {
		first, rest, deeper := strings.Cut(name, ".")
		var keys []string
		for key := range args {
			if strings.EqualFold(key, first) && args[key] != nil {
				keys = append(keys, key)
			}
		}
		slices.Sort(keys)
		for _, key := range keys {
			if !deeper {
				values = append(values, args[key])
				continue
			}
			for _, item := range itemsOf(args[key]) {
				object, _ := item.(map[string]any)
				values = append(values, valuesAt(object, rest)...)
			}
		}
	}
	return values
}

func itemsOf(value any) []any {
	if list, ok := value.([]any); ok {
		return list
	}
	return []any{value}
}

func (a *arguments) values(names Names) []any {
	for _, name := range names {
		first, _, _ := strings.Cut(name, ".")
		a.taken[strings.ToLower(first)] = true
	}
	return valuesAt(a.Call.Args, names...)
}

// texts returns the strings in the named arguments. Any other type is an error.
func (a *arguments) texts(names Names) []string {
	var texts []string
	for _, value := range a.values(names) {
		texts = append(texts, a.textsIn(value, names)...)
	}
	return texts
}

func (a *arguments) textsIn(value any, names Names) []string {
	var texts []string
	for _, item := range itemsOf(value) {
		switch v := item.(type) {
		case string:
			texts = append(texts, v)
		case json.Number:
			texts = append(texts, string(v))
		default:
			a.Fail(ArgumentError{fmt.Errorf("the argument %s of %s has the wrong type; give text, or a list of texts", strings.Join(names, " or "), a.Call.Name())})
		}
	}
	return texts
}

// follow adds the call action, then the actions of each argument.
func (a *arguments) follow(tool *Tool, schema *jsonschema.Schema) {
	a.Add(a.site, call.Action{Kind: call.KindCall})
	if a.tool, a.taken = tool, map[string]bool{}; tool != nil {
		a.AddEffects(0, tool.effects(a.Call.Args)...)
		a.described()
		if slices.Contains(tool.Text, "*") {
			return
		}
	}
	rest := maps.Clone(a.Call.Args)
	maps.DeleteFunc(rest, func(name string, _ any) bool { return a.taken[strings.ToLower(name)] })
	a.guessObject(rest, schema, nil)
}

// described follows the arguments that the tool's entry names.
func (a *arguments) described() {
	t := a.tool
	a.values(slices.Concat(t.Description, t.Text))
	if t.Browser {
		a.site.Via = call.ViaBrowser
	}
	for _, name := range a.texts(t.Machine) {
		a.site.Remote, a.site.Dirs = &call.Remote{Kind: call.RemoteMachine, Name: name}, []string{"~"}
	}
	for _, dir := range a.texts(t.Cwd) {
		var dirs []string
		for _, spelling := range spellings(dir) {
			dirs = append(dirs, a.Join(a.site, spelling)...)
		}
		a.site.Dirs = dirs
	}
	for _, command := range a.values(t.Run) {
		a.run(command, t.Run)
	}
	if len(a.values(t.Opaque)) > 0 {
		a.Unreadable(a.site)
	}
	a.files()
	uploads := a.texts(t.Upload)
	for _, name := range uploads {
		if strings.Contains(name, "://") && !strings.HasPrefix(name, "file:") {
			a.urls(name, false, collect.Connection{})
		} else {
			a.path(name, collect.Access{Kind: call.KindRead, Purpose: call.PurposeUpload})
		}
	}
	for _, name := range t.Connect {
		for _, value := range a.values(Names{name}) {
			_, isText := value.(string)
			for _, text := range a.textsIn(value, t.Connect) {
				a.urls(text, isText && strings.HasSuffix(name, "s"), a.connection(len(uploads) > 0))
			}
		}
	}
	for _, text := range a.texts(t.Links) {
		for _, link := range address.Links(text) {
			a.Connect(a.site, link, collect.Connection{})
		}
	}
	for _, sql := range a.texts(t.Query) {
		a.query(sql)
	}
	for _, value := range a.values(t.Send) {
		a.recipients(value)
	}
}

func (a *arguments) files() {
	t := a.tool
	for _, role := range []struct {
		names Names
		how   collect.Access
	}{
		{t.Read, collect.Access{Kind: call.KindRead}},
		{t.List, collect.Access{Kind: call.KindRead, Purpose: call.PurposeList}},
		{t.Write, collect.Access{Kind: call.KindWrite}},
		{t.Delete, collect.Access{Kind: call.KindDelete, Recursive: true}},
	} {
		for _, name := range a.texts(role.names) {
			a.path(name, role.how)
		}
	}
	if t.Search != nil {
		a.search(a.texts(t.Search), a.texts(Names{"glob", "include", "include_pattern"}))
	}
	for _, patch := range a.texts(t.Patch) {
		changes := collect.Changes(patch)
		for _, change := range changes {
			a.path(change.Path, collect.Access{Kind: change.Kind})
		}
		if len(changes) == 0 && strings.TrimSpace(patch) != "" {
			a.Unreadable(a.site)
		}
	}
}

// search follows a search through files' content, narrowed by patterns of names.
func (a *arguments) search(dirs, patterns []string) {
	if len(dirs) == 0 {
		dirs = []string{"."}
	}
	for _, dir := range dirs {
		a.path(dir, collect.Access{Kind: call.KindRead, Recursive: true})
		for _, pattern := range patterns {
			if !strings.HasPrefix(pattern, "!") {
				a.File(a.site, cmp.Or(dir, ".")+"/"+path.Base(pattern), collect.Access{Kind: call.KindRead})
			}
		}
	}
}

// run follows shell text, or a program and its arguments.
func (a *arguments) run(command any, names Names) {
	sh := shell.New(a.Collector, a.programs, a.site)
	if a.tool != nil {
		for _, value := range a.values(a.tool.Env) {
			variables, _ := value.(map[string]any)
			for _, name := range slices.Sorted(maps.Keys(variables)) {
				sh.Export(name, fmt.Sprint(variables[name]))
			}
		}
	}
	text, isText := command.(string)
	// Some tools take the program and its arguments apart.
	for _, value := range valuesAt(a.Call.Args, "args") {
		if more, ok := value.([]any); ok && isText {
			text, a.taken["args"] = text+" "+shell.Quote(a.textsIn(more, Names{"args"})), true
		}
	}
	if isText {
		sh.Run(text)
	} else {
		sh.RunArgv(a.textsIn(command, names))
	}
}

// spellings are the paths that hosts may take a text for.
func spellings(name string) []string {
	all := []string{name}
	bare := strings.TrimPrefix(strings.TrimSpace(name), "@")
	if local, ok := collect.FileURL(bare); ok {
		return []string{local}
	}
	decoded, err := url.PathUnescape(bare)
	if err != nil {
		decoded = bare
	}
	return slices.Compact(append(all, bare, decoded))
}

func (a *arguments) path(name string, how collect.Access) {
	how.Literal = how.Kind != call.KindRead
	for _, spelling := range spellings(name) {
		a.File(a.site, spelling, how)
		if exists, _ := a.Stat(a.site, spelling); a.tool != nil && a.tool.Fuzzy && !exists && !path.IsAbs(spelling) {
			a.searchWorkspace(path.Clean(spelling), how)
		}
	}
}

// searchWorkspace follows a tool that takes any file whose path ends in name.
func (a *arguments) searchWorkspace(name string, how collect.Access) {
	const maxEntries = 50_000
	if !path.IsAbs(a.Call.Workspace) {
		return
	}
	seen := 0
	_ = fs.WalkDir(os.DirFS(a.Call.Workspace), ".", func(file string, entry fs.DirEntry, err error) error {
		switch seen++; {
		case seen > maxEntries:
			a.Unreadable(a.site)
			return fs.SkipAll
		case err != nil, entry.Name() == "node_modules", file == ".git/objects":
			return fs.SkipDir // the tool cannot look there either, or does not
		case strings.HasSuffix(file, "/"+name):
			a.File(a.site, path.Join(a.Call.Workspace, file), how)
		}
		return nil
	})
}

func (a *arguments) sibling(names ...string) string {
	for _, value := range valuesAt(a.Call.Args, names...) {
		if text, ok := value.(string); ok {
			return text
		}
	}
	return ""
}

func (a *arguments) connection(sendsFile bool) collect.Connection {
	return collect.Connection{Method: a.sibling("method", "http_method"), SendsFile: sendsFile}
}

// urls follows an argument that holds one address or several.
func (a *arguments) urls(text string, isList bool, how collect.Connection) {
	if _, isFile := collect.FileURL(strings.TrimSpace(text)); isFile {
		a.Connect(a.site, text, how)
		return
	}
	for _, one := range address.Split(text, isList) {
		if address.Dials(one) {
			a.Connect(a.site, one, how)
		}
	}
}

func (a *arguments) query(sql string) {
	site := a.site
	site.Source = collect.Excerpt(sql)
	a.Query(site, sql, collect.Database{Host: a.sibling("host"), Name: a.sibling("database", "db", "dbname")})
}

func (a *arguments) recipients(value any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			a.recipients(item)
		}
	case map[string]any:
		for _, inner := range valuesAt(v, "email", "address", "emailAddress", "id") {
			a.recipients(inner)
		}
	case nil:
	default:
		a.Send(a.site, fmt.Sprint(v), a.sibling("channel"))
	}
}
