//go:build linux && (amd64 || arm64)

package sandbox

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// chmod changes a mode for the program, which Landlock would let it do anywhere.
// The file is opened first and checked after, so it cannot be swapped in between.
//
//nolint:gosec // the kernel also takes only the low halves
func (s *supervisor) chmod(q question) unix.Errno {
	dir, mode := int32(q.args[0]), q.args[1]
	var name string
	switch q.call {
	case unix.SYS_FCHMOD:
	case unix.SYS_FCHMODAT:
		name, mode = q.text(1), q.args[2]
	default:
		dir, name = unix.AT_FDCWD, q.text(0)
	}
	path := fmt.Sprintf("/proc/%d/fd/%d", q.pid, dir)
	if dir == unix.AT_FDCWD {
		path = fmt.Sprintf("/proc/%d/cwd", q.pid)
	}
	if rest, own := strings.CutPrefix(name, "/proc/self/"); own { // as the C library writes a descriptor
		path = fmt.Sprintf("/proc/%d/%s", q.pid, rest)
	} else if filepath.IsAbs(name) {
		path = name
	} else if q.call != unix.SYS_FCHMOD {
		path += "/" + name
	}
	if name == "" && q.call != unix.SYS_FCHMOD {
		return unix.ENOENT
	}
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return unix.ENOENT
	}
	defer unix.Close(fd) //nolint:errcheck // nothing was written
	opened := fmt.Sprintf("/proc/self/fd/%d", fd)
	target, _ := os.Readlink(opened) // without one, it is in no folder
	if !slices.ContainsFunc(s.Write, func(dir string) bool {
		dir, err := filepath.EvalSymlinks(dir)
		return err == nil && dir != os.DevNull && Holds(dir, target)
	}) || unix.Chmod(opened, uint32(mode)&0o777) != nil {
		return unix.EPERM
	}
	return 0
}

// memory copies up to size bytes from where an argument points.
func (q question) memory(argument, size int) []byte {
	text := make([]byte, size)
	n, _ := unix.ProcessVMReadv(int(q.pid), []unix.Iovec{{Base: &text[0], Len: uint64(len(text))}}, []unix.RemoteIovec{{Base: uintptr(q.args[argument]), Len: size}}, 0)
	return text[:max(n, 0)]
}

func (q question) text(argument int) string {
	text, _, _ := bytes.Cut(q.memory(argument, unix.PathMax), []byte{0})
	return string(text)
}
