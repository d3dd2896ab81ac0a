package install

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"claw/gateway/config"
	"claw/gateway/install/settings"
)

// codex skips, without a word, a hook whose hash the user's config.toml does not trust.
type codex struct{}

// codexEvents pair each event's two spellings.
var codexEvents = [][2]string{{"PreToolUse", "pre_tool_use"}, {"PostToolUse", "post_tool_use"}}

// dir is spelt as Codex spells it in the key of a trusted hook: it follows links in the variable alone.
func (codex) dir(t Target) string {
	if dir := t.Getenv("CODEX_HOME"); filepath.IsAbs(dir) {
		return config.Real(dir)
	}
	return filepath.Join(t.UserHome, ".codex")
}

func (h codex) hooksFile(t Target) string { return filepath.Join(h.dir(t), "hooks.json") }

func (h codex) configFile(t Target) string {
	return t.pick(filepath.Join(h.dir(t), "config.toml"), "/etc/codex/requirements.toml")
}

func (h codex) change(p *Plan, t Target, install bool) {
	command, config := t.hookCommand("codex")+orBlock, p.toml(h.configFile(t))
	before := config.String()
	config.Reset()
	var hooks *settings.JSON
	if !t.Managed {
		if install {
			p.strict(h.hooksFile(t), p.read(h.hooksFile(t)))
		}
		hooks = p.editJSON(h.hooksFile(t), func(doc *settings.JSON) error {
			entry := group(object{"command": command, "timeout": timeoutSeconds})
			return errors.Join(h.setHook(doc, codexEvents[0][0], entry, install), h.setHook(doc, codexEvents[1][0], entry, install))
		})
	}
	if install {
		// What is typed into a terminal never reaches a hook, so Codex gets none.
		p.fail(h.configFile(t), errors.Join(config.Set(true, "features", "hooks"), config.Set(false, "features", "unified_exec_tty")))
		p.Notes = append(p.Notes, "Codex's interactive terminals are off, since no hook sees what is typed into one.")
	}
	for _, event := range codexEvents {
		if install && t.Managed {
			p.fail(h.configFile(t), config.Add("[[hooks."+event[0]+"]]", `matcher = "*"`, "[[hooks."+event[0]+".hooks]]",
				`type = "command"`, "command = "+settings.Literal(command), "timeout = "+settings.Literal(timeoutSeconds)))
		} else if install {
			key, hash := h.trust(t, hooks, event)
			p.fail(h.configFile(t), config.Set(hash, "hooks", "state", key, "trusted_hash"))
			if config.Get("hooks", "state", key, "enabled") == false {
				p.fail(h.configFile(t), config.Set(true, "hooks", "state", key, "enabled"))
			}
		}
	}
	if config.String() != before {
		p.write(h.configFile(t), config.String())
	}
}

// setHook leaves an empty group where claw's was, if others follow it: Codex
// trusts a hook by its place in the list.
func (codex) setHook(doc *settings.JSON, event string, entry object, install bool) error {
	for _, path := range hookPaths(doc, event) {
		if !install && len(path) == 3 && path[2] != settings.Index(len(doc.List("hooks", event))-1) {
			return doc.Set(object{"hooks": []any{}}, path...)
		}
	}
	return setHook(doc, event, entry, install)
}

// trust returns the key and the hash by which Codex knows claw's hook for an event.
func (h codex) trust(t Target, hooks *settings.JSON, event [2]string) (key, hash string) {
	paths := hookPaths(hooks, event[0])
	if len(paths) == 0 {
		return "", ""
	}
	at := append(paths[0], "hooks", "0")[:5]
	hook, _ := hooks.Get(at...).(object)
	normal := object{"async": false}
	maps.Copy(normal, hook)
	identity := object{"event_name": event[1], "matcher": hooks.Get(append(at[:3:3], "matcher")...), "hooks": []any{normal}}
	text, _ := json.Marshal(identity, json.Deterministic(true)) // it came from JSON
	return fmt.Sprintf("%s:%s:%s:%s", h.hooksFile(t), event[1], at[2], at[4]), fmt.Sprintf("sha256:%x", sha256.Sum256(text))
}

func (h codex) command(p *Plan, t Target) string {
	if !t.Managed {
		return commandIn(p.json(h.hooksFile(t)), "PreToolUse")
	}
	text, _ := json.Marshal(object{"hooks": p.toml(h.configFile(t)).Get("hooks")}) // without one, no hook is found
	doc, err := settings.ParseJSON(string(text))
	if err != nil {
		return ""
	}
	return commandIn(doc, "PreToolUse")
}

func (h codex) bypasses(p *Plan, t Target, project string) (findings []Finding) {
	const again = "run claw install codex again"
	config := p.toml(h.configFile(t))
	if config.Get("features", "unified_exec_tty") != false {
		findings = append(findings, problem(again, "terminals are on in %s, and no hook sees what is typed into one", h.configFile(t)))
	}
	if t.Managed {
		if config.Get("features", "hooks") != true {
			findings = append(findings, problem(again+" --managed", "%s does not pin features.hooks, so any project can switch hooks off", h.configFile(t)))
		}
		return findings
	}
	p.strict(h.hooksFile(t), p.read(h.hooksFile(t)))
	hooks := p.json(h.hooksFile(t))
	for _, event := range codexEvents {
		key, hash := h.trust(t, hooks, event)
		if config.Get("hooks", "state", key, "trusted_hash") != hash || config.Get("hooks", "state", key, "enabled") == false {
			findings = append(findings, problem(again, "Codex skips claw's %s hook: it is not trusted, or not enabled, in %s", event[0], h.configFile(t)))
		}
	}
	for _, file := range []string{h.configFile(t), filepath.Join(project, ".codex", "config.toml")} {
		if p.toml(file).Get("features", "hooks") == false {
			findings = append(findings, problem("remove that setting, or use claw install codex --managed", "features.hooks is false in %s, which stops the hook", file))
		}
	}
	return append(findings, narrowed(hooks, h.hooksFile(t), "PreToolUse")...)
}
