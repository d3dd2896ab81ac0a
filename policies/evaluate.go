package policies

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/topdown"

	"claw/policies/call"
)

// Timeout is how long the rules may take over one call.
const Timeout = 2 * time.Second

// A firing is one entry that a rule gave for an action.
type firing struct {
	rule *Rule
	// id, reason, hint and onceOnly are the entry's. For a waive or a label,
	// reason is the id or the label.
	id, reason, hint string
	onceOnly         bool
	quorum           call.Quorum
}

// A ruleError is a rule's failure to give a usable result.
type ruleError struct {
	rule  *Rule
	cause string
}

func (e *ruleError) Error() string {
	if e.rule == nil {
		return "the policy " + e.cause
	}
	return fmt.Sprintf("the %s rule %s (%s) %s", e.rule.Kind, e.rule.ID, e.rule.Location, e.cause)
}

// An evaluation runs the rules on the actions of one call.
type evaluation struct {
	*Engine
	ctx    context.Context
	txn    storage.Transaction
	cancel topdown.Cancel
	now    time.Time
}

// fire returns the entries that the rules give for each action.
func (e evaluation) fire(shared *callInput, actions []call.Action) ([][]firing, error) {
	fired := make([][]firing, len(actions))
	if e.query == nil {
		return fired, nil
	}
	members := make([][2]*ast.Term, 0, len(e.callFields)+len(e.actionFields))
	members = appendFields(members, reflect.ValueOf(shared).Elem(), e.callFields)
	for i := range actions {
		input := ast.ObjectTerm(appendFields(members, reflect.ValueOf(&actions[i]).Elem(), e.actionFields)...)
		var err error
		if fired[i], err = e.fireOne(input); err != nil {
			return nil, err
		}
	}
	return fired, nil
}

func (e evaluation) fireOne(input *ast.Term) ([]firing, error) {
	var result topdown.QueryResult
	err := topdown.NewQuery(e.query).
		WithCompiler(e.compiler).WithStore(e.store).WithTransaction(e.txn).
		WithInput(input).WithTime(e.now).WithCancel(e.cancel).WithMetrics(metrics.NoOp()).
		WithStrictBuiltinErrors(true).WithStackTraces(true).
		Iter(e.ctx, func(r topdown.QueryResult) error { result = r; return nil })
	if err != nil {
		return nil, e.blame(err)
	}
	var fired []firing
	for _, layer := range e.layers {
		if result[layer] == nil {
			return nil, &ruleError{cause: "gave no result"}
		}
		members, _ := result[layer].Value.(ast.Set)
		for _, member := range members.Slice() {
			if fired, err = e.appendMember(fired, member); err != nil {
				return nil, err
			}
		}
	}
	return fired, nil
}

// appendMember reads one member of claw_fired, as gatherer.member made it.
func (e evaluation) appendMember(fired []firing, member *ast.Term) ([]firing, error) {
	pair, _ := member.Value.(*ast.Array)
	number, _ := pair.Elem(0).Value.(ast.Number)
	index, _ := number.Int()
	rule := &e.rules[index]
	if rule.constant != nil {
		return appendEntry(fired, rule, rule.constant)
	}
	if entries, _ := pair.Elem(1).Value.(*ast.Array); entries.Len() > 0 {
		return appendEntries(fired, rule, entries.Iter)
	}
	if !rule.mustFire {
		return fired, nil
	}
	if rule.Kind == KindLabel {
		return nil, &ruleError{rule, "holds, but its label is undefined"}
	}
	if rule.namesApprovers { // an entry that is undefined says nothing of who may answer
		return nil, &ruleError{rule, "holds, but its entry needs a value that this call lacks"}
	}
	reason := fmt.Sprintf("The rule at %s applies; its message needs a value that this call lacks.", rule.Location)
	return append(fired, firing{rule: rule, id: rule.ID, reason: reason, hint: rule.Hint, onceOnly: rule.OnceOnly}), nil
}

func appendEntries(fired []firing, rule *Rule, each func(func(*ast.Term) error) error) ([]firing, error) {
	err := each(func(entry *ast.Term) (err error) {
		fired, err = appendEntry(fired, rule, entry)
		return err
	})
	return fired, err
}

func appendEntry(fired []firing, rule *Rule, entry *ast.Term) ([]firing, error) {
	f := firing{rule: rule, id: rule.ID}
	givesVerdict, ok := rule.Kind <= KindAllow, false
	switch v := entry.Value.(type) {
	case ast.String:
		// allow := "no" must not allow.
		f.reason, ok = string(v), rule.Kind != KindAllow || !rule.whole
	case ast.Boolean:
		if !bool(v) && rule.whole {
			return fired, nil
		}
		ok = bool(v) && givesVerdict
	case ast.Object:
		ok = givesVerdict && (rule.Kind != KindAllow || !rule.whole) && f.read(v)
	case ast.Set:
		if ok = rule.whole && rule.Kind != KindAllow; ok {
			return appendEntries(fired, rule, v.Iter)
		}
	}
	if !ok {
		return nil, &ruleError{rule, fmt.Sprintf("gave %s, but %s", call.Clip(entry.String()), shapes[rule.Kind])}
	}
	if f.reason == "" && givesVerdict {
		f.reason = fmt.Sprintf("The %s rule at %s applies.", rule.Kind, rule.Location)
	}
	return append(fired, f), nil
}

var shapes = map[Kind]string{
	KindDeny:            "an entry is a string or {id, reason, hint, grantable}",
	KindRequireApproval: "an entry is a string or {id, reason, hint, grantable, approvers: GROUP, approvals: 1 to 5}",
	KindAllow:           "allow is true or false",
	KindWaive:           "an entry is a rule's id",
	KindLabel:           "a label is a string",
}

// read takes an entry's fields from an object, and reports whether it has the
// right shape.
func (f *firing) read(object ast.Object) bool {
	texts := map[ast.String]*string{"id": &f.id, "reason": &f.reason, "hint": &f.hint, "approvers": &f.quorum.Approvers}
	wrong := object.Until(func(key, value *ast.Term) bool {
		name, _ := key.Value.(ast.String)
		if grantable, ok := value.Value.(ast.Boolean); ok && name == "grantable" {
			f.onceOnly = !bool(grantable)
			return false
		}
		if number, ok := value.Value.(ast.Number); ok && name == "approvals" {
			f.quorum.Approvals, _ = number.Int() // a fraction gives 0
			return f.quorum.Approvals < 1 || f.quorum.Approvals > call.MaxApprovals
		}
		text, ok := value.Value.(ast.String)
		if ok && texts[name] != nil && (name != "approvers" || text != "") {
			*texts[name] = string(text)
			return false
		}
		return true
	})
	return !wrong && object.Len() > 0 && f.id != ""
}

// blame names the rule that was running when evaluation failed.
func (e evaluation) blame(err error) error {
	failure, ok := errors.AsType[*topdown.Error](err)
	if !ok {
		return &ruleError{cause: "failed: " + err.Error()}
	}
	message := strings.Join(strings.Fields(strings.TrimPrefix(failure.Message, strictPrefix)), " ")
	cause := "failed: " + message
	if failure.Location != nil {
		cause = fmt.Sprintf("failed at %s:%d: %s", failure.Location.File, failure.Location.Row, message)
	}
	if e.cancel.Cancelled() {
		cause = "ran for more than " + Timeout.String()
	}
	for _, frame := range append(failure.StackTrace, topdown.StackFrame{Location: failure.Location}) {
		at := frame.Location
		if i := slices.IndexFunc(e.rules, func(r Rule) bool { return at != nil && spans(r.at, at) }); i >= 0 {
			return &ruleError{&e.rules[i], cause}
		}
	}
	return &ruleError{cause: cause}
}

func spans(outer, inner *ast.Location) bool {
	return outer.File == inner.File && outer.Offset <= inner.Offset && inner.Offset < outer.Offset+len(outer.Text)
}
