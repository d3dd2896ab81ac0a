package config

import (
	"cmp"
	"errors"
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/policies/actions/address"
	"claw/policies/document"
)

// The levels of confinement.
const (
	LevelSandboxed = "sandboxed"
	LevelWorkspace = "workspace"
	LevelHost      = "host"
)

// A Sandbox is what the operator allows a skill.
type Sandbox struct {
	Level string `json:"level" validate:"omitempty,oneof=sandboxed workspace host"`
	// Hosts, unless nil, are all that it may connect to.
	Hosts     document.List[address.Pattern] `json:"hosts"`
	Env       map[string]string              `json:"env" validate:"dive,keys,variable,endkeys"`
	Timeout   Duration                       `json:"timeout"`
	MemoryMB  int                            `json:"memory_mb" validate:"omitempty,min=128,max=1000000"`
	Processes int                            `json:"processes" validate:"min=0"`
	Retries   int                            `json:"retries" validate:"min=0,max=8"`
}

// UnmarshalJSONFrom also takes a level alone.
func (s *Sandbox) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() == '"' {
		return json.UnmarshalDecode(dec, &s.Level)
	}
	type plain Sandbox
	return json.UnmarshalDecode(dec, (*plain)(s), json.WithUnmarshalers(json.UnmarshalFromFunc(refuseNull)))
}

// refuseNull keeps an empty limit from passing for no limit.
func refuseNull(dec *jsontext.Decoder, _ any) error {
	if dec.PeekKind() != 'n' {
		return errors.ErrUnsupported // decode it as usual
	}
	_, err := dec.ReadToken() // so that the error points at it
	return cmp.Or(err, errors.New("it has no value; give it one or remove it (hosts: [] means no network)"))
}

// StraySandbox is the error for an entry under sandbox that names no skill.
func (c *Config) StraySandbox(entry, remedy string) error {
	return c.doc.Errorf(jsontext.Pointer("/sandbox").AppendToken(entry), "sandbox names %q, which is no skill%s", entry, remedy)
}

// SandboxOf returns a skill's terms: its own, then those under *, then the defaults.
func (c *Config) SandboxOf(skill string) Sandbox {
	s, all := c.Sandbox[skill], c.Sandbox["*"]
	s.Level, s.Timeout = cmp.Or(s.Level, all.Level, LevelSandboxed), cmp.Or(s.Timeout, all.Timeout, c.SkillTimeout)
	s.MemoryMB, s.Processes, s.Retries = cmp.Or(s.MemoryMB, all.MemoryMB, 1024), cmp.Or(s.Processes, all.Processes, 64), cmp.Or(s.Retries, all.Retries)
	if s.Hosts == nil {
		s.Hosts = all.Hosts
	}
	env := map[string]string{}
	maps.Copy(env, all.Env)
	maps.Copy(env, s.Env)
	s.Env = env
	return s
}
