//go:build unix

package server

import (
	"os"
	"syscall"

	"claw/gateway/wire"
)

// inheritedLock is the lock that claw-hook passes to a gateway that it starts,
// or nil if there is none.
func inheritedLock(address wire.Gateway) *os.File {
	const fd = 3
	var open, named syscall.Stat_t
	if syscall.Fstat(fd, &open) != nil || syscall.Stat(address.LockFile(), &named) != nil || open.Dev != named.Dev || open.Ino != named.Ino {
		return nil
	}
	syscall.CloseOnExec(fd)
	return os.NewFile(fd, address.LockFile())
}

// privately has what is created until restore is called belong to the owner alone.
func privately() (restore func()) {
	before := syscall.Umask(0o77)
	return func() { syscall.Umask(before) }
}
