// Package process keeps the programs that claw runs from outliving it.
package process

import (
	"os/exec"
	"syscall"
)

// BasicVariables are all that a program with secrets inherits unasked.
var BasicVariables = []string{"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "LC_ALL", "TZ", "TMPDIR"}

// SignalGroup signals a command that was started with OwnGroup, and all it started.
func SignalGroup(cmd *exec.Cmd, signal syscall.Signal) error {
	return syscall.Kill(-cmd.Process.Pid, signal)
}
