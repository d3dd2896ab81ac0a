package address

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"claw/policies/call"
)

// A Pattern is one entry of trusted_hosts: a host or *.domain, with or without
// a port, or a block of addresses.
type Pattern struct {
	block      netip.Prefix
	host       string
	subdomains bool
	anyHost    bool
	port       int
	text       string
}

// UnmarshalText reads a pattern.
func (p *Pattern) UnmarshalText(text []byte) error {
	entry := strings.TrimSpace(string(text))
	p.text = entry
	if block, err := netip.ParsePrefix(entry); err == nil {
		p.block = block.Masked()
		return nil
	}
	host, port := splitPort(entry)
	if _, err := netip.ParseAddr(entry); err == nil {
		host, port = entry, ""
	}
	host, p.subdomains = strings.CutPrefix(host, "*.")
	var ok bool
	p.host, ok = Canonical(host)
	if port != "" {
		number, err := strconv.ParseUint(port, 10, 16)
		p.port, ok = int(number), ok && err == nil && number > 0
	}
	if !ok || strings.Contains(p.host, "*") {
		return fmt.Errorf(`%q is not a host; write it as nas.local:5000, "*.corp.example" or 198.18.0.0/15`, entry)
	}
	return nil
}

// AnyHost covers every host at a port, or at any if that is 0.
func AnyHost(port int) Pattern {
	return Pattern{anyHost: true, port: port, text: strings.TrimSuffix("*:"+strconv.Itoa(port), ":0")}
}

func (p Pattern) String() string { return p.text }

// Matches reports whether the pattern covers url.
func (p Pattern) Matches(url call.URL) bool {
	if p.port != 0 && p.port != url.Port {
		return false
	}
	for _, host := range []string{url.Host, url.Address} {
		if ip, err := netip.ParseAddr(host); err == nil && p.block.Contains(ip) {
			return true
		}
	}
	if p.subdomains {
		return strings.HasSuffix(url.Host, "."+p.host)
	}
	return p.anyHost || p.host != "" && (url.Host == p.host || url.Address == p.host)
}

// AnyMatches reports whether one of the patterns covers a URL.
func AnyMatches(patterns []Pattern, url call.URL) bool {
	return slices.ContainsFunc(patterns, func(p Pattern) bool { return p.Matches(url) })
}
