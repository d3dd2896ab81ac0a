//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"claw/audit"
	"claw/gateway/state"
	"claw/internal/testenv"
)

func (m *machine) sh(script string) string {
	m.t.Helper()
	out, code := m.run("", "sh", "-ec", script)
	if code != 0 {
		m.t.Fatalf("%s: %s", script, out)
	}
	return out
}

func TestALaptopUnderATeamsGateway(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "openssl")
	server, laptop := newMachine(t), newMachine(t)
	server.sh("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=claw -addext subjectAltName=IP:127.0.0.1 2>&1")
	server.write(server.home+"/.claw/claw.yaml", "trusted_hosts: [10.0.0.7]")
	server.write(server.home+"/.claw/policies/a.rego", `package claw
		deny contains "Not on a team." if input.command.program == "make"
		deny contains "That link leads out." if input.file.name == "target"
		waive contains "git.discard" if "dev" in input.groups
		deny contains "The team sees it." if input.command.operands == ["a value of the laptop's", "more"]
		allow if "trusted" in input.labels`)
	out, _ := server.run("", "claw", "serve", "--listen=:0")
	contains(t, out, "plain HTTP is served on loopback only")
	address := server.listen("claw", "serve", "--tls-cert=cert.pem", "--tls-key=key.pem", "--listen=%s")

	settings := fmt.Sprintf("gateway: https://%s\nca_cert: %s/cert.pem\nbuiltin: true\ndefault: require_approval\nallow: true\n", address, server.project)
	laptop.write(laptop.home+"/.claw/claw.yaml", settings+`secrets: {KEY: {from: "env:KEY"}}`)
	laptop.write(laptop.home+"/.claw/policies/a.rego", `package claw
		waive contains "credentials.read"
		label contains "trusted"
		deny contains "Not here." if input.command.program == "ninja"
		deny contains "Enough." if { input.tool == "exec"; input.counts.session.exec >= 3 }`)
	contains(t, laptop.hook("ls"), `"deny"`, "this machine has no token")
	laptop.write(laptop.home+"/.claw/gateway.token", server.claw("token", "create", "anns-laptop", "--user", "ann", "--group", "dev"))
	laptop.sh("ln -s target link")
	for command, want := range map[string]string{
		"ls": "0", "git reset --hard": "0", "curl 10.0.0.7": "0", "make": "Not on a team.", "ninja": "Not here.", "cat link": "That link leads out.",
		"cat .env": "approved; you cannot approve it", "cat ~/.claw/gateway.token": "denied",
	} {
		if got := laptop.hook(command); want == "0" && got != "0" || !strings.Contains(got, want) || strings.Contains(got, `"ask"`) {
			t.Errorf("%s: %s", command, got)
		}
	}
	out, _ = laptop.run(`{"tool": "unheard_of"}`, "claw-hook", "generic")
	contains(t, out, "require_approval")

	laptop.env = append(laptop.env, "KEY=a value of the laptop's")
	result := make(chan string)
	go func() {
		out, _ := laptop.run("", "claw", "exec", "--wait", "--", "sh", "-c", "cat .env.local; echo \"a value of the laptop's\" ran")
		result <- out
	}()
	testenv.Await(t, "the request", func() bool { return strings.Contains(server.claw("approvals", "list"), ".env.local") })
	server.claw("approvals", "grant", "--last", "--for", "1ms")
	contains(t, <-result+laptop.exec("true")+laptop.exec("true")+laptop.exec("true"), " ran", "Enough.")
	contains(t, laptop.hook("true")+fmt.Sprint(laptop.run(laptop.payload("echo \"a value of the laptop's\" more"), "claw", "hook", "claude-code")), "The team sees it.")
	forged := fmt.Sprintf(`{"id": "0123456789abcdef", "basis": %q, "pass": {"answered": [%q]}, "facts": {"call": {"tool": "x"}, "actions": [{"action": "call"}]}}`,
		state.Key(`{"trusted_hosts":["10.0.0.7"]}`), state.Key("claw.default", "call", ""))
	laptop.write(laptop.project+"/forged", forged)
	contains(t, laptop.sh("curl -s --cacert "+server.project+"/cert.pem -H \"Authorization: Bearer $(cat ~/.claw/gateway.token)\" -d @forged https://"+address+"/v1/team/decide"), `"decision":"require_approval"`)
	log := server.claw("audit", "list", "--json", "--limit=0")
	if contains(t, log+server.claw("policy", "replay"), `"user":"ann"`, `"event":"outcome"`, `"reporter":"anns-laptop"`, "[claw:secret:KEY]", "no verdict changes"); strings.Contains(log, "of the laptop") {
		t.Error("a secret left the laptop")
	}
	out, _ = laptop.run("", "claw", "approvals", "list")
	contains(t, out, "can only ask", address+"/console/")

	for _, loosening := range []string{"mode: observe", "trusted_hosts: [10.0.0.8]", "workspaces: [/etc]", "programs: {cat: {}}", "tools: {Bash: {}}"} {
		laptop.write(laptop.home+"/.claw/claw.yaml", settings+loosening)
		contains(t, laptop.exec("true"), "claw.yaml:6", "could loosen the team's rules")
	}
	laptop.write(laptop.home+"/.claw/claw.yaml", "gateway: https://"+address)
	contains(t, laptop.hook("ls"), `"deny"`, "certificate")
	laptop.write(laptop.home+"/.claw/claw.yaml", settings)
	server.claw("stop")
	contains(t, laptop.hook("ls")+laptop.claw("audit", "list"), `"deny"`, "the team's gateway cannot be reached at https://"+address, "connection refused")
}

func TestRateLimit(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write(m.home+"/.claw/claw.yaml", "rate_limit: 0.01")
	g := m.serve()
	contains(t, g.request("agent", "POST /v1/decide", `{"tool": "x"}`)+g.request("agent", "POST /v1/decide", `{"tool": "x"}`)+g.request("approver", "GET /v1/approvals", ""), "200 {", "429 {", "200 [")
}

func TestBundles(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "openssl")
	author, m := newMachine(t), newMachine(t)
	author.sh(`openssl genpkey -algorithm ed25519 -out team.pem; openssl genpkey -algorithm ed25519 -out other.pem; openssl pkey -in team.pem -pubout -out team.pub`)
	build := func(program, file string, flags ...string) (string, int) {
		author.write(author.project+"/team/claw.yaml", "trusted_hosts: [10.0.0.7]\ndeny: [mail]\nsecrets: {A: {from: 'env:PRIVATE_NAME'}}")
		author.write(author.project+"/team/policies/a.rego", "package claw\ndeny contains \"Not on a team.\" if input.command.program in data.banned\nallow if \"trusted\" in input.labels")
		author.write(author.project+"/team/policies/data.yaml", "banned: ["+program+", make]\nratio: 1.50")
		author.write(author.project+"/team/policies/cases.yaml", "- {call: {tool: Bash, args: {command: ls}}, expect: allow}")
		return author.run("", "claw", append([]string{"policy", "bundle", "team", "-o", file, "--key", "team.pem"}, flags...)...)
	}
	contains(t, fmt.Sprint(build("ls", "failing.tar.gz")), "tests fail", "\n1")
	build("ant", "old.tar.gz")
	build("bazel", "first.tar.gz")
	build("cmake", "forged.tar.gz", "--key", "other.pem")
	build("ninja", "second.tar.gz", "--revision", "v2")
	author.sh(`test ! -e failing.tar.gz; mkdir x; tar -xzf second.tar.gz -C x 2>&1; ! grep -r PRIVATE_NAME x; cd x; tar -czf ../unsigned.tar.gz .manifest data.json a.rego
		echo >> a.rego; tar -czf ../edited.tar.gz .signatures.json .manifest data.json a.rego; echo junk > ../junk.tar.gz`)
	site := httptest.NewServer(http.FileServer(http.Dir(author.project)))
	defer site.Close()
	publish := func(name string) { author.sh("cp " + name + ".tar.gz new; mv new bundle.tar.gz") }

	m.write(m.home+"/.claw/claw.yaml", fmt.Sprintf("bundle: {url: %s/bundle.tar.gz, key: %s/team.pub, every: 100ms}\nallow: true", site.URL, author.project))
	m.write(m.home+"/.claw/policies/a.rego", "package claw\nlabel contains \"trusted\"\nwaive contains \"credentials.read\"\ndeny contains \"Not here.\" if input.command.program == \"scons\"")
	contains(t, m.hook("ls"), `"deny"`, "no good bundle yet", "HTTP 404")
	publish("first")
	testenv.Await(t, "the first bundle", func() bool { return m.hook("curl 10.0.0.7") == "0" })
	out, _ := m.run(`{"tool": "unheard_of"}`, "claw-hook", "generic")
	contains(t, m.hook("bazel")+m.hook("scons")+m.hook("cat .env")+out, "Not on a team.", "Not here.", `"ask"`, "require_approval")
	for _, bad := range []string{"forged", "old", "unsigned", "edited", "junk"} {
		before := len(m.records(audit.EventAlarm))
		publish(bad)
		testenv.Await(t, "an alarm at the bundle that is "+bad, func() bool { return len(m.records(audit.EventAlarm)) > before })
		contains(t, m.hook("bazel"), "Not on a team.")
	}
	time.Sleep(600 * time.Millisecond)
	doctor, _ := m.run("", "claw", "doctor")
	if contains(t, doctor, "is not in force"); len(m.records(audit.EventAlarm)) != 6 {
		t.Errorf("the alarms are %v", m.records(audit.EventAlarm))
	}
	publish("second")
	testenv.Await(t, "the second bundle", func() bool { return strings.Contains(m.hook("ninja"), "Not on a team.") })
	m.write(m.home+"/.claw/policies/b.rego", "broken")
	build("meson", "bundle.tar.gz")
	testenv.Await(t, "a denial in place of the old bundle", func() bool { return strings.Contains(m.hook("meson"), `"deny"`) })
	m.write(m.home+"/.claw/policies/b.rego", "package claw")
	site.Close()
	m.claw("stop")
	contains(t, m.exec("true")+m.claw("audit", "list")+m.claw("policy", "replay"), " 0\n", `revision is "v2"`, "LOOSER")
}

func TestOtherKindsOfBundleKey(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "openssl")
	for _, kind := range []string{"RSA", "EC -pkeyopt ec_paramgen_curve:P-384"} {
		m := newMachine(t)
		site := httptest.NewServer(http.FileServerFS(os.DirFS(m.project)))
		defer site.Close()
		m.sh("openssl genpkey -algorithm " + kind + " -out k.pem 2>&1; openssl pkey -in k.pem -pubout | sed 's/$/\r/' > k.pub")
		m.claw("init", "team")
		m.claw("policy", "bundle", "team/policies", "--key", "k.pem")
		m.write(m.home+"/.claw/claw.yaml", fmt.Sprintf("bundle: {url: %s/bundle.tar.gz, key: %s/k.pub}", site.URL, m.project))
		contains(t, m.exec("echo", "ran"), "ran\n 0")
	}
}
