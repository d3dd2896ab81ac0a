package programs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway"
	"claw/gateway/config"
	"claw/gateway/process"
	"claw/secrets"
)

// A Command is a program to run on claw's own streams.
type Command struct {
	// Secrets name those that it gets.
	Secrets []string
	// Code is its exit code, once it has run.
	Code int

	Bindings
	scrubber *secrets.Scrubber
	file     string
	argv     []string
	curl     *curlCall
}

// Prepare finds a command's program and its secrets.
func (b Bindings) Prepare(argv []string, scrubber *secrets.Scrubber) (*Command, error) {
	c := &Command{Bindings: b, scrubber: scrubber, argv: argv}
	path, err := exec.LookPath(argv[0])
	if programs := b.Named(argv[0]); errors.Is(err, exec.ErrNotFound) && len(programs) > 0 { // a binding says where it is
		named := b.Config.Secrets[programs[0]].Programs
		path, err = b.Locate(named[slices.IndexFunc(named, func(program string) bool { return filepath.Base(program) == argv[0] })])
	}
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return nil, err
	}
	if c.file, c.Secrets, err = b.bound(path); err != nil {
		return nil, err
	} else if c.file == "" {
		c.file = config.Absolute(path)
	}
	if filepath.Base(path) == "curl" {
		if c.curl, err = b.readCurl(path, argv[1:]); c.curl != nil {
			c.Secrets = append(c.Secrets, c.curl.secrets...)
		}
	}
	return c, err
}

// Run passes the program's output through the scrubber.
func (c *Command) Run(ctx context.Context, job gateway.Job) (jsontext.Value, error) {
	cmd := exec.CommandContext(ctx, c.file, c.argv[1:]...)
	stdout, stderr := c.scrubber.Stream(os.Stdout), c.scrubber.Stream(os.Stderr)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdin, stdout, stderr, c.environment(job.Secrets)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 2*time.Second
	if c.curl != nil {
		if err := c.curl.attach(cmd, job.Secrets); err != nil {
			return nil, err
		}
	}
	err := cmd.Run()
	_ = errors.Join(stdout.Close(), stderr.Close()) // a reader that has gone is the program's to notice
	if cmd.ProcessState == nil {
		return nil, gateway.Failed(gateway.Unavailable, "%v", err)
	}
	c.Code = cmd.ProcessState.ExitCode()
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		c.Code = 128 + int(status.Signal())
	}
	if c.Code != 0 {
		return nil, fmt.Errorf("exit code %d", c.Code)
	}
	return jsontext.Value("null"), nil
}

// environment gives a program with secrets little else, since a variable such as
// LD_PRELOAD, PATH or GH_HOST would hand them to other code or another server.
func (c *Command) environment(values map[string]string) []string {
	kept := process.BasicVariables
	for name := range values {
		kept = slices.Concat(kept, c.Config.Secrets[name].PassEnv)
	}
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return len(values) > 0 && !slices.Contains(kept, name) || c.isClaws(name)
	})
	if len(values) > 0 {
		env = append(env, "PATH="+strings.Join(append(c.trustedPath(), filepath.Dir(c.file)), ":"))
	}
	for name, value := range values {
		if c.curl == nil || !slices.Contains(c.curl.secrets, name) {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// isClaws reports a variable through which claw gets secrets.
func (c *Command) isClaws(name string) bool {
	return slices.Contains(secrets.OwnVariables, name) ||
		len(c.Config.SecretNames(func(s config.Secret) bool { return *s.From == secrets.Ref{Source: "env", Path: name} })) > 0
}
