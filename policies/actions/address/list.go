package address

import (
	"iter"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"claw/policies/call"
)

// Split returns the URLs in one argument. Where the argument is not known to be
// a list, a comma may belong to a URL, so only what is plainly an address starts
// another.
func Split(text string, isList bool) []string {
	urls, pieces := slices.Collect(split(text, isList)), 0
	for range strings.FieldsFuncSeq(text, separates) {
		pieces++
	}
	// A tool that does not split reads all of it as one URL, which may lead elsewhere.
	if pieces > 1 || len(urls) == 1 && urls[0] != text {
		for _, whole := range Parse(text, "http") {
			if whole.Scope != call.ScopePublic && whole.Scope != call.ScopeUnknown && !strings.ContainsAny(whole.Host, `,;"'()`+"`") {
				return append(urls, text)
			}
		}
	}
	return urls
}

// First is the first that Split would return, or "". It spares parsing the rest.
func First(text string) string {
	for url := range split(text, false) {
		return url
	}
	return append(Split(text, false), "")[0]
}

func separates(r rune) bool { return r <= ' ' || r == ',' || r == ';' || r == '|' || r == '"' }

func split(text string, isList bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		first := true
		for piece := range strings.FieldsFuncSeq(text, separates) {
			piece = strings.Trim(piece, "'<>()`")
			if _, ok := Scheme(strings.TrimLeft(piece, "['")); ok {
				piece = strings.TrimLeft(piece, "['") // a list written out as text
			}
			if !strings.Contains(piece, "[") {
				piece = strings.TrimRight(piece, "']")
			}
			if strings.Trim(piece, "[") != "" && (first || isList || IsPlain(piece)) && !yield(piece) {
				return
			}
			first = false
		}
	}
}

// IsPlain reports whether text is an address whatever its context: a URL with a
// network scheme, a dotted IPv4 address, localhost or host:port.
func IsPlain(text string) bool {
	if scheme, ok := Scheme(text); ok {
		return IsNetworkScheme(scheme)
	}
	if _, err := netip.ParsePrefix(text); err == nil {
		return false
	}
	authority, _, _ := strings.Cut(text[:min(len(text), maxHostBytes)], "/")
	host, port := splitPort(authority)
	if _, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil || strings.EqualFold(host, "localhost") {
		return true
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil && !strings.Contains(text, "/") {
		return false
	}
	// Unlike main.go:12, these endings are no file's.
	host = strings.ToLower(host)
	return strings.Contains(host, ".") && under(host, []string{"internal", "localhost", "svc", "lan", "corp"})
}

// Dials reports whether a tool that is given text as an address would dial it.
// A path, about:blank or note://1 leads to no host.
func Dials(text string) bool {
	scheme, ok := Scheme(text)
	if !ok {
		word, _, _ := strings.Cut(strings.ToLower(text), ":")
		isPath := strings.HasPrefix(text, "/") && !strings.ContainsAny(text[1:min(2, len(text))], `/\`) || strings.HasPrefix(text, "#")
		return !isPath && (word == text || !slices.Contains([]string{"about", "data", "javascript", "mailto", "tel", "urn"}, word))
	}
	_, rest, _ := strings.Cut(text, "://")
	return IsNetworkScheme(scheme) || scheme == "file" || scheme == "tcp" || strings.Contains(scheme, "+") || IsPlain(rest)
}

// Links returns the URLs in prose.
func Links(text string) []string {
	var links []string
	for word := range strings.FieldsSeq(text) {
		for piece := range strings.SplitSeq(word, ",") {
			if end := strings.Index(piece, "://"); end > 0 {
				start := strings.LastIndexFunc(piece[:end], func(r rune) bool { return !unicode.IsLetter(r) || r > 'z' }) + 1
				links = append(links, strings.TrimRight(piece[start:], ".;:!?)>\"'`"))
			} else if piece = strings.Trim(piece, "(.)<>\"'`"); strings.ContainsAny(piece, "/:") && IsPlain(piece) {
				links = append(links, piece)
			}
		}
	}
	return links
}
