package testenv

import (
	"crypto/rand"
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// A Postgres is a real server on loopback, in which admin needs no password.
type Postgres struct {
	// Bin holds its programs, and Data its files.
	Bin, Data, Port string

	t      testing.TB
	server *exec.Cmd
}

// StartPostgres runs one until the test ends.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	p := &Postgres{t: t, Bin: filepath.Dir(Need(t, append(found, "initdb")[0])), Data: filepath.Join(t.TempDir(), "pg"), Port: FreePort(t)}
	if out, err := p.command("initdb", "-A", "trust", "-U", "admin", "-E", "UTF8", "--no-sync", "-D", p.Data).CombinedOutput(); err != nil {
		Missing(t, "a user that PostgreSQL runs as ("+err.Error()+string(out)+")")
	}
	t.Cleanup(p.Crash)
	p.Start()
	return p
}

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.Bin, program), args...)
	cmd.Env, cmd.SysProcAttr = []string{}, notRoot()
	return cmd
}

// Start returns once it answers.
func (p *Postgres) Start() {
	p.t.Helper()
	p.server = p.command("postgres", "-D", p.Data, "-h", "127.0.0.1", "-k", "", "-p", p.Port)
	if err := p.server.Start(); err != nil {
		p.t.Fatal(err)
	}
	Await(p.t, "PostgreSQL", func() bool { return p.Exec(p.URL("admin", "postgres"), "SELECT") == nil })
}

// Crash ends it with no checkpoint, so that it must recover.
func (p *Postgres) Crash() {
	if p.server != nil {
		_ = p.server.Process.Signal(syscall.SIGQUIT) // it may have ended
		_ = p.server.Wait()
	}
	p.server = nil
}

// URL reaches a database as a role.
func (p *Postgres) URL(role, database string) string {
	return "postgres://" + role + "@127.0.0.1:" + p.Port + "/" + database + "?sslmode=disable"
}

// NewDatabase returns the admin's URL of an empty one.
func (p *Postgres) NewDatabase() string {
	p.t.Helper()
	name := "d" + strings.ToLower(rand.Text())
	if err := p.Exec(p.URL("admin", "postgres"), "CREATE DATABASE "+name); err != nil {
		p.t.Fatal(err)
	}
	return p.URL("admin", name)
}

// Exec runs statements.
func (p *Postgres) Exec(url, statements string) error {
	conn, err := pgx.Connect(p.t.Context(), url)
	if err != nil {
		return err
	}
	_, err = conn.Exec(p.t.Context(), statements)
	return errors.Join(err, conn.Close(p.t.Context()))
}
