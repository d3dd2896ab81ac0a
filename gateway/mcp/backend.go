package mcp

import (
	"context"
	"net/http"
	"time"

	"claw/audit"
	"claw/gateway"
	"claw/gateway/state"
	"claw/policies/actions"
	"claw/secrets"
)

// A Backend is what the MCP gateway needs of claw.
type Backend struct {
	Log      *audit.Log
	DB       *state.DB
	Scrubber *secrets.Scrubber
	// Current returns the setup in force.
	Current func() (Setup, error)
	// Command is how the person runs this claw.
	Command string
	// Warn tells the person. Its text has been scrubbed.
	Warn func(format string, args ...any)
}

// A Setup is what may change while claw runs.
type Setup struct {
	Gateway *gateway.Gateway
	// Hides reports whether a tool is left out of lists.
	Hides func(server, tool string) bool
	// Wait is how long a held call waits for a person.
	Wait    time.Duration
	Servers func() []Server
	// Skills lists the skills, and Skill loads one for a call.
	Skills func() (loaded []Listed, problems []error)
	Skill  func(name string) (gateway.Tool, error)
}

// A Server says how to reach one MCP server.
type Server struct {
	Name string
	// Identity is what its tools' definitions are pinned under.
	Identity string
	// Guessed says that nobody gave it its name.
	Guessed bool
	// Folders are those that its arguments name. It may take a relative path from any.
	Folders []string
	// Version differs whenever the server's entry does.
	Version string
	// Command starts it in Dir, unless it is at URL.
	Command []string
	Dir     string
	URL     string
	// Secrets name those that it is given.
	Secrets []string
	// Prepare fetches them.
	Prepare func(context.Context) (Access, error)
}

// Access is one life's environment or headers. Release ends their dynamic secrets.
type Access struct {
	Env     []string
	Header  http.Header
	Release func() error
}

// Listed is a tool as a list shows it.
type Listed struct {
	Name, Description string
	Schema            *actions.Schema
}

// An Offer is what a client is served: one server as it is, or else all
// configured servers and skills as one.
type Offer struct{ Server *Server }

func (b *Backend) open(offer Offer, setup Setup, unsolicited func(*message)) peer {
	if offer.Server != nil {
		return b.newGuard(*offer.Server, unsolicited)
	}
	return b.newHub(setup.Servers(), unsolicited)
}

func (b *Backend) warn(server, text string) { b.Warn("%s: %s", server, b.Scrubber.Scrub(text)) }
