package policies_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"claw/policies"
	"claw/policies/call"
)

func write(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func load(t testing.TB, options policies.Options, rules string) *policies.Engine {
	t.Helper()
	options.Paths = []string{write(t, map[string]string{"rules.rego": "package claw\n" + rules, "data.yaml": "limit: 100"})}
	engine, err := policies.Load(options)
	if err != nil {
		t.Fatal(err)
	}
	return engine
}

func facts(t testing.TB, args string, actions ...call.Action) call.Facts {
	t.Helper()
	f := call.Facts{Call: call.Call{Tool: "t"}, Actions: append([]call.Action{{Kind: call.KindCall}}, actions...)}
	if err := json.Unmarshal([]byte(args), &f.Call.Args); err != nil {
		t.Fatal(err)
	}
	return f
}

func connect(host string, port int, scope call.Scope) call.Action {
	return call.Action{Kind: call.KindConnect, Via: call.ViaTool, URL: &call.URL{Scheme: "http", Host: host, Port: port, Scope: scope}}
}

// Under a default of allow, a rule that fails silently shows as an allow.
func TestNoRuleFailsSilently(t *testing.T) {
	const deny, hold, allow = call.Deny, call.RequireApproval, call.Allow
	for _, c := range []struct {
		name, rules, args string
		want              call.Verdict
		reason            string
	}{
		{"type error", `deny contains "x" if lower(input.args.a) == "b"`, `{"a":1}`, deny, "rules.rego:2"},
		{"indexed startswith", `deny contains "x" if startswith(input.args.a, "/etc")`, `{"a":1}`, deny, "must be string"},
		{"indexed endswith", `deny contains "x" if endswith(input.args.a, "/etc")`, `{"a":null}`, deny, "must be string"},
		{"indexed prefixes", `deny contains "x" if strings.any_prefix_match(input.args.a, ["/etc"])`, `{"a":1}`, deny, "must be"},
		{"indexed suffixes", `deny contains "x" if strings.any_suffix_match(input.args.a, ["/etc"])`, `{"a":1}`, deny, "must be"},
		{"indexed glob", `deny contains "x" if glob.match("/etc/*", ["/"], input.args.a)`, `{"a":["/etc/x"]}`, deny, "must be string"},
		{"indexed through a variable", "deny contains \"x\" if {\np := input.args.a\nstartswith(p, \"/etc\")\n}", `{"a":1}`, deny, "must be string"},
		{"indexed through a function", "etc(p) if startswith(p, \"/etc\")\ndeny contains \"x\" if etc(input.args.a)", `{"a":1}`, deny, "must be string"},
		{"indexed through an import", "import input.args\ndeny contains \"x\" if startswith(args.a, \"/etc\")", `{"a":1}`, deny, "must be string"},
		{"startswith that holds", `deny contains "x" if startswith(input.args.a, "/etc")`, `{"a":"/etc/x"}`, deny, "x"},
		{"startswith that does not", `deny contains "x" if startswith(input.args.a, "/etc")`, `{"a":"/tmp"}`, allow, ""},
		{"startswith of nothing", `deny contains "x" if startswith(input.args.a, "/etc")`, `{}`, allow, ""},
		{"null against a limit", `require_approval contains "x" if input.args.a > data.limit`, `{"a":null}`, deny, "cannot compare null with number"},
		{"text against a limit", `require_approval contains "x" if input.args.a < 0`, `{"a":"-5"}`, deny, "cannot compare string"},
		{"over a limit", `require_approval contains "x" if input.args.a > data.limit`, `{"a":100.5}`, hold, "x"},
		{"at a limit", `require_approval contains "x" if input.args.a > data.limit`, `{"a":1e2}`, allow, ""},
		{"large integers", `deny contains "x" if input.args.a == 9007199254740993`, `{"a":9007199254740992}`, allow, ""},
		{"text for a list", "deny contains \"x\" if {\nsome a in input.args.a\na == \"b\"\n}", `{"a":"b"}`, deny, "expected a list"},
		{"member of a list", "require_approval contains \"x\" if {\nsome a in input.args.a\na == \"b\"\n}", `{"a":["b"]}`, hold, "x"},
		{"not of a missing argument", `deny contains "x" if not endswith(input.args.a, "@b.c")`, `{}`, deny, "x"},
		{"not of a present argument", `deny contains "x" if not endswith(input.args.a, "@b.c")`, `{"a":"a@b.c"}`, allow, ""},
		{"not under rego.v2", "import rego.v2\ndeny contains \"x\" if not endswith(input.args.a, \"@b.c\")", `{}`, deny, "x"},
		{"undefined message", `require_approval contains sprintf("%s", [input.args.to]) if input.tool == "t"`, `{}`, hold, "rules.rego:2"},
		{"undefined message in the body", "deny contains msg if {\ninput.tool == \"t\"\nmsg := sprintf(\"%s\", [input.args.to])\n}", `{}`, deny, "rules.rego:2"},
		{"undefined reason", `deny contains {"id": "a.b", "reason": input.args.to, "hint": "Ask."} if input.tool == "t"`, `{}`, deny, "Ask."},
		{"defined message", "deny contains msg if {\nsome to in input.args.to\nmsg := sprintf(\"to %s\", [to])\n}", `{"to":["a","b"]}`, deny, "to a to b"},
		{"a look-up is a condition", "why := {\"u\": \"x\"}\ndeny contains msg if msg := why[input.tool]", `{}`, allow, ""},
		{"a look-up in the head is one too", "why := {\"u\": \"x\"}\ndeny contains why[input.tool]", `{}`, allow, ""},
		{"so is iteration", `deny contains sprintf("%s", [input.args.a[_]]) if input.tool == "t"`, `{"a":[]}`, allow, ""},
		{"undefined whole message", `deny := sprintf("%s", [input.args.to]) if input.tool == "t"`, `{}`, deny, "rules.rego:2"},
		{"iterating over text", `deny contains "x" if endswith(input.args.a[_], "b")`, `{"a":"b"}`, deny, "expected a list"},
		{"iterating over a list", `require_approval contains "x" if endswith(input.args.a[_].b, "b")`, `{"a":[{"b":"b"}]}`, hold, "x"},
		{"text for a list, through a variable", "deny contains \"x\" if {\nto := input.args.a\n\"b\" in to\n}", `{"a":"b"}`, deny, "expected a list"},
		{"text for true", `require_approval contains "x" if input.args.a == true`, `{"a":"true"}`, deny, "expected boolean but got string"},
		{"a list for text", `require_approval contains "x" if input.args.a in {"prod"}`, `{"a":["prod"]}`, deny, "expected string but got array"},
		{"null is no value", `deny contains "x" if input.args.a == "prod"`, `{"a":null}`, allow, ""},
		{"not in a helper", "outside if not endswith(input.args.a, \"b\")\ndeny contains \"x\" if outside", `{}`, deny, "x"},
		{"not in a negated helper", "ok if not contains(input.args.a, \"b\")\ndeny contains \"x\" if not ok", `{}`, deny, "x"},
		{"a helper compared with false", "default safe := false\nsafe if not startswith(input.args.a, \"b\")\ndeny contains \"x\" if safe == false", `{}`, deny, "x"},
		{"a helper with else", "risk := \"low\" if not startswith(input.args.a, \"b\")\nelse := \"high\"\ndeny contains \"x\" if risk == \"high\"", `{}`, deny, "x"},
		{"a helper that gives false", "default bad := true\nbad := false if not startswith(input.args.a, \"b\")\ndeny contains \"x\" if bad", `{}`, deny, "x"},
		{"a set that must be empty", "oks contains 1 if not startswith(input.args.a, \"b\")\ndeny contains \"x\" if count(oks) == 0", `{}`, deny, "x"},
		{"a set that must not be empty", "bad contains 1 if not startswith(input.args.a, \"b\")\ndeny contains sprintf(\"x%v\", [bad]) if count(bad) > 0", `{}`, deny, "x"},
		{"a helper in a comprehension", "ok(_) if not startswith(input.args.a, \"b\")\ndeny contains \"x\" if count([n | some n in [1]; ok(n)]) == 0", `{}`, deny, "x"},
		{"text for true, through a variable", "deny contains \"x\" if {\nf := input.args.a\nf == true\n}", `{"a":"true"}`, deny, "expected boolean"},
		{"text for true, through an import", "import input.args\ndeny contains \"x\" if args.a == true", `{"a":"true"}`, deny, "expected boolean"},
		{"text for a list, through a variable", "deny contains \"x\" if {\nids := input.args.a\nids[_] == \"b\"\n}", `{"a":"b"}`, deny, "expected a list"},
		{"a list through a variable", "deny contains \"x\" if {\nids := input.args.a\nids[_] == \"b\"\n}", `{"a":["c"]}`, allow, ""},
		{"text for a number in a list", "deny contains \"x\" if {\nsome id in input.args.a\nid == 7\n}", `{"a":["7"]}`, deny, "expected number"},
		{"text among an array's numbers", `deny contains "x" if input.args.a in [7, 8]`, `{"a":"7"}`, deny, "expected number"},
		{"text among a named set's numbers", "ids := {7, 8}\ndeny contains \"x\" if input.args.a in ids", `{"a":"7"}`, deny, "expected number"},
		{"all the arguments are of any type", "deny contains \"x\" if {\nsome v in input.args\nv == \"b\"\n}", `{"a":7}`, allow, ""},
		{"not of another action's fact", `deny contains "x" if not endswith(input.url.host, ".corp.com")`, `{}`, allow, ""},
		{"unused constants", "env := \"prod\"\nlabels := [1]\nx if startswith(input.args.a, \"x\", true)", `{}`, allow, ""},
		{"number as an entry", `require_approval contains 7 if input.tool == "t"`, `{}`, deny, "gave 7"},
		{"misspelt field", `require_approval contains {"id": "a", "raeson": "x"} if input.tool == "t"`, `{}`, deny, "an entry is"},
		{"text as allow", `allow := "no"`, `{}`, deny, "allow is true or false"},
		{"conflicting values", "allow := true if input.args.a\nallow := false if input.args.a", `{"a":true}`, deny, "conflicting values"},
		{"plain deny if", `deny if input.tool == "t"`, `{}`, deny, "rules.rego:2"},
		{"deny as a whole set", `deny := {m | some m in ["x"]; input.args.a}`, `{"a":true}`, deny, "x"},
		{"deny with a default", "default deny := false\ndeny if input.args.a", `{"a":false}`, allow, ""},
		{"a rule that reads another", "deny contains \"x\" if input.args.a\nrequire_approval contains \"y\" if count(deny) == 0", `{}`, hold, "y"},
		{"too slow", "deny contains \"x\" if {\nsome a in numbers.range(1, 3000)\nsome b in numbers.range(1, 3000)\nsome c in numbers.range(1, 3000)\na + b + c < 0\n}", `{}`, deny, "rules.rego:2) ran for more than"},
	} {
		t.Run(c.name, func(t *testing.T) {
			engine := load(t, policies.Options{Builtin: policies.BuiltinOff, Default: call.Allow}, c.rules)
			d := engine.Decide(t.Context(), facts(t, c.args), call.State{})
			if d.Verdict != c.want || !strings.Contains(d.Reason, c.reason) {
				t.Errorf("got %s %q, want %s with %q", d.Verdict, d.Reason, c.want, c.reason)
			}
		})
	}
}

func TestLoadErrors(t *testing.T) {
	for _, c := range []struct{ rules, want string }{
		{"package claw\ndeny contains", "a.rego:2"},
		{"", "package claw"},
		{"package claw\ndeny[msg] { msg := \"x\" }", "Rego v1"},
		{"package claw\ndeny[msg] if { msg := \"x\" }", `deny contains "why"`},
		{"package claw\n\ndeny contains \"x\" if input.url.hots == \"a\"", `a.rego:3: undefined ref: input.url.hots; did you mean "host"?`},
		{"package claw\ndeny contains \"x\" if not input.url.hots", `did you mean "host"?`},
		{"package claw\ndeny contains sprintf(\"%s\", [input.tol]) if true", `did you mean "tool"?`},
		{"package claw\ndeny contains \"x\" if input.url.port == \"80\"", "make the types agree"},
		{"package claw\nrequire_aproval contains \"x\" if true", "did you mean require_approval?"},
		{"package claw\ndeny_email contains \"x\" if true", "did you mean deny?"},
		{"package claw\ndeny contains \"x\" if input.action == \"conect\"", `a.rego:2: input.action is never "conect"; did you mean "connect"?`},
		{"package claw\ndeny contains \"x\" if input.url.scope in {\"internal\"}", "use one of public, loopback"},
		{"package claw\ndeny contains \"x\" if input.time.weekday == \"saturday\"", `"Saturday"`},
		{"package claw\ndeny contains \"x\" if input.effects.destory", `"destroy"`},
		{"package claw\ndeny contains \"x\" if input.tool == \"mcp__mail__send\"", `input.server == "mail"`},
		{"package claw\ndeny contains \"x\" if input.url.host == \"https://Example.com/\"", `"example.com"`},
		{"package claw\ndeny contains \"x\" if input.command.flags[\"--force\"]", "leave out the dashes"},
		{"package claw\ndeny contains \"x\" if input.sql.verb == \"DROP\"", "lower case"},
		{"package clow\ndeny contains \"x\" if true", "use package claw"},
		{"package claw.mail\ndeny contains \"x\" if true", "use package claw"},
		{"package claw_builtin\nalias := true", "claw's own"},
		{"package claw\ndeny contains \"x\" if input.tool in data.blocked", "data.blocked is in no data file"},
		{"package claw\nshared if input.tool == \"a\"", "also defined at"},
		{"package claw\nallow if http.send({}).body", "only its input and data"},
		{"package claw\nallow if net.lookup_ip_addr(\"a\")", "only its input and data"},
		{"package claw\nallow if opa.runtime().env", "only its input and data"},
	} {
		dir := write(t, map[string]string{"a.rego": c.rules, "b.rego": "package claw\nshared if input.tool == \"b\""})
		_, err := policies.Load(policies.Options{Paths: []string{dir}})
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got %v, want one line with %q", c.rules, err, c.want)
		}
	}
}

func TestVerdicts(t *testing.T) {
	const deny, hold, allow = call.Deny, call.RequireApproval, call.Allow
	private, public := connect("10.0.0.1", 3000, call.ScopePrivate), connect("example.com", 80, call.ScopePublic)
	list := func(v call.Verdict, tools ...string) []policies.List {
		return []policies.List{{Verdict: v, Tools: tools}}
	}
	for _, c := range []struct {
		name    string
		options policies.Options
		rules   string
		actions []call.Action
		want    call.Verdict
		fired   string
	}{
		{"unknown tool", policies.Options{Default: hold}, "", nil, hold, "claw.default"},
		{"the zero default denies", policies.Options{}, "", nil, deny, "claw.default"},
		{"allow lifts the default", policies.Options{Default: hold}, `allow if input.tool == "t"`, []call.Action{public}, allow, ""},
		{"allow lifts no hold", policies.Options{}, "allow := true", []call.Action{private}, hold, "network.internal"},
		{"a missing argument never allows", policies.Options{}, `allow if not startswith(input.args.a, "/etc")`, nil, deny, "claw.default"},
		{"nor through a helper", policies.Options{}, "safe if not contains(input.args.a, \"b\")\nallow if safe", nil, deny, "claw.default"},
		{"an undefined entry never allows", policies.Options{}, `allow contains sprintf("%s", [input.args.a]) if input.tool == "t"`, nil, deny, "claw.default"},
		{"deny beats a hold", policies.Options{}, "allow := true\ndeny contains {\"id\": \"d\"} if input.url.port == 3000", []call.Action{private}, deny, "d network.internal"},
		{"waive", policies.Options{Default: allow}, `waive contains "network.internal" if input.url.port == 3000`, []call.Action{private}, allow, ""},
		{"waive is for one action", policies.Options{Default: allow}, `waive contains "network.internal" if input.url.port == 80`, []call.Action{public, private}, hold, "network.internal"},
		{"a helper cannot reach the pack", policies.Options{Default: allow}, "development_server := true\nalias := true", []call.Action{private}, hold, "network.internal"},
		{"builtin off", policies.Options{Builtin: policies.BuiltinOff, Default: allow}, "", []call.Action{private}, allow, ""},
		{"restrict drops allows", policies.Options{Builtin: policies.BuiltinRestrict}, `allow if input.action == "call"`, []call.Action{public}, deny, "claw.default"},
		{"restrict keeps stops", policies.Options{Builtin: policies.BuiltinRestrict}, "allow := true", []call.Action{private}, hold, "network.internal"},
		{"allow list", policies.Options{Lists: list(allow, "x", "T*")}, "", nil, allow, ""},
		{"another server's tool", policies.Options{Lists: list(allow, "mail__t")}, "", nil, deny, "claw.default"},
		{"deny list", policies.Options{Lists: list(deny, "t")}, "allow := true", nil, deny, "config.deny"},
		{"hold all", policies.Options{Lists: list(hold, "*")}, "allow := true", nil, hold, "config.require_approval"},
		{"an empty field is present", policies.Options{Default: allow}, `deny contains {"id": "d"} if input.agent != "deploy"`, nil, deny, "d"},
		{
			"a label holds within its call", policies.Options{Default: allow},
			"label contains \"seen\" if input.url.port == 80\ndeny contains {\"id\": \"d\"} if {\ninput.action == \"call\"\n\"seen\" in input.labels\n}",
			[]call.Action{public}, deny, "d",
		},
		{"a first call counts as zero", policies.Options{}, "allow if input.counts.today.t < 1", nil, allow, ""},
		{"time", policies.Options{}, "allow if {\ninput.time.weekday == \"Saturday\"\ntime.date(time.now_ns())[0] == 2022\n}", nil, allow, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			state := call.State{Time: time.Date(2022, 1, 1, 9, 0, 0, 0, time.UTC)}
			d := load(t, c.options, c.rules).Decide(t.Context(), facts(t, "{}", c.actions...), state)
			if d.Verdict != c.want || d.Reason == "" || (c.fired != "" && !slices.Equal(d.Rules, strings.Fields(c.fired))) {
				t.Errorf("got %s by %v (%s), want %s by %s", d.Verdict, d.Rules, d.Reason, c.want, c.fired)
			}
		})
	}
}

func TestStringEntriesKeepTheirID(t *testing.T) {
	id := func(rules, args string) string {
		return load(t, policies.Options{Default: call.Allow}, rules).Decide(t.Context(), facts(t, args), call.State{}).Rules[0]
	}
	first := id(`deny contains sprintf("no %s", [input.args.a]) if input.tool == "t"`, `{"a":"x"}`)
	moved := id("\n\ndeny contains sprintf(\"no %s\", [input.args.a]) if input.tool in {\"t\", \"u\"}", `{"a":"y"}`)
	other := id(`deny contains sprintf("never %s", [input.args.a]) if input.tool == "t"`, `{"a":"x"}`)
	if first != moved || first == other {
		t.Errorf("ids: first %s, moved %s, other %s", first, moved, other)
	}
}

func TestNothingToJudgeDenies(t *testing.T) {
	engine := load(t, policies.Options{Default: call.Allow}, "")
	if d := engine.Decide(t.Context(), call.Facts{}, call.State{}); d.Verdict != call.Deny || (call.Decision{}).Verdict != call.Deny {
		t.Errorf("got %s", d.Verdict)
	}
}

func TestDigestFollowsContent(t *testing.T) {
	digest := func(data string) string {
		engine, err := policies.Load(policies.Options{Paths: []string{write(t, map[string]string{"data.yaml": data})}})
		if err != nil {
			t.Fatal(err)
		}
		return engine.Digest()
	}
	if a, same, b := digest("a: 1"), digest("\ufeffa: 1\r\n"), digest("a: 2"); a != same || a == b {
		t.Errorf("digests: %s, %s, %s", a, same, b)
	}
}
