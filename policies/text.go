package policies

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"claw/policies/call"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// portable names the modules without their folders.
func (s *sources) portable() []source {
	modules, taken := slices.Clone(s.Modules), map[string]bool{}
	for i, m := range s.Modules {
		name := filepath.Base(m.File)
		if m.Builtin {
			name = m.File
		} else if taken[strings.ToLower(name)] {
			name = fmt.Sprint(i, "/", name)
		}
		modules[i].File, taken[strings.ToLower(name)] = name, true
	}
	return modules
}

// text is the policy by its content, wherever its files lie.
func (s *sources) text() ([]byte, error) {
	portable := *s
	portable.Modules = s.portable()
	return json.Marshal(portable, jsontext.AllowInvalidUTF8(true))
}

// Masked is the text that the Digest is of, with each of the user's texts and comments passed
// through mask. name is what a text is assigned to or compared with, if anything.
func (e *Engine) Masked(mask func(name, text string) string) ([]byte, error) {
	literal := regexp.MustCompile(`(?:(\w+)"?\s*[:=]+\s*)?(?:"((?:[^"\\\n]|\\.)*)"|` + "`([^`]*)`" + `)|#(.*)`)
	builtin := false
	return call.Rewrite(e.text, func(part call.Text) string {
		switch last := append([]string{""}, part.Keys...)[len(part.Keys)]; {
		case slices.Contains(part.Keys, "data"):
			return mask(map[bool]string{false: last}[part.IsKey], part.Value)
		case last == "file":
			builtin = strings.HasPrefix(part.Value, "builtin/")
		case last == "text" && !builtin:
			return literal.ReplaceAllStringFunc(part.Value, func(match string) string {
				parts := literal.FindStringSubmatch(match)
				text := parts[2] + parts[3] + parts[4]
				at := strings.LastIndex(match, text)
				return match[:at] + mask(parts[1], text) + match[at+len(text):]
			})
		}
		return part.Value
	})
}

// LoadText compiles a policy from its text.
func LoadText(text []byte) (*Engine, error) {
	var s sources
	if err := json.Unmarshal(text, &s, jsontext.AllowDuplicateNames(true)); err != nil {
		return nil, err
	}
	return s.load()
}

// Listing lays a policy's text out for people, without the built-in rules.
func Listing(text []byte) (string, error) {
	var s sources
	if err := json.Unmarshal(text, &s, jsontext.AllowDuplicateNames(true)); err != nil {
		return "", err
	}
	listing := fmt.Sprintf("# builtin: %s\n# default: %s\n", builtinSettings[s.Builtin], s.Default)
	for _, m := range s.Modules {
		if !m.Builtin {
			listing += "\n# " + m.File + "\n" + strings.TrimSpace(m.Text) + "\n"
		}
	}
	data, err := json.Marshal(s.Data, jsontext.WithIndent("\t"))
	if len(s.Data) > 0 {
		listing += "\n# data\n" + string(data) + "\n"
	}
	if s.Team != nil && err == nil {
		team, err := Listing(s.Team)
		return "# THE TEAM'S POLICY\n" + team + "\n# THIS MACHINE'S\n" + listing, err
	}
	return listing, err
}
