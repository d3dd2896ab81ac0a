package install

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway/app"
	"claw/gateway/config"
	"claw/gateway/install/settings"
	"claw/gateway/state"
	"claw/policies/actions/address"
	"claw/policies/call"
	"claw/secrets"
)

// A serverFile is a host's settings with MCP servers in it.
type serverFile interface {
	Get(path ...string) any
	// Update sets an object's members, and deletes those that are nil.
	Update(members map[string]any, path ...string) error
	String() string
}

// serverLists returns the file with a host's own MCP servers, and the paths of their lists.
func serverLists(p *Plan, name string, t Target) (file string, doc serverFile, lists [][]string) {
	t.Managed, lists = false, [][]string{{"mcpServers"}}
	switch name {
	case "claude-code":
		file = filepath.Join(t.folder("CLAUDE_CONFIG_DIR", ""), ".claude.json")
		projects, _ := p.json(file).Get("projects").(object)
		for _, project := range slices.Sorted(maps.Keys(projects)) {
			lists = append(lists, []string{"projects", project, "mcpServers"})
		}
	case "codex":
		file = codex{}.configFile(t)
		return file, p.toml(file), [][]string{{"mcp_servers"}}
	case "gemini":
		file = gemini{}.file(t)
	case "cursor":
		file = filepath.Join(cursor{}.dir(t), "mcp.json")
	case "copilot":
		file = filepath.Join(copilot{}.dir(t), "mcp-config.json")
	case "openclaw":
		file, lists = openClaw{}.file(t), [][]string{{"mcp", "servers"}}
	}
	return file, p.json(file), lists
}

// A move is what it takes to put one server back. It holds no key.
type move struct {
	Path []string `json:"path"`
	// Before holds the members that were changed, as they were.
	Before object `json:"before"`
	// Keys map the members of the object KeysIn to their keyring entries.
	KeysIn string            `json:"keys_in"`
	Keys   map[string]string `json:"keys"`
}

func movesFile(name string, t Target) string {
	return filepath.Join(config.Home(t.Gateway.Home).Moved(), name+".json")
}

func (p *Plan) moves(file string) (moves []move) {
	if text := p.read(file); text != "" {
		p.fail(file, json.Unmarshal([]byte(text), &moves))
	}
	return moves
}

// isBehindClaw reports whether an entry starts claw mcp.
func isBehindClaw(entry object) bool {
	command, _ := entry["command"].(string)
	return filepath.Base(command) == "claw" && slices.Contains(texts(entry["args"]), "mcp")
}

func texts(list any) (all []string) {
	items, _ := list.([]any)
	for _, item := range items {
		all = append(all, fmt.Sprint(item))
	}
	return all
}

// moveServers puts claw mcp in front of each of a host's servers.
func (p *Plan) moveServers(name string, t Target) {
	file, doc, lists := serverLists(p, name, t)
	moves, moved := p.moves(movesFile(name, t)), false
	for _, list := range lists {
		servers, _ := doc.Get(list...).(object)
		for _, server := range slices.Sorted(maps.Keys(servers)) {
			entry, _ := servers[server].(object)
			if isBehindClaw(entry) {
				continue
			}
			m := move{Path: append(slices.Clone(list), server), Before: object{}, Keys: map[string]string{}}
			after, err := p.wrap(&m, entry, t, file)
			if err != nil {
				p.Notes = append(p.Notes, fmt.Sprintf("The MCP server %s stays as it is: %v.", server, err))
				continue
			}
			p.fail(file, doc.Update(after, m.Path...))
			moves, moved = append(slices.DeleteFunc(moves, func(old move) bool { return slices.Equal(old.Path, m.Path) }), m), true
			p.Notes = append(p.Notes, fmt.Sprintf("The MCP server %s goes behind claw, and %d of its keys into the keyring.", server, len(m.Keys)))
		}
	}
	if moved {
		text, _ := json.Marshal(moves, json.Deterministic(true), jsontext.WithIndent("  ")) // they came from settings
		p.write(movesFile(name, t), string(text)+"\n")
		p.writeLast(file, doc.String())
		p.Notes = append(p.Notes, "A server behind claw gets only the variables that its entry names. Add --env NAME for any other.")
	}
}

// wrap returns the members that put claw in front of an entry, and notes in m what they replace.
func (p *Plan) wrap(m *move, entry object, t Target, file string) (object, error) {
	server := m.Path[len(m.Path)-1]
	if !config.IsServerName(server) {
		server = strings.TrimSuffix("server-"+app.ServerName(server), "-")
	}
	args := append(t.gatewayFlags(), "mcp", "--name", server)
	after, end, err := transport(m, entry)
	if err != nil {
		return nil, err
	}
	values, _ := entry[m.KeysIn].(object)
	plain := object{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := fmt.Sprint(values[name])
		switch {
		case secrets.IsKey(name, value) && !isReference(value):
			m.Keys[name] = app.MovedPrefix + server + "." + state.Key(append([]string{file, name}, m.Path...)...)[:8]
			p.Keys = append(p.Keys, Key{name, m.Keys[name], value})
			args = append(args, "--secret", name+"="+m.Keys[name])
		case m.KeysIn == "env":
			plain[name], args = values[name], append(args, "--env", name)
		default:
			plain[name], args = values[name], append(args, "--header", name+": "+value)
		}
	}
	if len(m.Keys) > 0 && m.KeysIn == "env" {
		after["env"] = plain
	}
	for _, name := range texts(entry["env_vars"]) { // Codex's
		args = append(args, "--env", name)
	}
	if len(m.Keys) > 0 && strings.HasSuffix(file, ".toml") { // Codex passes on little, and the keyring needs this
		after["env_vars"] = append(texts(entry["env_vars"]), "DBUS_SESSION_BUS_ADDRESS")
	}
	after["command"], after["args"] = filepath.Join(filepath.Dir(t.Hook), "claw"), append(args, end...)
	for name := range after {
		if m.Before[name] = entry[name]; name == m.KeysIn && values != nil {
			m.Before[name] = plain
		}
	}
	return after, nil
}

// isReference reports a value that the host fills in from its environment.
func isReference(value string) bool {
	return strings.Contains(value, "${") || strings.HasPrefix(strings.TrimPrefix(value, "Bearer "), "$")
}

// transport returns the members that make an entry a stdio one, and the arguments that name its server.
func transport(m *move, entry object) (after object, args []string, err error) {
	if command, _ := entry["command"].(string); command != "" {
		m.KeysIn = "env"
		return object{}, append([]string{"--", command}, texts(entry["args"])...), nil
	}
	after, target := object{}, ""
	for _, name := range []string{"url", "httpUrl", "headers", "http_headers", "transport", "type"} {
		if _, present := entry[name]; !present {
			continue
		}
		if after[name] = nil; name == "type" {
			after[name] = "stdio"
		} else if strings.HasSuffix(name, "headers") {
			m.KeysIn = name
		} else if name != "transport" {
			target = fmt.Sprint(entry[name])
		}
	}
	headers, _ := entry[m.KeysIn].(object)
	parsed, err := url.Parse(target)
	switch {
	case err != nil || parsed.Host == "":
		return nil, nil, errors.New("it has neither a command nor a plain URL")
	case entry["type"] == "sse" || entry["transport"] == "sse" || strings.HasSuffix(parsed.Path, "/sse"):
		return nil, nil, errors.New("claw does not speak its SSE transport")
	case strings.Contains(fmt.Sprint(headers), "$") || entry["bearer_token_env_var"] != nil || entry["env_http_headers"] != nil:
		return nil, nil, errors.New("its headers come from the environment; give it an entry under mcp in claw.yaml")
	case len(headers) == 0 && address.Parse(target, "http")[0].Scope != call.ScopeLoopback, entry["oauth"] != nil:
		return nil, nil, errors.New("it may need a log-in, which only the host can do")
	}
	return after, []string{"--url", target}, nil
}

// restoreServers undoes moveServers, for the entries that still start claw.
func (p *Plan) restoreServers(name string, t Target) {
	moves := p.moves(movesFile(name, t))
	if len(moves) == 0 {
		return
	}
	file, doc, _ := serverLists(p, name, t)
	for _, m := range moves {
		entry, _ := doc.Get(m.Path...).(object)
		if !isBehindClaw(entry) {
			continue
		}
		values, _ := m.Before[m.KeysIn].(object)
		if later, ok := settings.Dig(entry, "env").(object); ok && m.KeysIn == "env" && values != nil {
			values = later // with what the person has changed since
		}
		for key, stored := range m.Keys {
			value, err := t.ReadKey(stored)
			if err != nil && p.err == nil {
				p.err = fmt.Errorf("the key %s of the MCP server %s cannot be put back: %w", key, m.Path[len(m.Path)-1], err)
			}
			values[key], m.Before[m.KeysIn] = value, values
			p.Keys = append(p.Keys, Key{key, stored, value})
		}
		p.fail(file, doc.Update(m.Before, m.Path...))
	}
	p.write(file, doc.String())
	p.write(movesFile(name, t), "")
}
