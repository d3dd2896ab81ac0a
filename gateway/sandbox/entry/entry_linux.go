package entry

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"unsafe"
)

const ruleset, control = 3, 4

// An init runs on the main thread, which is the one that is restricted and then replaced.
func init() {
	if len(os.Args) < 4 || os.Args[0] != Name {
		return
	}
	if err := lockIn(os.Args[1], os.Args[2]); err != nil {
		_, _ = syscall.Write(control, []byte(err.Error())) // claw takes silence for a failure too
		os.Exit(126)
	}
	err := syscall.Exec(os.Args[3], os.Args[3:], os.Environ()) //nolint:gosec // running it is the point
	_, _ = os.Stderr.WriteString(os.Args[3] + " cannot be run in the sandbox: " + err.Error() + "\n")
	os.Exit(126)
}

//nolint:gosec // the system calls take pointers
func lockIn(memory, filter string) error {
	const (
		noNewPrivileges, capabilitiesV3 = 38, 0x20080522
		landlockRestrictSelf            = 446
		setFilter, newListener          = 1, 8
		instructionSize                 = 8
	)
	seccomp := map[string]uintptr{"amd64": 317, "arm64": 277}[runtime.GOARCH]
	limit, err := strconv.ParseUint(memory, 10, 64)
	code := make([]byte, len(filter)/2)
	for i := range code {
		b, bad := strconv.ParseUint(filter[2*i:2*i+2], 16, 8)
		code[i], err = byte(b), errors.Join(err, bad)
	}
	if err != nil || len(code) == 0 || seccomp == 0 {
		return errors.New("its arguments are malformed")
	}
	syscall.CloseOnExec(ruleset)
	syscall.CloseOnExec(control)
	header, none := [2]uint32{capabilitiesV3}, [6]uint32{}
	if _, _, errno := syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&none)), 0); errno != 0 {
		return os.NewSyscallError("capset", errno)
	}
	if _, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, noNewPrivileges, 1, 0, 0, 0, 0); errno != 0 {
		return os.NewSyscallError("prctl", errno)
	}
	if _, _, errno := syscall.RawSyscall(landlockRestrictSelf, ruleset, 0, 0); errno != 0 {
		return os.NewSyscallError("landlock", errno)
	}
	program := syscall.SockFprog{Len: uint16(len(code) / instructionSize), Filter: (*syscall.SockFilter)(unsafe.Pointer(&code[0]))}
	listener, _, errno := syscall.RawSyscall(seccomp, setFilter, newListener, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return os.NewSyscallError("seccomp", errno)
	}
	var allowed syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_DATA, &allowed); err != nil {
		return err
	}
	limit = min(limit, allowed.Max)
	if err := errors.Join(syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}), syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: limit, Max: limit})); err != nil {
		return err
	}
	return syscall.Sendmsg(control, []byte{0}, syscall.UnixRights(int(listener)), nil, 0) // the listener closes on exec
}
