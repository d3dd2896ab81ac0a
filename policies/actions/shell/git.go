package shell

import (
	"cmp"
	"slices"
	"strings"

	"claw/policies/actions/git"
	"claw/policies/actions/unknown"
	"claw/policies/call"
)

// imply adds what a command means without saying it. It returns the command's
// output, if that can be told.
func (r *run) imply() (out string, told bool) {
	switch r.program {
	case "git":
		return r.git()
	case "kubectl", "oc", "helm", "kubectx", "kubens", "k":
		r.kube()
	}
	return "", false
}

func (r *run) repository() *git.Repository {
	if r.site.Remote != nil {
		return nil
	}
	return git.Find(r.found.Locate(r.here(), "."))
}

func (r *run) git() (out string, told bool) {
	switch r.Subcommand {
	case "push":
		r.push()
	case "checkout", "switch":
		r.checkout()
	case "rev-parse", "branch", "symbolic-ref":
		if repository := r.repository(); r.Has("show-toplevel") && repository != nil {
			return repository.Top + "\n", true
		} else if r.Has("show-toplevel") && r.site.Remote == nil && r.found.Call.Workspace != "" {
			return r.found.Call.Workspace + "\n", true
		} else if branch := r.branch(repository); branch != "" && (r.Has("show-current") || r.Has("abbrev-ref", "short") && slices.Equal(r.Operands, []string{"HEAD"}) && (r.Subcommand == "symbolic-ref" || !r.Has("short"))) {
			return branch + "\n", true
		}
	}
	if r.Unlisted && !strings.Contains(r.Subcommand, " ") {
		return r.gitAlias()
	}
	return "", false
}

// gitAlias follows an alias from the command line or from git's configuration.
func (r *run) gitAlias() (out string, told bool) {
	name := "alias." + strings.ToLower(r.Subcommand)
	text := git.Config(r.found.Home(r.site), r.repository())[name]
	for _, option := range r.Values("option") {
		if key, value, _ := strings.Cut(option, "="); strings.EqualFold(key, name) {
			text = value
		}
	}
	if text == "" {
		return "", false
	}
	script, isShell := strings.CutPrefix(text, "!")
	if !isShell {
		script = "git " + text
	}
	return r.shellText(script+" "+Quote(r.argv[slices.Index(r.argv[1:], r.Subcommand)+2:]), true), true
}

// branch is the one that is checked out by now, or "".
func (r *run) branch(repository *git.Repository) string {
	switch branch, switched := r.branches[r.worktree(repository)]; {
	case switched:
		return branch
	case r.found.Target != nil && len(r.found.Target.Branches) > 0:
		return r.found.Target.Branches[0]
	case repository != nil:
		return repository.Branch()
	}
	return ""
}

func (r *run) worktree(repository *git.Repository) string {
	if repository != nil {
		return repository.Top
	}
	return r.keyOf(".")
}

func (r *run) switchTo(branch string) {
	if r.branches == nil {
		r.branches = map[string]string{}
	}
	if _, name, isRemote := strings.Cut(branch, "/"); isRemote && r.Has("track", "t") && !r.Has("create") {
		branch = name
	}
	r.branches[r.worktree(r.repository())] = strings.TrimLeft(branch, "-@")
}

func (r *run) checkout() {
	if created, ok := r.Flags["create"].(string); ok {
		r.switchTo(created)
		return
	}
	if len(r.Operands) != 1 || r.Has("--") {
		return
	}
	// git takes an operand for a path when it is no branch.
	if exists, _ := r.found.Stat(r.here(), r.Operands[0]); exists && r.Subcommand == "checkout" && !r.Has("ours", "theirs", "patch") {
		if repository := r.repository(); repository == nil || !repository.HasBranch(r.Operands[0]) {
			r.found.AddEffects(r.index, "discard")
			return
		}
	}
	if !strings.Contains(r.Does, "discard") {
		r.switchTo(r.Operands[0])
	}
}

// push finds the remote and the branches, and the flags that refspecs imply.
func (r *run) push() {
	repository, given := r.repository(), cmp.Or(r.found.Target, &call.Target{})
	settings, current := git.Config(r.found.Home(r.site), repository), r.branch(repository)
	for _, option := range r.Values("option") {
		key, value, _ := strings.Cut(option, "=")
		settings[key] = cmp.Or(value, "true")
	}
	target, refspecs := &r.facts.Target, []string(nil)
	if len(r.Operands) > 0 {
		target.Remote, refspecs = r.Operands[0], r.Operands[1:]
	}
	target.Remote = unknown.Show(cmp.Or(target.Remote, given.Remote, settings["branch."+current+".pushremote"],
		settings["remote.pushdefault"], settings["branch."+current+".remote"], "origin"))
	if target.DefaultBranch = given.DefaultBranch; repository != nil && given.DefaultBranch == "" {
		target.DefaultBranch = repository.DefaultBranch(target.Remote)
	}
	if settings["remote."+target.Remote+".mirror"] == "true" {
		r.implyFlag("mirror")
	}
	if len(refspecs) == 0 && !r.Has("tags") {
		refspecs = []string{cmp.Or(settings["remote."+target.Remote+".push"], "HEAD")}
		if mode := settings["push.default"]; mode == "upstream" || mode == "tracking" {
			refspecs[0] = cmp.Or(settings["branch."+current+".merge"], "HEAD")
		} else if mode == "matching" || r.Has("all", "mirror") {
			refspecs[0] = "*"
		}
	}
	for _, refspec := range refspecs {
		r.pushTo(refspec, current, repository)
	}
}

func (r *run) implyFlag(name string) {
	if r.facts.Flags == nil {
		r.facts.Flags = map[string]any{}
	}
	r.facts.Flags[name] = true
}

func (r *run) pushTo(refspec, current string, repository *git.Repository) {
	refspec, forced := strings.CutPrefix(refspec, "+")
	if forced {
		r.implyFlag("force")
	}
	source, branch, named := strings.Cut(refspec, ":")
	if !named {
		branch = source
	} else if source == "" && branch != "" {
		r.implyFlag("delete")
	}
	if branch == "HEAD" || branch == "@" {
		branch = current
	}
	branches := []string{strings.TrimPrefix(strings.TrimPrefix(branch, "refs/"), "heads/")}
	switch {
	case strings.Contains(branch, "*") || refspec == ":":
		// Rules about the main branch must see it.
		branches = []string{"*", cmp.Or(r.facts.Target.DefaultBranch, "main")}
		if repository != nil && repository.HasBranch("master") {
			branches = append(branches, "master")
		}
	case branch == "" || unknown.In(branch) && unknown.Index(branch) == 0:
		branches = []string{"unknown"}
	}
	r.facts.Target.Branches = append(r.facts.Target.Branches, unknown.ShowAll(branches)...)
}
