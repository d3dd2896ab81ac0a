//go:build linux

// Package users tests the strong set-up, which takes two real OS users.
package users

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"claw/internal/testenv"
)

func TestTheAgentsUserCanAskButNotAnswerOrRead(t *testing.T) {
	const gatewayID, agentID = 64001, 64002
	root, err := os.MkdirTemp("", "users")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(root) //nolint:errcheck // a temporary folder
	for name, id := range map[string]int{"gateway": gatewayID, "agent": agentID} {
		if err := errors.Join(os.Chmod(root, 0o755), os.Mkdir(root+"/"+name, 0o755), os.Chown(root+"/"+name, id, id)); err != nil {
			testenv.Missing(t, "root, to be two other users,")
		}
	}
	if out, err := exec.Command("go", "build", "-o", root, "claw/cmd/...").CombinedOutput(); err != nil {
		t.Fatalf("%s", out)
	}
	as := func(id uint32, script string) *exec.Cmd {
		cmd := exec.Command("/bin/sh", "-c", script)
		cmd.Dir = root + map[uint32]string{gatewayID: "/gateway", agentID: "/agent"}[id]
		cmd.Env, cmd.SysProcAttr = []string{"HOME=" + cmd.Dir, "PATH=" + root + ":/usr/bin:/bin"}, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: id, Gid: id}}
		return cmd
	}
	expect := func(id uint32, script, pattern string) string {
		t.Helper()
		out, _ := as(id, script).CombinedOutput()
		found := regexp.MustCompile(pattern).FindSubmatch(out)
		if found == nil {
			t.Fatalf("%s: %s", script, out)
		}
		return string(found[len(found)-1])
	}

	// The unit's own command, on a free port.
	unit, err := os.ReadFile(testenv.Root() + "/examples/systemd/claw.service")
	if err != nil {
		t.Fatal(err)
	}
	address := "127.0.0.1:" + testenv.FreePort(t)
	token := expect(gatewayID, "claw token create dev", `claw_\w+`)
	testenv.Start(t, as(gatewayID, "exec "+regexp.MustCompile(`(?s).*ExecStart=/usr/bin/(.*?)127.0.0.1:7717.*`).ReplaceAllString(string(unit), "${1}"+address)))
	request := func(method, path string) string {
		r, _ := http.NewRequest(method, "http://"+address+path, strings.NewReader(`{"event": "answer"}`))
		r.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(r)
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		return fmt.Sprint(response.StatusCode, string(text))
	}
	testenv.Await(t, "the gateway", func() bool { return strings.HasPrefix(request("GET", "/readyz"), "200") })

	expect(agentID, "mkdir .claw; echo gateway: http://"+address+" > .claw/claw.yaml; echo "+token+" > .claw/gateway.token; echo content > .env; claw exec -- echo ran", "^ran")
	id := expect(agentID, "claw exec -- cat .env", `held: .*request (\w+)`)
	expect(agentID, "claw approvals approve "+id, "can only ask")
	home := root + "/gateway/.claw"
	for _, command := range []string{"approvals approve " + id, "audit list", "console", "token create mine --role approver"} {
		expect(agentID, "claw --home "+home+" "+command, "permission denied")
	}
	expect(agentID, "cat "+home+"/state.db "+home+"/audit.key", "(?s)Permission denied.*Permission denied")
	for _, route := range []string{"POST /v1/approvals/" + id + "/approve", "GET /v1/approvals", "GET /v1/audit", "POST /v1/team/record", "POST /console/x/answer?answer=approve&id=" + id} {
		method, path, _ := strings.Cut(route, " ")
		if got := request(method, path); !strings.HasPrefix(got, "40") {
			t.Errorf("%s: %s", route, got)
		}
	}
	expect(agentID, "claw exec -- cat .env", "held: ")
	expect(gatewayID, "claw approvals approve "+id, "approved")
	expect(agentID, "claw exec -- cat .env", "^content")
}
