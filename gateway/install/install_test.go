package install_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"claw/gateway/install"
	"claw/gateway/install/settings"
	"claw/gateway/wire"
)

func target(t *testing.T, managed bool) install.Target {
	root := t.TempDir()
	return install.Target{
		Gateway: wire.Gateway{Home: root + "/it's claw"}, UserHome: root + "/home", Hook: "/opt/claw/claw-hook",
		Managed: managed, Root: root, Getenv: func(string) string { return "" },
	}
}

func apply(t *testing.T, host string, target install.Target, adding bool) int {
	t.Helper()
	plan, err := install.NewPlan(host, target, adding)
	if err == nil {
		err = plan.Apply()
	}
	if err != nil {
		t.Fatal(err)
	}
	return len(plan.Changes)
}

func write(t *testing.T, file, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil || os.WriteFile(file, []byte(text), 0o640) != nil {
		t.Fatal(file, err)
	}
}

func read(file string) string {
	text, _ := os.ReadFile(file)
	return string(text)
}

func TestInstallThenUninstallLeavesTheFileAsItWas(t *testing.T) {
	const commented = "{\n\t// mine\n\t\"model\": \"a\", /* b */\n\t\"hooks\": {\n\t\t\"PreToolUse\": [\n\t\t\t{\"matcher\": \"Bash\", \"hooks\": [{\"command\": \"mine\"}]} // c\n\t\t]\n\t}\n}\n"
	claude := strings.NewReplacer("\t// mine\n", "", " /* b */", "", " // c", "").Replace(commented)
	for _, c := range []struct {
		host, file, text string
		managed          bool
	}{
		{"claude-code", "home/.claude/settings.json", claude, false},
		{"claude-code", "home/.claude/settings.json", "\ufeff" + strings.ReplaceAll(claude, "\n", "\r\n"), false},
		{"claude-code", "home/.claude/settings.json", `{"model":"a"}`, false},
		{"claude-code", "etc/claude-code/managed-settings.json", "", true},
		{"gemini", "home/.gemini/settings.json", commented, false},
		{"gemini", "etc/gemini-cli/settings.json", "", true},
		{"cursor", "home/.cursor/hooks.json", "{\n  \"version\": 1,\n  \"hooks\": {\n    \"stop\": [{\"command\": \"mine\"}]\n  }\n}\n", false},
		{"copilot", "etc/github-copilot/policy.d/claw.json", "", true},
		{"codex", "home/.codex/config.toml", "# mine\nmodel = 'a'\n\n[features]\nhooks = false # off\n\n[other]\nb = 1\n", false},
		{"codex", "home/.codex/config.toml", "features.plugins = false\r\n[other]\r\nb = 1\r\n", false},
		{"codex", "home/.codex/config.toml", "\ufeff[features]\nfoo = true\n", false},
		{"codex", "etc/codex/requirements.toml", "a = 1\n", true},
		{"openclaw", "home/.openclaw/openclaw.json", "// mine\n{\n  plugins: {\n    allow: ['a',],\n  }, // b\n  port: 0x10,\n}\n", false},
		{"openclaw", "home/.openclaw/openclaw.json", "{approvals: {plugin: {enabled: true, mode: 'session'}}}", false},
	} {
		target := target(t, c.managed)
		file := filepath.Join(target.Root, c.file)
		if c.text != "" {
			write(t, file, c.text)
		}
		apply(t, c.host, target, true)
		installed := read(file)
		if again, problems := apply(t, c.host, target, true), install.Bypasses(c.host, target, target.Root); again != 0 || len(problems) > 0 || !strings.Contains(installed, "claw") {
			t.Errorf("%s: %d more changes, problems %v, in:\n%s", c.file, again, problems, installed)
		}
		if info, _ := os.Stat(file); c.text != "" && info.Mode().Perm() != 0o640 || c.text == "" && info.Mode().Perm() != 0o644 {
			t.Errorf("%s has mode %v", c.file, info.Mode())
		}
		if apply(t, c.host, target, false); read(file) != c.text {
			t.Errorf("%s was\n%s\nand is now\n%s", c.file, c.text, read(file))
		}
	}
}

func TestABrokenFileIsLeftAlone(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"a\": 1\n\"b\": 2}": "settings.json:3: a comma", "{\n\"hooks\": []}": "settings.json:2: hooks must be an object",
		"{\n\"a\": 1,}": "settings.json:2: the host ignores this file", "// mine\n{}": "settings.json:1: the host ignores this file",
	} {
		target := target(t, false)
		write(t, target.UserHome+"/.claude/settings.json", text)
		if _, err := install.NewPlan("claude-code", target, true); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAByteOrderMarkInCodexsHooksIsNamed(t *testing.T) {
	target := target(t, false)
	write(t, target.UserHome+"/.codex/hooks.json", "\ufeff{}")
	if _, err := install.NewPlan("codex", target, true); err == nil || !strings.Contains(err.Error(), "byte order mark") {
		t.Errorf("got %v", err)
	}
}

func TestBypassesAreNamed(t *testing.T) {
	for _, c := range []struct{ host, file, text, want string }{
		{"claude-code", "app/.claude/settings.local.json", `{"disableAllHooks": true}`, "disableAllHooks is true"},
		{"claude-code", "etc/claude-code/managed-settings.json", `{"allowManagedHooksOnly": true}`, "allowManagedHooksOnly"},
		{"codex", "home/.codex/config.toml", "features.unified_exec_tty = false", "not trusted"},
		{"codex", "app/.codex/config.toml", "[features]\nhooks = false", "features.hooks is false"},
		{"gemini", "app/.gemini/settings.json", `{"hooksConfig": {"enabled": false}}`, "hooksConfig.enabled is false"},
		{"copilot", "app/.github/copilot/settings.json", `{"disableAllHooks": true}`, "disableAllHooks"},
		{"openclaw", "it's claw/openclaw/index.js", "throw 1", "missing, changed"},
	} {
		target := target(t, false)
		apply(t, c.host, target, true)
		write(t, filepath.Join(target.Root, c.file), c.text)
		if found := install.Bypasses(c.host, target, target.Root+"/app"); len(found) == 0 || !strings.Contains(found[0].Message, c.want) || found[0].Fix == "" {
			t.Errorf("%s: got %v", c.file, found)
		}
	}
}

func FuzzSettings(f *testing.F) {
	f.Add("// a\n{b: ['c', 1,], /* d */ \"e\": {f: 0x1} // g\n}")
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := settings.ParseJSON(text)
		if err != nil || doc.Get("new") != nil || strings.Contains(text, "new") {
			return
		}
		before, _ := doc.Get().(map[string]any)
		if err := doc.Append("x", "new", "list"); err != nil || len(doc.List("new", "list")) != 1 {
			t.Fatalf("%q: %v", doc, err)
		}
		err = doc.Delete("new", "list", "0")
		if after, _ := doc.Get().(map[string]any); err != nil || len(after) != len(before) {
			t.Fatalf("%q became %q: %v", text, doc, err)
		}
	})
}

func TestLinkedSettings(t *testing.T) {
	target := target(t, false)
	link, file := target.UserHome+"/.claude/settings.json", target.Root+"/dotfile"
	write(t, target.UserHome+"/.claude/other", "")
	if err := os.Symlink(file, link); err != nil {
		t.Fatal(err)
	}
	if _, err := install.NewPlan("claude-code", target, true); err == nil || !strings.Contains(err.Error(), "link to nothing") {
		t.Errorf("got %v", err)
	}
	write(t, file, "{}\n")
	if apply(t, "claude-code", target, true); !strings.Contains(read(file), `"onFailure": "block"`) {
		t.Error(read(file))
	}
	apply(t, "claude-code", target, false)
	if to, _ := os.Readlink(link); to != file || strings.TrimSpace(read(file)) != "{}" {
		t.Errorf("the link leads to %q, which holds %q", to, read(file))
	}
}

func TestCodexHooksKeepTheirPlace(t *testing.T) {
	target := target(t, false)
	file := target.UserHome + "/.codex/hooks.json"
	apply(t, "codex", target, true)
	doc, _ := settings.ParseJSON(read(file))
	_ = doc.Append(map[string]any{"matcher": "mine"}, "hooks", "PreToolUse")
	write(t, file, doc.String())
	apply(t, "codex", target, false)
	if doc, _ = settings.ParseJSON(read(file)); doc.Get("hooks", "PreToolUse", "1", "matcher") != "mine" || strings.Contains(read(file), "claw") {
		t.Error(read(file))
	}
}
