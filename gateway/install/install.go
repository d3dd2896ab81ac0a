// Package install puts claw's hooks into the hosts' settings, takes them out
// again, and checks that they work.
package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/google/renameio/v2/maybe"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway/config"
	"claw/gateway/install/settings"
	"claw/gateway/wire"
	"claw/policies/actions/shell"
	"claw/policies/document"
	"claw/secrets"
)

// A Target says what to install, and for whom.
type Target struct {
	Gateway  wire.Gateway
	UserHome string
	// Hook is the path of claw-hook.
	Hook string
	// Managed picks the machine-wide settings, which lie under Root.
	Managed bool
	Root    string
	// Getenv finds the variables that move a host's settings.
	Getenv func(string) string
	// MoveServers also puts the host's MCP servers behind claw.
	MoveServers bool
	// ReadKey returns a keyring entry.
	ReadKey func(entry string) (string, error)
}

// A host knows one host's settings.
type host interface {
	// dir is the folder of the user's settings.
	dir(Target) string
	// change plans the edits that put claw in, or take it out.
	change(p *Plan, t Target, install bool)
	// command returns the installed hook's command, or "".
	command(p *Plan, t Target) string
	// bypasses says what keeps the hook from guarding a session in project.
	bypasses(p *Plan, t Target, project string) []Finding
}

var hostsByName = map[string]host{
	"claude-code": claudeCode{}, "codex": codex{}, "gemini": gemini{}, "cursor": cursor{}, "copilot": copilot{}, "openclaw": openClaw{},
}

// Names lists the hosts that claw can be installed into.
func Names() []string { return slices.Sorted(maps.Keys(hostsByName)) }

// FindHook returns the path of the claw-hook beside this program. It keeps a
// package manager's link, which outlives an upgrade.
func FindHook() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	hook := filepath.Join(filepath.Dir(config.Real(self)), "claw-hook")
	if _, err := os.Stat(hook); err != nil {
		return "", fmt.Errorf("claw-hook is not beside %s; install both programs, as with: go install ./cmd/... (go run is not enough)", self)
	}
	if linked, err := exec.LookPath("claw-hook"); err == nil && filepath.IsAbs(linked) && config.Real(linked) == hook {
		return linked, nil
	}
	return hook, nil
}

// argv starts the hook for a host. It names every folder, since a project can set
// a hook's environment.
func (t Target) argv(host string) []string {
	return slices.Insert(append([]string{t.Hook, host}, t.gatewayFlags()...), 4, "--user-home", t.UserHome)
}

func (t Target) gatewayFlags() []string {
	if t.Gateway.Config != "" {
		return []string{"--home", t.Gateway.Home, "--config", t.Gateway.Config}
	}
	return []string{"--home", t.Gateway.Home}
}

// orBlock makes a missing or killed hook block, on hosts that would run the tool.
const orBlock = ` || { [ $? = 2 ] || echo "claw could not run, so this call is denied" >&2; exit 2; }`

func (t Target) hookCommand(host string) string { return shell.Quote(t.argv(host)) }

// isOurs tells claw's hook from the user's own.
func isOurs(command any) bool {
	text, _ := command.(string)
	return strings.Contains(text, "claw-hook") && strings.Contains(text, " --user-home ")
}

// pick returns the managed file if that is wanted, and otherwise the user's.
func (t Target) pick(user, managed string) string {
	if !t.Managed {
		return user
	}
	if runtime.GOOS == "darwin" {
		managed = strings.NewReplacer("/etc/claude-code", "/Library/Application Support/ClaudeCode",
			"/etc/gemini-cli", "/Library/Application Support/GeminiCli", "/etc/cursor", "/Library/Application Support/Cursor").Replace(managed)
	}
	return filepath.Join(t.Root, managed)
}

// folder is where a variable points, or else a folder in the user's home.
func (t Target) folder(variable, name string) string {
	if dir := t.Getenv(variable); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(t.UserHome, name)
}

// A Change is one file's new text. An empty text removes the file.
type Change struct {
	File   string `json:"file"`
	Before string `json:"-"`
	After  string `json:"text"`
}

// A Plan is the changes to make. It keeps its first error, so that the hosts'
// edits read straight through.
type Plan struct {
	Changes []Change
	// Notes are what the person must still do, or should know.
	Notes []string
	// Keys go into the keyring before an install is applied, and leave it after an uninstall.
	Keys    []Key
	err     error
	managed bool
}

// A Key is an MCP server's, and its keyring entry.
type Key struct{ Name, Entry, Value string }

// NewPlan works out what installing or uninstalling would change. It writes nothing.
func NewPlan(name string, t Target, install bool) (*Plan, error) {
	h := hostsByName[name]
	if h == nil {
		return nil, fmt.Errorf("claw cannot be installed into %q; %s", name, document.Suggest(name, Names()))
	}
	p := &Plan{managed: t.Managed}
	if !install && !t.Managed {
		p.restoreServers(name, t)
	}
	if h.change(p, t, install); install && t.MoveServers {
		p.moveServers(name, t)
	}
	return p, p.err
}

func (p *Plan) fail(file string, err error) {
	if err != nil && p.err == nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		p.err = fmt.Errorf("%s:%s; mend the file first, since claw changes nothing that it cannot read", file, first)
	}
}

// read returns a file's text as the plan so far leaves it.
func (p *Plan) read(file string) string {
	if at := p.planned(file); at >= 0 {
		return p.Changes[at].After
	}
	text, err := os.ReadFile(file)
	if _, missing := os.Lstat(file); errors.Is(err, fs.ErrNotExist) && missing == nil {
		err = fmt.Errorf("%s is a link to nothing; mend or remove it", file)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && p.err == nil {
		p.err = err
	}
	return string(text)
}

func (p *Plan) planned(file string) int {
	return slices.IndexFunc(p.Changes, func(c Change) bool { return c.File == file })
}

func (p *Plan) write(file, text string) {
	if at := p.planned(file); at >= 0 {
		p.Changes[at].After = text
	} else if before := p.read(file); before != text {
		p.Changes = append(p.Changes, Change{file, before, text})
	}
}

// writeLast plans a change that is made only after all the others.
func (p *Plan) writeLast(file, text string) {
	p.write(file, text)
	if at := p.planned(file); at >= 0 {
		change := p.Changes[at]
		p.Changes = append(slices.Delete(p.Changes, at, at+1), change)
	}
}

func (p *Plan) json(file string) *settings.JSON {
	doc, err := settings.ParseJSON(p.read(file))
	if p.fail(file, err); err != nil {
		doc, _ = settings.ParseJSON("") // empty text parses
	}
	return doc
}

// strict refuses a file that its host would skip whole, claw's hook and all.
func (p *Plan) strict(file, text string) {
	var value any
	err := json.Unmarshal([]byte(text), &value, jsontext.AllowDuplicateNames(true))
	if strings.HasPrefix(text, "\ufeff") {
		p.fail(file, errors.New("1: this file must be plain JSON; save it without a byte order mark"))
	} else if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && strings.TrimSpace(text) != "" {
		line := 1 + strings.Count(text[:syntax.ByteOffset], "\n")
		p.fail(file, fmt.Errorf("%d: the host ignores this file, which must be plain JSON, without comments or a comma at the end of a list", line))
	}
}

func (p *Plan) toml(file string) *settings.TOML {
	doc, err := settings.ParseTOML(p.read(file))
	if p.fail(file, err); err != nil {
		return &settings.TOML{}
	}
	return doc
}

// editJSON plans an edit. A file that it leaves with nothing in it is removed.
func (p *Plan) editJSON(file string, edit func(*settings.JSON) error) *settings.JSON {
	doc := p.json(file)
	before := doc.String()
	p.fail(file, edit(doc))
	if text := doc.String(); text != before && strings.TrimSpace(text) == "{}" && !isLink(file) {
		p.write(file, "")
	} else if text != before {
		p.write(file, text)
	}
	return doc
}

// ApplyWithKeys is Apply, in an order in which no key is ever in neither place.
func (p *Plan) ApplyWithKeys(ctx context.Context, keeper secrets.Keeper, install bool) (err error) {
	if !install {
		err = p.Apply()
	}
	for _, key := range p.Keys {
		if ref := (secrets.Ref{Source: "keyring", Path: key.Entry}); err == nil && install {
			err = keeper.Set(ctx, key.Name, ref, key.Value)
		} else if err == nil {
			err = keeper.Remove(ctx, key.Name, ref)
		}
	}
	if install && err == nil {
		err = p.Apply()
	}
	return err
}

// Apply makes the changes. Each file is replaced whole, or not at all.
func (p *Plan) Apply() error {
	dirMode, fileMode := fs.FileMode(0o700), fs.FileMode(0o600)
	if p.managed {
		dirMode, fileMode = 0o755, 0o644 // every user's host must read them
	}
	for _, change := range p.Changes {
		file := config.Real(change.File) // a dotfiles manager's link stays one
		err := os.MkdirAll(filepath.Dir(file), dirMode)
		if err == nil && change.After == "" && !isLink(change.File) {
			err = os.Remove(file)
		} else if err == nil {
			err = maybe.WriteFile(file, []byte(change.After), fileMode)
		}
		if err != nil {
			return fmt.Errorf("%w; check the permissions (--managed needs root), and run this again", err)
		}
	}
	return nil
}

func isLink(file string) bool {
	_, err := os.Readlink(file)
	return err == nil
}
