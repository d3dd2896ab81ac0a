package config

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
)

// Home is the folder in which claw keeps everything.
type Home string

// FindHome returns dir, or else CLAW_HOME, or else ~/.claw.
func FindHome(dir string) (Home, error) {
	if dir = cmp.Or(dir, os.Getenv("CLAW_HOME")); dir == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", errors.New("claw has no folder of its own; set HOME or CLAW_HOME, or pass --home")
		}
		dir = filepath.Join(user, ".claw")
	}
	dir, err := filepath.Abs(dir)
	return Home(dir), err
}

// Config is the path of claw.yaml.
func (h Home) Config() string { return filepath.Join(string(h), "claw.yaml") }

// Audit is the audit log's folder.
func (h Home) Audit() string { return filepath.Join(string(h), "audit") }

// Checkpoints holds the signed checkpoints of the log.
func (h Home) Checkpoints() string { return filepath.Join(string(h), "checkpoints") }

// AuditKey signs them, unless claw.yaml names another key.
func (h Home) AuditKey() string { return filepath.Join(string(h), "audit.key") }

// Archive is where old records go, unless the person names another folder.
func (h Home) Archive() string { return filepath.Join(string(h), "archive") }

// Loaded remembers the last policy and settings of each configuration, to tell a change.
func (h Home) Loaded() string { return filepath.Join(string(h), "loaded") }

// Bundles holds the last good copy of a team's policy.
func (h Home) Bundles() string { return filepath.Join(string(h), "bundles") }

// GatewayToken lets this machine ask a team's gateway, unless claw.yaml names another.
func (h Home) GatewayToken() string { return filepath.Join(string(h), "gateway.token") }

// OwnFolders are those that claw fills, and no person.
func (h Home) OwnFolders() []string {
	return []string{h.Audit(), h.Checkpoints(), h.Archive(), h.Loaded(), h.Bundles(), h.Plugin(), h.Passes(), h.Moved(), h.SkillHomes(), h.Keyring()}
}

// Plugin is the folder of the plugin for OpenClaw.
func (h Home) Plugin() string { return filepath.Join(string(h), "openclaw") }

// Passes is where hooks tell the MCP gateway of calls that they have judged.
func (h Home) Passes() string { return filepath.Join(string(h), "passes") }

// Moved holds what hosts' MCP entries were before claw install moved them.
func (h Home) Moved() string { return filepath.Join(string(h), "moved") }

// SkillHomes holds each skill's private home folder.
func (h Home) SkillHomes() string { return filepath.Join(string(h), "homes") }

// Keyring holds the encrypted files that stand in for the OS keyring.
func (h Home) Keyring() string { return filepath.Join(string(h), "keyring") }

// Database holds approvals, grants and sessions.
func (h Home) Database() string { return filepath.Join(string(h), "state.db") }

// Fingerprints recognise the secrets that claw has handled.
func (h Home) Fingerprints() string { return filepath.Join(string(h), "fingerprints") }

// Absolute leaves a path as it is if there is no working folder.
func Absolute(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

// Real makes a path absolute, and follows the links in as much of it as exists.
func Real(path string) string {
	path = Absolute(path)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Real(parent), filepath.Base(path))
	}
	return path
}
