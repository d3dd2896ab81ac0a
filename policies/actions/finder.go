// Package actions turns a call into the actions that it amounts to. It looks at
// the caller's machine, runs nothing, and holds no opinions.
package actions

import (
	"cmp"
	"fmt"

	"claw/policies/actions/collect"
	"claw/policies/call"
)

// A Finder finds actions. It is safe for concurrent use.
type Finder struct {
	Settings collect.Settings
	// Home stands in for a call's missing home folder.
	Home string
}

// Find validates a call and returns its facts. With an error, which denies the
// call, the facts hold the call alone.
func (f *Finder) Find(c call.Call, declared Declaration) (facts call.Facts, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			facts, err = call.Facts{Call: c}, fmt.Errorf("claw failed while reading the call (%v); write it more simply, and report this", cause)
		}
	}()
	if c.Server == "" {
		c.Server, c.Tool = call.SplitName(c.Tool)
	}
	c.Workspace, c.Home = cmp.Or(c.Workspace, c.Cwd), cmp.Or(c.Home, f.Home)
	if err := c.Validate(); err != nil {
		return call.Facts{Call: c}, err
	}
	if c.Args, err = declared.Schema.complete(c); err != nil {
		return call.Facts{Call: c}, err
	}
	found := &collect.Collector{Settings: &f.Settings}
	site := collect.Site{Source: c.Name(), Via: call.ViaTool}
	found.Add(site, call.Action{Kind: call.KindCall})
	findURLs(found, site, "", map[string]any(c.Args))
	for _, name := range declared.Secrets {
		found.Add(site, call.Action{Kind: call.KindSecret, Secret: &call.Secret{Name: name}})
	}
	if found.Err != nil {
		return call.Facts{Call: c}, found.Err
	}
	return call.Facts{Call: c, Actions: found.Actions, Content: declared.Content}, nil
}
