package call

import (
	"net"
	"strconv"
	"strings"
)

// A Kind is the value of input.action.
type Kind string

// The kinds of action.
const (
	KindCall    Kind = "call"
	KindRun     Kind = "run"
	KindRead    Kind = "read"
	KindWrite   Kind = "write"
	KindDelete  Kind = "delete"
	KindConnect Kind = "connect"
	KindQuery   Kind = "query"
	KindSend    Kind = "send"
	KindSecret  Kind = "secret"
)

// An Action is one thing that a call does. Kind says which fact is set.
type Action struct {
	Kind      Kind       `json:"action" jsonschema:"What the action does."`
	Source    string     `json:"source,omitzero" jsonschema:"The part of the call it comes from, for messages."`
	Via       Via        `json:"via,omitzero" jsonschema:"What carries it out."`
	Remote    *Remote    `json:"remote,omitzero" jsonschema:"Where it happens. Absent on the caller's machine."`
	Effects   Set        `json:"effects,omitzero" jsonschema:"What a program or tool is known to do."`
	Command   *Command   `json:"command,omitzero"`
	File      *File      `json:"file,omitzero"`
	URL       *URL       `json:"url,omitzero"`
	SQL       *SQL       `json:"sql,omitzero"`
	Recipient *Recipient `json:"recipient,omitzero"`
	Secret    *Secret    `json:"secret,omitzero"`
}

// Effects are what a table can say that a program or a tool does.
var Effects = []string{
	"discard", "rewrite_history", "destroy", "publish", "privilege", "schedule", "format_disk", "stop_system",
	"show_credential", "expose", "change_host", "skip_hooks", "control_claw", "stop_process",
}

// Via says what carries an action out.
type Via string

// The values of input.via.
const (
	ViaTool    Via = "tool"
	ViaShell   Via = "shell"
	ViaBrowser Via = "test_browser"
)

// A Remote is another machine or a container.
type Remote struct {
	Kind RemoteKind `json:"kind"`
	Name string     `json:"name,omitzero"`
}

// A RemoteKind is the value of input.remote.kind.
type RemoteKind string

// The kinds of remote.
const (
	RemoteMachine      RemoteKind = "machine"
	RemoteContainer    RemoteKind = "container"
	RemoteNewContainer RemoteKind = "new_container"
)

// A Command is one simple command, with its wrappers taken off.
type Command struct {
	Program    string            `json:"program,omitzero" jsonschema:"The program's name, without its folder."`
	Subcommand string            `json:"subcommand,omitzero" jsonschema:"Such as push, or pr merge."`
	Flags      map[string]any    `json:"flags,omitempty" jsonschema:"By canonical name: true, or the last value."`
	Operands   []string          `json:"operands,omitempty"`
	Argv       []string          `json:"argv,omitempty"`
	Env        map[string]string `json:"env,omitempty" jsonschema:"The variables that the call sets for it."`
	Readable   bool              `json:"readable,omitzero" jsonschema:"False when claw cannot tell what runs."`
	Target     Target            `json:"target,omitzero" jsonschema:"What it acts on, also when implied."`
	Input      Origin            `json:"input,omitzero" jsonschema:"Where its standard input comes from."`
	Code       Origin            `json:"code,omitzero" jsonschema:"Where the code that it interprets comes from."`
}

// A Target is what a git or Kubernetes command acts on.
type Target struct {
	Remote        string   `json:"remote,omitzero"`
	Branches      []string `json:"branches,omitempty"`
	DefaultBranch string   `json:"default_branch,omitzero"`
	Context       string   `json:"context,omitzero"`
	Namespace     string   `json:"namespace,omitzero"`
}

// An Origin says where a command's input or code comes from.
type Origin string

// The origins. The zero Origin means that there is no input or code.
const (
	OriginText     Origin = "text"
	OriginFile     Origin = "file"
	OriginDownload Origin = "download"
	OriginUnknown  Origin = "unknown"
)

// A File is the subject of a read, write or delete.
type File struct {
	Path      string  `json:"path" jsonschema:"Absolute, with links followed."`
	Name      string  `json:"name,omitzero"`
	Place     Place   `json:"place"`
	Recursive bool    `json:"recursive,omitzero"`
	Named     string  `json:"named,omitzero" jsonschema:"The link that leads to the path: as the call named it, or among a host's settings."`
	Pattern   bool    `json:"pattern,omitzero" jsonschema:"The path holds wildcards."`
	Root      bool    `json:"root,omitzero" jsonschema:"The path is the top folder of its place, or all that is in it."`
	Purpose   Purpose `json:"purpose,omitzero" jsonschema:"Empty when the content is shown or changed."`
	CopyTo    string  `json:"copy_to,omitzero" jsonschema:"Where a copy or move puts it."`
	Claw      Claw    `json:"claw,omitzero" jsonschema:"Set for claw's own files."`
}

// Forms are the simple patterns that a file matches, in lower case. For a/b/c.d
// they are c.d, b/c.d, *.d and c.*, and for each folder a/, b/, a/b/ and so on.
// The file itself counts as a folder too, since it may be one.
func (f *File) Forms() []string {
	var forms []string
	for _, name := range []string{f.Path, f.Named} {
		if name == "" {
			continue
		}
		name = strings.ToLower(name) + "/"
		grandparent, parent := 0, 0
		for start, end := 0, 0; start < len(name); start = end {
			grandparent, parent, end = parent, start, start+strings.IndexByte(name[start:], '/')+1
			if start > 0 || end > 1 {
				forms = append(forms, name[parent:end], name[grandparent:end])
			}
		}
		base := name[parent : len(name)-1]
		forms = append(forms, base, name[grandparent:len(name)-1])
		if dot := strings.LastIndexByte(base, '.'); dot > 0 {
			forms = append(forms, "*"+base[dot:], base[:strings.IndexByte(base[1:], '.')+1]+".*")
		}
	}
	return forms
}

// A Place is the value of input.file.place.
type Place string

// The places.
const (
	PlaceWorkspace Place = "workspace"
	PlaceTemp      Place = "temp"
	PlaceHome      Place = "home"
	PlaceSystem    Place = "system"
	PlaceOther     Place = "other"
	PlaceUnknown   Place = "unknown"
)

// A Purpose says what is done with a file, when its content is neither shown
// nor replaced.
type Purpose string

// The purposes.
const (
	PurposeUse         Purpose = "use"
	PurposeCapture     Purpose = "capture"
	PurposeList        Purpose = "list"
	PurposeCopy        Purpose = "copy"
	PurposeUpload      Purpose = "upload"
	PurposeMount       Purpose = "mount"
	PurposeFolder      Purpose = "folder"
	PurposePermissions Purpose = "permissions"
)

// Claw says which of claw's own files a path is.
type Claw string

// The kinds of claw's own files.
const (
	ClawSettings Claw = "settings"
	ClawPrivate  Claw = "private"
	ClawParent   Claw = "parent"
)

// A URL is the subject of a connect.
type URL struct {
	Scheme     string `json:"scheme,omitzero"`
	Host       string `json:"host,omitzero" jsonschema:"In lower case, with no brackets or trailing dot."`
	Port       int    `json:"port,omitzero" jsonschema:"The scheme's own if none is given; 0 if unknown."`
	Path       string `json:"path,omitzero"`
	Method     string `json:"method,omitzero"`
	Scope      Scope  `json:"scope"`
	Address    string `json:"address,omitzero" jsonschema:"The address that the name resolved to, in a live call."`
	Trusted    bool   `json:"trusted,omitzero" jsonschema:"It is in trusted_hosts."`
	SendsFile  bool   `json:"sends_file,omitzero" jsonschema:"The content of a local file goes with it."`
	Credential bool   `json:"credential,omitzero" jsonschema:"The URL itself holds a key or password."`
}

// A Scope is the value of input.url.scope.
type Scope string

// The scopes.
const (
	ScopePublic    Scope = "public"
	ScopeLoopback  Scope = "loopback"
	ScopePrivate   Scope = "private"
	ScopeLinkLocal Scope = "link_local"
	ScopeMetadata  Scope = "metadata"
	ScopeUnknown   Scope = "unknown"
)

// SQL is one statement.
type SQL struct {
	Verb     string   `json:"verb" jsonschema:"In lower case; unknown if it cannot be read."`
	Object   string   `json:"object,omitzero" jsonschema:"What a create, alter or drop acts on, such as table."`
	Tables   []string `json:"tables,omitempty"`
	HasWhere bool     `json:"has_where,omitzero" jsonschema:"A WHERE clause that depends on the row."`
	Host     string   `json:"host,omitzero"`
	Database string   `json:"database,omitzero"`
}

// A Recipient is one addressee of a message.
type Recipient struct {
	Address string `json:"address,omitzero"`
	Domain  string `json:"domain,omitzero"`
	Channel string `json:"channel,omitzero"`
}

// A Secret is about to be given to a tool.
type Secret struct {
	Name string `json:"name"`
}

// Subject is what an approval of the action is about. It is empty for the
// kinds whose subject is the call's arguments.
func (a Action) Subject() string {
	var subject string
	switch {
	case a.URL != nil:
		subject = a.URL.Host
		if a.URL.Port != 0 {
			subject = net.JoinHostPort(a.URL.Host, strconv.Itoa(a.URL.Port))
		}
	case a.File != nil:
		subject = a.File.Path
	case a.Command != nil:
		subject = strings.TrimSpace(a.Command.Program + " " + a.Command.Subcommand)
	default:
		return ""
	}
	if a.Remote != nil {
		subject += " on " + a.Remote.Name
	}
	return subject
}

// Vague reports that claw could not work out the action's subject, so that no
// lasting grant may cover it.
func (a Action) Vague() bool {
	switch {
	case a.URL != nil:
		return a.URL.Scope == ScopeUnknown || a.URL.Port == 0
	case a.File != nil:
		return a.File.Place == PlaceUnknown || strings.Contains(a.File.Path, "${")
	case a.Command != nil:
		return !a.Command.Readable || a.Command.Code == OriginDownload
	}
	return false
}

// String describes the action's subject in a few words.
func (a Action) String() string {
	switch {
	case a.Command != nil && len(a.Command.Argv) > 0:
		return strings.Join(a.Command.Argv, " ")
	case a.URL != nil && a.URL.Host != "":
		text := a.Subject()
		if a.URL.Scheme != "" {
			text = a.URL.Scheme + "://" + text
		}
		return text
	case a.File != nil:
		return a.Subject()
	case a.SQL != nil:
		return strings.TrimSpace(a.SQL.Verb + " " + strings.Join(a.SQL.Tables, ", "))
	case a.Recipient != nil:
		return a.Recipient.Address
	case a.Secret != nil:
		return a.Secret.Name
	}
	return a.Source
}
