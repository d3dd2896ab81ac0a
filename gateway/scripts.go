package gateway

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"syscall"

	"claw/gateway/approvals"
	"claw/policies/call"
)

// newClaim binds a held call to the content of its scripts too, so that an
// approval lapses when one changes. They are read only for a call that is held.
func newClaim(callID string, facts call.Facts, decision call.Decision) (*approvals.Claim, error) {
	for _, script := range facts.Scripts {
		facts.Content += digestOf(script)
	}
	return approvals.NewClaim(callID, facts, decision)
}

func digestOf(path string) string {
	const limit = 16 << 20 // beyond it, the size and time must do
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close() //nolint:errcheck // it is only read
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return ""
	} else if info.Size() > limit {
		return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
	}
	hash := sha256.New()
	_, _ = io.Copy(hash, io.LimitReader(file, limit)) // a part of it differs from the whole
	return fmt.Sprintf("%x", hash.Sum(nil))
}
