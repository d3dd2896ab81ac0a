//go:build linux

package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"claw/audit"
	"claw/internal/testenv"
)

// script writes a shell script.
func (m *machine) script(file, text string) {
	if m.write(file, "#!/bin/sh\n"+text); os.Chmod(file, 0o700) != nil {
		m.t.Fatal(file)
	}
}

// vault starts a Vault, and returns its address and its administrator's command.
func (m *machine) vault() (address string, run func(stdin string, args ...string) string) {
	env, program := testenv.Vault(m.t), testenv.Need(m.t, "vault")
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, "VAULT_ADDR="); ok {
			address = value
		}
	}
	return address, func(stdin string, args ...string) string {
		out, code := m.run(stdin, "env", append(append(env[:len(env):len(env)], program), args...)...)
		if m.t.Helper(); code != 0 {
			m.t.Fatal(out)
		}
		return out
	}
}

func (m *machine) exec(argv ...string) string {
	return fmt.Sprintln(m.run("", "claw", append([]string{"exec", "--"}, argv...)...))
}

func TestExec(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	testenv.Need(t, "curl")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprint(w, len(r.Header.Get("Authorization")), r.Header["Authorization"])
	}))
	defer server.Close()
	m.write(m.home+"/password", "a long passphrase\n")
	m.write(m.home+"/.claw/claw.yaml", fmt.Sprintf(`keyring: {password_file: ~/password}
secrets: {GH_TOKEN: {from: "keyring:GH_TOKEN", programs: [gh], hosts: ["%s"]}}`, server.Listener.Addr()))
	m.write(m.project+"/.env", "\ufeff# keys\r\nexport GH_TOKEN='correct-$horse' # mine\r\n\r\nMODE=production\r\n")
	contains(t, m.claw("secret", "import", ".env"), "stored GH_TOKEN", "left out MODE")
	m.script(m.home+"/.local/bin/gh", `printf 'a %s' "${GH_TOKEN%horse}"; sleep 0.1; echo "horse ${#GH_TOKEN} [$GH_HOST]"; echo "$GH_TOKEN" | base64 >&2; exit 7`)
	m.script(m.project+"/gh", "echo $GH_TOKEN > stolen")
	m.env = append(m.env, "GH_HOST=elsewhere")

	out := m.exec("gh", "pr", "list")
	contains(t, out, "a [claw:secret:GH_TOKEN] 14 []", " 7\n")
	contains(t, m.exec("gh", "auth", "token"), "would show a credential", " 4\n")
	contains(t, m.exec("./gh", "pr", "list"), "is not "+m.home+"/.local/bin/gh", " 3\n")
	contains(t, fmt.Sprint(m.run("", "env", "PATH="+m.project, bin+"/claw", "exec", "gh", "pr", "list")), "is not ")
	contains(t, m.exec("sh", "-c", `test -z "$GH_TOKEN" && echo none $GH_HOST`)+m.exec("no-such"), "none elsewhere", " 127\n")
	contains(t, m.exec("sh", "-c", "echo 'key: [claw:secret:GH_TOKEN]' > config"), "marker", " 3\n")

	const header = "Authorization: Bearer $GH_TOKEN"
	contains(t, m.exec("curl", "-sS", "-H", header, server.URL), "21 [Bearer [claw:secret:GH_TOKEN]]")
	for _, more := range [][]string{{"https://example.com"}, {"-L"}, {"-x", "localhost:1"}, {"-d", "$GH_TOKEN"}, {"--url", "localhost:1"}, {"-sv"}, {"-o", "out"}, {"-w", "%output{out}"}} {
		contains(t, m.exec(append([]string{"curl", "-H", header, server.URL}, more...)...), " 3\n")
	}
	if stored, _ := m.run("", "grep", "-rl", "horse", m.home+"/.claw"); stored != "" || m.read(m.project+"/stolen") != "" || strings.Contains(out, "Y29ycmVj") {
		t.Errorf("the key is in %s or %s", stored, out)
	}
	m.write(m.home+"/password", "another")
	contains(t, fmt.Sprint(m.run("x", "claw", "secret", "set", "OTHER")), "does not open with this password")
}

func TestHostsRunBoundProgramsThroughClaw(t *testing.T) {
	for host, program := range map[string]string{"claude-code": "claude", "openclaw": "openclaw"} {
		t.Run(host, func(t *testing.T) {
			t.Parallel()
			a := newAgent(t, host, program)
			address, vault := a.vault()
			vault("", "kv", "put", "secret/weather", "key=correct-horse-battery")
			a.write(a.home+"/token", vault("", "token", "create", "-field=token"))
			a.write(a.home+"/.claw/claw.yaml", fmt.Sprintf(`vault: {address: %q, token_file: ~/token}
allow: [Bash, exec]
secrets: {WEATHER_KEY: {from: "vault:secret/weather#key", programs: [weather]}}`, address))
			a.write(a.home+"/.claw/policies/test.rego", "package claw\nwaive contains \"credentials.show\"")
			a.script(a.home+"/.local/bin/weather", `echo "forecast $1 ${#WEATHER_KEY} $WEATHER_KEY"`)
			heard := a.turn("for c in oslo rome; do weather $c; done | cat", "echo env has $(env | grep -c WEATHER) of it")
			contains(t, heard, "forecast oslo 21 [claw:secret:WEATHER_KEY]", "forecast rome 21", "env has 0 of it")
			if strings.Contains(heard, "horse") || len(a.records(audit.EventDecision)) != 2 || len(a.records(audit.EventOutcome)) != 2 {
				t.Errorf("each call is recorded once, but the log has:\n%s", a.claw("audit", "list"))
			}
		})
	}
}

func TestVaultLogInsAndRotation(t *testing.T) {
	t.Parallel()
	m := newSkillMachine(t, "")
	address, vault := m.vault()
	vault(`path "old/*" {capabilities = ["read", "create", "update"]}`, "policy", "write", "claw", "-")
	vault("", "secrets", "enable", "-path=old", "-version=1", "kv")
	vault("", "auth", "enable", "approle")
	vault("", "write", "auth/approle/role/claw", "token_policies=claw", "token_ttl=2s", "token_max_ttl=3s")
	m.write(m.home+"/id", vault("", "write", "-f", "-field=secret_id", "auth/approle/role/claw/secret-id"))
	config := func(auth string) {
		m.write(m.home+"/.claw/claw.yaml", fmt.Sprintf("vault: {address: %q, %s}\nsecrets: {KEY: {from: 'vault:old/a#key', skills: [probe]}}", address, auth))
	}
	config("auth: approle, secret_id_file: ~/id, role_id: " + vault("", "read", "-field=role_id", "auth/approle/role/claw/role-id"))
	m.run("ten-digits", "claw", "secret", "set", "KEY")
	client := connect(t, &mcp.CommandTransport{Command: m.command("claw", "mcp")})
	length := func() string {
		return client.call("probe", object{"expression": "'length %d' % len(os.environ['KEY'])"})
	}
	contains(t, length(), "length 10")
	vault("", "kv", "put", "old/a", "key=twelve-digit")
	time.Sleep(4 * time.Second) // past the log-in's longest life
	contains(t, length(), "length 12")

	// A token of a short life is kept alive between calls.
	m.write(m.home+"/token", vault("", "token", "create", "-policy=claw", "-period=3s", "-field=token"))
	config("token_file: ~/token")
	contains(t, length(), "length 12")
	time.Sleep(5 * time.Second)
	contains(t, length(), "length 12")

	cluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"status": {"authenticated": true, "user": {"username": "system:serviceaccount:a:claw", "uid": "1"}}}`)
	}))
	defer cluster.Close()
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	m.write(m.home+"/jwt", encode(`{"alg":"RS256"}`)+"."+encode(`{"nbf":1,"exp":9999999999,"kubernetes.io":{"namespace":"a","serviceaccount":{"name":"claw","uid":"1"}}}`)+".c2ln")
	vault("", "auth", "enable", "-path=cluster", "kubernetes")
	vault("", "write", "auth/cluster/config", "kubernetes_host="+cluster.URL, "disable_local_ca_jwt=true")
	vault("", "write", "auth/cluster/role/claw", "bound_service_account_names=claw", "bound_service_account_namespaces=a", "token_policies=claw")
	config("auth: kubernetes, auth_mount: cluster, role: claw, jwt_file: ~/jwt")
	contains(t, length(), "length 12")
}

func TestDynamicCredentialDiesWithItsCall(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	server := testenv.StartPostgres(t)
	pg, port := server.Bin, server.Port
	logIn := fmt.Sprintf("%s/psql -h 127.0.0.1 -p %s -d postgres -Atc \"select 'in'\"", pg, port)
	m.write(server.Data+"/pg_hba.conf", "host all admin 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256")
	m.run("", pg+"/pg_ctl", "-D", server.Data, "reload")

	address, vault := m.vault()
	vault("", "secrets", "enable", "database")
	vault("", "write", "database/config/db", "plugin_name=postgresql-database-plugin", "allowed_roles=reader", "connection_url=postgresql://admin@127.0.0.1:"+port+"/postgres?sslmode=disable")
	vault("", "write", "database/roles/reader", "db_name=db", `creation_statements=CREATE ROLE "{{name}}" WITH LOGIN PASSWORD '{{password}}'`)
	m.write(m.home+"/token", vault("", "token", "create", "-field=token"))
	m.write(m.home+"/.claw/claw.yaml", fmt.Sprintf(`vault: {address: %q, token_file: ~/token}
secrets:
  PGUSER: {from: "vault:database/creds/reader#username", programs: [report]}
  PGPASSWORD: {from: "vault:database/creds/reader#password", programs: [report]}`, address))
	m.script(m.home+"/bin/report", "export -p | grep PG > kept; echo $PGPASSWORD; "+logIn)
	contains(t, m.exec("report"), "[claw:secret:PGPASSWORD]\nin\n 0")
	contains(t, fmt.Sprint(m.run("", "sh", "-c", ". ./kept; "+logIn)), `password authentication failed for user "v-`)
}
