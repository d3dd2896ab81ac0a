//go:build !linux

package testenv

import "syscall"

func notRoot() *syscall.SysProcAttr { return nil }
