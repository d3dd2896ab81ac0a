//go:build linux && (amd64 || arm64)

package sandbox

import (
	"encoding/binary"
	"slices"
	"sync"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// What the filter does with a system call.
const (
	allow = unix.SECCOMP_RET_ALLOW
	ask   = unix.SECCOMP_RET_USER_NOTIF
	deny  = unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)
	// absent makes a library fall back to an older call.
	absent      = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	unsupported = unix.SECCOMP_RET_ERRNO | uint32(unix.EOPNOTSUPP)
	// ignore reports success, and does nothing.
	ignore = unix.SECCOMP_RET_ERRNO
)

// A rule gives an action to some calls, if their arguments pass all its tests.
type rule struct {
	action uint32
	calls  []uint32
	tests  []test
}

// A test holds if the low half of an argument, under a mask, has a value.
type test struct{ argument, mask, value uint32 }

func has(argument, flag uint32) []test { return []test{{argument, flag, flag}} }

const whole, socketType = 1<<32 - 1, 0xf

// rules apply in order. Other calls are allowed.
var rules = slices.Concat(architectureRules, []rule{
	// The network: TCP sockets that only claw can connect.
	{allow, []uint32{unix.SYS_SOCKET}, []test{{0, whole, unix.AF_INET}, {1, socketType, unix.SOCK_STREAM}, {2, whole, 0}}},
	{allow, []uint32{unix.SYS_SOCKET}, []test{{0, whole, unix.AF_INET}, {1, socketType, unix.SOCK_STREAM}, {2, whole, unix.IPPROTO_TCP}}},
	{allow, []uint32{unix.SYS_SOCKETPAIR}, []test{{0, whole, unix.AF_UNIX}, {1, socketType, unix.SOCK_STREAM}}},
	{allow, []uint32{unix.SYS_SOCKETPAIR}, []test{{0, whole, unix.AF_UNIX}, {1, socketType, unix.SOCK_SEQPACKET}}},
	{deny, []uint32{unix.SYS_SOCKET, unix.SYS_SOCKETPAIR, unix.SYS_BIND, unix.SYS_LISTEN}, nil},
	{deny, []uint32{unix.SYS_SENDTO, unix.SYS_SENDMMSG}, has(3, unix.MSG_FASTOPEN)},
	{deny, []uint32{unix.SYS_SENDMSG}, has(2, unix.MSG_FASTOPEN)},
	{ask, []uint32{unix.SYS_CONNECT}, nil},

	// Processes are counted, and stay in one group.
	{allow, []uint32{unix.SYS_CLONE}, has(0, unix.CLONE_THREAD)},
	{deny, []uint32{unix.SYS_CLONE}, has(0, unix.CLONE_NEWUSER)},
	{ask, []uint32{unix.SYS_CLONE}, nil},
	{ignore, []uint32{unix.SYS_SETSID, unix.SYS_SETPGID}, nil},
	{allow, []uint32{unix.SYS_PRLIMIT64}, []test{{0, whole, 0}}},

	// Landlock does not cover files' attributes, nor at first their truncation.
	{ask, chmodCalls, nil},
	{absent, []uint32{unix.SYS_FCHMODAT2}, nil},
	{ignore, []uint32{unix.SYS_FCHOWN, unix.SYS_FCHOWNAT}, nil},
	{unsupported, []uint32{unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR}, nil},
	{deny, []uint32{unix.SYS_OPENAT}, []test{{2, unix.O_ACCMODE | unix.O_TRUNC, unix.O_RDONLY | unix.O_TRUNC}}},
	{deny, []uint32{unix.SYS_OPENAT}, has(2, unix.O_ACCMODE)},

	// The filter cannot see these calls' arguments.
	{absent, []uint32{unix.SYS_CLONE3, unix.SYS_OPENAT2, unix.SYS_IO_URING_SETUP}, nil},
	// Keyrings, other processes, and what is shared outside the file system.
	{deny, []uint32{
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_TRUNCATE, unix.SYS_PRLIMIT64,
		unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_GETFD, unix.SYS_UNSHARE, unix.SYS_SETNS,
		unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK,
		unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
		unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
	}, nil},
})

// filter is the rules as the kernel takes them.
var filter = sync.OnceValue(func() (code []byte) {
	// Offsets in struct seccomp_data.
	const number, arch, arguments = 0, 4, 16
	program := []bpf.Instruction{
		bpf.LoadAbsolute{Off: arch, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: architecture, SkipTrue: 1},
		bpf.RetConstant{Val: unix.SECCOMP_RET_KILL_PROCESS},
		// Calls newer than these rules, and those of the x32 interface, do not exist.
		bpf.LoadAbsolute{Off: number, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpLessOrEqual, Val: unix.SYS_MSEAL, SkipTrue: 1},
		bpf.RetConstant{Val: absent},
	}
	for _, r := range rules {
		for _, call := range r.calls {
			block := []bpf.Instruction{bpf.RetConstant{Val: r.action}}
			for _, t := range r.tests {
				block = append([]bpf.Instruction{
					bpf.LoadAbsolute{Off: arguments + 8*t.argument, Size: 4},
					bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: t.mask},
					bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: t.value, SkipTrue: uint8(len(block))}, //nolint:gosec // a few instructions
				}, block...)
			}
			if r.tests != nil { // a failed test lands here
				block = append(block, bpf.LoadAbsolute{Off: number, Size: 4})
			}
			program = append(append(program, bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: call, SkipTrue: uint8(len(block))}), block...) //nolint:gosec // as above
		}
	}
	// If either failed, the filter would be empty, which the sandbox's entry refuses.
	raw, _ := bpf.Assemble(append(program, bpf.RetConstant{Val: allow}))
	code, _ = binary.Append(nil, binary.NativeEndian, raw)
	return code
})
