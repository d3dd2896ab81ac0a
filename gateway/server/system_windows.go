package server

import (
	"os"

	"claw/gateway/wire"
)

func inheritedLock(wire.Gateway) *os.File { return nil }

func privately() (restore func()) { return func() {} }
