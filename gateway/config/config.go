// Package config reads claw.yaml.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"claw/policies"
	"claw/policies/actions"
	"claw/policies/actions/address"
	"claw/policies/actions/collect"
	"claw/policies/actions/programs"
	"claw/policies/call"
	"claw/policies/document"
	"claw/secrets"
)

// DefaultListen is on loopback, at a port that the built-in rules keep agents' tools from.
const DefaultListen = "127.0.0.1:7717"

// Config is claw.yaml, with its defaults filled in and its paths resolved.
type Config struct {
	Policies        document.List[string]          `json:"policies"`
	Skills          document.List[string]          `json:"skills"`
	Builtin         policies.Builtin               `json:"builtin"`
	Mode            string                         `json:"mode" validate:"omitempty,oneof=enforce observe"`
	Default         *call.Verdict                  `json:"default"`
	Allow           ToolList                       `json:"allow" validate:"dive,required"`
	Deny            ToolList                       `json:"deny" validate:"dive,required"`
	RequireApproval ToolList                       `json:"require_approval" validate:"dive,required"`
	TrustedHosts    document.List[address.Pattern] `json:"trusted_hosts"`
	Workspaces      document.List[string]          `json:"workspaces" validate:"dive,required,folder"`
	Tools           actions.Tools                  `json:"tools"`
	Programs        map[string]*programs.Entry     `json:"programs"`
	SkillTimeout    Duration                       `json:"skill_timeout"`
	Sandbox         map[string]Sandbox             `json:"sandbox" validate:"dive"`
	Keyring         Keyring                        `json:"keyring"`
	Vault           secrets.VaultConfig            `json:"vault"`
	Secrets         map[string]Secret              `json:"secrets" validate:"dive,keys,variable,endkeys"`
	MCP             map[string]Server              `json:"mcp"`
	Approvals       Approvals                      `json:"approvals"`
	Bundle          *Bundle                        `json:"bundle"`
	OIDC            *OIDC                          `json:"oidc"`
	// RateLimit is how many requests a second one token may make.
	RateLimit float64 `json:"rate_limit" validate:"min=0"`
	Storage

	// File is claw.yaml's path; the file need not exist.
	File   string `json:"-"`
	doc    document.Document
	exists bool
}

// A Secret says where a value is kept and which tools get it.
type Secret struct {
	From    *secrets.Ref          `json:"from" validate:"required"`
	Skills  document.List[string] `json:"skills"`
	Servers document.List[string] `json:"servers"`
	// Programs get it through claw exec, with the variables in PassEnv. curl gets it for Hosts.
	Programs document.List[string]          `json:"programs" validate:"dive,required"`
	PassEnv  document.List[string]          `json:"pass_env"`
	Hosts    document.List[address.Pattern] `json:"hosts"`
}

// Keyring holds the settings of the keyring.
type Keyring struct {
	// PasswordFile, if set, makes it encrypted files in claw's folder.
	PasswordFile string `json:"password_file"`
}

// Approvals are the settings for requests that wait for a person.
type Approvals struct {
	Expire Duration `json:"expire"`
	// Wait is how long a held MCP call stays open. Many clients give up after a minute.
	Wait   Duration  `json:"wait"`
	Notify []Channel `json:"notify" validate:"dive"`
	// Console is the address that notifications link to.
	Console string `json:"console" validate:"omitempty,http_url"`
}

// Load reads the configuration in file, or else in home, where it may be missing.
func Load(home Home, file string) (*Config, error) {
	c, err := read(home, file)
	if err != nil {
		return nil, err
	}
	if c.exists {
		if err := c.doc.Decode(c); err != nil {
			return nil, err
		}
		if err := cmp.Or(validate(c), c.checkServers(), c.checkChannels(), c.checkFleet()); err != nil {
			return nil, err
		}
	}
	c.completeStorage()
	c.Default = cmp.Or(c.Default, new(call.RequireApproval))
	c.SkillTimeout = cmp.Or(c.SkillTimeout, Duration(45*time.Second))
	c.Approvals.Console = cmp.Or(c.Approvals.Console, "http://"+DefaultListen+"/console/")
	c.Approvals.Expire = cmp.Or(c.Approvals.Expire, Duration(15*time.Minute))
	c.Approvals.Wait = cmp.Or(c.Approvals.Wait, Duration(50*time.Second))
	for _, path := range []*string{&c.Vault.CACert, &c.Vault.TokenFile, &c.Vault.SecretIDFile, &c.Vault.JWTFile, &c.Keyring.PasswordFile} {
		*path = c.Path(*path)
	}
	if c.Policies, err = c.folders("policies", c.Policies); err != nil {
		return nil, err
	}
	c.Skills, err = c.folders("skills", c.Skills)
	return c, err
}

// read parses the file, and decodes nothing.
func read(home Home, file string) (*Config, error) {
	c := &Config{File: cmp.Or(file, home.Config())}
	docs, err := document.Read(c.File)
	if errors.Is(err, fs.ErrNotExist) {
		err = checkMissing(c.File, file != "")
	}
	c.exists = docs != nil
	c.doc, err = document.One(c.File, docs, err)
	return c, cmp.Or(err, c.doc.Uncut())
}

// checkMissing refuses to run on defaults when the user meant a file to apply.
func checkMissing(file string, named bool) error {
	if _, err := os.Lstat(file); err == nil {
		return fmt.Errorf("%s is a link to nothing; mend or remove it", file)
	}
	if named {
		return fmt.Errorf("%s does not exist; correct --config, or create the file", file)
	}
	entries, _ := os.ReadDir(filepath.Dir(file)) // a missing folder works
	for _, entry := range entries {
		if slices.Contains([]string{"claw.yml", "claw.yaml", "claw.yaml.txt"}, strings.ToLower(entry.Name())) {
			return fmt.Errorf("%s would be ignored; rename it to claw.yaml", filepath.Join(filepath.Dir(file), entry.Name()))
		}
	}
	return nil
}

// Path resolves a path written in the configuration.
func (c *Config) Path(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(c.File), path)
}

// folders resolves a list of paths. Its default, named as its key, may be missing.
func (c *Config) folders(key string, paths []string) ([]string, error) {
	if paths == nil {
		paths = []string{key}
	}
	resolved := []string{}
	for i, path := range paths {
		_, err := os.Lstat(c.Path(path))
		if errors.Is(err, fs.ErrNotExist) && path == key {
			continue
		} else if err != nil {
			return nil, c.doc.Errorf(jsontext.Pointer(fmt.Sprintf("/%s/%d", key, i)), "%s: %q cannot be found; create it, or correct the path", key, c.Path(path))
		}
		resolved = append(resolved, c.Path(path))
	}
	return resolved, nil
}

// Policy returns what the policy is made of.
func (c *Config) Policy() policies.Options {
	options := policies.Options{Paths: c.Policies, Builtin: c.Builtin, Default: *c.Default}
	for verdict, tools := range []ToolList{call.Deny: c.Deny, call.RequireApproval: c.RequireApproval, call.Allow: c.Allow} {
		if list := (policies.List{Verdict: call.Verdict(verdict), Tools: tools}); len(tools) > 0 { //nolint:gosec // an index into three lists
			list.Location = fmt.Sprintf("%s:%d", c.doc.File, c.doc.Line(jsontext.Pointer("/"+list.Verdict.String())))
			options.Lists = append(options.Lists, list)
		}
	}
	return options
}

// Finder returns a finder with the configuration's own tools, programs, hosts and
// workspaces.
func (c *Config) Finder() (*actions.Finder, error) {
	f := &actions.Finder{Tools: c.Tools, Settings: collect.Settings{TrustedHosts: c.TrustedHosts}}
	for _, dir := range c.Workspaces {
		f.Settings.Workspaces = append(f.Settings.Workspaces, Real(c.Path(dir)))
	}
	for _, path := range slices.Concat([]string{c.File}, c.Policies, c.Skills) {
		f.Settings.ClawFiles = append(f.Settings.ClawFiles, Linked(path)...)
	}
	for _, path := range []string{c.CACert, cmp.Or(c.Bundle, &Bundle{}).Key} {
		if path != "" {
			f.Settings.ClawFiles = append(f.Settings.ClawFiles, Real(c.Path(path)))
		}
	}
	for _, value := range c.credentials() {
		if _, isRef := value.Ref(); !isRef && value != "" {
			f.Settings.PrivateFiles = append(f.Settings.PrivateFiles, Real(c.Path(string(value))))
		}
	}
	for _, secret := range c.Secrets { // whoever can change a bound program has its secrets
		for _, program := range secret.Programs {
			if strings.Contains(program, "/") {
				f.Settings.ClawFiles = append(f.Settings.ClawFiles, Real(c.Path(program)))
			}
		}
	}
	for name, tool := range c.Tools {
		if err := cmp.Or(tool, &actions.Tool{}).Check(); err != nil {
			return nil, c.doc.Errorf(jsontext.Pointer("/tools").AppendToken(name), "tools.%s: %w", name, err)
		}
	}
	for name, entry := range c.Programs {
		if err := f.Programs.Add(name, entry); err != nil {
			return nil, c.doc.Errorf(jsontext.Pointer("/programs").AppendToken(name), "programs.%s: %w", name, err)
		}
	}
	return f, nil
}

// SecretNames lists, in order, the secrets for which bound holds.
func (c *Config) SecretNames(bound func(Secret) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Secrets)), func(name string) bool { return !bound(c.Secrets[name]) })
}

// Identity is the one spelling of a configuration's path. Keyring entries belong to it.
func Identity(home Home, file string) string {
	file = cmp.Or(file, home.Config())
	return filepath.Join(Real(filepath.Dir(file)), filepath.Base(file))
}
