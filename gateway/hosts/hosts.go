// Package hosts answers the hooks of agents' hosts. Each host is a small adapter
// between its own payloads and the one pipeline.
package hosts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/audit"
	"claw/gateway"
	"claw/gateway/approvals"
	"claw/gateway/state"
	"claw/gateway/wire"
	"claw/policies/call"
	"claw/policies/document"
	"claw/secrets"
)

// An adapter translates for one host.
type adapter interface {
	read(wire.Request) (event, error)
	// stop is the reply that keeps a call from running.
	stop(verdict call.Verdict, message string) object
	// replace is the reply that swaps a tool's output, or nil if the host cannot.
	replace(e event, output jsontext.Value) object
	// noticeKey is the field of a reply that the person sees.
	noticeKey() string
}

// A prompter is an adapter whose host can ask the person itself.
type prompter interface {
	prompt(gateway.Ruling, question) object
}

// A rewriter is an adapter whose host lets claw change a shell call's command.
type rewriter interface {
	// command is that of a shell on this machine, or "".
	command(call.Call) string
	// rewrite adds new arguments to a reply.
	rewrite(reply object, args call.Args) object
}

// An exiter is an adapter whose host is told by exit code and stderr, because it
// ignores a reply that follows whatever the user's shell prints as it starts.
type exiter interface {
	// reason is that of a reply that stops a call or replaces its output, or "".
	reason(reply object) string
}

// object is a reply's JSON.
type object = map[string]any

var adapters = map[string]adapter{
	"claude-code": claudeCode{}, "codex": codex{}, "gemini": gemini{}, "cursor": cursor{}, "copilot": copilot{},
	"openclaw": openClaw{}, "generic": generic{},
}

// Names lists the hosts.
func Names() []string { return slices.Sorted(maps.Keys(adapters)) }

type phase int

const (
	// noOpinion is an event that claw knows and has nothing to say to.
	noOpinion phase = iota
	beforeCall
	afterCall
	// answered is a person's answer in the host's own prompt.
	answered
)

// An event is a payload in claw's terms.
type event struct {
	phase phase
	call  call.Call
	// key is the host's id of the call.
	key string
	// prompts says that the host's own prompt is known to work here.
	prompts bool
	// outcome is set when the event tells how the call ended.
	outcome *audit.Outcome
	// approves says that the call's having run shows a yes in the host's prompt.
	approves bool
	output   jsontext.Value
	answer   approvals.HostAnswer
}

// callID is the same before and after a call, in whichever process.
func (e event) callID() string {
	if e.key == "" {
		text, _ := json.Marshal(e.call.Args) // they came from JSON
		e.key = e.call.Name() + string(text)
	}
	return state.Key(e.call.Host, e.call.Session, e.key)[:16]
}

// A Backend is what hooks need of claw.
type Backend struct {
	Desk     approvals.Desk
	Scrubber *secrets.Scrubber
	// User is the OS user.
	User string
	// Gateway returns the pipeline under the policy in force.
	Gateway func() (*gateway.Gateway, error)
	// Rewrite sends a command's bound programs through claw exec, and lists their secrets.
	Rewrite func(command, passKey string) (string, []string)
	// Learn makes sure that the Scrubber knows the configured secrets.
	Learn func(context.Context)
	// Notice returns what a session's person has not been told yet.
	Notice func(session string) string
	// Command is how the person runs this claw.
	Command string
	// Passes is the folder of the gateway's passes.
	Passes string
}

// Answer answers one hook request. Every failure is a denial. It gives up after
// wire.Deadline where it can; each hook has a timer of its own for where it cannot.
func (b *Backend) Answer(ctx context.Context, request wire.Request) (reply wire.Reply) {
	a := adapters[request.Host]
	if a == nil {
		return wire.Failure(request.Host, fmt.Sprintf("%s is no host; %s", request.Host, strings.ReplaceAll(document.Suggest(request.Host, Names()), `"`, "")))
	}
	ctx, cancel := context.WithTimeout(ctx, wire.Deadline)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			reply = failure(a, fmt.Sprint("claw crashed: ", cause))
		}
	}()
	return b.answer(ctx, a, request)
}

func (b *Backend) answer(ctx context.Context, a adapter, request wire.Request) wire.Reply {
	// Cursor also runs the hooks in Claude Code's settings.
	if request.Host == "claude-code" && isCursor(request.Payload) {
		a, request.Host = cursor{}, "cursor"
	}
	e, err := a.read(request)
	e.call.Host, e.call.Home, e.call.User = request.Host, request.UserHome, cmp.Or(e.call.User, b.User)
	e.call.Agent = cmp.Or(e.call.Agent, request.Host)
	var reply object
	switch {
	case err != nil:
		cause := fmt.Errorf("the hook's payload cannot be read (%s); ask the user to run: claw doctor", document.Cause(err))
		return failure(a, gateway.Refuse(b.Desk.Log, gateway.NewCallID(), e.call, cause).Reason)
	case e.phase == beforeCall:
		reply, err = b.before(ctx, a, e)
	case e.phase == afterCall:
		reply, err = b.after(ctx, a, e)
	case e.phase == answered:
		reply, err = b.answered(ctx, a, e)
	}
	if err != nil {
		return failure(a, err.Error())
	}
	if host, ok := a.(exiter); ok && host.reason(reply) != "" {
		return wire.Reply{Code: wire.ExitBlock, Stdout: encode(reply, request.Host), Stderr: []byte(host.reason(reply) + "\n")}
	}
	if notice := b.Notice(e.call.Session); notice != "" && reply[a.noticeKey()] == nil {
		reply = with(reply, a.noticeKey(), "claw: "+notice)
	}
	return wire.Reply{Stdout: encode(reply, request.Host)}
}

func with(reply object, key string, value any) object {
	if reply == nil {
		reply = object{}
	}
	reply[key] = value
	return reply
}

func encode(reply object, host string) []byte {
	if reply == nil && host != "cursor" { // Cursor wants JSON even for no opinion
		return nil
	}
	text, err := json.Marshal(reply, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		panic(err) // Answer turns it into a denial
	}
	return append(text, '\n')
}

// failure denies both ways: by the host's own reply, and by exit code and stderr.
func failure(a adapter, cause string) wire.Reply {
	message := "claw denied this call: " + cause
	return wire.Reply{Code: wire.ExitBlock, Stdout: encode(a.stop(call.Deny, message), ""), Stderr: []byte(call.Printable(message) + "\n")}
}

func (b *Backend) before(ctx context.Context, a adapter, e event) (object, error) {
	g, err := b.Gateway()
	if err != nil {
		cause := fmt.Errorf("claw has no working policy (%w); the user must mend it", err)
		return nil, errors.New(gateway.Refuse(b.Desk.Log, e.callID(), e.call, cause).Reason)
	}
	request := gateway.Request{Call: e.call, ID: e.callID(), HostPrompts: e.prompts}
	var command, execKey string
	host, canRewrite := a.(rewriter)
	if canRewrite && host.command(e.call) != "" {
		key := gateway.NewCallID()
		if command, request.Declared.Secrets = b.Rewrite(host.command(e.call), key); request.Declared.Secrets != nil {
			execKey = key
		}
	}
	ruling := g.Judge(ctx, request)
	g.Issue(ruling, execKey)
	reply := b.reply(a, ruling)
	if execKey != "" && ruling.MayRun() {
		args := maps.Clone(e.call.Args)
		args["command"] = command
		reply = host.rewrite(reply, args)
	}
	return reply, nil
}

func (b *Backend) reply(a adapter, ruling gateway.Ruling) object {
	if _, isGeneric := a.(generic); isGeneric && ruling.Verdict == call.Allow {
		return a.stop(call.Allow, ruling.Reason)
	}
	host, canPrompt := a.(prompter)
	switch {
	case ruling.Verdict == call.Allow:
		return nil // an explicit allow would switch off the host's own prompt
	case ruling.Verdict == call.Deny:
		return a.stop(call.Deny, ruling.Advice(b.Command))
	case canPrompt && ruling.Approval.Status == approvals.InHost:
		return host.prompt(ruling, b.question(ruling))
	}
	return queued(a, ruling.Advice(b.Command), ruling.Approval.ID)
}

func queued(a adapter, advice, id string) object {
	reply := a.stop(call.RequireApproval, advice)
	if _, isGeneric := a.(generic); isGeneric {
		reply["approval"] = id
	}
	return reply
}

// A question is what a host's own prompt shows. It may go to a chat, so it is masked.
type question struct {
	// reasons leave out the hints, which are for the agent.
	reasons string
	// grant is the command that stops the question, if one can; lift is the Rego that does.
	grant, lift string
	// queued is for the agent, if nobody answers.
	queued string
}

func (b *Backend) question(ruling gateway.Ruling) question {
	q := question{queued: ruling.Advice(b.Command)}
	var reasons, lifts []string
	for _, hold := range ruling.Holds {
		if !slices.Contains(reasons, hold.Reason) {
			reasons = append(reasons, hold.Reason)
		}
		if hold.Grantable {
			q.grant = fmt.Sprintf("%s approvals grant %s --for 8h", b.Command, ruling.Approval.ID)
		}
		if hold.Lift != "" && len(lifts) < 3 {
			lifts = append(lifts, hold.Lift)
		}
	}
	show := func(texts []string) string {
		return call.Printable(b.Desk.Log.Masker.MaskText(strings.Join(texts, " ")))
	}
	q.reasons, q.lift = show(reasons[:min(len(reasons), 10)]), show(lifts)
	return q
}

// after records the outcome and scrubs the output. The tool has run, so a record
// that cannot be written must not cost the scrubbing.
func (b *Backend) after(ctx context.Context, a adapter, e event) (reply object, err error) {
	if len(e.output) > 0 {
		b.Learn(ctx)
		scrubbed, err := b.Scrubber.ScrubJSON(e.output)
		if err != nil {
			return nil, err
		}
		if string(scrubbed) != string(e.output) {
			if reply = a.replace(e, scrubbed); reply == nil {
				reply = object{a.noticeKey(): "claw: this tool's output holds one of your secrets, and the host does not let claw hide it here; rotate it"}
			}
		}
	}
	if e.outcome == nil {
		return reply, nil
	}
	gateway.Withdraw(b.Passes, e.callID())
	if e.approves {
		_, err = b.Desk.AnswerInHost(ctx, e.callID(), b.User, approvals.AllowOnce)
	}
	if err = errors.Join(err, b.Desk.Log.Append(audit.Entry{Event: audit.EventOutcome, CallID: e.callID(), Tool: e.call.Name(), Outcome: e.outcome})); err != nil {
		reply = with(reply, a.noticeKey(), "claw: the call ran, but "+err.Error())
	}
	return reply, nil
}

func (b *Backend) answered(ctx context.Context, a adapter, e event) (object, error) {
	if e.answer == approvals.Refuse || e.answer == approvals.NoAnswer {
		gateway.Withdraw(b.Passes, e.callID())
	}
	approval, err := b.Desk.AnswerInHost(ctx, e.callID(), "the host's approver", e.answer)
	if err != nil || approval.Status != approvals.Pending {
		return nil, err
	}
	return queued(a, gateway.HeldAdvice(b.Command, approval.Reason, approval.ID), approval.ID), nil
}

// decode reads a payload. A key that appears twice is an error.
func decode(payload []byte, into any) error {
	if len(payload) == 0 {
		return errors.New("it is empty")
	}
	return json.Unmarshal(payload, into, jsontext.AllowInvalidUTF8(true))
}

// arguments reads a tool's input: an object, an object as text, or plain text.
func arguments(input jsontext.Value) (args call.Args, err error) {
	var text string
	switch {
	case len(input) == 0:
		return nil, errors.New("it has no arguments for the tool")
	case input.Kind() != '"':
	case decode(input, &text) == nil && jsontext.Value(text).Kind() == '{':
		input = jsontext.Value(text)
	default:
		return call.Args{"input": text}, nil
	}
	err = decode(input, &args)
	return args, err
}

func unknownEvent(name string) error { return fmt.Errorf("claw does not know the event %q", name) }

// ended is a call's outcome. Its error text is the tool's output, which is not kept.
func ended(failed bool, milliseconds float64) *audit.Outcome {
	outcome := &audit.Outcome{Status: "ok", DurationMS: int64(milliseconds)}
	if failed {
		outcome.Status = "error"
	}
	return outcome
}

// textOf joins the texts in a tool's output.
func textOf(output jsontext.Value) string {
	var parts []string
	_, _ = call.Rewrite(output, func(text call.Text) string { // it was JSON when it was scrubbed
		if !text.IsKey && (len(text.Keys) == 0 || text.Keys[len(text.Keys)-1] == "text") {
			parts = append(parts, text.Value)
		}
		return text.Value
	})
	return cmp.Or(strings.Join(parts, "\n"), string(output))
}
