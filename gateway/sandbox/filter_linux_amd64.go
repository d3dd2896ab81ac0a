package sandbox

import "golang.org/x/sys/unix"

const architecture = unix.AUDIT_ARCH_X86_64

var chmodCalls = []uint32{unix.SYS_CHMOD, unix.SYS_FCHMOD, unix.SYS_FCHMODAT}

// architectureRules treat the older calls like their successors.
var architectureRules = []rule{
	{ask, []uint32{unix.SYS_FORK, unix.SYS_VFORK}, nil},
	{ignore, []uint32{unix.SYS_CHOWN, unix.SYS_LCHOWN}, nil},
	{deny, []uint32{unix.SYS_OPEN}, []test{{1, unix.O_ACCMODE | unix.O_TRUNC, unix.O_RDONLY | unix.O_TRUNC}}},
	{deny, []uint32{unix.SYS_OPEN}, has(1, unix.O_ACCMODE)},
}
