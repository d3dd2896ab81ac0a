package config_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"claw/gateway/config"
	"claw/policies/call"
	"claw/policies/document"
)

func load(t *testing.T, text string) (*config.Config, error) {
	t.Helper()
	home := config.Home(t.TempDir())
	if err := os.WriteFile(home.Config(), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Load(home, "")
}

const oidc = "oidc:\n  issuer: https://id.example\n  client_id: a\n  roles: "

func TestNamesMayHoldCommas(t *testing.T) {
	if _, err := load(t, oidc+"{approver: 'cn=a,dc=b', auditor: ['Sales, EMEA']}\nworkspaces: ['~', '~/a, b', /c$/d]"); err != nil {
		t.Error(err)
	}
}

func TestErrorsNameLineAndRemedy(t *testing.T) {
	for text, want := range map[string]string{
		"builtin: true\ntrusted_host: []":               `:2: unknown key "trusted_host"; did you mean "trusted_hosts"?`,
		"Default: deny":                                 `:1: unknown key "Default"; did you mean "default"?`,
		"approvals:\n  expires: 1m":                     `:2: unknown key "expires"; did you mean "expire"?`,
		"approvals:\n  expire: 15":                      ":2: approvals.expire: \"15\" is not a length of time; write it with a unit",
		"deny: [a]\ndeny: [b]":                          `:2: the key "deny" appears twice`,
		"deny: a, b":                                    "write a list of tool names",
		"deny: ['Bash(git push:*)']":                    "is no tool's name",
		"deny:\n- Bash\n  Write":                        "is no tool's name",
		"deny: yes":                                     "or true for all",
		"deny: [a]\n---\nallow: [b]":                    ":3: a second document",
		"default: maybe":                                "use allow, deny or require_approval",
		"builtin: sometimes":                            "use true, false or restrict",
		"vault:\n\taddress: a":                          ":2: ",
		"\nvault:\n  auth: ldap":                        ":3: vault.auth has an unknown value; use one of token, approle",
		"vault: [a]":                                    ":1: vault has the wrong type; write keys and values",
		"secrets:\n  A: {skills: [a]}":                  ":2: secrets[A].from is missing",
		"secrets:\n  a-b: {from: 'env:A'}":              ":2: secrets[a-b] cannot be a variable's name",
		"trusted_hosts:\n  - a.b\n  - https://a.b/path": ":3: trusted_hosts.1: \"https://a.b/path\" is not a host",
		"policies:\n  - rules":                          ":2: policies: ",
		"\nmcp: {a: {command: a, env: {A: b,c}}}":       ":2: the key at column 34 has no value",
		"\nworkspaces: $HOME/notes":                     ":2: workspaces[0] would never match",
		"workspaces: [~/a, '~/src/*']":                  ":1: workspaces[1] would never match",
		"workspaces: [~ann/notes]":                      "only ~/ is expanded",
		"workspaces: ~/a, ~/b":                          "write each folder out",
		oidc + "{approver: 'a, b'}":                     ":4: oidc.roles.approver would be one group",
		"rate_limit: 50/s":                              "write a number, with no quotes or unit",
		"audit: {segment_kb: 8MB}":                      "write a whole number",
		"audit: {segment_kb: 1.5}":                      "write a whole number",
		"approvals.wait: 10s":                           "nest it, as in approvals: {wait: …}",
		"zzzzzz: 1":                                     "gateway_token, ca_cert",
		"a: &a [*a]":                                    "without end",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "claw.yaml:") {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "default: Deny\n\ndeny: mail_*\napprovals: {expire: 2h}\n"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00"
	for _, text := range []string{clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), "---\n" + clean + "---\n", utf16} {
		c, err := load(t, text)
		if err != nil || *c.Default != call.Deny || c.Deny[0] != "mail_*" || time.Duration(c.Approvals.Expire) != 2*time.Hour {
			t.Errorf("%q: got %+v, %v", text, c, err)
		}
	}
}

func TestDefaults(t *testing.T) {
	c, err := config.Load(config.Home(t.TempDir()+"/missing"), "")
	if err != nil || *c.Default != call.RequireApproval || time.Duration(c.SkillTimeout) != 45*time.Second || len(c.Policies) != 0 {
		t.Errorf("got %+v, %v", c, err)
	}
}

func FuzzYAML(f *testing.F) {
	f.Add("a: &x {b: [1, 0x10, .5, ~, 'é']}\nc: {<<: *x, b: 2}")
	f.Fuzz(func(t *testing.T, text string) {
		docs, _ := document.ParseYAML("f", []byte(text))
		for _, doc := range docs {
			if !doc.JSON.IsValid() {
				t.Errorf("%q became %s", text, doc.JSON)
			}
		}
	})
}
