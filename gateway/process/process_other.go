//go:build unix && !linux

package process

import (
	"os"
	"strconv"
	"syscall"
)

// OwnGroup starts a process group.
func OwnGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// Parent names the process that started claw.
func Parent() string { return strconv.Itoa(os.Getppid()) }
