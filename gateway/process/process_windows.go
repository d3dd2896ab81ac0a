package process

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// OwnGroup has nothing to set.
func OwnGroup() *syscall.SysProcAttr { return nil }

// SignalGroup ends the command alone.
func SignalGroup(cmd *exec.Cmd, _ syscall.Signal) error { return cmd.Process.Kill() }

// Parent names the process that started claw.
func Parent() string { return strconv.Itoa(os.Getppid()) }
