//go:build linux

// Package e2e tests the built programs, and the real hosts, from outside.
package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"claw/audit"
	"claw/internal/testenv"
)

const binVariable = "CLAW_E2E_BIN"

var (
	// bin holds claw and claw-hook.
	bin = os.Getenv(binVariable)
	// isolated says that the tests have a network with loopback alone.
	isolated bool
)

// TestMain builds the programs, then runs the tests again as an ordinary user in
// a network namespace, where no host can reach anything but the test's own servers.
func TestMain(m *testing.M) {
	if bin != "" {
		isolated = raiseLoopback() == nil
		os.Exit(m.Run())
	}
	dir, err := os.MkdirTemp("", "claw-bin")
	if err != nil {
		panic(err)
	}
	build := exec.Command("go", "build", "-o", dir, "claw/cmd/...", "./testdata/readstdin", "./testdata/echoserver",
		"github.com/modelcontextprotocol/go-sdk/conformance/everything-server")
	if out, err := build.CombinedOutput(); err != nil {
		panic(string(out))
	}
	again := exec.Command(os.Args[0], os.Args[1:]...)
	again.Env, again.Stdout, again.Stderr = append(os.Environ(), binVariable+"="+dir), os.Stdout, os.Stderr
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET, AmbientCaps: []uintptr{unix.CAP_NET_ADMIN},
		UidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Getgid(), Size: 1}},
	}
	code := 0
	if err := again.Run(); again.Process == nil {
		fmt.Println("no network namespace can be made:", err)
		bin = dir
		code = m.Run()
	} else if err != nil {
		code = 1
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	request, _ := unix.NewIfreq("lo")
	request.SetUint16(unix.IFF_UP)
	return errors.Join(unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request), unix.Close(fd))
}

// A machine is one user's home and project, with an otherwise empty environment.
type machine struct {
	t             testing.TB
	home, project string
	// bin holds the programs, and env more variables.
	bin string
	env []string
}

func newMachine(t testing.TB) *machine {
	t.Helper()
	root, err := os.MkdirTemp("", "m")
	if err != nil {
		t.Fatal(err)
	}
	m := &machine{t: t, home: root + "/home", project: root + "/app", bin: bin}
	m.write(m.home+"/.keep", "")
	m.write(m.project+"/.keep", "")
	m.write(root+"/tmp/.keep", "")
	m.env = []string{"TMPDIR=" + root + "/tmp"}
	t.Cleanup(func() {
		m.run("", "claw", "stop")
		_ = os.RemoveAll(root)
	})
	return m
}

func (m *machine) write(file, text string) {
	m.t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600)); err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) read(file string) string {
	text, _ := os.ReadFile(file)
	return string(text)
}

func (m *machine) command(program string, args ...string) *exec.Cmd {
	if strings.HasPrefix(program, "claw") {
		program = filepath.Join(m.bin, program)
	}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = m.project, append([]string{"HOME=" + m.home, "PATH=/usr/bin:/bin"}, m.env...)
	return cmd
}

// run returns a program's output, both streams, and its exit code.
func (m *machine) run(stdin, program string, args ...string) (string, int) {
	cmd := m.command(program, args...)
	if stdin != "" {
		cmd.Stdin = strings.NewReader(stdin)
	}
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		return err.Error(), -1
	}
	return string(out), cmd.ProcessState.ExitCode()
}

// claw runs a command that must succeed.
func (m *machine) claw(args ...string) string {
	m.t.Helper()
	out, code := m.run("", "claw", args...)
	if code != 0 {
		m.t.Fatalf("claw %v: exit %d: %s", args, code, out)
	}
	return out
}

// records returns the log's records of one event.
func (m *machine) records(event string) (records []audit.Record) {
	m.t.Helper()
	for line := range bytes.Lines([]byte(m.claw("audit", "list", "--limit", "0", "--json"))) {
		if record, err := audit.Parse(line); err != nil {
			m.t.Fatal(err)
		} else if record.Event == event {
			records = append(records, record)
		}
	}
	return records
}

// gateway returns the running gateway's process id.
func (m *machine) gateway() (pid int) {
	m.t.Helper()
	if _, err := fmt.Sscan(m.read(m.home+"/.claw/claw.lock"), &pid); err != nil {
		m.t.Fatal("no gateway is running")
	}
	return pid
}

func (m *machine) signal(pid int, signal syscall.Signal) {
	m.t.Helper()
	if err := syscall.Kill(pid, signal); err != nil {
		m.t.Fatal(err)
	}
	if signal == syscall.SIGKILL {
		m.awaitEnd(pid)
	}
}

func (m *machine) awaitEnd(pid int) {
	m.t.Helper()
	testenv.Await(m.t, "the gateway to end", func() bool {
		status := m.read(fmt.Sprintf("/proc/%d/status", pid)) // its last thread closes its files
		return status == "" || strings.Contains(status, "zombie") && strings.Contains(status, "Threads:\t1\n")
	})
}

func contains(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from: %.3000s", want, text)
		}
	}
}
