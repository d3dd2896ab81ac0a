package skills

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"claw/gateway/config"
)

const head = "---\nname: w\ninput_schema: {}\n"

// load reads claw.yaml and one skill, whose folder is named folder.
func load(t *testing.T, yaml, file, text string) (*Skill, error) {
	home := t.TempDir()
	for path, text := range map[string]string{"claw.yaml": yaml, "skills/folder/" + file: text, "skills/folder/main.py": ""} {
		if path = filepath.Join(home, path); os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	c, err := config.Load(config.Home(home), "")
	if err != nil {
		return nil, err
	}
	s := Load(&Host{Config: c, Home: config.Home(home), UserHome: home}).Skills[0]
	return s, s.Err
}

func refused(t *testing.T, input string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%q: got %v, want %s", input, err, want)
	}
}

func TestLimitsAreKept(t *testing.T) {
	for file, texts := range map[string][]string{
		"SKILL.md": {
			"network: []", "network: false", "network : []", `"network": []`, "permissions: {network: []}", "permissions:\n- network: []",
			"note: Use when: x\nnetwork: []", "network: []\nnote: Use when: x\n  and: y", "network: true\npermissions: {network: []}",
			"network: []\nrequirements: x\nrequires: x\noutput_schema: {}\nextra: x\nframework: x\nnote: x",
			"network: []\nnote: a: b\nmetadata: {\n  permissions: 'x', // c: d: {\n}",
		},
		"skill.yaml":    {"network: []", "permissions: {}", "permissions: {network: []}"},
		"manifest.json": {`{"entry": "main.py", "network": []}`},
	} {
		for _, text := range texts {
			if file == "SKILL.md" {
				text = head + text + "\n---\n"
			}
			if s, err := load(t, "", file, text); err != nil || s.Wants.Hosts == nil || len(s.Wants.Hosts) > 0 {
				t.Errorf("%q: %v, %v", text, s.Wants.Hosts, err)
			}
		}
	}
	s, err := load(t, "", "SKILL.md", head+"permissions: [files.read]\nmetadata: {openclaw: {Requires: {Env: [A]}}}\n---\n")
	if err != nil || !s.Wants.ReadOnly || len(s.Wants.Variables) != 1 {
		t.Errorf("%+v, %v", s.Wants, err)
	}
}

func TestUnclearLimitsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"Network: []": `:4: unknown key "Network"; did you mean "network"?`, "networks: []": ":4: unknown key", "netwrok: []": ":4: unknown key",
		"Require_Env: [A]": ":4: unknown key", "requireEnv: [A]": ":4: unknown key", "Entry: a.py": ":4: unknown key", "Metadata: {}": ":4: unknown key",
		"Permissions: {network: []}": ":4: unknown key", "permissions:\n  Network: []": ":5: unknown key", "note: a: b\nNetwork: []": ":5: unknown key",
		"network:": ":4: network has no value", "permissions:\n  network:": ":5: network has no value",
		"network: [{host: a.example, Port: 1}]": ":4: unknown key", "network: [{host: a.example, port: }]": ":4: port has no value",
		"network: []\npermissions: {network: [a.example]}": ":5: network is set twice",
		"note: a: b\nnetwork:[]":                           ":5: network would be read as part of note", "note: a: b\nnetwork : []": ":5: network would",
		"note: a: b\n\"network\": []": ":5: network would", "note: a: b\n network: []": ":5: network would", "note: a\n\tNetworks: []": ":5: network would",
		"note: a\nnetwork:[]": ":5: network would", "metadata: {a\n network: []": ":5: network would", "permissions:\n  network:[]": ":5: network would",
		"permissions: {network:false}": ":4: unknown key",
	} {
		_, err := load(t, "", "SKILL.md", head+text+"\n---\n")
		refused(t, text, err, "SKILL.md"+want)
	}
	for text, want := range map[string]string{
		"Permissions: {}": "unknown key", "permission: {}": "unknown key", "permissions:": "permissions has no value",
		"permissions: {Storage: [read]}": "unknown key", "Network: []": "unknown key",
	} {
		_, err := load(t, "", "skill.yaml", "name: w\n"+text)
		refused(t, text, err, "skill.yaml:2: "+want)
	}
	for _, key := range []string{"hosts", "level", "timeout", "memory_mb", "processes"} {
		_, err := load(t, "sandbox:\n  w:\n    "+key+":\n", "SKILL.md", head+"---\n")
		refused(t, key, err, "claw.yaml:3: sandbox.w."+key+": it has no value")
	}
}

func TestMistypedSandboxName(t *testing.T) {
	const skill = "---\nname: Web Fetch\ninput_schema: {}\n---\n"
	for _, name := range []string{"Web-Fetch", "web_fetch", "web-fecth", "Web Fetch", "folder", "web*", "**", "other, web-fetch", "web-fetch.get", "skills/web-fetch"} {
		_, err := load(t, "sandbox:\n  '"+name+"': {hosts: []}", "SKILL.md", skill)
		refused(t, name, err, `claw.yaml:2: sandbox names "`+name+`", which is no skill, so web-fetch does not run`)
	}
	for _, name := range []string{"web-fetch", "*", "removed"} {
		if _, err := load(t, "sandbox: {'"+name+"': {hosts: []}}", "SKILL.md", skill); err != nil {
			t.Error(name, err)
		}
	}
}

func TestFrontmatterErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"---\nname: w\ninput_schema:\n    type: object\n  required: []\nnote: x\n---\n": ":5: ",
		"---\nname: w\ninput_schema:\n  type: object\n required: []\n---\n":             ":5: ",
		"---\nname: w\nnote: a: b\ninput_schema: {}\n entry: x\n---\n":                  ":5: ",
		head + "network: [a\nnote: x\n---\n":                                            ":4: ",
		head + "name: x\n---\n":                                                         `:4: the key "name" appears twice`,
		head:                                                                            ":1: the frontmatter is not closed",
		"# w\n":                                                                         ":1: there is no frontmatter",
	} {
		_, err := load(t, "", "SKILL.md", text)
		refused(t, text, err, "SKILL.md"+want)
	}
}
