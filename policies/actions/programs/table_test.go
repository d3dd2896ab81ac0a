package programs

import (
	"maps"
	"slices"
	"testing"
)

// Entries are parsed on first use, so only this test sees them all.
func TestEveryEntryLoads(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(builtin().entries)) {
		if entry, err := new(Table).Lookup(name); entry == nil || err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
