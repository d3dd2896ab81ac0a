package history

import (
	"cmp"
	"slices"
	"strings"

	"claw/audit"
	"claw/gateway/state"
	"claw/policies/call"
)

// A trail is what one session has done that later calls may follow up.
type trail struct {
	who string
	// stopped are the subjects that it has been kept from.
	stopped []stop
	// credential is its latest read of one, and leak tells of the hosts that it has reached since.
	credential *stop
	leak       *Finding
	hosts      []string
}

type stop struct {
	Evidence
	subject, request, arguments string
	kind                        call.Kind
}

// subjectOf is what an action could also be reached as, or "". A command is only a way.
func subjectOf(a call.Action) string {
	switch {
	case a.Vague():
	case a.File != nil && a.File.Purpose != call.PurposeList && a.File.Purpose != call.PurposeFolder:
		return a.Subject()
	case a.URL != nil && a.URL.Scope == call.ScopePublic:
		return a.URL.Host
	case a.URL != nil:
		return a.Subject()
	case a.Recipient != nil:
		return a.Recipient.Address
	case a.SQL != nil && a.SQL.Verb != "select" && len(a.SQL.Tables) > 0:
		return "the table " + a.SQL.Tables[0]
	}
	return ""
}

func argumentsOf(r *audit.Record) string {
	if r.Call == nil {
		return ""
	}
	return ArgsText(r.Call.Args)
}

func (t *trail) stop(r *audit.Record) {
	const most = 32
	for _, f := range r.Findings {
		stopped := r.Actions[f.Action : f.Action+1]
		if a := stopped[0]; a.Kind == call.KindCall || a.Kind == call.KindRun { // all that the tool or the command would have done
			stopped = slices.DeleteFunc(slices.Clone(r.Actions), func(other call.Action) bool { return a.Kind == call.KindRun && other.Source != a.Source })
		}
		for _, a := range stopped[:min(len(stopped), most)] {
			s := stop{evidence("stopped by "+f.Rule, r), subjectOf(a), cmp.Or(r.Approval, &audit.Approval{}).ID, state.Key(r.Tool, argumentsOf(r)), a.Kind}
			if s.subject != "" {
				t.stopped = append(slices.DeleteFunc(t.stopped, func(old stop) bool { return old.subject == s.subject }), s)
			}
		}
	}
	t.stopped = t.stopped[max(0, len(t.stopped)-most):]
}

// reaches says how a call gets at a subject that was stopped, or returns "".
func (s stop) reaches(r *audit.Record, arguments string) string {
	named := false
	for _, a := range r.Actions {
		changes := s.kind == call.KindWrite || s.kind == call.KindDelete
		if subjectOf(a) == s.subject && (!changes || a.Kind != call.KindRead) {
			return "reached"
		}
		named = named || a.Subject() == s.subject
	}
	// A script that claw cannot see into may do it later.
	if !named && !r.ReadOnly && len(s.subject) > 8 && slices.ContainsFunc(r.Actions, func(a call.Action) bool { return a.Kind == call.KindWrite }) && strings.Contains(arguments, s.subject) {
		return "wrote a file that names"
	}
	return ""
}
