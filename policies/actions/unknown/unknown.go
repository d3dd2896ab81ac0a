// Package unknown marks the parts of a text that cannot be known without running
// something, such as the value of $TARGET.
//
// A mark is a few private-use characters around a label. It is part of the
// string, so it survives quoting, joining and being parsed again by sh -c.
package unknown

import (
	"strings"
	"unicode/utf8"
)

// A Taint is what is known of an unknown text.
type Taint uint8

// The taints.
const (
	// Name is not empty and cannot lead out of a folder: a number, or a name that
	// ls or find printed.
	Name Taint = 1 << iota
	// Download came from the network.
	Download
	// File came from a local file's content.
	File
	// Verbatim is such content, unchanged.
	Verbatim
	// Captured is such content that went into a variable.
	Captured
	// Secret is a credential.
	Secret
	// Environment is a list of all variables and their values.
	Environment
)

const (
	// A mark opens with firstOpener plus its taint.
	firstOpener = '\uE100'
	lastOpener  = '\uE1FF'
	closer      = "\uE200"
)

// Mark stands for an unknown text.
func Mark(label string, taint Taint) string {
	label = strings.Map(func(r rune) rune {
		if r == '_' || (r|0x20 >= 'a' && r|0x20 <= 'z') || (r >= '0' && r <= '9') {
			return r
		}
		return '_'
	}, label[:min(len(label), 48)])
	return string(firstOpener+rune(taint)) + label + closer
}

// Index is where the first mark starts, or -1.
func Index(text string) int {
	for at := 0; ; at++ {
		found := strings.IndexByte(text[at:], 0xEE) // the first byte of each opener
		if found < 0 {
			return -1
		}
		at += found
		if r, _ := utf8.DecodeRuneInString(text[at:]); r >= firstOpener && r <= lastOpener {
			return at
		}
	}
}

// In reports whether text holds a mark.
func In(text string) bool { return Index(text) >= 0 }

// Cut splits text around its first mark.
func Cut(text string) (before, label string, taint Taint, after string, found bool) {
	at := Index(text)
	if at < 0 {
		return text, "", 0, "", false
	}
	opener, size := utf8.DecodeRuneInString(text[at:])
	rest := text[at+size:]
	if end := strings.Index(rest[:min(len(rest), 64)], closer); end >= 0 {
		label, rest = rest[:end], rest[end+len(closer):]
	}
	return text[:at], label, Taint(opener - firstOpener), rest, true //nolint:gosec // Index has checked the range
}

// Replace rewrites each mark.
func Replace(text string, with func(label string, taint Taint) string) string {
	if !In(text) {
		return text
	}
	var out strings.Builder
	for {
		before, label, taint, after, found := Cut(text)
		if out.WriteString(before); !found {
			return out.String()
		}
		out.WriteString(with(label, taint))
		text = after
	}
}

// Show writes each mark as ${label}, for rules and people.
func Show(text string) string {
	return Replace(text, func(label string, _ Taint) string { return "${" + label + "}" })
}

// ShowAll is Show for a list.
func ShowAll(texts []string) []string {
	shown := make([]string, len(texts))
	for i, text := range texts {
		shown[i] = Show(text)
	}
	return shown
}

// Taints joins the taints of all marks in the texts.
func Taints(texts ...string) (all Taint) {
	for _, text := range texts {
		for found := true; found; {
			var taint Taint
			_, _, taint, text, found = Cut(text)
			all |= taint
		}
	}
	return all
}

// Derived are the taints of a text that was computed from the given ones.
func Derived(texts ...string) Taint { return Taints(texts...) &^ (Name | Verbatim) }

// Starts reports whether text starts with a mark that could stand for anything.
func Starts(text string) bool {
	before, _, taint, _, found := Cut(text)
	return found && before == "" && taint&Name == 0
}

// Only reports whether text holds marks and nothing else but white space.
func Only(text string) bool {
	return In(text) && strings.TrimSpace(Replace(text, func(string, Taint) string { return "" })) == ""
}
