//go:build !linux || !(amd64 || arm64)

package sandbox

import (
	"context"
	"fmt"
)

// Check says why this system cannot confine a program.
func Check() error { return fmt.Errorf("%w: that takes Linux on amd64 or arm64", ErrUnavailable) }

func runConfined(context.Context, Program, Bounds) error { return Check() }
