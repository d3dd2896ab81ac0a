package skills

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"claw/gateway/install/settings"
	"claw/policies/document"
)

// readFrontmatter reads the head of SKILL.md. Hosts take much that is not quite
// YAML, so if it is not, each key is mended on its own.
func readFrontmatter(file string, text []byte) (doc document.Document, warnings []error, err error) {
	// The opening --- stays, so that lines keep their numbers.
	front := regexp.MustCompile(`\A\s*---[ \t]*\n(?s:.*?\n)??---[ \t]*(?:\n|\z)`).Find(text)
	if front == nil && regexp.MustCompile(`\A\s*---[ \t]*\n`).Match(text) {
		return doc, nil, fmt.Errorf("%s:%d: the frontmatter is not closed; end it with a line of only ---", file, 1+bytes.Count(text[:bytes.IndexByte(text, '-')], []byte("\n")))
	} else if front == nil {
		return doc, nil, fmt.Errorf("%s:1: there is no frontmatter; start the file with name and description between two --- lines", file)
	}
	// A pasted no-break space would join a key to the line above.
	yaml := strings.ReplaceAll(string(front[:bytes.LastIndex(front, []byte("---"))]), "\u00a0", " ")
	if doc, err = parseYAML(file, yaml); err == nil {
		return doc, nil, nil
	}
	starts := regexp.MustCompile(`(?m)^([A-Za-z_][\w-]*):(?:[ \t]|$)`).FindAllStringSubmatchIndex(yaml, 1000)
	for i, at := range slices.Backward(starts) {
		end := len(yaml)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		key, block := yaml[at[2]:at[3]], yaml[at[0]:end]
		if _, err := parseYAML(file, block); err == nil || slices.Contains(strictKeys, key) {
			continue
		}
		value, ok := mend(key, yaml[at[1]:end])
		line := 1 + strings.Count(yaml[:at[0]], "\n")
		if lost, below := swallowed(block); lost != "" && (key != "metadata" || !ok) { // JSON5 that parses has keys of its own
			return doc, nil, fmt.Errorf("%s:%d: %s would be read as part of %s; start the line with %q, or else quote the value of %[4]s", file, line+below, lost, key, lost+": ")
		} else if !ok {
			warnings = append(warnings, fmt.Errorf("%s:%d: %s is neither YAML nor JSON5, so claw cannot check what it requires; mend its brackets and quotes", file, line, key))
		}
		yaml = yaml[:at[0]] + key + ": " + value + strings.Repeat("\n", strings.Count(block, "\n")) + yaml[end:]
	}
	doc, err = parseYAML(file, yaml)
	return doc, warnings, err
}

// strictKeys say what runs or what it may do, and are never guessed at.
var strictKeys = []string{"input_schema", "entry", "network", "permission", "permissions", "require_env"}

var markdownKeys = slices.Concat(strictKeys, []string{"metadata"})

// swallowed finds a key of claw's below a block's first line, and how far below.
func swallowed(block string) (key string, below int) {
	start := regexp.MustCompile(`^\s*["']?([\w-]+)["']?\s*[:=\[]`)
	for i, line := range strings.Split(block, "\n")[1:] {
		if match := start.FindStringSubmatch(line); match != nil {
			if key, ok := meantKey(match[1], markdownKeys); ok {
				return key, i + 1
			}
		}
	}
	return "", 0
}

func parseYAML(file, text string) (document.Document, error) {
	docs, err := document.ParseYAML(file, []byte(text))
	return document.One(file, docs, err)
}

// mend returns a value on one line: metadata is read as JSON5, and all else as text.
func mend(key, value string) (string, bool) {
	if key != "metadata" {
		text := strings.Join(strings.Fields(value), " ")
		if len(text) > 1 && text[0] == text[len(text)-1] && strings.ContainsAny(text[:1], `"'`) {
			text = text[1 : len(text)-1]
		}
		return strconv.QuoteToASCII(text), true // YAML knows Go's escapes
	}
	doc, err := settings.ParseJSON(value)
	if err != nil {
		return "null", false
	}
	text, err := json.Marshal(doc.Get())
	return string(text), err == nil
}
