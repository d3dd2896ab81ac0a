package wire

import (
	"os"
	"syscall"
	"time"
)

// Lock fails.
func (Gateway) Lock() (*os.File, error) { return nil, ErrWindows }

// Ask finds no gateway.
func (Gateway) Ask([]byte, time.Time) (Reply, error) { return Reply{}, ErrNoGateway }

// ReadPayload fails, which denies the call.
func ReadPayload(time.Time) ([]byte, error) { return nil, ErrWindows }

// Detached has nothing to set.
func Detached() *syscall.SysProcAttr { return nil }
