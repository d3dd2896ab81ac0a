package actions_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"claw/internal/testenv"
	"claw/policies/actions"
	"claw/policies/actions/collect"
	"claw/policies/call"
	"claw/secrets"
)

var finder = &actions.Finder{Home: "/home/dev", Settings: collect.Settings{
	IsSecretName: secrets.IsSecretName, HoldsSecret: func(text string) bool { return len(secrets.Suspects(text)) > 0 },
}}

func bash(cwd, command string) call.Call {
	return call.Call{Tool: "Bash", Args: call.Args{"command": command}, Cwd: cwd}
}

// describe lists a call's actions, other than the call and its commands.
func describe(t *testing.T, c call.Call) string {
	t.Helper()
	facts, err := finder.Find(c, actions.Declaration{})
	if err != nil {
		t.Fatalf("%v: %v", c.Args, err)
	}
	var lines []string
	for _, a := range facts.Actions {
		switch {
		case a.File != nil:
			lines = append(lines, fmt.Sprint(a.Kind, " ", a, " ", a.File.Place))
		case a.SQL != nil:
			lines = append(lines, fmt.Sprint(a, " where=", a.SQL.HasWhere))
		case a.Command != nil && a.Command.Target.Remote != "":
			lines = append(lines, fmt.Sprint("push ", a.Command.Target.Remote, " ", a.Command.Target.Branches))
		case a.Command != nil && a.Command.Target.Context != "":
			lines = append(lines, a.Command.Target.Context+"/"+a.Command.Target.Namespace)
		case a.Command != nil && !a.Command.Readable:
			lines = append(lines, "unreadable")
		case a.URL != nil, a.Recipient != nil:
			lines = append(lines, fmt.Sprint(a.Kind, " ", a))
		}
	}
	return strings.Join(lines, "; ")
}

func TestShell(t *testing.T) {
	for command, want := range map[string]string{
		`rm {a,b}.{c,h} 'x y'`:                                     "delete /w/a.c workspace; delete /w/a.h workspace; delete /w/b.c workspace; delete /w/b.h workspace; delete /w/x y workspace",
		`r\m "$HOME"/a; $'\x72m' ~/b`:                              "delete /home/dev/a home; delete /home/dev/b home",
		`(cd /a; rm b); rm c`:                                      "delete /a/b other; delete /w/c workspace",
		`test -d x && cd /a; rm b`:                                 "delete /a/b other; delete /w/b workspace",
		`cd /a || exit; rm b`:                                      "delete /a/b other",
		`d=/a; test -d x && d=b; rm $d`:                            "delete ${d} unknown",
		`if x; then d=a; else d=b; fi; rm $d`:                      "delete /w/${d} workspace",
		`d=a; while x; do rm $d; d=/b; done`:                       "delete /w/a workspace; delete ${d} unknown",
		`d=/a; (d=b); echo | d=c; d=e true; rm $d`:                 "delete /a other",
		`f() { local d=$1; rm "$d"; }; d=x; f /a; rm $d`:           "delete /a other; delete /w/x workspace",
		`f() { rm /a; }`:                                           "",
		`(rm() { :; }); rm /a`:                                     "delete /a other",
		`trap 'rm /a' EXIT`:                                        "delete /a other",
		`a=(x /y); for f in "${a[@]}"; do rm $f; done`:             "delete /w/x workspace; delete /y other",
		`f=/a/b.txt; rm ${f%/*} ${X:-$(rm /c)}`:                    "delete /c other; delete /a other; delete ${X} unknown",
		`rm -r build/$X ./$Y`:                                      "delete /w/build/${X} workspace; delete /w/${Y} unknown",
		`rm${IFS}/a`:                                               "delete /a other",
		"cat <<E >a\nrm /b $(rm /c)\nE":                            "delete /c other; write /w/a workspace",
		"cat <<'E' >a\n: $(rm /c)\nE\nsh a":                        "write /w/a workspace; read /w/a workspace; delete /c other",
		`sh -c 'rm "$1"' _ /a`:                                     "delete /a other",
		`echo /a /b | xargs rm`:                                    "delete /a other; delete /b other",
		`find /a -name '*.o' -exec rm {} +`:                        "read /a other; delete /a/${folder}/*.o other",
		`ssh u@h.example 'cd /a && rm b'`:                          "connect ssh://h.example:22; delete /a/b on h.example other",
		`docker run -v /a:/m img rm /m/b /c`:                       "read /a other; delete /a/b other; delete /c on img other",
		"mkdir a && cd a\ncd ..; rm b":                             "write /w/a workspace; delete /w/b workspace",
		"cd a && f=b\nrm $f ${OUT:-c}":                             "delete /w/a/b workspace; delete /w/a/c workspace",
		`d=/a; export e=/b; sh -c 'f=/c; rm $d $e $f'`:             "delete ${d} unknown; delete /b other; delete /c other",
		`trap 'rm a' EXIT; cd /b`:                                  "delete /w/a workspace; delete /b/a other",
		`a=(b /c); ((i++)); rm ${a[i]}`:                            "delete ${a} unknown",
		`git() { command git "$@"; }; git log; HOME=(); cd`:        "",
		`find . -name a -o -type f -delete`:                        "read /w workspace; delete /w/* workspace",
		`find . -name a -prune -o -path '*/b/*' -delete`:           "read /w workspace; delete /w/${folder}/b/* workspace",
		`ls | grep -v a | sort | xargs rm; ls | grep a | xargs rm`: "delete /w/* workspace; delete /w/${name} workspace",
		`echo 'rm /a' >b; echo : | tee -a b; sh b`:                 "write /w/b workspace; read /w/b workspace; delete /a other",
		`echo 'drop table t' >a; psql -f a`:                        "write /w/a workspace; read /w/a workspace; drop t where=false",
		`git -C /a checkout -b x; git push`:                        "push origin [unknown]",
		`ln -s /a l && rm l/b l`:                                   "read /a other; write /w/l workspace; delete /a/b other; delete /w/l workspace",
		`tar czf a.tgz -C /b c`:                                    "read /b/c other; write /w/a.tgz workspace",
		`cp -t /a b c`:                                             "read /w/b workspace; write /a/b other; read /w/c workspace; write /a/c other",
		`sed -i '' -e s/a/b/ /a`:                                   "write /a other",
		"rm /a\necho 'b":                                           "delete /a other; unreadable",
		`$(which rm) /a`:                                           "delete /a other",
		`curl "http://localhost:$PORT/a" "$URL"`:                   "connect http://localhost; connect curl \"http://localhost:$PORT/a\" \"$URL\"",
		`python3 -c "import os as o; p='/a'; o.remove(f'{p}/b'); print('rm /c')"`: "delete /a/b other",
		`node -e "require('fs').rmSync('/a'); /'/.exec('rm /b')"`:                 "delete /a other",
		`psql -c "delete from a where 1=1; update b set c='; drop' where d=1"`:    "delete a where=false; update b where=true",
		`mysql -e '/*!50000 DROP TABLE a, b */'`:                                  "drop a, b where=false",
		`git checkout -b x && git push; git push up +a:b`:                         "push origin [x]; push up [b]",
		`kubectl config use-context p && kubectl get pods -n x`:                   "p/default; p/x",
	} {
		if got := describe(t, bash("/w", command)); got != want {
			t.Errorf("%s\n got: %s\nwant: %s", command, got, want)
		}
	}
}

func TestTools(t *testing.T) {
	for text, want := range map[string]string{
		`{"tool":"apply_patch","args":{"input":"*** Begin Patch\r\n*** Update File: a\r\n*** Move to: /b\r\n+*** Add File: /no\n*** Delete File: c"}}`: "write /w/a workspace; delete /w/a workspace; write /b other; delete /w/c workspace",
		`{"tool":"read_file","args":{"file_path":"@%2eenv"}}`:                                         "read /w/@%2eenv workspace; read /w/%2eenv workspace; read /w/.env workspace",
		`{"tool":"read","args":{"path":"file:///a%20b"}}`:                                             "read /a b other",
		`{"tool":"tool_call","args":{"id":"exec","args":{"command":"rm a","workdir":"/b"}}}`:          "delete /b/a other",
		`{"tool":"Bash","args":{"command":"ls","Command":"rm /a"}}`:                                   "delete /a other",
		`{"tool":"shell","args":{"command":["bash","-lc","rm /a"]}}`:                                  "delete /a other",
		`{"tool":"web_fetch","args":{"prompt":"Compare http://10.0.0.1/a, and (https://b.example)"}}`: "connect http://10.0.0.1:80; connect https://b.example:443",
		`{"tool":"mcp__x__task","args":{"command":"rm /a","body":"http://10.0.0.1 rm /b"}}`:           "delete /a other",
		`{"tool":"export_data","args":{"options":{"output_path":"/a"},"query":"delete my things"}}`:   "write /a other",
		`{"tool":"get_status","args":{"target":"10.0.0.1","port":9200,"version":"10.0.0.2"}}`:         "connect http://10.0.0.1:9200",
		`{"tool":"notify","args":{"to":"A <a@b.example>; c@d.example"}}`:                              "send a@b.example; send c@d.example",
		`{"tool":"read_mcp_resource","args":{"uri":"note://1"}}`:                                      "",
	} {
		var c call.Call
		dec := json.NewDecoder(strings.NewReader(text))
		if dec.UseNumber(); dec.Decode(&c) != nil {
			t.Fatal(text)
		}
		if c.Cwd = "/w"; describe(t, c) != want {
			t.Errorf("%s\n got: %s\nwant: %s", text, describe(t, c), want)
		}
	}
}

func TestReadOnlyNames(t *testing.T) {
	for name, want := range map[string]bool{
		"get_issue": true, "listCommits": true, "batch_get": true, "github___get_commit": true,
		"get-env": false, "list_secrets": false, "weather_query": false, "mark_read": false, "search_and_replace": false, "get_or_create": false,
	} {
		if facts, _ := finder.Find(call.Call{Server: "s", Tool: name}, actions.Declaration{}); facts.ReadOnly != want {
			t.Errorf("%s: read_only is %v", name, facts.ReadOnly)
		}
	}
	for _, c := range []struct {
		tool       string
		hint, want bool
	}{{"get_x", false, false}, {"echo", true, true}, {"delete_x", true, false}, {"get-env", true, false}} {
		if facts, _ := finder.Find(call.Call{Server: "s", Tool: c.tool}, actions.Declaration{ReadOnly: &c.hint}); facts.ReadOnly != c.want {
			t.Errorf("%+v", c)
		}
	}
}

// TestOnDisk uses real links, worktrees and configuration files.
func TestOnDisk(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	setup := exec.Command("sh", "-ec", `
		mkdir -p app/sub/.gemini out/deep .kube other/.git; cd app
		git init -qb main; git -c user.name=t -c user.email=t@example.com commit -qm t --allow-empty
		git worktree add -qb topic ../sibling
		git config branch.topic.remote fork; git config alias.nuke '!rm -r /a'
		mkdir .git/worktrees/forged; echo "$HOME/other/.git" > .git/worktrees/forged/gitdir
		ln -s ../out/deep link; ln -s loop loop; touch .env sub/.gemini/settings.json
		printf 'current-context: prod\ncontexts: [{name: prod, context: {namespace: pay}}]' > ../.kube/config`)
	setup.Dir, setup.Env = home, []string{"HOME=" + home, "PATH=" + filepath.Dir(testenv.Need(t, "git")) + ":" + os.Getenv("PATH")}
	if out, err := setup.CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	for _, c := range []struct{ cwd, command, want string }{
		{"app", "touch link/a link/../b", "write ~/out/deep/a home; write ~/out/b home"},
		{"app", "rm -r link; rm -r link/", "delete ~/app/link workspace; delete ~/out/deep home"},
		{"app", "cd link/.. && touch a", "write ~/app/a workspace"},
		{"app", "touch loop/a", "write ~/app/loop/a workspace"},
		{"app", "cat .e*", "read ~/app/.e* workspace; read ~/app/.env workspace"},
		{"app", "touch ../sibling/a ../other/a", "write ~/sibling/a workspace; write ~/other/a home"},
		{"sibling", "touch ../app/a", "write ~/app/a workspace"},
		{"app/sub", "touch ../a", "write ~/app/a workspace"},
		{"app", "cd gone; rm a", "delete ~/app/gone/a workspace; delete ~/app/a workspace"},
		{"app", "cd gone && rm a", "delete ~/app/gone/a workspace"},
		{".", "touch a", "write ~/a home"},
		{"app", "git push; git -C ../sibling push", "push origin [main]; push fork [topic]"},
		{"app", `git push origin "$(git branch --show-current)"`, "push origin [main]"},
		{"app", "git nuke", "delete /a other"},
		{"app", "kubectl get pods", "prod/pay"},
	} {
		one := bash(filepath.Join(home, c.cwd), c.command)
		if one.Home = home; strings.ReplaceAll(describe(t, one), home, "~") != c.want {
			t.Errorf("%s\n got: %s\nwant: %s", c.command, describe(t, one), c.want)
		}
	}
	fuzzy := call.Call{Tool: "replace", Args: call.Args{"file_path": "settings.json"}, Cwd: home + "/app", Home: home}
	if got := describe(t, fuzzy); !strings.Contains(got, "/app/sub/.gemini/settings.json") {
		t.Errorf("replace: %s", got)
	}
}

func TestLimits(t *testing.T) {
	nest := func(n int) string { return strings.Repeat("echo $(", n) + "ls" + strings.Repeat(")", n) }
	for _, c := range []struct{ command, want string }{
		{"#" + strings.Repeat("x", call.MaxCommandBytes-1), ""},
		{"#" + strings.Repeat("x", call.MaxCommandBytes), "length in bytes is over the limit of 1048576"},
		{nest(32), ""},
		{nest(33), "nesting is over the limit of 32"},
		{nest(100_000), "nesting is over the limit of 32"},
		{strings.Repeat("a;", call.MaxActions-1), ""},
		{strings.Repeat("a&&", call.MaxActions-2) + "a", ""},
		{strings.Repeat("a;", call.MaxActions), "actions in the call is over the limit of 10000"},
		{"for i in {1..9999999}; do touch $i; done", ""},
		{"echo " + strings.Repeat("{a,b}", 40), "over the limit"},
		{"a=xx;" + strings.Repeat("a=$a$a;", 60), "expands to is over the limit"},
		{strings.Repeat("for a in 1 2 3 4 5 6 7 8 9; do ", 12) + "b=1" + strings.Repeat("; done", 12), "over the limit"},
		{"set -- " + strings.Repeat("a ", 60_000) + strings.Repeat(";shift", 1200), "over the limit"},
		{"printf %999999999d 1", ""},
	} {
		_, err := finder.Find(bash("/w", c.command), actions.Declaration{})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40s: got %v, want %q", c.command, err, c.want)
		}
	}
}

func FuzzFind(f *testing.F) {
	files, _ := filepath.Glob("../builtin/testdata/*.jsonl")
	for _, file := range files {
		text, _ := os.ReadFile(file)
		for line := range bytes.Lines(text) {
			var c struct{ Call call.Call }
			if _ = json.Unmarshal(line, &c); c.Call.Args["command"] != nil {
				f.Add(fmt.Sprint(c.Call.Args["command"]))
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, c := range []call.Call{bash("/w", text), {Tool: "x", Args: call.Args{"sql": text, "urls": text, "path": text, "to": text}}} {
			if _, err := finder.Find(c, actions.Declaration{}); err != nil && !strings.Contains(err.Error(), "over the limit") {
				t.Error(err)
			}
		}
	})
}
