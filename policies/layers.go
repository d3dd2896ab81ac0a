package policies

import (
	"context"
	"slices"
	"strings"

	"claw/policies/call"
)

// Tightening returns the options for a machine's own rules under a team's. The
// built-in stops are the team's to waive, and so is the usual default.
func (o Options) Tightening() Options {
	switch {
	case o.Builtin == BuiltinOn && o.Default == call.Deny:
		o.Builtin = builtinAllows
	case o.Builtin == BuiltinOn:
		o.Builtin, o.Default = BuiltinOff, call.Allow
	default:
		o.Builtin = BuiltinOff
	}
	return o
}

// Tighten adds stops to a team's decision. Nothing can lift one of its own.
func Tighten(team call.Decision, stops []call.Finding) call.Decision {
	if len(stops) == 0 || len(team.Findings) == 0 { // a failure has none
		return team
	}
	team.Findings, team.Rules = slices.Concat(team.Findings, stops), nil
	summarise(&team)
	return team
}

// IsUnderTeam reports whether the policy only tightens a team's.
func (e *Engine) IsUnderTeam() bool { return e.team != nil }

// localLabel marks a machine's own labels, which the team's rules never see.
const localLabel = "local:"

func (e *Engine) explainLayers(ctx context.Context, facts call.Facts, state call.State) (call.Decision, []*Rule) {
	teams, own := state, state
	teams.Labels, own.Labels = nil, nil
	for _, label := range state.Labels {
		name, isLocal := strings.CutPrefix(label, localLabel)
		if own.Labels = append(own.Labels, name); !isLocal {
			teams.Labels = append(teams.Labels, name)
		}
	}
	decision, rules := e.team.Explain(ctx, facts, teams)
	own.Labels = append(own.Labels, decision.Labels...)
	local, fired := e.explain(ctx, facts, own)
	if len(local.Findings) == 0 {
		return local, nil
	}
	for _, label := range local.Labels {
		decision.Labels = append(decision.Labels, localLabel+label)
	}
	stops := local.Stops()
	for i := range stops {
		stops[i].Local = true
	}
	return Tighten(decision, stops), append(rules, fired...)
}
