//go:build unix

package process

import (
	"os/exec"
	"syscall"
)

// SignalGroup signals a command that was started with OwnGroup, and all it started.
func SignalGroup(cmd *exec.Cmd, signal syscall.Signal) error {
	return syscall.Kill(-cmd.Process.Pid, signal)
}
