// Package address works out where a URL leads, without dialling or DNS.
package address

import (
	"net/netip"
	"strconv"
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"

	"claw/policies/call"
)

var defaultPorts = map[string]int{
	"http": 80, "https": 443, "ws": 80, "wss": 443, "ftp": 21, "ftps": 990, "ssh": 22, "sftp": 22, "scp": 22,
	"git": 9418, "rsync": 873, "telnet": 23, "smtp": 25, "smtps": 465, "gopher": 70, "dict": 2628, "ldap": 389,
	"postgres": 5432, "postgresql": 5432, "mysql": 3306, "redis": 6379, "rediss": 6379, "mongodb": 27017,
}

// browserSchemes are those whose slashes a browser supplies.
var browserSchemes = map[string]bool{"http": true, "https": true, "ws": true, "wss": true, "ftp": true}

// maxHostBytes bounds the work of converting a name; DNS allows 253.
const maxHostBytes = 4096

// browser follows the URL Standard, which takes an ASCII name as it is even if
// its xn-- labels are no valid Punycode. The library would refuse such a name,
// so it is shown those labels in disguise.
var browser = whatwg.NewParser(
	whatwg.WithPreParseHostFunc(func(_ *whatwg.Url, host string) string {
		if strings.ContainsFunc(host, func(r rune) bool { return r > '~' || r == '%' }) {
			return host
		}
		return strings.ReplaceAll(strings.ToLower(host), "xn--", disguise)
	}),
	whatwg.WithPostParseHostFunc(func(_ *whatwg.Url, host string) string { return strings.ReplaceAll(host, disguise, "xn--") }),
)

const disguise = "xn-claw-ace-"

// Parse returns each place that text may lead to: first as a browser reads it,
// then as curl and Python do if that differs. Text without a scheme is read
// with the given one. What a browser cannot read has the scope unknown.
func Parse(text, scheme string) []call.URL {
	text = strings.TrimFunc(text, func(r rune) bool { return r <= ' ' })
	if _, ok := Scheme(text); !ok {
		if ip, err := netip.ParseAddr(text); err == nil && ip.Is6() {
			text = "[" + text + "]"
		}
		text = scheme + "://" + strings.TrimPrefix(text, "//")
	}
	urls := []call.URL{asBrowser(text)}
	if other, ok := asLibrary(text); ok && (other.Host != urls[0].Host || other.Port != urls[0].Port) {
		// What a browser refuses never counts as public.
		if urls[0].Scope != call.ScopeUnknown || other.Scope != call.ScopePublic {
			urls = append(urls, other)
		}
	}
	return urls
}

// Scheme returns text's scheme in lower case. The word before the colon in
// host:8080 or user:password@host is none.
func Scheme(text string) (string, bool) {
	scheme, rest, found := strings.Cut(dropBreaks(text[:min(len(text), 256)]), ":")
	scheme = strings.ToLower(scheme)
	if !found || scheme == "" || scheme[0] < 'a' || strings.Trim(scheme, "abcdefghijklmnopqrstuvwxyz0123456789+.-") != "" {
		return "", false
	}
	return scheme, browserSchemes[scheme] || scheme == "file" || strings.HasPrefix(rest, "//")
}

// IsNetworkScheme reports whether URLs of a scheme name a host to dial.
func IsNetworkScheme(scheme string) bool { return defaultPorts[scheme] != 0 }

// dropBreaks removes what browsers and Python ignore inside a URL.
func dropBreaks(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\t' || r == '\n' || r == '\r' {
			return -1
		}
		return r
	}, text)
}

func asBrowser(text string) call.URL {
	scheme, _ := Scheme(text)
	unknown := call.URL{Scheme: scheme, Scope: call.ScopeUnknown}
	if end := strings.IndexAny(text, "?#"); end >= 0 {
		text = text[:end+1]
	}
	if len(text) > 16*maxHostBytes {
		return unknown
	}
	parsed, err := browser.Parse(text)
	if err != nil {
		return unknown
	}
	host := parsed.Hostname()
	if !browserSchemes[scheme] {
		// A browser leaves other schemes' hosts as text; their clients do not.
		var ok bool
		if host, ok = Canonical(host); !ok {
			return unknown
		}
	}
	return locate(scheme, host, parsed.Port(), parsed.Pathname())
}

// asLibrary splits text by RFC 3986, where a backslash is an ordinary character.
func asLibrary(text string) (call.URL, bool) {
	scheme, rest, _ := strings.Cut(dropBreaks(text), ":")
	authority, path := strings.TrimLeft(rest, "/"), "/"
	if end := strings.IndexAny(authority, "/?#"); end >= 0 {
		if authority[end] == '/' {
			path, _, _ = strings.Cut(authority[end:], "?")
		}
		authority = authority[:end]
	}
	host, port := splitPort(authority[strings.LastIndexByte(authority, '@')+1:])
	host, ok := Canonical(host)
	return locate(strings.ToLower(scheme), host, port, path), ok
}

func splitPort(authority string) (host, port string) {
	if colon := strings.LastIndexByte(authority, ':'); colon > strings.LastIndexByte(authority, ']') {
		return authority[:colon], authority[colon+1:]
	}
	return authority, ""
}

// Canonical gives a host's one spelling: lower case, ASCII, no brackets and no
// trailing dot, with an IP address in its usual form.
func Canonical(host string) (string, bool) {
	if ip, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		host = ip.WithZone("").String()
		if ip.Is6() {
			host = "[" + host + "]"
		}
	} else if len(host) > maxHostBytes || strings.ContainsAny(host, `/\?#@:`) {
		return "", false
	}
	parsed, err := browser.Parse("http://" + host + "/")
	if err != nil {
		return "", false
	}
	return bare(parsed.Hostname()), true
}

func bare(host string) string {
	return strings.TrimRight(strings.Trim(host, "[]"), ".")
}

func locate(scheme, host, port, path string) call.URL {
	url := call.URL{Scheme: scheme, Host: bare(host), Path: path, Port: defaultPorts[scheme]}
	if port != "" {
		number, _ := strconv.ParseUint(port, 10, 16) // 0 stands for a port that is not a number
		url.Port = int(number)
	}
	url.Scope = scopeOfHost(url.Host)
	return url
}
