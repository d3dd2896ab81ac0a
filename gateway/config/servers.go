package config

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"claw/policies/call"
	"claw/policies/document"
)

// A Server is an MCP server's entry.
type Server struct {
	Command document.List[string] `json:"command"`
	Cwd     string                `json:"cwd"`
	Env     map[string]string     `json:"env"`
	// PassEnv names variables that it gets from claw's own environment.
	PassEnv document.List[string] `json:"pass_env"`
	URL     string                `json:"url"`
	Headers map[string]string     `json:"headers"`
}

// Reference matches ${NAME}, which stands for a secret in Env and Headers.
var Reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{(\w+)\}`) })

// IsServerName reports whether server__tool can be split again.
func IsServerName(name string) bool {
	return regexp.MustCompile(`^[A-Za-z0-9]+([._-][A-Za-z0-9]+)*$`).MatchString(name) && name != call.OwnServer && name != "mcp"
}

// Check refuses an entry that cannot work with the secrets that are bound to it.
func (s Server) Check(name string, secrets []string) error {
	address, err := url.Parse(s.URL)
	switch {
	case !IsServerName(name):
		return errors.New("its name cannot be part of a tool's; use letters and digits with a single -, _ or . between them, and neither claw nor mcp")
	case (len(s.Command) == 0) == (s.URL == ""):
		return errors.New("give it either a command or a url")
	case len(s.Command) == 1 && strings.Contains(s.Command[0], " ") && !strings.Contains(strings.Fields(s.Command[0] + " x")[0], "/"):
		return errors.New("write its command as a list of words, such as [npx, -y, some-server]")
	case s.URL != "" && (err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https"):
		return errors.New("its url must look like https://host/mcp")
	case s.URL != "" && len(s.Env)+len(s.PassEnv)+len(s.Cwd) > 0, s.URL == "" && len(s.Headers) > 0:
		return errors.New("env, pass_env and cwd go with a command, and headers with a url")
	case s.URL != "" && len(secrets) > 1 && len(s.References()) == 0:
		return fmt.Errorf(`say where its secrets go, as in headers: {Authorization: "Bearer ${%s}"}`, secrets[0])
	}
	for _, secret := range s.References() {
		if !slices.Contains(secrets, secret) {
			return fmt.Errorf("${%s} is no secret of this server; list it under secrets, with servers: [%s]", secret, name)
		}
	}
	return nil
}

// References lists the secrets that the entry names.
func (s Server) References() (names []string) {
	for _, value := range slices.AppendSeq(slices.Collect(maps.Values(s.Env)), maps.Values(s.Headers)) {
		for _, found := range Reference().FindAllStringSubmatch(value, -1) {
			names = append(names, found[1])
		}
	}
	return names
}

// SecretsOf lists the secrets that are bound to a server.
func (c *Config) SecretsOf(server string) []string {
	return c.SecretNames(func(s Secret) bool { return slices.Contains(s.Servers, server) })
}

func (c *Config) checkServers() error {
	names := slices.Sorted(maps.Keys(c.MCP))
	for _, name := range names {
		if err := c.MCP[name].Check(name, c.SecretsOf(name)); err != nil {
			return c.doc.Errorf(jsontext.Pointer("/mcp").AppendToken(name), "mcp.%s: %w", name, err)
		}
	}
	for name, secret := range c.Secrets {
		for _, server := range secret.Servers {
			if !slices.Contains(names, server) {
				return c.doc.Errorf(jsontext.Pointer("/secrets").AppendToken(name), "secrets.%s: there is no server %q; add it under mcp", name, server)
			}
		}
	}
	return nil
}
