package sandbox

import "golang.org/x/sys/unix"

const architecture = unix.AUDIT_ARCH_AARCH64

var chmodCalls = []uint32{unix.SYS_FCHMOD, unix.SYS_FCHMODAT}

var architectureRules []rule
