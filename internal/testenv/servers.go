package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"claw/gateway/sandbox"
)

// Vault starts a development server and returns the variables that reach it.
func Vault(t testing.TB) []string {
	t.Helper()
	vault, address := Need(t, "vault"), "127.0.0.1:"+FreePort(t)
	env := []string{"VAULT_ADDR=http://" + address, "VAULT_TOKEN=test-root-token"}
	run := runner(t, append(env, "HOME="+t.TempDir()))
	Start(t, run(vault, "server", "-dev", "-dev-root-token-id=test-root-token", "-dev-no-store-token", "-dev-listen-address="+address))
	Await(t, "Vault", func() bool { return run(vault, "kv", "put", "secret/ready", "a=b").Run() == nil })
	return env
}

// SecretService starts a session bus with an unlocked GNOME keyring, and returns
// the variables that reach it.
func SecretService(t testing.TB) []string {
	t.Helper()
	bus, keyring, send := Need(t, "dbus-daemon"), Need(t, "gnome-keyring-daemon"), Need(t, "dbus-send")
	dir, err := os.MkdirTemp("", "bus") // t.TempDir can be too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket := filepath.Join(dir, "bus")
	// Unlike --session, this bus starts no service on demand.
	config := `<busconfig><listen>unix:path=` + socket + `</listen><policy context="default">
		<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`
	if err := os.WriteFile(socket+".conf", []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	env := []string{"DBUS_SESSION_BUS_ADDRESS=unix:path=" + socket}
	run := runner(t, append(env, "HOME="+dir, "XDG_RUNTIME_DIR="+dir))
	Start(t, run(bus, "--nofork", "--config-file="+socket+".conf"))
	Await(t, "the bus", func() bool { _, err := os.Stat(socket); return err == nil })
	daemon := run(keyring, "--foreground", "--unlock", "--components=secrets")
	daemon.Stdin = strings.NewReader("test")
	Start(t, daemon)
	Await(t, "the keyring", func() bool {
		reply, _ := run(send, "--session", "--print-reply", "--dest=org.freedesktop.secrets", "/org/freedesktop/secrets/collection/login",
			"org.freedesktop.DBus.Properties.Get", "string:org.freedesktop.Secret.Collection", "string:Locked").Output()
		return strings.Contains(string(reply), "false")
	})
	return env
}

// runner makes commands that see only env.
func runner(t testing.TB, env []string) func(string, ...string) *exec.Cmd {
	return func(program string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Env = env
		return cmd
	}
}

// Sandbox is for a test that runs a confined skill.
func Sandbox(t testing.TB) {
	t.Helper()
	if err := sandbox.Check(); err != nil {
		Missing(t, "a sandbox ("+err.Error()+")")
	}
}
