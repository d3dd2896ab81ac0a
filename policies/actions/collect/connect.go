package collect

import (
	"cmp"
	"net/mail"
	"net/url"
	"slices"
	"strings"

	"claw/policies/actions/address"
	"claw/policies/actions/unknown"
	"claw/policies/call"
)

// A Connection is what is known of a connect besides its address.
type Connection struct {
	// Scheme applies when the address has none. The default is http.
	Scheme    string
	Method    string
	SendsFile bool
	// SendsSecret says that a credential goes along as data, not to log in.
	SendsSecret bool
}

// standIn takes an unknown part's place while a URL is parsed.
const standIn = "x0claw0x"

// Connect records each place that text may lead to. A file: URL is a read.
func (c *Collector) Connect(site Site, text string, how Connection) {
	text = strings.TrimSpace(text)
	if site.Via != call.ViaShell {
		site.Source = Excerpt(text)
	}
	for _, wrapper := range []string{"view-source:", "jar:", "git+", "blob:"} {
		if len(text) > len(wrapper) && strings.EqualFold(text[:len(wrapper)], wrapper) {
			text = text[len(wrapper):]
		}
	}
	if name, ok := FileURL(text); ok {
		kind := call.KindRead
		if how.SendsFile {
			kind = call.KindWrite
		}
		c.File(site, name, Access{Kind: kind, Literal: true})
		return
	}
	taint := unknown.Taints(text)
	_, query, _ := strings.Cut(text, "?") // in a path, a file's content is mostly a version
	credential := how.SendsSecret || taint&(unknown.Secret|unknown.Environment) != 0 || c.Settings.HoldsSecret(unknown.Show(text[:min(len(text), 64<<10)]))
	for _, u := range parsePartly(text, cmp.Or(how.Scheme, "http")) {
		u.Method, u.SendsFile = strings.ToUpper(unknown.Show(how.Method)), how.SendsFile || unknown.Taints(query)&(unknown.File|unknown.Captured) == unknown.File
		u.Trusted, u.Credential = c.Settings.Trusts(u), credential
		c.Add(site, call.Action{Kind: call.KindConnect, URL: &u})
	}
}

// parsePartly parses a URL that may have unknown parts.
func parsePartly(text, scheme string) []call.URL {
	if !unknown.In(text) {
		return address.Parse(text, scheme)
	}
	plain := unknown.Replace(text, func(string, unknown.Taint) string { return standIn })
	urls := address.Parse(strings.ReplaceAll(plain, ":"+standIn, ":0"), scheme)
	for i, u := range urls {
		// The owner of a name shows in its last two labels.
		labels := strings.Split(u.Host, ".")
		if strings.Contains(strings.Join(labels[max(0, len(labels)-2):], "."), standIn) || unknown.Starts(text) {
			urls[i] = call.URL{Scheme: cmp.Or(strings.ReplaceAll(u.Scheme, standIn, ""), scheme), Scope: call.ScopeUnknown}
		} else {
			urls[i].Host, urls[i].Path = strings.ReplaceAll(u.Host, standIn, "*"), strings.ReplaceAll(u.Path, standIn, "*")
		}
	}
	// An unknown part after a metadata address is most likely its path.
	if known := address.Parse(text[:unknown.Index(text)], scheme)[0]; urls[0].Scope == call.ScopeUnknown && known.Scope == call.ScopeMetadata {
		urls = append(urls, known)
	}
	return urls
}

// FileURL returns the path in a file: URL.
func FileURL(text string) (string, bool) {
	if scheme, _ := address.Scheme(text); scheme != "file" {
		return "", false
	}
	_, name, _ := strings.Cut(strings.ReplaceAll(text, `\`, "/"), ":")
	if rest, ok := strings.CutPrefix(name, "//"); ok {
		_, name, _ = strings.Cut(rest, "/")
	}
	if end := strings.IndexAny(name, "?#"); end >= 0 {
		name = name[:end]
	}
	if decoded, err := url.PathUnescape(name); err == nil {
		name = decoded
	}
	return "/" + strings.TrimLeft(name, "/"), true
}

// Trusts reports whether u is in trusted_hosts.
func (s *Settings) Trusts(u call.URL) bool {
	return address.AnyMatches(s.TrustedHosts, u)
}

// Send records each recipient in a list of addresses.
func (c *Collector) Send(site Site, list, channel string) {
	var addresses []string
	if parsed, err := mail.ParseAddressList(list); err == nil {
		for _, one := range parsed {
			addresses = append(addresses, one.Address)
		}
	} else if strings.Count(list, "@") > 1 || strings.Contains(list, "<") {
		// Whatever could be an address is one.
		addresses = slices.DeleteFunc(strings.FieldsFunc(list, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`,;<>"()`, r) }),
			func(word string) bool { return !strings.Contains(word, "@") })
	}
	if len(addresses) == 0 {
		addresses = strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ';' || r == '\n' })
	}
	for _, one := range addresses {
		to := call.Recipient{Address: unknown.Show(strings.TrimSpace(one)), Channel: channel}
		if at := strings.LastIndexByte(to.Address, '@'); at > 0 {
			to.Address = strings.ToLower(to.Address)
			to.Domain, to.Channel = strings.TrimSuffix(to.Address[strings.LastIndexByte(to.Address, '@')+1:], "."), cmp.Or(channel, "email")
		}
		if to.Address != "" {
			c.Add(site, call.Action{Kind: call.KindSend, Recipient: &to})
		}
	}
}
