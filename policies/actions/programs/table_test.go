package programs_test

import (
	"testing"

	"claw/policies/actions/programs"
)

// Entries are parsed on first use, so only this test sees them all.
func TestEveryEntryLoads(t *testing.T) {
	for _, name := range programs.Names() {
		if entry, err := new(programs.Table).Lookup(name); entry == nil || err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
