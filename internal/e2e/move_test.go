//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"claw/gateway/install/settings"
	"claw/internal/testenv"
)

func TestKeysMoveIntoTheKeyring(t *testing.T) {
	t.Parallel()
	bus := testenv.SecretService(t)
	const servers = `{
    "tools": {"command": "PROGRAM", "args": ["stdio"], "env": {"API_KEY": "correct-horse", "MODE": "plain"}}, // mine
    "wiki": {"type": "http", "url": "https://wiki.example.com/mcp", "headers": {"Authorization": "Bearer battery-staple"}},
    "oauth": {"url": "https://oauth.example.com/mcp"}
  }`
	const toml = `# mine
[mcp_servers.tools]
command = "PROGRAM"
args = [
  "stdio",
]

[mcp_servers.tools.env]
API_KEY = "correct-horse"
MODE = "plain"

[mcp_servers.wiki]
url = "https://wiki.example.com/mcp"
http_headers = { Authorization = "Bearer battery-staple" }

[mcp_servers.oauth]
url = "https://oauth.example.com/mcp"
`
	for host, c := range map[string]struct{ file, text, path string }{
		"claude-code": {".claude.json", `{"projects": {"/a": {"mcpServers": ` + servers + "}}}", "projects /a mcpServers"},
		"gemini":      {".gemini/settings.json", `{"mcpServers": ` + servers + "}", "mcpServers"},
		"openclaw":    {".openclaw/openclaw.json", `{mcp: {servers: ` + servers + "}}", "mcp servers"},
		"codex":       {".codex/config.toml", toml, "mcp_servers"},
	} {
		m := newMachine(t)
		file := m.home + "/" + c.file
		m.write(file, strings.Replace(c.text, "PROGRAM", m.npmProgram("mcp-server-everything"), 1))
		m.write(m.home+"/.claw/claw.yaml", "allow: true")
		entries := func() any {
			if doc, err := settings.ParseJSON(m.read(file)); err == nil {
				return doc.Get(strings.Fields(c.path)...)
			}
			doc, _ := settings.ParseTOML(m.read(file))
			return doc.Get(c.path)
		}
		before := entries()
		if out, code := m.run("", "claw", "install", host, "--mcp"); code == 0 || !reflect.DeepEqual(entries(), before) {
			t.Errorf("%s, without a keyring: %s", host, out)
		}
		m.env = append(m.env, bus...)
		shown := m.claw("install", host, "--mcp", "--dry-run") + m.claw("install", host, "--mcp")
		contains(t, shown+m.claw("install", host, "--mcp"), "oauth stays as it is", "nothing to change")
		if kept := shown + m.read(file) + m.read(m.home+"/.claw/moved/"+host+".json"); strings.Contains(kept, "horse") || strings.Contains(kept, "staple") {
			t.Errorf("%s: a key is left in %s", host, kept)
		}

		var entry struct {
			Command string
			Args    []string
		}
		text, _ := json.Marshal(settings.Dig(entries(), "tools"))
		_ = json.Unmarshal(text, &entry)
		cmd := m.command(entry.Command, entry.Args...)
		cmd.Env = append(cmd.Env, "MODE=plain")
		contains(t, connect(t, &mcp.CommandTransport{Command: cmd}).call("get-env", object{}), "[claw:secret:API_KEY]", "plain")

		m.claw("uninstall", host)
		if !reflect.DeepEqual(entries(), before) || !strings.Contains(m.read(file), "mine") || strings.Contains(m.claw("secret", "list"), "mcp.") {
			t.Errorf("%s was left with %s", host, m.read(file))
		}
	}
}

func TestHTTPAdmitsOnlyItsOwn(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	token := "Bearer " + strings.TrimSpace(m.claw("token", "create", "bot"))
	address := m.listen("claw", "serve", "--listen=%s")
	expect := func(want int, authorization, host, origin string) {
		t.Helper()
		request, _ := http.NewRequest(http.MethodPost, "http://"+address+"/mcp", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
		if request.Header.Set("Authorization", authorization); origin != "" {
			request.Header.Set("Origin", origin)
		}
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		if err != nil || response.Body.Close() != nil || response.StatusCode != want {
			t.Errorf("want %d, got %v, %v", want, response, err)
		}
	}
	expect(200, token, address, "")
	expect(200, token, "localhost:1", "http://localhost:1")
	expect(401, "", address, "")
	expect(401, token+"x", address, "")
	expect(403, token, "rebound.example", "http://rebound.example")
	expect(403, token, address, "http://page.example")
	expect(403, token, address, "null")
	contains(t, m.claw("token", "list")+m.claw("token", "revoke", "bot"), "bot", "revoked")
	expect(401, token, address, "")
	if stored := fmt.Sprint(m.run("", "grep", "-rl", token[7:], m.home)); stored != "1" {
		t.Errorf("the token is in %s", stored)
	}
}
