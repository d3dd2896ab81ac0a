// Package collect gathers the actions of one call. It turns the text of a path,
// a URL or a query into facts, for tools and programs alike.
package collect

import (
	"path/filepath"
	"slices"

	"claw/policies/actions/address"
	"claw/policies/actions/unknown"
	"claw/policies/call"
)

// Settings are what the operator has said about this machine. The paths in them
// have their links followed.
type Settings struct {
	TrustedHosts []address.Pattern
	// Workspaces belong to every call's workspace.
	Workspaces []string
	// ClawHome is claw's folder. ClawFiles are its programs, and its
	// configuration wherever that lies.
	ClawHome  string
	ClawFiles []string
	// PrivateFiles hold claw's own keys outside its folder.
	PrivateFiles []string
	// HoldsSecret reports whether a text holds a key or a password.
	HoldsSecret func(text string) bool
	// HoldsMarker reports whether a text holds what the scrubber puts in a secret's place.
	HoldsMarker func(text string) bool
	// IsSecretName tells the names whose values are secrets.
	IsSecretName func(name string) bool
}

// A Collector holds the actions found so far. After a limit is passed it takes
// no more, and Err is set.
type Collector struct {
	Settings *Settings
	Call     call.Call
	// Target stands in for what git and kubectl would find on disk.
	Target  *call.Target
	Actions []call.Action
	Scripts []string
	Err     error

	disk   disk
	places *places
	seen   map[sameAction]bool
}

// sameAction tells the repeats among the actions on files and URLs.
type sameAction struct {
	kind   call.Kind
	remote call.Remote
	file   call.File
	url    call.URL
}

// A Site is the part of a call that actions come from, and where it runs.
type Site struct {
	Source string
	Via    call.Via
	Remote *call.Remote
	// Dirs are the folders that it may be running in.
	Dirs []string
	// Mounts map a new container's folders to this machine's.
	Mounts map[string]string
}

// Start is the site of a call's own tool.
func (c *Collector) Start() Site {
	dir := c.Call.Cwd
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(unknown.Mark("PWD", 0), dir)
	}
	return Site{Source: call.Clip(c.Call.Name()), Via: call.ViaTool, Dirs: []string{dir}}
}

// Fail stops the collection.
func (c *Collector) Fail(err error) {
	if c.Err == nil {
		c.Err = err
	}
}

// Add records an action and returns its index, or -1 if it was not taken.
func (c *Collector) Add(site Site, action call.Action) int {
	if c.Err != nil || c.isRepeat(site, action) {
		return -1
	}
	if len(c.Actions) == call.MaxActions {
		c.Fail(call.LimitError("the number of actions in the call", call.MaxActions, "split it into smaller calls"))
		return -1
	}
	action.Source, action.Via, action.Remote = site.Source, site.Via, site.Remote
	c.Actions = append(c.Actions, action)
	return len(c.Actions) - 1
}

func (c *Collector) isRepeat(site Site, action call.Action) bool {
	key := sameAction{kind: action.Kind}
	switch {
	case action.File != nil:
		key.file = *action.File
	case action.URL != nil:
		key.url = *action.URL
	default:
		return false
	}
	if site.Remote != nil {
		key.remote = *site.Remote
	}
	if c.seen == nil {
		c.seen = map[sameAction]bool{}
	}
	repeat := c.seen[key]
	c.seen[key] = true
	return repeat
}

// AddEffects adds to what the action at an index is known to do.
func (c *Collector) AddEffects(index int, effects ...string) {
	for _, effect := range effects {
		if index >= 0 && !slices.Contains(c.Actions[index].Effects, effect) {
			c.Actions[index].Effects = append(c.Actions[index].Effects, effect)
		}
	}
}

// Unreadable records code that claw cannot read.
func (c *Collector) Unreadable(site Site) {
	c.Add(site, call.Action{Kind: call.KindRun, Command: &call.Command{Code: call.OriginUnknown}})
}

// Excerpt is a part of a call as messages quote it.
func Excerpt(text string) string { return call.Clip(unknown.Show(text[:min(len(text), 1024)])) }
