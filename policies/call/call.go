// Package call holds the plain types that cross claw's one seam: a Call, the
// Actions it amounts to, and the Decision on them. Their JSON form is public:
// rules see it as input, and the audit log stores it.
package call

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// The limits on one call. Past any of them the call is denied.
const (
	MaxBytes        = 16 << 20
	MaxCommandBytes = 1 << 20
	MaxJSONDepth    = 128
	MaxValues       = 1_000_000
	MaxShellDepth   = 32
	MaxActions      = 10_000
)

// ErrTooLarge is the denial for a call of more than MaxBytes.
var ErrTooLarge = errors.New("the call is over the limit of 16 MiB; split it into smaller calls")

// A Call is an agent's request to use a tool.
type Call struct {
	Tool       string     `json:"tool" jsonschema:"The tool's name, without its MCP server."`
	Server     string     `json:"server,omitzero" jsonschema:"The MCP server, or empty."`
	Args       Args       `json:"args,omitzero" jsonschema:"The arguments as the agent gave them."`
	Cwd        string     `json:"cwd,omitzero" jsonschema:"The folder the call starts in."`
	Workspace  string     `json:"workspace,omitzero" jsonschema:"The project's folder."`
	Home       string     `json:"home,omitzero" jsonschema:"The user's home folder."`
	Host       string     `json:"host,omitzero" jsonschema:"The program the call came through."`
	Agent      string     `json:"agent,omitzero" jsonschema:"The agent's name."`
	Session    string     `json:"session,omitzero" jsonschema:"The conversation's id."`
	User       string     `json:"user,omitzero" jsonschema:"The person the agent works for."`
	Groups     []string   `json:"groups,omitzero" jsonschema:"That person's groups."`
	Requester  *Requester `json:"requester,omitzero" jsonschema:"Who wrote to the agent. Absent outside a chat host."`
	Unattended bool       `json:"unattended,omitzero" jsonschema:"Nobody is watching the session."`
	HostAsks   bool       `json:"host_asks,omitzero" jsonschema:"The host's own permission prompt is on."`
}

// A Requester is the sender of the chat message that led to a call.
type Requester struct {
	Channel string `json:"channel,omitzero"`
	Sender  string `json:"sender,omitzero"`
	IsOwner bool   `json:"is_owner,omitzero"`
}

// Name is the tool's name with its server, as people see it.
func (c Call) Name() string {
	if c.Server == "" {
		return c.Tool
	}
	return c.Server + "__" + c.Tool
}

// OwnServer is the name under which a host knows claw mcp, which serves others.
const OwnServer = "claw"

// SplitName reads a tool's name as hosts spell it: mcp__mail__send and
// mail__send are both the tool send of the server mail.
func SplitName(name string) (server, tool string) {
	for _, spelling := range []string{strings.TrimPrefix(name, "mcp__"), name} {
		if server, tool, _ := strings.Cut(spelling, "__"); server != "" && tool != "" {
			if inner, name, _ := strings.Cut(tool, "__"); server == OwnServer && inner != "" && name != "" {
				return inner, name
			}
			return server, tool
		}
	}
	return "", name
}

// Validate refuses a call that cannot be judged.
func (c Call) Validate() error {
	if c.Tool == "" {
		return errors.New(`the call names no tool; set "tool"`)
	}
	if sizeOf(map[string]any(c.Args)) > MaxBytes {
		return ErrTooLarge
	}
	return nil
}

// Facts are all that was found out about a call on the caller's machine.
// Deciding needs nothing else from that machine.
type Facts struct {
	Call     Call     `json:"call"`
	Known    bool     `json:"known,omitzero"`
	ReadOnly bool     `json:"read_only,omitzero"`
	Actions  []Action `json:"actions,omitzero"`
	// Descriptions name the arguments that only describe the call. An approval
	// is not bound to them.
	Descriptions []string `json:"descriptions,omitempty"`
	// Content is a digest of the skill that would run. An approval lapses when
	// it changes.
	Content string `json:"content,omitzero"`
	// Scripts are the local files that it runs. An approval lapses when one changes.
	Scripts []string `json:"scripts,omitempty"`
	// Confined says that claw runs the tool in its sandbox.
	Confined bool `json:"confined,omitzero"`
	// Marker says that an argument holds the marker of a scrubbed secret.
	Marker bool `json:"marker,omitzero"`
	// Changed is how an MCP tool's definition differs from the pinned one.
	Changed string `json:"changed,omitzero"`
}

// State is what a session has done before a call, and when the call is made.
type State struct {
	Labels Set       `json:"labels,omitzero"`
	Counts Counts    `json:"counts,omitzero"`
	Time   time.Time `json:"time,omitzero"`
}

// Counts are the earlier calls that went ahead, by tool.
type Counts struct {
	Session map[string]int `json:"session,omitempty"`
	Today   map[string]int `json:"today,omitempty"`
}

// A Set is a list in JSON and a set in Rego.
type Set []string

// LimitError is the denial for a call that passes one of the limits.
func LimitError(what string, limit int, remedy string) error {
	return fmt.Errorf("%s is over the limit of %d; %s", what, limit, remedy)
}
