package review

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/open-policy-agent/opa/v1/ast"

	"claw/audit"
	"claw/gateway/approvals"
	"claw/gateway/review/history"
	"claw/gateway/state"
	"claw/policies"
	"claw/policies/call"
)

// A Suggestion is a rule that would have given people's usual answer.
type Suggestion struct {
	// Rule and Subject are what held the calls.
	Rule     string   `json:"rule"`
	Subject  string   `json:"subject"`
	Approved int      `json:"approved"`
	Rejected int      `json:"rejected"`
	By       []string `json:"by"`
	Rego     string   `json:"rego"`
	Samples  []Sample `json:"samples"`
	// Unstated are facts that the calls share and the rule cannot require, since they are masked or cut.
	Unstated []string `json:"unstated,omitempty"`
	// AlsoDenies counts the calls that no rule stopped, and that this one would.
	AlsoDenies int `json:"also_denies,omitzero"`
}

// facts are an action's and its call's, as JSON by their paths in input.
type facts map[string]string

// A pile is the answers on one rule and subject.
type pile struct {
	rule, subject string
	// folder is set for the pile of all the files in one.
	folder string
	// Each of these has the approvals' part, and then the rejections'.
	calls  [2]Sampled
	shared [2]facts
	by     map[string]bool
	// once is set if its rule is meant to ask every time.
	once   bool
	parent *pile
	// last is the sample that stands for each side.
	last [2]*audit.Record
}

const approved, rejected = 0, 1

// Suggest proposes rules for what at least least answers agree on, nine times in
// ten. It leaves out what the policy no longer asks about.
func Suggest(ctx context.Context, log audit.Reader, filter audit.Filter, policy *policies.Engine, least int) ([]Suggestion, error) {
	piles := map[string]*pile{}
	var requests history.Requests
	for found, err := range filter.Period().Oldest(ctx, log) {
		if err != nil {
			return nil, err
		}
		asked := requests.See(found)
		if asked != nil && asked.Call != nil && found.Approval.Status != approvals.Seconded && (filter.Picks(found) || history.PicksRequest(filter, asked)) {
			pileUp(piles, asked, found.Approval)
		}
	}
	var all []Suggestion
	keys := slices.Sorted(maps.Keys(piles))
	for _, folders := range []bool{false, true} {
		for _, key := range keys {
			p := piles[key]
			if side, agreed := p.agreement(least); agreed && folders == (p.folder != "") && p.stillAsks(ctx, policy, side) {
				if all = append(all, p.suggestion(side)); p.parent != nil {
					p.parent.calls = [2]Sampled{} // the narrower rule will do
				}
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Suggestion) int { return b.Approved + b.Rejected - a.Approved - a.Rejected })
	return all, countAlsoDenied(ctx, log, filter, all)
}

func pileUp(piles map[string]*pile, asked *audit.Record, answer *audit.Approval) {
	side, counted := map[string]int{approvals.Approved: approved, approvals.Rejected: rejected}[answer.Status], map[*pile]bool{}
	for _, f := range asked.Findings {
		action := asked.Actions[f.Action]
		add := func(subject, folder string) *pile {
			key := state.Key(f.Rule, string(action.Kind), subject)
			p := cmp.Or(piles[key], &pile{rule: f.Rule, subject: subject, folder: folder, by: map[string]bool{}})
			if own := factsOf(asked.Call, action); p.shared[side] == nil {
				p.shared[side] = own
			} else {
				maps.DeleteFunc(p.shared[side], func(name, value string) bool { return own[name] != value })
			}
			if !counted[p] {
				p.calls[side].add(asked, 3)
			}
			piles[key], counted[p], p.by[answer.By], p.once, p.last[side] = p, true, true, p.once || f.OnceOnly, asked
			return p
		}
		subject := cmp.Or(action.Subject(), asked.Tool)
		if action.Kind != call.KindCall && action.Subject() == "" {
			subject = action.String()
		}
		if action.Vague() || strings.Contains(subject, "[claw:") {
			continue
		}
		if p := add(subject, ""); action.File != nil && action.Kind != call.KindRead && action.Remote == nil && action.File.Place != call.PlaceSystem {
			if dir := path.Dir(action.File.Path); dir != asked.Call.Home && strings.Count(dir, "/") > 1 {
				p.parent = add(dir+"/", dir+"/")
			}
		}
	}
}

// told are the facts that a rule can be built from, in the order that it states them.
var told = strings.Fields("action tool server agent user workspace remote.kind remote.name command.program command.subcommand command.argv command.flags " +
	"command.operands command.target file.path file.recursive url.scheme url.host url.port url.method url.path sql recipient.address secret.name args")

func factsOf(c *call.Call, a call.Action) facts {
	all := facts{}
	var flatten func(name string, value jsontext.Value)
	flatten = func(name string, value jsontext.Value) {
		var members map[string]jsontext.Value
		if value.Kind() != '{' || json.Unmarshal(value, &members) != nil {
			if rank(name) >= 0 && value.Kind() != 'n' {
				all[name] = string(value)
			}
		}
		for key, member := range members {
			flatten(step(name, key), member)
		}
	}
	about := call.Call{Agent: c.Agent, User: c.User}
	if a.Kind == call.KindCall {
		about.Tool, about.Server, about.Args = c.Tool, c.Server, c.Args
	} else if a.Command != nil {
		about.Workspace = c.Workspace // a command means something else in another project
	}
	for _, part := range []any{about, a} {
		text, _ := json.Marshal(part, jsontext.AllowInvalidUTF8(true)) // it came from JSON
		flatten("", text)
	}
	if a.Kind != call.KindCall {
		delete(all, "tool")
	}
	return all
}

// step adds a key to a path in Rego.
func step(name, key string) string {
	if name == "" {
		return key
	} else if strings.Trim(key, "abcdefghijklmnopqrstuvwxyz_") == "" && key != "" && !ast.IsKeyword(key) {
		return name + "." + key
	}
	return name + "[" + quote(key) + "]"
}

func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 becomes U+FFFD
	return string(quoted)
}

func rank(name string) int {
	return slices.IndexFunc(told, func(fact string) bool {
		return name == fact || strings.HasPrefix(name, fact+".") || strings.HasPrefix(name, fact+"[")
	})
}

func (p *pile) agreement(least int) (side int, agreed bool) {
	total := len(p.calls[approved].IDs) + len(p.calls[rejected].IDs)
	if len(p.calls[rejected].IDs) > len(p.calls[approved].IDs) {
		side = rejected
	}
	return side, total >= least && 10*len(p.calls[side].IDs) >= 9*total && (side == rejected || !p.once)
}

func (p *pile) stillAsks(ctx context.Context, policy *policies.Engine, side int) bool {
	decision := policy.Decide(ctx, p.last[side].Facts(), *cmp.Or(p.last[side].State, &call.State{}))
	return decision.Verdict == call.RequireApproval && slices.Contains(decision.Rules, p.rule)
}

// suggestion requires all that the answered calls have in common.
func (p *pile) suggestion(side int) Suggestion {
	s := Suggestion{
		Rule: p.rule, Subject: p.subject, Approved: len(p.calls[approved].IDs), Rejected: len(p.calls[rejected].IDs),
		By: slices.Sorted(maps.Keys(p.by)), Samples: p.calls[side].Samples,
	}
	shared := p.shared[side]
	for name, value := range shared {
		if strings.Contains(value, "[claw:") {
			s.Unstated = append(s.Unstated, "input."+name)
			delete(shared, name)
		}
	}
	if slices.Sort(s.Unstated); shared["command.argv"] != "" {
		maps.DeleteFunc(shared, func(name, _ string) bool {
			return strings.HasPrefix(name, "command.flags") || name == "command.operands"
		})
	}
	var conditions []string
	for _, name := range slices.SortedFunc(maps.Keys(shared), func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) }) {
		conditions = append(conditions, "input."+name+" == "+shared[name])
	}
	if p.folder != "" {
		conditions = append(conditions, "startswith(input.file.path, "+quote(p.folder)+")")
	}
	if shared["remote.kind"] == "" && !strings.Contains(p.subject, " on ") && (shared["command.program"] != "" || shared["file.path"] != "") {
		conditions = append(conditions, "not input.remote")
	}
	head := "waive contains " + quote(p.rule)
	if side == rejected {
		head = fmt.Sprintf("deny contains {\n\t\"id\": \"rejected.%.8s\",\n\t\"reason\": %s,\n\t\"hint\": \"Do it another way, or ask the user.\",\n}",
			state.Key(conditions...), quote("People have rejected this use of "+p.subject+"."))
	} else if p.rule == call.RuleDefault {
		head = "allow"
	}
	s.Rego = head + " if {\n\t" + strings.Join(conditions, "\n\t") + "\n}"
	return s
}

// countAlsoDenied tries each denial on the calls that no rule stopped.
func countAlsoDenied(ctx context.Context, log audit.Reader, filter audit.Filter, all []Suggestion) error {
	rego := "package claw\n"
	for _, s := range all {
		if s.Rejected > s.Approved {
			rego += s.Rego + "\n"
		}
	}
	if !strings.Contains(rego, "deny") {
		return nil
	}
	denials, err := policies.LoadRego(rego)
	if err != nil {
		return err
	}
	for r, err := range filter.Oldest(ctx, log) {
		if err != nil {
			return err
		} else if r.Call == nil || r.Ruled() != call.Allow {
			continue
		}
		for _, id := range denials.Decide(ctx, r.Facts(), call.State{}).Rules {
			if at := slices.IndexFunc(all, func(s Suggestion) bool { return strings.Contains(s.Rego, `"id": `+quote(id)) }); at >= 0 {
				all[at].AlsoDenies++
			}
		}
	}
	return nil
}
