//go:build linux && (amd64 || arm64)

package sandbox

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"claw/gateway/sandbox/entry"
)

// Check says why this system cannot confine a program, or returns nil.
func Check() error {
	_, err := landlockVersion()
	return err
}

func runConfined(ctx context.Context, p Program, bounds Bounds) error {
	ruleset, err := newRuleset(bounds)
	if err != nil {
		return err
	}
	defer ruleset.Close() //nolint:errcheck // nothing was written
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(pair[0])                         //nolint:errcheck // likewise
	theirs := os.NewFile(uintptr(pair[1]), "control") //nolint:gosec // a descriptor is not negative

	p.Argv = slices.Concat([]string{"/proc/self/exe", strconv.FormatUint(bounds.Memory, 10), hex.EncodeToString(filter())}, p.Argv)
	p.Env = slices.Concat(p.Env, proxyVariables)
	cmd, err := start(ctx, p, ruleset, theirs)
	if _ = theirs.Close(); err != nil {
		return err
	}
	listener, err := receiveListener(pair[0])
	if err != nil {
		_ = cmd.Cancel() // it has usually ended by itself
		_ = wait(cmd)
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	ctx, cancel := context.WithCancel(ctx)
	var supervising sync.WaitGroup
	supervising.Go(func() { (&supervisor{Bounds: bounds, listener: listener, group: cmd.Process.Pid}).run(ctx) })
	defer supervising.Wait()
	defer cancel()
	return wait(cmd)
}

// start uses namespaces if it may. The program then sees no other process, and
// has no network even if the filter should fail.
func start(ctx context.Context, p Program, files ...*os.File) (cmd *exec.Cmd, err error) {
	for _, namespaces := range []bool{true, false} {
		cmd = p.command(ctx)
		if cmd.Args[0], cmd.ExtraFiles = entry.Name, files; namespaces {
			cmd.SysProcAttr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC
			cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
			cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		}
		if err = cmd.Start(); err == nil {
			break
		}
	}
	return cmd, err
}

func receiveListener(control int) (int, error) {
	text, rights := make([]byte, 256), make([]byte, unix.CmsgSpace(4))
	n, length, _, _, err := unix.Recvmsg(control, text, rights, unix.MSG_CMSG_CLOEXEC)
	if errors.Is(err, unix.EINTR) {
		return receiveListener(control)
	} else if err != nil {
		return 0, err
	}
	if messages, _ := unix.ParseSocketControlMessage(rights[:length]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return fds[0], nil
		}
	}
	return 0, fmt.Errorf("entering the sandbox failed (%s)", text[:n])
}
