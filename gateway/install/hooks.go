package install

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"claw/gateway/install/settings"
)

type object = map[string]any

// timeoutSeconds is well over the time in which claw-hook always answers.
const timeoutSeconds = 30

// hookPaths returns where claw's entries are in an event's list: directly in it,
// or in one of its groups.
func hookPaths(doc *settings.JSON, event string) (paths [][]string) {
	for i, item := range doc.List("hooks", event) {
		at := []string{"hooks", event, settings.Index(i)}
		if isOurs(settings.Dig(item, "command")) || isOurs(settings.Dig(item, "bash")) {
			paths = append(paths, at)
		}
		group, _ := settings.Dig(item, "hooks").([]any)
		for j, hook := range group {
			if isOurs(settings.Dig(hook, "command")) && len(group) == 1 {
				paths = append(paths, at)
			} else if isOurs(settings.Dig(hook, "command")) {
				paths = append(paths, append(slices.Clone(at), "hooks", settings.Index(j)))
			}
		}
	}
	return paths
}

// setHook leaves an event's list with exactly that entry of claw's, or with none.
func setHook(doc *settings.JSON, event string, entry object, install bool) error {
	paths := hookPaths(doc, event)
	if install && len(paths) == 1 && len(paths[0]) == 3 {
		return doc.Set(entry, paths[0]...)
	}
	for _, path := range slices.Backward(paths) {
		if err := doc.Delete(path...); err != nil {
			return err
		}
	}
	if install {
		return doc.Append(entry, "hooks", event)
	}
	return nil
}

// group is the entry that Claude Code, Codex and Gemini CLI share: one hook for every tool.
func group(hook object) object {
	hook["type"] = "command"
	return object{"matcher": "*", "hooks": []any{hook}}
}

// commandIn returns the command of claw's entry for an event, or "".
func commandIn(doc *settings.JSON, event string) string {
	for _, path := range hookPaths(doc, event) {
		for _, rest := range [][]string{{"command"}, {"bash"}, {"hooks", "0", "command"}} {
			if command, ok := doc.Get(slices.Concat(path, rest)...).(string); ok {
				return command
			}
		}
	}
	return ""
}

// narrowed reports a matcher that someone has changed to leave tools out.
func narrowed(doc *settings.JSON, file, event string) []Finding {
	for _, path := range hookPaths(doc, event) {
		if matcher := doc.Get(append(path[:3:3], "matcher")...); matcher != nil && matcher != "*" && matcher != "" {
			return []Finding{problem("run claw install again", "claw's hook in %s matches only %v", file, matcher)}
		}
	}
	return nil
}

// offSwitches reports each file in which a setting has the value that stops hooks.
func offSwitches(p *Plan, files []string, off any, path ...string) (findings []Finding) {
	for _, file := range slices.Compact(files) {
		if p.json(file).Get(path...) == off {
			findings = append(findings, problem("remove that setting", "%s is %v in %s, which stops the hook", strings.Join(path, "."), off, file))
		}
	}
	return findings
}

type claudeCode struct{}

func (claudeCode) dir(t Target) string { return t.folder("CLAUDE_CONFIG_DIR", ".claude") }

func (h claudeCode) file(t Target) string {
	return t.pick(filepath.Join(h.dir(t), "settings.json"), "/etc/claude-code/managed-settings.json")
}

func (h claudeCode) check(p *Plan, t Target) {
	p.json(h.file(t)) // which names a broken file's fault more exactly
	p.strict(h.file(t), strings.TrimPrefix(p.read(h.file(t)), "\ufeff"))
}

func (h claudeCode) change(p *Plan, t Target, install bool) {
	if install {
		h.check(p, t)
	}
	p.editJSON(h.file(t), func(doc *settings.JSON) error {
		command := t.hookCommand("claude-code")
		after := group(object{"command": command, "timeout": timeoutSeconds})
		return errors.Join(
			setHook(doc, "PreToolUse", group(object{"command": command, "timeout": timeoutSeconds, "onFailure": "block"}), install),
			setHook(doc, "PostToolUse", after, install), setHook(doc, "PostToolUseFailure", after, install))
	})
}

func (h claudeCode) command(p *Plan, t Target) string {
	return commandIn(p.json(h.file(t)), "PreToolUse")
}

func (h claudeCode) bypasses(p *Plan, t Target, project string) []Finding {
	h.check(p, t)
	findings := narrowed(p.json(h.file(t)), h.file(t), "PreToolUse")
	if t.Managed {
		return append(findings, offSwitches(p, []string{h.file(t)}, true, "disableAllHooks")...)
	}
	files := []string{h.file(t), filepath.Join(project, ".claude", "settings.json"), filepath.Join(project, ".claude", "settings.local.json")}
	t.Managed = true
	return slices.Concat(findings, offSwitches(p, append(files, h.file(t)), true, "disableAllHooks"), offSwitches(p, []string{h.file(t)}, true, "allowManagedHooksOnly"),
		[]Finding{note("claw install claude-code --managed", "a project's disableAllHooks, --bare and --safe-mode would stop this hook")})
}

type gemini struct{}

func (gemini) dir(t Target) string { return filepath.Join(t.folder("GEMINI_CLI_HOME", ""), ".gemini") }

func (h gemini) file(t Target) string {
	return t.pick(filepath.Join(h.dir(t), "settings.json"), "/etc/gemini-cli/settings.json")
}

func (h gemini) change(p *Plan, t Target, install bool) {
	p.editJSON(h.file(t), func(doc *settings.JSON) error {
		entry := group(object{"command": t.hookCommand("gemini") + orBlock, "timeout": 1000 * timeoutSeconds})
		err := errors.Join(setHook(doc, "BeforeTool", entry, install), setHook(doc, "AfterTool", entry, install))
		if t.Managed && install { // it wins over a project's false
			err = errors.Join(err, doc.Set(true, "hooksConfig", "enabled"))
		} else if t.Managed && doc.Get("hooks") == nil && doc.Get("hooksConfig", "enabled") == true {
			err = errors.Join(err, doc.Delete("hooksConfig", "enabled"))
		}
		return err
	})
	if install {
		p.Notes = append(p.Notes, "Gemini CLI runs no hook in a folder that you have not trusted.")
	}
}

func (h gemini) command(p *Plan, t Target) string { return commandIn(p.json(h.file(t)), "BeforeTool") }

func (h gemini) bypasses(p *Plan, t Target, project string) []Finding {
	files := []string{h.file(t), filepath.Join(h.dir(t), "settings.json"), filepath.Join(project, ".gemini", "settings.json")}
	findings := narrowed(p.json(h.file(t)), h.file(t), "BeforeTool")
	if !t.Managed {
		findings = append(findings, offSwitches(p, files, false, "hooksConfig", "enabled")...)
	}
	for _, file := range slices.Compact(files) {
		if slices.ContainsFunc(p.json(file).List("hooksConfig", "disabled"), isOurs) {
			findings = append(findings, problem("remove it from that list", "hooksConfig.disabled in %s lists claw's hook", file))
		}
	}
	folders, _ := p.json(filepath.Join(h.dir(t), "trustedFolders.json")).Get().(object)
	if p.json(files[1]).Get("security", "folderTrust", "enabled") != false && !h.trusts(folders, project) {
		findings = append(findings, note("trust the folder when Gemini CLI asks", "%s is not a trusted folder, and no hook runs in one", project))
	}
	return findings
}

// trusts follows the longest entry that covers the project.
func (gemini) trusts(folders object, project string) (trusted bool) {
	longest := ""
	for entry, trust := range folders {
		folder := entry
		if trust == "TRUST_PARENT" {
			folder = filepath.Dir(entry)
		}
		if len(entry) > len(longest) && strings.HasPrefix(project+"/", strings.TrimSuffix(folder, "/")+"/") {
			longest, trusted = entry, trust != "DO_NOT_TRUST"
		}
	}
	return trusted
}

// cursor and copilot follow their documentation, and have not been run.
type cursor struct{}

const fromDocumentation = "This host's contract comes from its documentation, and has not been tried against the program. Check with claw doctor that calls arrive."

func (cursor) dir(t Target) string { return filepath.Join(t.UserHome, ".cursor") }

func (h cursor) file(t Target) string {
	return t.pick(filepath.Join(h.dir(t), "hooks.json"), "/etc/cursor/hooks.json")
}

func (h cursor) change(p *Plan, t Target, install bool) {
	command := t.hookCommand("cursor")
	changeVersioned(p, h.file(t), object{"command": command, "timeout": timeoutSeconds, "failClosed": true}, object{"command": command, "timeout": timeoutSeconds}, install)
}

// changeVersioned edits the form of file that Cursor and Copilot share.
func changeVersioned(p *Plan, file string, before, after object, install bool) {
	p.editJSON(file, func(doc *settings.JSON) error {
		var err error
		if install && doc.Get("version") == nil {
			err = doc.Set(1, "version")
		}
		err = errors.Join(err, setHook(doc, "preToolUse", before, install), setHook(doc, "postToolUse", after, install))
		if rest, _ := doc.Get().(object); !install && len(rest) == 1 {
			err = errors.Join(err, doc.Delete("version"))
		}
		return err
	})
	if install {
		p.Notes = append(p.Notes, fromDocumentation)
	}
}

func (h cursor) command(p *Plan, t Target) string { return commandIn(p.json(h.file(t)), "preToolUse") }

func (h cursor) bypasses(p *Plan, t Target, _ string) []Finding {
	return narrowed(p.json(h.file(t)), h.file(t), "preToolUse")
}

type copilot struct{}

func (copilot) dir(t Target) string { return t.folder("COPILOT_HOME", ".copilot") }

func (h copilot) file(t Target) string {
	return t.pick(filepath.Join(h.dir(t), "hooks", "claw.json"), "/etc/github-copilot/policy.d/claw.json")
}

func (h copilot) change(p *Plan, t Target, install bool) {
	entry := object{"type": "command", "bash": t.hookCommand("copilot"), "timeoutSec": timeoutSeconds}
	changeVersioned(p, h.file(t), entry, entry, install)
}

func (h copilot) command(p *Plan, t Target) string { return commandIn(p.json(h.file(t)), "preToolUse") }

func (h copilot) bypasses(p *Plan, t Target, project string) []Finding {
	if t.Managed {
		return nil
	}
	files := []string{filepath.Join(h.dir(t), "settings.json")}
	for _, name := range []string{".github/copilot/settings.json", ".github/copilot/settings.local.json", ".claude/settings.json", ".claude/settings.local.json"} {
		files = append(files, filepath.Join(project, name))
	}
	return offSwitches(p, files, true, "disableAllHooks")
}
