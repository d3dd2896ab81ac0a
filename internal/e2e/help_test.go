//go:build linux

package e2e

import "testing"

func TestHookHelpsOnlyWhenAskedNothingElse(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	if out, code := m.run("", "claw-hook", "--help"); code != 0 {
		t.Errorf("exit %d: %s", code, out)
	}
	out, _ := m.run("", "claw-hook", "claude-code", "--help")
	contains(t, out, "denied")
}
