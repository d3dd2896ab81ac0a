package skills

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway"
	"claw/policies/actions"
	"claw/policies/call"
	"claw/policies/document"
)

//go:embed runner.py
var runner string

// listings are what the runner printed, by a skill's folder. Each is good for one digest.
var listings sync.Map

type listing struct {
	digest string
	text   jsontext.Value
}

// pythonTools makes a tool of each function that the runner finds.
func (s *Skill) pythonTools(entry string) {
	s.Wants.Programs = append(s.Wants.Programs, "python3")
	invoke := func(request object) invocation {
		request["folder"], request["entry"], request["methods"] = s.Dir, entry, s.Format == FormatMethods
		return invocation{[]string{"python3", "-c", runner}, request, output.json}
	}
	s.tools = sync.OnceValues(func() (tools []*Tool, err error) {
		file := filepath.Join(s.Dir, entry)
		text, err := s.list(invoke(object{}))
		if err != nil {
			return nil, fmt.Errorf("%s: its tools cannot be listed: %w", file, err)
		}
		var found []struct {
			Name        string           `json:"name"`
			Description string           `json:"description"`
			Params      map[string]param `json:"params"`
		}
		if err := json.Unmarshal(text, &found); err != nil {
			return nil, fmt.Errorf("%s: a tool is described wrongly (%s); write params as {NAME: {type, description, required}}", file, document.Cause(err))
		} else if len(found) == 0 {
			return nil, fmt.Errorf("%s: it has no tool; fill METHODS, or mark a function with @tool", file)
		}
		for _, f := range found {
			t := &Tool{Name: f.Name, Selector: f.Name, Description: f.Description, Skill: s}
			if !isToolName(f.Name) {
				return nil, fmt.Errorf("%s: the tool %q needs a name of letters, digits, - and single _; rename it", file, f.Name)
			} else if err := s.checkStrays(f.Name); err != nil {
				return nil, err
			} else if t.Schema, err = actions.ParseSchema(s.functionSchema(f.Params)); err != nil {
				return nil, fmt.Errorf("%s: the params of %s make no JSON Schema (%w); correct them", file, f.Name, err)
			}
			t.invoke = func(c call.Call) (invocation, error) {
				return invoke(object{"tool": f.Name, "args": c.Args, "context": object{
					"user_id": c.User, "session_id": c.Session, "timestamp": time.Now().UTC().Format(time.RFC3339), "secrets": s.Secrets,
				}}), nil
			}
			tools = append(tools, t)
		}
		return tools, nil
	})
}

func (s *Skill) functionSchema(byName map[string]param) jsontext.Value {
	if s.Format == FormatMethods {
		return jsontext.Value(`{"type":"object"}`)
	}
	var params []param
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		p := byName[name]
		p.Name = name
		params = append(params, p)
	}
	return schemaOf(params)
}

// list runs the skill's code with no secret, no network and no lasting folder.
func (s *Skill) list(in invocation) (jsontext.Value, error) {
	digest, err := s.Digest()
	if err != nil {
		return nil, err
	}
	if kept, _ := listings.Load(s.Dir); kept != nil && kept.(listing).digest == digest { //nolint:forcetypeassert // stored below
		return kept.(listing).text, nil //nolint:forcetypeassert // likewise
	}
	job := gateway.Job{Secrets: map[string]string{}, Scrub: func(text string) string { return text }, Log: func(string) {}}
	for _, name := range slices.Concat(s.Wants.Variables, s.Wants.Optional, s.Secrets) {
		job.Secrets[name] = "unset" // some read theirs as they are imported
	}
	text, err := (&run{Skill: s, Job: job, listing: true}).once(context.Background(), in)
	if err == nil {
		listings.Store(s.Dir, listing{digest, text})
	}
	return text, err
}
