package main

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"claw/internal/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"claw": main})
}

// python returns a PATH on which python3 works without the real HOME, as a
// version manager's shim would not.
func python(t *testing.T) string {
	t.Helper()
	testenv.Sandbox(t)
	path, err := exec.Command(testenv.Need(t, "python3"), "-c", "import sys; print(sys.executable, end='')").Output()
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Dir(string(path)) + ":" + os.Getenv("PATH")
}

// Each script's first line names the programs and servers that it needs.
func TestScripts(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			vars := []string{"ROOT=" + testenv.Root(), "GORACE=atexit_sleep_ms=0"}
			first, _, _ := strings.Cut(string(text), "\n")
			_, needs, _ := strings.Cut(first, "# needs ")
			for need := range strings.FieldsSeq(needs) {
				switch need {
				case "vault":
					vars = append(vars, testenv.Vault(t)...)
				case "keyring":
					vars = append(vars, testenv.SecretService(t)...)
				case "python3":
					vars = append(vars, "PATH="+python(t))
				default:
					testenv.Need(t, need)
				}
			}
			testscript.Run(t, testscript.Params{Files: []string{file}, Cmds: scriptCommands, Setup: func(env *testscript.Env) error {
				env.Vars = append(env.Vars, append(vars, "HOME="+env.WorkDir+"/user", "CLAW_HOME="+env.WorkDir+"/home")...)
				return nil
			}})
		})
	}
}

var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){
	// exits CODE COMMAND... runs a command that must end with that code.
	"exits": func(ts *testscript.TestScript, _ bool, args []string) {
		code := 0
		if exit, ok := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...)); ok {
			code = exit.ExitCode()
		}
		if strconv.Itoa(code) != args[0] {
			ts.Fatalf("exit code %d, want %s", code, args[0])
		}
	},
	// capture NAME REGEXP sets a variable to the first group in the last output.
	"capture": func(ts *testscript.TestScript, _ bool, args []string) {
		match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout") + ts.ReadFile("stderr"))
		if match == nil {
			ts.Fatalf("no match for %s", args[1])
			return
		}
		ts.Setenv(args[0], match[1])
	},
	// nowhere TEXT FOLDER requires that no file under the folder holds the text.
	"nowhere": func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(filepath.WalkDir(ts.MkAbs(args[1]), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && strings.Contains(ts.ReadFile(path), args[0]) {
				ts.Fatalf("%s holds %s", path, args[0])
			}
			return err
		}))
	},
}

func TestReadmeWalkThrough(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile(filepath.Join(testenv.Root(), "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	block := regexp.MustCompile("(?s)## Walk-through.*?```sh\n(.*?)```").FindSubmatch(readme)
	script := strings.ReplaceAll(string(block[1]), "8000", testenv.FreePort(t))
	script = regexp.MustCompile(`(?m)^(claw .*?)\s+# exits (\d).*$`).ReplaceAllString(script, `$1; test $$? = $2 || echo "WRONG EXIT CODE"`)
	script = strings.ReplaceAll(script, "sleep 1", "sleep 3") // a busy machine starts Python slowly
	shell := exec.Command("bash", "-c", script)
	shell.Dir, shell.Env = testenv.Root(), []string{"PATH=" + python(t), "HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}
	output, _ := shell.CombinedOutput()
	story := `(?s)held: .*127.0.0.1, which is an internal address.*approved: server_health.*"status":200,"ok":true.*held: ` +
		`.*require_approval.*approved.*allow.*outcome ok.*require_approval.*ok: 6 records`
	if !regexp.MustCompile(story).Match(output) || strings.Contains(string(output), "WRONG") {
		t.Errorf("the walk-through went otherwise:\n%s", output)
	}
}

func TestReadmeTenMinutes(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile(filepath.Join(testenv.Root(), "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(readme), "**Write a rule")
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(rest, 2)
	shell := exec.Command("bash", "-c", blocks[0][1]+blocks[1][1]+"cat report.html")
	shell.Dir, shell.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}
	output, _ := shell.CombinedOutput()
	if !regexp.MustCompile(`(?s)the real data.* 0 failed.*denied: Customer data.*head customers.csv.*The log verifies`).Match(output) {
		t.Errorf("it went otherwise:\n%.3000s", output)
	}
}

// The keyring library dials the session bus in its init, and would hang here.
func TestStartDoesNotDialTheBus(t *testing.T) {
	t.Parallel()
	socket := filepath.Join(t.TempDir(), "bus")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	dialled := make(chan bool, 1)
	go func() {
		if conn, err := listener.Accept(); err == nil {
			dialled <- true
			conn.Close()
		}
	}()
	cmd := exec.Command("claw", "--help")
	cmd.Env = []string{"DBUS_SESSION_BUS_ADDRESS=unix:path=" + socket}
	if err := cmd.Run(); err != nil || len(dialled) > 0 {
		t.Errorf("error %v, dialled %d times", err, len(dialled))
	}
}
