package address

import (
	"net/netip"
	"slices"
	"strings"

	"claw/policies/call"
)

// blocks are tried in order. They follow IANA's special-purpose registries;
// whatever is not globally reachable and has no closer scope is private.
var blocks = []struct {
	scope    call.Scope
	prefixes []netip.Prefix
}{
	{call.ScopeMetadata, prefixes(
		"169.254.169.254/32 fd00:ec2::254/128 fd20:ce::254/128 fe80::a9fe:a9fe/128", // most clouds
		"169.254.170.2/32 169.254.170.23/32 fd00:ec2::23/128",                       // AWS ECS and EKS
		"100.100.100.200/32 168.63.129.16/32 192.0.0.192/32 fd00:c1::a9fe:a9fe/128", // Alibaba, Azure, Oracle
		"169.254.0.23/32 169.254.42.42/32 fd00:42::42/128 fd00:a9fe:a9fe::1/128",    // Tencent, Scaleway, Akamai
	)},
	// Linux dials the unspecified address as loopback.
	{call.ScopeLoopback, prefixes("127.0.0.0/8 0.0.0.0/32 ::1/128 ::/128")},
	{call.ScopeLinkLocal, prefixes("169.254.0.0/16 fe80::/10")},
	{call.ScopePublic, prefixes(
		"192.0.0.9/32 192.0.0.10/32 2001:1::1/128 2001:1::2/128 2001:1::3/128",
		"2001:3::/32 2001:4:112::/48 2001:20::/28 2001:30::/28",
	)},
	{call.ScopePrivate, prefixes(
		"0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24",
		"192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3",
		"2001::/23 2001:db8::/32 2002::/16 3fff::/20",
	)},
	{call.ScopePublic, prefixes("0.0.0.0/0 2000::/3")},
}

var (
	nat64     = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour = netip.MustParsePrefix("2002::/16")
	teredo    = netip.MustParsePrefix("2001::/32")
	// carriers end in an IPv4 address: mapped, compatible, translated and NAT64.
	carriers = prefixes("::ffff:0:0/96 ::/96 ::ffff:0:0:0/96 64:ff9b::/96 64:ff9b:1::/48")

	metadataNames = []string{
		"metadata", "metadata.google.internal", "metadata.goog", "metadata.tencentyun.com",
		"instance-data", "instance-data.ec2.internal", "metadata.platformequinix.com", "metadata.packet.net",
	}
	loopbackSuffixes = []string{
		"localhost", "localhost.localdomain", "localhost4", "localhost6", "ip6-localhost", "ip6-loopback",
		"localtest.me", "lvh.me",
	}
	privateSuffixes = []string{
		"local", "internal", "intranet", "intra", "private", "corp", "home", "lan", "localdomain",
		"home.arpa", "svc", "consul",
	}
	// wildcardSuffixes are DNS services that answer with the address in the name.
	wildcardSuffixes = []string{"nip.io", "sslip.io", "xip.io", "traefik.me"}
)

func prefixes(lists ...string) []netip.Prefix {
	var all []netip.Prefix
	for text := range strings.FieldsSeq(strings.Join(lists, " ")) {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

func within(list []netip.Prefix, ip netip.Addr) bool {
	return slices.ContainsFunc(list, func(p netip.Prefix) bool { return p.Contains(ip) })
}

// ScopeOf classifies an IP address. An IPv6 address that carries an internal
// IPv4 address has that one's scope.
func ScopeOf(ip netip.Addr) call.Scope {
	ip = ip.WithZone("")
	if inner, ok := carriedIPv4(ip); ok {
		if scope := ScopeOf(inner); scope != call.ScopePublic || nat64.Contains(ip) {
			return scope
		}
	}
	for _, block := range blocks {
		if within(block.prefixes, ip) {
			return block.scope
		}
	}
	return call.ScopePrivate
}

func carriedIPv4(ip netip.Addr) (netip.Addr, bool) {
	b := ip.As16()
	isatap := b[8]&^2 == 0 && b[9] == 0 && b[10] == 0x5e && b[11] == 0xfe
	switch {
	case ip.Is4(), ip.IsLoopback(), ip.IsUnspecified():
		return ip, false
	case within(carriers, ip), isatap:
		return netip.AddrFrom4([4]byte(b[12:])), true
	case sixToFour.Contains(ip):
		return netip.AddrFrom4([4]byte(b[2:6])), true
	case teredo.Contains(ip):
		return netip.AddrFrom4([4]byte{^b[12], ^b[13], ^b[14], ^b[15]}), true
	}
	return ip, false
}

// scopeOfHost classifies a host in its canonical form, without DNS.
func scopeOfHost(host string) call.Scope {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ScopeOf(ip)
	}
	switch {
	case host == "":
		return call.ScopeUnknown
	case slices.Contains(metadataNames, host):
		return call.ScopeMetadata
	case under(host, loopbackSuffixes):
		return call.ScopeLoopback
	case under(host, privateSuffixes), !strings.Contains(host, "."):
		return call.ScopePrivate
	case under(host, wildcardSuffixes):
		return scopeOfSpelledAddress(host)
	}
	return call.ScopePublic
}

func under(host string, suffixes []string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool {
		rest, ok := strings.CutSuffix(host, suffix)
		return ok && (rest == "" || strings.HasSuffix(rest, "."))
	})
}

// scopeOfSpelledAddress reads names such as app.10-0-0-1.nip.io.
func scopeOfSpelledAddress(host string) call.Scope {
	words := strings.FieldsFunc(host, func(r rune) bool { return r == '.' || r == '-' })
	for i := len(words) - 4; i >= 0; i-- {
		if ip, err := netip.ParseAddr(strings.Join(words[i:i+4], ".")); err == nil {
			return ScopeOf(ip)
		}
	}
	return call.ScopeUnknown
}
