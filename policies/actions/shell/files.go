package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"claw/policies/actions/address"
	"claw/policies/actions/collect"
	"claw/policies/actions/programs"
	"claw/policies/actions/unknown"
	"claw/policies/call"
)

// accesses are the roles that are no more than one access to a file.
var accesses = map[programs.Role]collect.Access{
	"use":         {Kind: call.KindRead, Purpose: call.PurposeUse},
	"kubeconfig":  {Kind: call.KindRead, Purpose: call.PurposeUse},
	"list":        {Kind: call.KindRead, Purpose: call.PurposeList},
	"write":       {Kind: call.KindWrite},
	"folder":      {Kind: call.KindWrite, Purpose: call.PurposeFolder},
	"permissions": {Kind: call.KindWrite, Purpose: call.PurposePermissions},
	"delete":      {Kind: call.KindDelete},
}

var (
	modePattern = regexp.MustCompile(`^([0-7]{1,4}|[ugoa]*[-+=][-+=,ugoarwxXst]*)$`)
	// socketPattern is socat's way to write an address.
	socketPattern = regexp.MustCompile(`^(?i:tcp[46]?|udp[46]?|ssl|openssl):([^,/]+)`)
)

// files follows the arguments that name files.
func (r *run) files() {
	for _, arg := range r.Args {
		name, recursive := arg.Value, r.Recursive && arg.Flag == ""
		if how, ok := accesses[arg.Role]; ok && name != "-" {
			how.Recursive = recursive
			r.found.File(r.here(), name, how)
		}
		switch arg.Role {
		case "read":
			r.input(name, recursive, arg.Flag == "")
		case "write":
			if r.Prints == "input" {
				r.reveal(r.stdin)
				r.store(name, r.stdin, r.Has("append")) // as tee does
			}
		case "include":
			if strings.HasPrefix(name, "!") || r.Prints != "lines" {
				continue
			}
			r.read("./"+unknown.Mark("folder", unknown.Name)+"/"+path.Base(name), false)
		case "revision":
			if _, file, ok := strings.Cut(name, ":"); ok && file != "" {
				r.input(file, false, true)
			}
		case "mode":
			if !modePattern.MatchString(name) && !unknown.In(name) { // chmod -x FILE
				r.found.File(r.here(), name, collect.Access{Kind: call.KindWrite, Purpose: call.PurposePermissions, Recursive: recursive})
			}
		case "worktree":
			r.found.AddWorktree(r.here(), name)
			r.found.File(r.here(), name, collect.Access{Kind: call.KindWrite, Recursive: true})
		case "patch":
			if strings.Contains(name, "\n") {
				r.patch(name)
			} else if name != "-" {
				r.found.File(r.here(), name, accesses["use"])
				r.patch(r.content(name))
			}
		case programs.Maybe:
			r.guess(arg)
		}
	}
	if r.Input == "patch" {
		r.patch(r.stdin)
	}
	r.copies()
}

// input records a read. An operand's content is also what the command works on.
func (r *run) input(name string, recursive, isOperand bool) {
	content := r.stdin
	if name != "-" && name != "/dev/stdin" {
		r.read(name, recursive)
		content = r.content(name)
	}
	if isOperand {
		r.inputs = append(r.inputs, content)
	}
}

func (r *run) patch(text string) {
	for _, change := range collect.Changes(text) {
		r.found.File(r.here(), change.Path, collect.Access{Kind: change.Kind, Literal: true})
	}
}

// guess takes an unknown program's operand for a URL or a file that it reads, if
// it can be nothing else.
func (r *run) guess(arg programs.Arg) {
	switch value := arg.Value; {
	case strings.ContainsAny(value, " \n"):
	case strings.ContainsAny(value, ":/") && address.IsPlain(value):
		r.connect(value, r.payload())
	case socketPattern.MatchString(value):
		r.connect("tcp://"+socketPattern.FindStringSubmatch(value)[1], r.payload())
	case arg.Flag == "" && (path.IsAbs(value) || strings.HasPrefix(value, ".") && value != "." && !strings.HasPrefix(value, "./...")):
		r.read(value, false)
	}
}

// copies follows cp, mv, ln and their like.
func (r *run) copies() {
	sources := slices.DeleteFunc(slices.Clone(r.Args), func(a programs.Arg) bool { return a.Role != "copy" && a.Role != "move" && a.Role != "link" })
	into, isFolder := r.Last("into"), len(sources) > 1 || r.Has("target-directory")
	if into == "" {
		into = "." // ln with one operand
	}
	for _, source := range sources {
		r.copy(source.Role, source.Value, into, isFolder)
	}
}

// copy follows one source on its way into a file or a folder.
func (r *run) copy(role programs.Role, source, into string, isFolder bool) {
	site := r.here()
	exists, isDir := r.found.Stat(site, into)
	last := path.Base(into)
	isFolder = !r.Has("no-target-directory") &&
		(isFolder || isDir || strings.HasSuffix(into, "/") || last == "." || last == ".." || !exists && into == r.found.Home(site) || into == "/tmp")
	if isFolder && (r.program != "rsync" || !strings.HasSuffix(source, "/")) {
		into += "/" + path.Base(source)
	}
	recursive := r.Recursive || role == "move"
	if role == "link" {
		r.found.File(site, source, collect.Access{Kind: call.KindRead, Purpose: linkPurpose(r.Has("symbolic"))})
	} else {
		r.found.File(site, source, collect.Access{Kind: call.KindRead, Purpose: call.PurposeCopy, Recursive: recursive, CopyTo: r.found.Locate(site, into)})
	}
	if role == "move" {
		r.found.File(site, source, collect.Access{Kind: call.KindDelete, Recursive: true, CopyTo: r.found.Locate(site, into)})
	}
	r.found.File(site, into, collect.Access{Kind: call.KindWrite, Recursive: recursive})
	if content, ok := r.wrote(source); ok {
		r.write(into, content)
	}
	if role == "link" && r.Has("symbolic") {
		r.found.Link(site, into, source)
	}
}

// A hard link gives a file a second name that no later call could see through.
func linkPurpose(symbolic bool) call.Purpose {
	if symbolic {
		return call.PurposeList
	}
	return call.PurposeCopy
}

// mount reads a container's -v or --mount, and returns the two folders.
func (r *run) mount(spec string) (inside, outside string) {
	outside, inside, _ = strings.Cut(spec, ":")
	inside, _, _ = strings.Cut(inside, ":")
	if strings.Contains(spec, "=") {
		for setting := range strings.SplitSeq(spec, ",") {
			switch key, value, _ := strings.Cut(setting, "="); key {
			case "source", "src":
				outside = value
			case "target", "destination", "dst":
				inside = value
			}
		}
	}
	if inside == "" || outside == "" || !strings.ContainsAny(outside[:1], "/.~") && !unknown.Starts(outside) {
		return "", "" // a named volume
	}
	r.found.File(r.here(), outside, collect.Access{Kind: call.KindRead, Purpose: call.PurposeMount, Recursive: true})
	return path.Clean(inside), r.found.Locate(r.here(), outside)
}
