package app

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"claw/gateway"
	"claw/gateway/config"
	"claw/gateway/mcp"
	"claw/gateway/state"
	"claw/policies"
	"claw/policies/actions"
	"claw/policies/call"
	"claw/policies/document"
	"claw/secrets"
)

// MCP returns what the MCP gateway needs. A wait of zero is the configured one.
func (l *Live) MCP(wait time.Duration, warn func(string, ...any)) *mcp.Backend {
	backend := l.Stores.MCP(warn)
	backend.Current = func() (mcp.Setup, error) {
		a, g, err := l.Current()
		if err != nil {
			return mcp.Setup{}, fmt.Errorf("claw has no working policy (%w); the user must mend it", err)
		}
		if notice := l.notice("mcp"); notice != "" {
			warn("%s", notice)
		}
		if wait != 0 {
			return a.setup(g, wait), nil
		}
		return a.setup(g, time.Duration(a.Config.Approvals.Wait)), nil
	}
	return backend
}

// MCP returns a backend that can reach servers, and judges nothing.
func (s *Stores) MCP(warn func(string, ...any)) *mcp.Backend {
	return &mcp.Backend{Log: s.Log, DB: s.DB, Scrubber: s.Scrubber, Command: s.Command(), Warn: warn}
}

func (a *App) setup(g *gateway.Gateway, wait time.Duration) mcp.Setup {
	return mcp.Setup{
		Gateway: g, Wait: wait, Servers: a.Servers,
		Hides: func(server, tool string) bool {
			return !g.Observe && len(a.Config.Deny) > 0 && policies.List{Tools: a.Config.Deny}.Matches(server, tool)
		},
		Skills: func() (all []mcp.Skill, problems []error) {
			set := a.loadSkills() // anew, since claw mcp may run for days
			for _, name := range set.Names() {
				if skill, err := set.Find(name); err == nil {
					all = append(all, mcp.Skill{Name: name, Description: skill.Description, Schema: skill.Schema})
				}
			}
			return all, slices.Collect(maps.Values(set.Problems))
		},
		Skill: func(name string) (gateway.Runner, actions.Declaration, error) { return a.skillIn(a.loadSkills(), name) },
	}
}

// Servers lists the configured MCP servers.
func (a *App) Servers() (servers []mcp.Server) {
	for _, name := range slices.Sorted(maps.Keys(a.Config.MCP)) {
		entry, refs := a.Config.MCP[name], map[string]secrets.Ref{}
		for _, secret := range a.Config.SecretsOf(name) {
			refs[secret] = *a.Config.Secrets[secret].From
		}
		entry.Cwd, entry.Command = a.Config.Path(entry.Cwd), slices.Clone(entry.Command)
		for i, word := range entry.Command {
			if strings.HasPrefix(word, "~/") || strings.HasPrefix(word, "./") || strings.HasPrefix(word, "../") || i == 0 && strings.Contains(word, "/") {
				entry.Command[i] = config.Absolute(a.Config.Path(word)) // never in the working folder, which an agent can write
			}
		}
		servers = append(servers, a.NewServer(name, name, entry, refs))
	}
	return servers
}

// Server finds a configured MCP server.
func (a *App) Server(name string) (*mcp.Server, error) {
	servers := a.Servers()
	if at := slices.IndexFunc(servers, func(s mcp.Server) bool { return s.Name == name }); at >= 0 {
		return &servers[at], nil
	} else if len(servers) == 0 {
		return nil, fmt.Errorf("there is no server %q; add it under mcp in %s", name, a.Config.File)
	}
	return nil, fmt.Errorf("there is no server %q; %s", name, document.Suggest(name, slices.Sorted(maps.Keys(a.Config.MCP))))
}

// NewServer describes a server that gets the secrets in refs.
func (a *App) NewServer(name, identity string, entry config.Server, refs map[string]secrets.Ref) mcp.Server {
	return mcp.Server{
		Name: name, Identity: identity, Version: state.Key(fmt.Sprint(name, entry, refs)),
		Command: entry.Command, Dir: entry.Cwd, URL: entry.URL, Secrets: slices.Sorted(maps.Keys(refs)),
		Prepare: func(ctx context.Context) (env []string, header http.Header, err error) {
			values := map[string]string{}
			for secret, ref := range refs {
				if values[secret], err = a.Keeper.Get(ctx, secret, ref); err != nil {
					return nil, nil, err
				}
			}
			return a.environment(entry, values), a.headers(entry, values), nil
		},
	}
}

// basicVariables are all that a server inherits unasked.
var basicVariables = []string{"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "LC_ALL", "TZ", "TMPDIR"}

func (a *App) environment(entry config.Server, values map[string]string) []string {
	env := []string{} // nil would stand for all of claw's own
	for _, name := range slices.Concat(basicVariables, entry.PassEnv) {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+a.noted(name, value))
		}
	}
	for name, value := range values {
		env = append(env, name+"="+value)
	}
	for name, value := range entry.Env {
		env = append(env, name+"="+a.expand(name, value, values))
	}
	return env
}

func (a *App) headers(entry config.Server, values map[string]string) http.Header {
	header := http.Header{}
	if len(entry.References()) == 0 {
		for _, only := range values {
			header.Set("Authorization", "Bearer "+only)
		}
	}
	for name, value := range entry.Headers {
		header.Set(name, a.expand(name, value, values))
	}
	return header
}

func (a *App) expand(name, text string, values map[string]string) string {
	if !config.Reference().MatchString(text) {
		return a.noted(name, text)
	}
	return config.Reference().ReplaceAllStringFunc(text, func(reference string) string { return values[reference[2:len(reference)-1]] })
}

// noted has the scrubber hide a key that a server is given in plain text.
func (a *App) noted(name, value string) string {
	if secrets.IsKey(name, value) {
		a.Scrubber.Know(name, strings.TrimPrefix(value, "Bearer "))
	}
	return value
}

// A Tool is a skill, or an MCP server's tool, that is ready to run.
type Tool struct {
	gateway.Runner
	Close func()
}

// OpenTool finds a skill, or starts the server of a tool named server__tool.
func (a *App) OpenTool(ctx context.Context, name string, warn func(string, ...any)) (Tool, actions.Declaration, error) {
	serverName, toolName := call.SplitName(name)
	if serverName == "" || a.Skills().Has(name) {
		skill, declared, err := a.Skill(name)
		return Tool{skill, func() {}}, declared, err
	}
	server, err := a.Server(serverName)
	if err != nil {
		return Tool{}, actions.Declaration{}, err
	}
	tool, err := a.MCP(warn).OpenTool(ctx, *server, toolName)
	if err != nil {
		return Tool{}, actions.Declaration{}, err
	}
	return Tool{tool, tool.Close}, tool.Declared, nil
}
