package app

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"claw/audit"
	"claw/gateway"
	"claw/gateway/config"
	"claw/gateway/mcp"
	"claw/gateway/process"
	"claw/gateway/state"
	"claw/policies"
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
		return a.setup(g, cmp.Or(wait, time.Duration(a.Config.Approvals.Wait))), nil
	}
	return backend
}

// MCP returns a backend that can reach servers, and judges nothing.
func (s *Stores) MCP(warn func(string, ...any)) *mcp.Backend {
	return &mcp.Backend{Log: s.Log, DB: s.DB, Scrubber: s.Scrubber, Command: s.Command(), Warn: warn}
}

func (a *App) setup(g *gateway.Gateway, wait time.Duration) mcp.Setup {
	denied := policies.List{Tools: slices.Concat(a.Config.Deny, a.InForce.Deny)}.Matcher()
	hides := func(server, tool string) bool { return a.InForce.Mode != audit.Observe && denied(server, tool) }
	return mcp.Setup{
		Gateway: g, Wait: wait, Servers: a.Servers, Hides: hides,
		// Skills are loaded anew, since claw mcp may run for days.
		Skills: func() (all []mcp.Listed, problems []error) {
			tools, problems := a.loadSkills().Tools()
			for _, t := range tools {
				if !hides("", t.Name) {
					all = append(all, mcp.Listed{Name: t.Selector, Description: t.Description, Schema: t.Schema})
				}
			}
			return all, problems
		},
		Skill: a.currentSkill,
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
	var folders []string
	for _, word := range entry.Command {
		if word = word[strings.IndexByte(word, '=')+1:]; strings.HasPrefix(word, "~") {
			word = a.Config.Path(word)
		} else if !filepath.IsAbs(word) && word != "" {
			word = filepath.Join(entry.Cwd, word)
		}
		if info, err := os.Stat(word); err == nil && info.IsDir() {
			folders = append(folders, config.Real(word))
		}
	}
	return mcp.Server{
		Folders: folders, Name: name, Identity: identity, Version: state.Key(fmt.Sprint(name, entry, refs)),
		Command: entry.Command, Dir: entry.Cwd, URL: entry.URL, Secrets: slices.Sorted(maps.Keys(refs)),
		Prepare: func(ctx context.Context) (mcp.Access, error) {
			values, release, err := a.Keeper.Borrow(ctx, refs)
			if err != nil {
				return mcp.Access{}, err
			}
			return mcp.Access{Env: a.environment(entry, values), Header: a.headers(entry, values), Release: release}, nil
		},
	}
}

func (a *App) environment(entry config.Server, values map[string]string) []string {
	env := []string{} // nil would stand for all of claw's own
	for _, name := range slices.Concat(process.BasicVariables, entry.PassEnv) {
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
