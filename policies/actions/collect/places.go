package collect

import (
	"path"
	"runtime"
	"slices"
	"strings"

	"claw/policies/actions/git"
	"claw/policies/call"
)

var (
	// TMPDIR is not among them: a project's files can set a hook's environment.
	tempFolders   = strings.Fields("/tmp /var/tmp /dev/shm /private/tmp /private/var/tmp /var/folders /private/var/folders")
	systemFolders = strings.Fields("/bin /boot /dev /etc /lib /lib32 /lib64 /opt /proc /run /sbin /snap /sys /usr /var " +
		"/usr/bin /usr/lib /usr/lib64 /usr/sbin /var/lib /Applications /Library /System /private /private/etc /private/var")
	// clawSettings are the entries of claw's folder that hold nothing private.
	clawSettings = strings.Fields("claw.yaml policies skills audit")
)

// A root is a folder that gives its place to all that is in it.
type root struct {
	path  string
	place call.Place
}

var fixedRoots = func() (roots []root) {
	for _, dir := range tempFolders {
		roots = append(roots, root{dir, call.PlaceTemp})
	}
	for _, dir := range systemFolders {
		roots = append(roots, root{dir, call.PlaceSystem})
	}
	return roots
}()

// places are the roots of one call.
type places struct {
	home, workspace string
	roots           []root
	clawHomes       []string
	// worktreesKnown is set once git has been consulted, which few calls need.
	worktreesKnown bool
}

func (c *Collector) roots() *places {
	if c.places != nil {
		return c.places
	}
	p := &places{}
	c.places = p
	if path.IsAbs(c.Call.Home) {
		p.home = c.disk.resolve(c.Call.Home, true)
		p.roots, p.clawHomes = []root{{p.home, call.PlaceHome}}, []string{c.disk.resolve(p.home+"/.claw", true)}
	}
	if c.Settings.ClawHome != "" {
		p.clawHomes = append(p.clawHomes, c.Settings.ClawHome)
	}
	if path.IsAbs(c.Call.Workspace) {
		p.workspace = c.disk.resolve(c.Call.Workspace, true)
		p.addWorkspaces(p.workspace)
	}
	p.addWorkspaces(c.Settings.Workspaces...)
	return p
}

// addWorkspaces passes over the home folder and all above it.
func (p *places) addWorkspaces(dirs ...string) {
	for _, dir := range dirs {
		if dir != "/" && !within(p.home, dir) {
			p.roots = append(p.roots, root{dir, call.PlaceWorkspace})
		}
	}
}

// AddWorktree counts a folder as workspace for the rest of the call, if git
// could make a worktree of it.
func (c *Collector) AddWorktree(site Site, name string) {
	if dir := c.Locate(site, name); site.Remote == nil && len(c.disk.list(dir+"/")) == 0 && nearest(dir, fixedRoots).place != call.PlaceSystem {
		c.roots().addWorkspaces(dir)
	}
}

// within reports whether name is dir or lies under it.
func within(name, dir string) bool {
	rest, ok := strings.CutPrefix(name, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}

// nearest returns the innermost root that holds name; of equals, the first.
func nearest(name string, lists ...[]root) root {
	best := root{place: call.PlaceOther}
	for _, roots := range lists {
		for _, r := range roots {
			if len(r.path) > len(best.path) && within(name, r.path) {
				best = r
			}
		}
	}
	return best
}

// place says where a resolved path lies, and whether it is all of that place.
func (p *places) place(name string) (place call.Place, whole bool) {
	r := nearest(name, p.roots, fixedRoots)
	if r.place != call.PlaceWorkspace && !p.worktreesKnown {
		p.worktreesKnown = true
		if repository := git.Find(p.workspace); repository != nil {
			p.addWorkspaces(repository.Worktrees()...)
		}
		r = nearest(name, p.roots, fixedRoots)
	}
	tree := treeOf(name)
	switch {
	case r.place == call.PlaceWorkspace:
		return r.place, tree == r.path
	case p.home != "" && relate(tree, p.home) == same:
		return call.PlaceHome, true
	case relate(tree, p.home) == above, isSystemRoot(tree):
		return call.PlaceSystem, true
	}
	return r.place, tree == r.path
}

func isSystemRoot(tree string) bool {
	return tree == "/" || strings.Count(tree, "/") <= 2 && slices.ContainsFunc(systemFolders, func(dir string) bool { return relate(tree, dir) == same })
}

// treeOf takes dir/* and its like for the folder itself.
func treeOf(name string) string {
	for slices.Contains([]string{"*", "**", ".*", "?*", ".??*", ".[!.]*", ".[^.]*"}, path.Base(name)) && name != path.Base(name) {
		name = path.Dir(name)
	}
	return name
}

// A relation is where a path, which may be a pattern, lies from a folder.
type relation int

const (
	apart relation = iota
	above
	same
	below
)

func relate(name, dir string) relation {
	if dir == "" {
		return apart
	}
	for name, dir = strings.TrimPrefix(name, "/"), dir[1:]; name != "" && dir != ""; {
		var pattern, step string
		pattern, name, _ = strings.Cut(name, "/")
		step, dir, _ = strings.Cut(dir, "/")
		if !matches(pattern, step) && (!foldsCase || !strings.EqualFold(pattern, step)) {
			return apart
		}
	}
	switch {
	case name != "":
		return below
	case dir != "":
		return above
	}
	return same
}

// foldsCase is set where the usual file system ignores letter case.
const foldsCase = runtime.GOOS == "darwin" || runtime.GOOS == "windows"

// claw says which of claw's own files a resolved path is.
func (c *Collector) claw(name string) (kind call.Claw) {
	for _, home := range c.roots().clawHomes {
		switch relate(name, home) {
		case below:
			if slices.ContainsFunc(clawSettings, func(entry string) bool { return within(name, home+"/"+entry) }) {
				return call.ClawSettings
			}
			return call.ClawPrivate
		case same:
			return call.ClawPrivate
		case above:
			kind = call.ClawParent
		case apart:
		}
	}
	if slices.ContainsFunc(c.Settings.PrivateFiles, func(file string) bool { return relate(name, file) == same }) {
		return call.ClawPrivate
	}
	for _, file := range c.Settings.ClawFiles {
		if r := relate(name, file); r >= same {
			return call.ClawSettings
		} else if r == above {
			kind = call.ClawParent
		}
	}
	return kind
}

// hookFiles hold, under the home folder, the hooks through which the hosts ask claw.
var hookFiles = strings.Fields(".claude/settings.json .codex/hooks.json .codex/config.toml .gemini/settings.json .cursor/hooks.json .openclaw/openclaw.json")

// asHostSettings returns the hook file that is a link to name, or "".
func (c *Collector) asHostSettings(name string) string {
	if home := c.roots().home; home != "" {
		for _, file := range hookFiles {
			if file = home + "/" + file; file != name && c.disk.resolve(file, true) == name {
				return file
			}
		}
	}
	return ""
}
