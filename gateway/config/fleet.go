package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/policies/call"
	"claw/policies/document"
)

// Bundle says where a team's policy comes from.
type Bundle struct {
	URL string `json:"url" validate:"required,http_url"`
	// Key is the file of the public key that has signed it.
	Key   string     `json:"key" validate:"required"`
	Token Credential `json:"token"`
	Every Duration   `json:"every"`
}

// OIDC says how people log in.
type OIDC struct {
	Issuer       string     `json:"issuer" validate:"required,http_url"`
	ClientID     string     `json:"client_id" validate:"required"`
	ClientSecret Credential `json:"client_secret"`
	// Audience is that of bearer tokens for the API.
	Audience    string                `json:"audience"`
	Scopes      document.List[string] `json:"scopes"`
	UserClaim   string                `json:"user_claim"`
	GroupsClaim string                `json:"groups_claim"`
	// Roles list the groups that have each.
	Roles map[string]document.List[string] `json:"roles" validate:"required,dive,keys,oneof=agent approver auditor,endkeys"`
}

var (
	// factKeys change what claw finds a call to do. A machine's own could loosen a team's rules.
	factKeys = []string{"trusted_hosts", "workspaces", "tools", "programs"}
	// policyKeys are all that a bundle holds of claw.yaml.
	policyKeys = append([]string{"builtin", "mode", "default", "allow", "deny", "require_approval"}, factKeys...)
)

// IsLoopback reports whether a host's name or address means this machine alone.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

// isPrivate reports whether what goes to a URL cannot be read or changed on the way.
func isPrivate(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && u.User == nil && (u.Scheme == "https" || u.Scheme == "http" && IsLoopback(u.Hostname()))
}

func (c *Config) checkStorage() error {
	_, isRef := c.Database.Ref()
	switch {
	case c.Database != "" && !isRef && !strings.HasPrefix(string(c.Database), "postgres://") && !strings.HasPrefix(string(c.Database), "postgresql://"):
		return c.doc.Errorf("/database", "database is no PostgreSQL URL; write postgres://USER@HOST/NAME, or a secret's source such as env:DATABASE_URL")
	case c.Gateway != "" && !isPrivate(c.Gateway):
		return c.doc.Errorf("/gateway", "gateway must be https://HOST, or http:// on loopback, with no password in it")
	case c.Gateway != "" && c.Database != "":
		return c.doc.Errorf("/gateway", "gateway and database cannot both be set; database belongs on the team's gateway")
	}
	return nil
}

func (c *Config) checkFleet() error {
	switch {
	case c.Gateway != "" && c.Bundle != nil:
		return c.doc.Errorf("/bundle", "gateway and bundle cannot both be set; bundle belongs on the team's gateway")
	case c.Gateway != "" && len(c.Approvals.Notify) > 0:
		return c.doc.Errorf("/approvals/notify", "requests wait on the team's gateway; move approvals.notify there")
	case c.OIDC != nil && !isPrivate(c.OIDC.Issuer):
		return c.doc.Errorf("/oidc/issuer", "oidc.issuer must be https://HOST, or http:// on loopback")
	case c.Bundle != nil && c.Bundle.Token != "" && !isPrivate(c.Bundle.URL):
		return c.doc.Errorf("/bundle/url", "bundle.token would travel in plain text; use https://")
	}
	for key, value := range c.members(append([]string{"mode"}, factKeys...)) {
		if (c.Gateway != "" || c.Bundle != nil) && !slices.Contains([]string{`"enforce"`, "[]", "{}", "null"}, string(value)) {
			return c.doc.Errorf(jsontext.Pointer("/"+key), "%s could loosen the team's rules; remove it here, and set it in the team's claw.yaml", key)
		}
	}
	return cmp.Or(c.checkRoles(), c.checkStorage())
}

// checkRoles refuses groups that are written as one text. An LDAP name has commas of its own.
func (c *Config) checkRoles() error {
	oidc, _ := c.doc.Member("oidc")
	roles, _ := oidc.Member("roles")
	for _, role := range slices.Sorted(maps.Keys(cmp.Or(c.OIDC, &OIDC{}).Roles)) {
		groups, _ := roles.Member(role)
		if text := string(groups.JSON); groups.JSON.Kind() == '"' && strings.Contains(text, ",") && !strings.Contains(text, "=") {
			return groups.Errorf("", `oidc.roles.%s would be one group; write a list, such as [sre, leads], or ["a, b"] for a name with a comma`, role)
		}
	}
	return nil
}

// members returns the settings under some keys, or under all for none.
func (c *Config) members(keys []string) (members map[string]jsontext.Value) {
	_ = json.Unmarshal(c.doc.JSON, &members) // it has been decoded, or is missing
	maps.DeleteFunc(members, func(key string, _ jsontext.Value) bool { return keys != nil && !slices.Contains(keys, key) })
	return members
}

func (c *Config) settings(keys []string) jsontext.Value {
	text, _ := json.Marshal(c.members(keys), json.Deterministic(true)) // it came from JSON
	settings := jsontext.Value(text)
	_ = settings.Format(jsontext.ReorderRawObjects(true)) // likewise
	return settings
}

// PolicySettings are those that go into a bundle.
func (c *Config) PolicySettings() jsontext.Value { return c.settings(policyKeys) }

// FactSettings are those that a team's machines find facts under.
func (c *Config) FactSettings() jsontext.Value { return c.settings(factKeys) }

// Digests identify the settings: all of them under "", and each under its key.
func (c *Config) Digests() map[string]string {
	digests := map[string]string{"": fmt.Sprintf("%x", sha256.Sum256(c.doc.JSON))}
	for key, value := range c.members(nil) {
		digests[key] = fmt.Sprintf("%x", sha256.Sum256(value))
	}
	return digests
}

// Under returns the configuration with a team's settings in place of its own, and none of its rules.
func (c *Config) Under(settings jsontext.Value) (*Config, error) {
	const name = "the team's claw.yaml"
	if len(settings) == 0 {
		settings = jsontext.Value("{}")
	}
	docs, err := document.ParseJSON(name, settings)
	team := &Config{}
	if team.doc, err = document.One(name, docs, err); err == nil {
		err = team.doc.Decode(team)
	}
	if err == nil {
		err = validate(team)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; or upgrade claw here", err)
	}
	under := *c
	under.doc, under.Builtin, under.Mode, under.Default = team.doc, team.Builtin, team.Mode, cmp.Or(team.Default, new(call.RequireApproval))
	under.Allow, under.Deny, under.RequireApproval = team.Allow, team.Deny, team.RequireApproval
	under.TrustedHosts, under.Workspaces, under.Tools, under.Programs = team.TrustedHosts, team.Workspaces, team.Tools, team.Programs
	return &under, nil
}
