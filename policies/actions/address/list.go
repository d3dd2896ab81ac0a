package address

import (
	"net/netip"
	"strconv"
	"strings"

	"claw/policies/call"
)

// Split returns the URLs in one argument. Where the argument is not known to be
// a list, a comma may belong to a URL, so only what is plainly an address starts
// another.
func Split(text string, isList bool) []string {
	pieces := strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`,;|"`, r) })
	var urls []string
	for i, piece := range pieces {
		piece = strings.Trim(piece, "'<>()`")
		if _, ok := Scheme(strings.TrimLeft(piece, "['")); ok {
			piece = strings.TrimLeft(piece, "['") // a list written out as text
		}
		if !strings.Contains(piece, "[") {
			piece = strings.TrimRight(piece, "']")
		}
		if strings.Trim(piece, "[") != "" && (i == 0 || isList || IsPlain(piece)) {
			urls = append(urls, piece)
		}
	}
	// A tool that does not split reads all of it as one URL, which may lead elsewhere.
	if len(pieces) > 1 || len(urls) == 1 && urls[0] != text {
		for _, whole := range Parse(text, "http") {
			if whole.Scope != call.ScopePublic && whole.Scope != call.ScopeUnknown && !strings.ContainsAny(whole.Host, `,;"'()`+"`") {
				return append(urls, text)
			}
		}
	}
	return urls
}

// IsPlain reports whether text is an address whatever its context: a URL with a
// network scheme, a dotted IPv4 address, localhost or host:port.
func IsPlain(text string) bool {
	if scheme, ok := Scheme(text); ok {
		return IsNetworkScheme(scheme)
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
