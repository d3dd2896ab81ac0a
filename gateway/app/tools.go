package app

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"claw/gateway"
	"claw/gateway/config"
	"claw/gateway/programs"
	"claw/gateway/skills"
	"claw/policies/actions"
	"claw/policies/actions/address"
	"claw/policies/call"
)

func (a *App) loadSkills() *skills.Set {
	user, _ := os.UserHomeDir() // without one, there is none to hide
	host := &skills.Host{Config: a.Config, Home: a.Home, UserHome: cmp.Or(user, string(a.Home))}
	for _, file := range slices.Concat([]string{a.Config.File, a.Config.Vault.TokenFile, a.Config.Vault.SecretIDFile, a.Config.Keyring.PasswordFile}, a.Config.Policies) {
		if file != "" {
			host.ClawFiles = append(host.ClawFiles, config.Real(file))
		}
	}
	return skills.Load(host)
}

// Bindings say which programs get which secrets.
func (a *App) Bindings() programs.Bindings {
	user, _ := os.UserHomeDir() // without one, only the system's folders count
	return programs.Bindings{Config: a.Config, UserHome: user}
}

func findSkill(set *skills.Set, name string) (gateway.Tool, error) {
	tool, err := set.Find(name)
	if err != nil {
		return gateway.Tool{}, err
	}
	declared := actions.Declaration{Schema: tool.Schema, Secrets: tool.Skill.Secrets, Confined: tool.Skill.Terms.Level != config.LevelHost}
	declared.Content, err = tool.Skill.Digest()
	return gateway.Tool{Name: tool.Name, Declared: declared, Runner: tool, Recheck: func() error {
		if now, err := tool.Skill.Digest(); err != nil || now != declared.Content {
			return gateway.ErrChanged
		}
		return nil
	}}, err
}

// currentSkill reads the skills anew, since a gateway may run for days.
func (a *App) currentSkill(name string) (gateway.Tool, error) { return findSkill(a.loadSkills(), name) }

// OpenTool finds a skill's tool, or starts the server of one named server__tool.
func (a *App) OpenTool(ctx context.Context, name string, warn func(string, ...any)) (_ gateway.Tool, closeIt func(), _ error) {
	serverName, toolName := call.SplitName(name)
	if serverName == "" {
		tool, err := a.currentSkill(name)
		return tool, func() {}, err
	}
	server, err := a.Server(serverName)
	if err != nil {
		return gateway.Tool{}, nil, err
	}
	tool, err := a.MCP(warn).OpenTool(ctx, *server, toolName)
	if err != nil {
		return gateway.Tool{}, nil, err
	}
	return gateway.Tool{Name: name, Declared: tool.Declared, Runner: tool}, tool.Close, nil
}

// A ToolInfo is a tool, or a skill or server that has none, as people see it.
type ToolInfo struct {
	Name string `json:"name"`
	// Skill is the skill's name as it is written.
	Skill       string `json:"skill,omitzero"`
	Server      string `json:"server,omitzero"`
	Description string `json:"description"`
	Format      string `json:"format"`
	Folder      string `json:"folder,omitzero"`
	Level       string `json:"level,omitzero"`
	// Network is where a skill may connect: any, none, or its hosts.
	Network     string   `json:"network,omitzero"`
	Permissions []string `json:"permissions"`
	Secrets     []string `json:"secrets"`
	// Problems keep it from running, and Notes may.
	Problems []string `json:"problems"`
	Notes    []string `json:"notes"`
}

// Tools lists every tool. It starts each MCP server to ask it.
func (a *App) Tools(ctx context.Context) (all []ToolInfo) {
	tools, _ := a.Skills().Tools() // each skill tells its own
	for _, s := range a.Skills().Skills {
		info, before := describeSkill(s), len(all)
		for _, t := range tools {
			if info.Name, info.Description = t.Selector, t.Description; t.Skill == s {
				all = append(all, info)
			}
		}
		if info.Name, info.Description = s.Name, s.Description; len(all) == before {
			all = append(all, info)
		}
	}
	for _, entry := range a.Skills().Strays {
		all = append(all, ToolInfo{Name: entry, Problems: []string{a.Config.StraySandbox(entry, "; correct the name").Error()}})
	}
	for _, server := range a.Servers() {
		info := ToolInfo{Name: server.Name, Server: server.Name, Format: "mcp", Secrets: server.Secrets}
		listed, err := a.MCP(func(string, ...any) {}).ListTools(ctx, server)
		if err != nil {
			info.Problems = []string{err.Error()}
			all = append(all, info)
		}
		for _, t := range listed {
			info.Name, info.Description = server.Name+"__"+t.Name, t.Description
			all = append(all, info)
		}
	}
	return all
}

// describeNetwork words the skill's own list and the operator's. A host must be in both.
func describeNetwork(s *skills.Skill) string {
	var lists []string
	for _, hosts := range [][]address.Pattern{s.Wants.Hosts, s.Terms.Hosts} {
		if hosts == nil || s.Terms.Level == config.LevelHost { // no proxy enforces them there
			continue
		} else if len(hosts) == 0 {
			return "none"
		}
		var names []string
		for _, host := range hosts {
			names = append(names, host.String())
		}
		lists = append(lists, strings.Join(names, ", "))
	}
	return cmp.Or(strings.Join(lists, " within "), "any")
}

func describeSkill(s *skills.Skill) ToolInfo {
	info := ToolInfo{Skill: s.Title, Format: s.Format, Folder: s.Dir, Level: s.Terms.Level, Permissions: s.Wants.Permissions, Secrets: s.Secrets}
	for _, host := range s.Wants.Hosts {
		info.Permissions = append(info.Permissions, "network "+host.String())
	}
	problems, notes := s.Lacks(), slices.Concat(s.Warnings, s.LacksSecrets())
	if _, err := s.Tools(); err != nil {
		problems = []error{err}
	} else if s.Format == skills.FormatInstructions { // the agent runs its programs, elsewhere
		problems, notes, info.Level = nil, append(notes, problems...), ""
	} else {
		info.Network = describeNetwork(s)
	}
	if s.Wants.Files && info.Level == config.LevelSandboxed {
		notes = append(notes, fmt.Errorf("it asks for your files, and gets none; to give it the project's, add to claw.yaml: sandbox: {%s: workspace}", s.Name))
	}
	for list, errs := range map[*[]string][]error{&info.Problems: problems, &info.Notes: notes} {
		for _, err := range errs {
			*list = append(*list, err.Error())
		}
	}
	return info
}
