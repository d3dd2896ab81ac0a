package install

import (
	"embed"
	"errors"
	"path/filepath"
	"slices"

	"claw/gateway/config"
	"claw/gateway/install/settings"
	"claw/policies/actions/shell"
)

//go:embed openclaw/index.js openclaw/package.json openclaw/openclaw.plugin.json
var plugin embed.FS

var pluginFiles = []string{"index.js", "package.json", "openclaw.plugin.json"}

// openClaw is guarded by a plugin, which claw keeps in its own folder.
type openClaw struct{}

func (openClaw) dir(t Target) string { return t.folder("OPENCLAW_STATE_DIR", ".openclaw") }

func (h openClaw) file(t Target) string {
	if file := t.Getenv("OPENCLAW_CONFIG_PATH"); filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(h.dir(t), "openclaw.json")
}

func pluginText(name string) string {
	text, _ := plugin.ReadFile("openclaw/" + name) // embedded
	return string(text)
}

func (h openClaw) change(p *Plan, t Target, install bool) {
	if t.Managed {
		p.err = errors.New("OpenClaw has no managed settings; leave out --managed")
		return
	}
	dir := config.Home(t.Gateway.Home).Plugin()
	// The plugin is in place before the configuration names it, and for as long.
	for _, name := range pluginFiles {
		if install {
			p.write(filepath.Join(dir, name), pluginText(name))
		}
	}
	p.editJSON(h.file(t), func(doc *settings.JSON) error {
		if settings.Dig(doc.Get("plugins"), "$include") != nil {
			return errors.New("1: plugins comes from an $include; move it into this file")
		}
		err := setMember(doc, dir, install, "plugins", "load", "paths")
		if install && (slices.Contains(doc.List("plugins", "deny"), "claw") || doc.Get("plugins", "entries", "claw", "enabled") == false) {
			p.Notes = append(p.Notes, "Your settings had claw's plugin switched off. It is on now.")
			err = errors.Join(err, setMember(doc, "claw", false, "plugins", "deny"))
		}
		if len(doc.List("plugins", "allow")) > 0 && (install || len(doc.List("plugins", "allow")) > 1) { // an empty list allows all
			err = errors.Join(err, setMember(doc, "claw", install, "plugins", "allow"))
		}
		return errors.Join(err, h.setEntry(doc, t, install))
	})
	for _, name := range pluginFiles {
		if !install {
			p.write(filepath.Join(dir, name), "")
		}
	}
	p.Notes = append(p.Notes, "If OpenClaw's gateway is running, restart it: openclaw gateway restart")
}

func (openClaw) setEntry(doc *settings.JSON, t Target, install bool) error {
	forwarding := []string{"approvals", "plugin"}
	// The entry remembers whether the forwarding is claw's to take away.
	ownsForwarding := doc.Get("plugins", "entries", "claw", "config", "ownsForwarding") == true || doc.Get(forwarding...) == nil
	if !install {
		err := doc.Delete("plugins", "entries", "claw")
		if rest, _ := doc.Get(forwarding...).(object); ownsForwarding && len(rest) == 2 {
			err = errors.Join(err, doc.Delete(forwarding...))
		}
		return err
	}
	err := doc.Set(object{"enabled": true, "config": object{
		"hook": t.argv("openclaw"), "socket": t.Gateway.Socket(), "userHome": t.UserHome, "ownsForwarding": ownsForwarding,
	}}, "plugins", "entries", "claw")
	if doc.Get(forwarding...) == nil {
		err = errors.Join(err, doc.Set(object{"enabled": true, "mode": "session"}, forwarding...))
	}
	return err
}

// setMember makes a list hold a value, or not.
func setMember(doc *settings.JSON, value string, present bool, path ...string) error {
	switch at := slices.Index(doc.List(path...), any(value)); {
	case present && at < 0:
		return doc.Append(value, path...)
	case !present && at >= 0:
		return doc.Delete(append(path, settings.Index(at))...)
	}
	return nil
}

func (h openClaw) command(p *Plan, t Target) string {
	var argv []string
	for _, arg := range p.json(h.file(t)).List("plugins", "entries", "claw", "config", "hook") {
		if text, ok := arg.(string); ok && !t.Managed {
			argv = append(argv, text)
		}
	}
	return shell.Quote(argv)
}

func (h openClaw) bypasses(p *Plan, t Target, _ string) []Finding {
	const again = "run claw install openclaw again"
	file, dir := h.file(t), config.Home(t.Gateway.Home).Plugin()
	doc := p.json(file)
	findings := slices.Concat(offSwitches(p, []string{file}, false, "plugins", "enabled"), offSwitches(p, []string{file}, false, "plugins", "entries", "claw", "enabled"))
	allowed := doc.List("plugins", "allow")
	if !slices.Contains(doc.List("plugins", "load", "paths"), any(dir)) || slices.Contains(doc.List("plugins", "deny"), "claw") || len(allowed) > 0 && !slices.Contains(allowed, "claw") {
		findings = append(findings, problem(again, "plugins.load, plugins.allow or plugins.deny in %s keeps claw's plugin from loading", file))
	}
	if slices.ContainsFunc(pluginFiles, func(name string) bool { return p.read(filepath.Join(dir, name)) != pluginText(name) }) {
		findings = append(findings, problem(again, "the plugin in %s is missing, changed or from another release", dir))
	}
	if doc.Get("approvals", "plugin", "enabled") != true {
		findings = append(findings, note(`set approvals.plugin to {enabled: true, mode: "session"} in `+file, "approval prompts are not forwarded to your chats"))
	}
	return findings
}
