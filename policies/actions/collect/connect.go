package collect

import (
	"slices"

	"claw/policies/actions/address"
	"claw/policies/call"
)

// A Connection is what is known of a connect besides its address.
type Connection struct {
	// Scheme applies when the address has none. The default is http.
	Scheme    string
	Method    string
	SendsFile bool
}

// Connect records each place that text may lead to.
func (c *Collector) Connect(site Site, text string, how Connection) {
	if how.Scheme == "" {
		how.Scheme = "http"
	}
	for _, url := range address.Parse(text, how.Scheme) {
		url.Method, url.SendsFile = how.Method, how.SendsFile
		url.Trusted, url.Credential = c.Settings.Trusts(url), c.Settings.HoldsSecret(text)
		c.Add(site, call.Action{Kind: call.KindConnect, URL: &url})
	}
}

// Trusts reports whether url is in trusted_hosts.
func (s *Settings) Trusts(url call.URL) bool {
	return slices.ContainsFunc(s.TrustedHosts, func(p address.Pattern) bool { return p.Matches(url) })
}
