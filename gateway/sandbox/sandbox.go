// Package sandbox runs a program that is not trusted.
//
// Landlock confines its files. A seccomp filter leaves it no socket but TCP, and
// hands each connect to claw, which answers only with a connection to its own
// proxy. Namespaces add to both where the system allows them.
package sandbox

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os/exec"
	"syscall"
	"time"

	"claw/gateway/process"
)

// ErrUnavailable is wrapped when this system cannot confine a program.
var ErrUnavailable = errors.New("this system cannot confine it")

// A Program is what to run.
type Program struct {
	// Argv starts with an absolute path.
	Argv           []string
	Env            []string
	Dir            string
	Stdin          []byte
	Stdout, Stderr io.Writer
}

// Bounds are all that a program can reach.
type Bounds struct {
	// Read and Write are files and folders. Those that are missing are left out.
	Read, Write []string
	// Hidden are left out of what is under Read.
	Hidden []string
	// Memory is for each process, in bytes.
	Memory    uint64
	Processes int
	// Dial opens the connection for a URL, if it is allowed.
	Dial Dialer
}

// A Dialer opens the connection for a request. method is empty for a tunnel.
type Dialer func(ctx context.Context, method, url string) (net.Conn, error)

// Run runs a program within bounds, or without any if they are nil. Nothing in its
// process group outlives it, and within bounds nothing can leave that group.
func Run(ctx context.Context, p Program, bounds *Bounds) error {
	if bounds != nil {
		return runConfined(ctx, p, *bounds)
	}
	cmd := p.command(ctx)
	if err := cmd.Start(); err != nil {
		return err
	}
	return wait(cmd)
}

func (p Program) command(ctx context.Context) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.Argv[0], p.Argv[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = p.Dir, p.Env, process.OwnGroup()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(p.Stdin), p.Stdout, p.Stderr
	cmd.Cancel = func() error { return process.SignalGroup(cmd, syscall.SIGKILL) }
	cmd.WaitDelay = 200 * time.Millisecond // a child may hold the pipes open
	return cmd
}

func wait(cmd *exec.Cmd) error {
	err := cmd.Wait()
	_ = cmd.Cancel() // usually the group is empty already
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return err
}
