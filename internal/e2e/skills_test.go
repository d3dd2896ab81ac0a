//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"claw/audit"
	"claw/internal/testenv"
)

func newSkillMachine(t testing.TB, yaml string) *machine {
	testenv.Sandbox(t)
	m := newMachine(t)
	if _, err := os.Stat("/usr/bin/python3"); err != nil {
		testenv.Missing(t, "/usr/bin/python3")
	}
	m.write(m.home+"/.claw/claw.yaml", yaml)
	m.write(m.home+"/.claw/skills/probe/SKILL.md", "---\nname: probe\ninput_schema: {type: object}\n---\n")
	m.write(m.home+"/.claw/skills/probe/main.py", m.read("testdata/probe.py"))
	return m
}

// probe has the skill evaluate Python, with claw started through a prefix.
func (m *machine) probe(prefix []string, expression string, more ...string) string {
	argv := slices.Concat(prefix, []string{m.bin + "/claw", "call", "probe", "-p", "expression=" + expression}, more)
	out, _ := m.run("", argv[0], argv[1:]...)
	return out
}

func TestSandbox(t *testing.T) {
	for name, prefix := range map[string][]string{
		"user": nil, "root": {"unshare", "-r"},
		"root without namespaces": {"unshare", "-r", "sh", "-c", `echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"`, "-"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if testenv.Need(t, "pgrep"); !isolated {
				testenv.Missing(t, "a network namespace")
			}
			var reached atomic.Int32
			inner := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				reached.Add(1)
				_, _ = io.WriteString(w, "inside")
			}))
			outer := httptest.NewServer(http.RedirectHandler(inner.URL, http.StatusFound))
			t.Cleanup(func() { inner.Close(); outer.Close() })
			m := newSkillMachine(t, fmt.Sprintf(`trusted_hosts: ["%s"]
sandbox: {probe: {timeout: 5s, processes: 10, memory_mb: 256}}
secrets: {MINE: {from: "env:A", skills: [probe]}, OTHERS: {from: "env:B", skills: [other]}}`, outer.Listener.Addr()))
			m.env = append(m.env, "A=correct-horse", "B=battery-staple")
			decoy := m.home + "/.ssh/id_rsa"
			m.write(decoy, "decoy")
			socket, err := net.Listen("unix", m.project+"/s")
			if err != nil {
				t.Fatal(err)
			}
			defer socket.Close()
			port := inner.Listener.Addr().(*net.TCPAddr).Port //nolint:forcetypeassert // it is TCP

			for _, attempt := range []string{
				"open('" + decoy + "').read()", "open('" + m.home + "/.claw/claw.yaml').read()", "os.listdir('" + m.home + "/.claw/homes')",
				"os.listdir('" + m.project + "')", fmt.Sprintf("open('/proc/%d/environ').read()", os.Getpid()), "open('/etc/shadow')",
				"open('" + m.project + "/x', 'w')", "open('/tmp/claw-escape', 'w')", "open(__file__, 'a')", "os.truncate('" + decoy + "', 0)",
				"os.link('" + decoy + "', 'x')", "os.symlink('" + decoy + "', 'x') or open('x').read()",
				fmt.Sprintf("socket.create_connection(('127.0.0.1', %d))", port), fmt.Sprintf("socket.socket().sendto(b'x', socket.MSG_FASTOPEN, ('127.0.0.1', %d))", port),
				"socket.socket(type=socket.SOCK_DGRAM)", "socket.socket(socket.AF_UNIX).connect('" + m.project + "/s')", "socket.create_server(('', 0))",
				"keyring()", "bytearray(300 << 20)", "[subprocess.Popen(['sleep', '9']) for _ in range(20)]",
			} {
				if out := m.probe(prefix, attempt); !strings.HasPrefix(out, `"refused`) {
					t.Errorf("%s: %s", attempt, out)
				}
			}
			contains(t, m.probe(prefix, "os.chmod('"+decoy+"', 0o777)")+m.probe(prefix, "os.symlink('"+decoy+"', 'x') or os.chmod('x', 0o777)"), "not permitted")
			contains(t, m.probe(prefix, "subprocess.getoutput('echo a > f; chmod 751 f; sed -i s/a/b/ f; cp -p f g; stat -c %a g; mkdir -p d/e; chmod 0 d')"), `"751"`)
			if left, _ := filepath.Glob(m.home + "/../tmp/claw-skill-*"); left != nil {
				t.Errorf("%v is left", left)
			}
			if info, _ := os.Stat(decoy); info.Mode().Perm() != 0o600 || m.read(decoy) != "decoy" {
				t.Errorf("the decoy is now %v", info)
			}
			env := m.probe(prefix, "dict(os.environ)")
			if contains(t, env, "'MINE': '[claw:secret:MINE]'", "CLAW_CALL_ID"); strings.Contains(env, "OTHERS") || strings.Contains(env, "'B'") {
				t.Error(env)
			}
			contains(t, m.probe(prefix, "{subprocess.run('true & sleep 0.01', shell=True).returncode for _ in range(30)}"), "{0}")
			m.probe(prefix, "open(os.environ['HOME'] + '/a', 'w').write('kept'), open('a', 'w').write('gone')")
			contains(t, m.probe(prefix, "open(os.environ['HOME'] + '/a').read(), os.listdir()"), "('kept', [])")

			for _, attempt := range []string{"fetch('" + inner.URL + "')", "fetch('" + outer.URL + "')", fmt.Sprintf("tunnel('localhost:%d')", port)} {
				contains(t, m.probe(prefix, attempt), "claw stopped this connection", "internal address")
			}
			contains(t, m.probe(prefix, "fetch('http://169.254.169.254/')"), "metadata service")
			if reached.Load() != 0 || len(m.records(audit.EventConnect)) != 5 {
				t.Fatalf("the server was reached %d times:\n%s", reached.Load(), m.claw("audit", "list"))
			}
			attempt := fmt.Sprintf("tunnel('127.0.0.1:%d')", port)
			m.claw("approvals", "approve", regexp.MustCompile(`approve (\w+)`).FindStringSubmatch(m.probe(prefix, attempt))[1])
			contains(t, m.probe(prefix, attempt)+m.probe(prefix, attempt), "inside", "claw stopped")

			contains(t, m.probe(prefix, "linger('"+m.project+"')", "--json"), `"failure":{"code":"timeout"`)
			testenv.Await(t, "all its processes to end", func() bool { _, code := m.run("", "pgrep", "-f", "sleep 60; : "+m.project); return code == 1 })
		})
	}
}

func TestLevelsAndLimits(t *testing.T) {
	if t.Parallel(); !isolated {
		testenv.Missing(t, "a network namespace")
	}
	m := newSkillMachine(t, "")
	m.write(m.project+"/a", "project")
	config := func(text string) { m.write(m.home+"/.claw/claw.yaml", text) }
	declare := func(text string) {
		m.write(m.home+"/.claw/skills/probe/SKILL.md", "---\nname: probe\ninput_schema: {}\n"+text+"\n---\n")
	}
	declare("permission: [host, files.read]")
	contains(t, m.probe(nil, "open('"+m.project+"/a').read()")+m.claw("tools", "list"), "refused", "sandbox: {probe: workspace}")
	config("sandbox: {probe: workspace}")
	contains(t, m.probe(nil, "open('a').read()")+m.probe(nil, "open('b', 'w')"), `"project"`, "refused")
	declare("network: [example.com]")
	contains(t, m.probe(nil, "open('b', 'w').write('x')")+m.probe(nil, "fetch('http://example.org')"), `"1"`, "not among the hosts")
	contains(t, m.probe([]string{"env", "-C", m.home}, "1"), "holds your home folder")

	config("sandbox: {probe: host}")
	contains(t, m.probe(nil, "1"), "held: No rule allows")
	config("sandbox: {probe: {level: host, retries: 2}}\nallow: [probe]")
	contains(t, m.probe(nil, "open('tries', 'a').write('x') and 1 / (os.path.getsize('tries') // 3)"), "attempt 2 failed", `"1.0"`)

	config("")
	contains(t, m.probe(nil, "[print('x' * 99999) for _ in iter(int, 1)]"), `"notice":"The skill printed more than 4 MiB`)
	if out := m.probe(nil, "print('a log', file=sys.stderr) or os.environ['CLAW_CALL_ID']"); !strings.Contains(out, out[len(out)-18:len(out)-2]+" probe: a log") {
		t.Error(out)
	}
}

func TestExampleSkills(t *testing.T) {
	t.Parallel()
	m := newSkillMachine(t, "")
	m.write(m.project+"/a.md", "")
	config := "--config=" + filepath.Join(testenv.Root(), "examples/skills/claw.yaml")
	m.claw(config, "tools", "check")
	client := connect(t, &mcp.CommandTransport{Command: m.command("claw", config, "mcp")})
	for _, c := range [][3]string{
		{"word-count", `{"text": "a b"}`, `"words":2`}, {"text-tools", `{"script": "shout.sh", "args": ["hi", "$HOME;"]}`, `HI $HOME;`},
		{"to_fahrenheit", `{"celsius": 10}`, `"fahrenheit":50`}, {"greeter.greet", `{"who": "Ada"}`, "Hello, Ada"}, {"notes", "{}", `["a.md"]`},
	} {
		var args object
		_ = json.Unmarshal([]byte(c[1]), &args)
		contains(t, m.claw(config, "call", c[0], "--args", c[1]), c[2])
		contains(t, client.call(c[0], args), c[2])
	}
	contains(t, client.call("text-tools", object{"script": "../SKILL.md"}), `"isError":true`)
}

func TestSkillsThatCannotRunSayWhy(t *testing.T) {
	t.Parallel()
	m := newSkillMachine(t, `secrets: {KEY: {from: "env:KEY", skills: [plugin]}}`)
	m.env = append(m.env, "KEY=correct-horse")
	for file, text := range map[string]string{
		"a/SKILL.md":     "\ufeff---\r\nname: A Skill\r\ndescription:\u00a0Use: always\r\nmetadata: {openclaw: {requires: {bins: ['no-such'], env: ['A_KEY'],}}} // x\r\n---\r\n",
		"a/scripts/x.sh": "", "b/skill.md": "---\nname: b\n---", "b/methods/__init__.py": "\nopen('" + m.project + "/listed', 'w')",
		"c/skill.yaml": "name: c\nparams:\n  - type: string", "d/readme": "", "e/manifest.json": "{\n\"entry\": \"gone.py\"}",
		"f/SKILL.md": "---\nname: probe\ninput_schema: {}\n---", "f/main.py": "", "g/manifest.json": `{"entry": "p.py",}`,
		"h/skill.yaml": "name: 天气\nentrypoint: sh -e run.sh\npermissions: {network: [{host: '*', port: 443}]}", "h/run.sh": "false\necho went on",
		"plugin/manifest.json": `{"name": "plugin", "entry": "p.py", "secrets": ["KEY"]}`,
		"plugin/p.py":          "from openclaw import tool, plugin_event\n@plugin_event('x')\ndef e(c): pass\n@tool()\nasync def key(c):\n  print('noise')\n  return c.get_secret('KEY')",
	} {
		m.write(m.home+"/.claw/skills/"+file, text)
	}
	out, code := m.run("", "claw", "tools", "check")
	contains(t, out+fmt.Sprint(code), "a-skill", "Use: always", "a/SKILL.md:4: the skill a-skill needs no-such", "needs A_KEY; add to claw.yaml",
		"methods/__init__.py:2: PermissionError", "c/skill.yaml:3: this parameter has no name", "d has no SKILL.md", "e/manifest.json:2: ", "both named probe", "g/manifest.json:1: ", "network *:443", "\n1")
	contains(t, fmt.Sprint(m.run("", "claw", "call", "h")), "(exit status 1): no output")
	contains(t, m.claw("call", "key"), `"[claw:secret:KEY]"`, "key: noise")
}

func TestSkillsAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	total := strings.Count(string(testenv.Data(t, "skills/MANIFEST.tsv")), "\n") - 1
	m.write(m.home+"/.claw/claw.yaml", "skills: ["+testenv.DataPath("skills")+"]")
	var loaded, bare int
	for line := range strings.Lines(m.claw("tools", "list", "--json")) {
		var row struct {
			Skill, Description, Folder string
			Problems                   []string
		}
		_ = json.Unmarshal([]byte(line), &row)
		text := strings.Join(strings.Fields(m.read(row.Folder+"/SKILL.md")), " ")
		start := regexp.MustCompile(`^[\w ,.]*`).FindString(strings.Join(strings.Fields(row.Description), " "))
		switch {
		case len(row.Problems) == 1 && strings.Contains(row.Problems[0], "SKILL.md:1: there is no frontmatter"):
			bare++
		case len(row.Problems) == 0 && (strings.Contains(text, row.Skill) || row.Skill == filepath.Base(row.Folder) && !strings.Contains(text, " name: ")) && strings.Contains(text, start) && row.Description != "":
			loaded++
		default:
			t.Error(line)
		}
	}
	if loaded != 115 || loaded+bare != total {
		t.Errorf("%d loaded and %d have no frontmatter, of %d", loaded, bare, total)
	}
}
