package collect

import (
	"strconv"
	"strings"

	"claw/policies/call"
)

// patchHeaders are those of the apply_patch format and of unified diffs.
var patchHeaders = []struct {
	prefix string
	kind   call.Kind
}{
	{"*** add file:", call.KindWrite}, {"*** update file:", call.KindWrite}, {"*** move to:", call.KindWrite},
	{"*** delete file:", call.KindDelete}, {"rename to ", call.KindWrite}, {"copy to ", call.KindWrite}, {"rename from ", call.KindDelete},
}

// A Change is one file that a patch touches.
type Change struct {
	Kind call.Kind
	Path string
}

// Changes lists every file that a patch touches.
func Changes(patch string) []Change {
	var changes []Change
	var previous string
	unified := !strings.Contains(patch, "*** Begin Patch")
	for line := range strings.Lines(patch) {
		// apply_patch trims a line before it looks for a header.
		trimmed := strings.TrimSpace(line)
		for _, header := range patchHeaders {
			if n := len(header.prefix); len(trimmed) > n && strings.EqualFold(trimmed[:n], header.prefix) && (header.prefix[0] == '*' || unified && line[0] != ' ') {
				if header.prefix == "*** move to:" && len(changes) > 0 {
					changes = append(changes, Change{call.KindDelete, changes[len(changes)-1].Path})
				}
				changes = append(changes, Change{header.kind, strings.TrimSpace(trimmed[n:])})
			}
		}
		if unified && strings.HasPrefix(line, "+++ ") && strings.HasPrefix(previous, "--- ") {
			if name := diffPath(line); name != "/dev/null" {
				changes = append(changes, Change{call.KindWrite, name})
			} else {
				changes = append(changes, Change{call.KindDelete, diffPath(previous)})
			}
		}
		previous = line
	}
	return changes
}

func diffPath(line string) string {
	name, _, _ := strings.Cut(strings.TrimSpace(line[len("+++ "):]), "\t")
	if unquoted, err := strconv.Unquote(name); err == nil {
		name = unquoted
	}
	if strings.HasPrefix(name, "a/") || strings.HasPrefix(name, "b/") {
		return name[2:]
	}
	return name
}
