package gateway

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"syscall"

	"claw/policies/call"
)

// BindScripts adds the content of a call's scripts to its facts, so that an approval
// lapses when one changes. That is done only for a call that is held, or sent away.
func BindScripts(facts call.Facts) call.Facts {
	for _, script := range facts.Scripts {
		facts.Content += digestOf(script)
	}
	facts.Scripts = nil
	return facts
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
