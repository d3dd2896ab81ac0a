// Package collect gathers the actions of one call. It turns the text of a path,
// a URL or a query into facts, for tools and programs alike.
package collect

import (
	"claw/policies/actions/address"
	"claw/policies/call"
)

// Settings are what the operator has said about this machine.
type Settings struct {
	TrustedHosts []address.Pattern
	// HoldsSecret reports whether a text holds a key or a password.
	HoldsSecret func(text string) bool
	// IsSecretName tells the names whose values are secrets.
	IsSecretName func(name string) bool
}

// A Collector holds the actions found so far. After a limit is passed it takes
// no more, and Err is set.
type Collector struct {
	Settings *Settings
	Actions  []call.Action
	Err      error
}

// A Site is the part of a call that actions come from.
type Site struct {
	Source string
	Via    call.Via
	Remote *call.Remote
}

// Fail stops the collection.
func (c *Collector) Fail(err error) {
	if c.Err == nil {
		c.Err = err
	}
}

// Add records an action.
func (c *Collector) Add(site Site, action call.Action) {
	if len(c.Actions) == call.MaxActions {
		c.Fail(call.LimitError("the number of actions in the call", call.MaxActions, "split it into smaller calls"))
	}
	if c.Err == nil {
		action.Source, action.Via, action.Remote = site.Source, site.Via, site.Remote
		c.Actions = append(c.Actions, action)
	}
}
