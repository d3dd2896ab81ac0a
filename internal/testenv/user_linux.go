package testenv

import (
	"os"
	"syscall"
)

// notRoot makes root an ordinary user, in a namespace, for a program that refuses it.
func notRoot() *syscall.SysProcAttr {
	if os.Getuid() != 0 {
		return nil
	}
	ids := []syscall.SysProcIDMap{{ContainerID: 1000, HostID: 0, Size: 1}}
	return &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: ids, GidMappings: ids}
}
