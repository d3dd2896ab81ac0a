package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"claw/audit"
	"claw/gateway"
	"claw/gateway/app"
	"claw/gateway/install/settings"
	"claw/gateway/server"
	"claw/gateway/wire"
	"claw/policies/call"
	"claw/secrets"
)

// A Finding is one line of the doctor's report.
type Finding struct {
	Subject string `json:"subject"`
	// Status is ok, note or problem. With a problem, calls are not guarded as intended.
	Status  string `json:"status"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitzero"`
}

func fine(format string, args ...any) Finding {
	return Finding{Status: "ok", Message: fmt.Sprintf(format, args...)}
}

func note(fix, format string, args ...any) Finding {
	return Finding{Status: "note", Message: fmt.Sprintf(format, args...), Fix: fix}
}

func problem(fix, format string, args ...any) Finding {
	return Finding{Status: "problem", Message: fmt.Sprintf(format, args...), Fix: fix}
}

// probeSession is the session of the doctor's own calls.
const probeSession = "claw-doctor"

// Examine checks claw's own state and each host's hook, for a session in project.
func Examine(ctx context.Context, stores *app.Stores, t Target, project string) (all []Finding) {
	add := func(subject string, findings ...Finding) {
		for _, finding := range findings {
			finding.Subject = subject
			all = append(all, finding)
		}
	}
	add("policy", examinePolicy(ctx, stores, t)...)
	called, err := lastCalls(ctx, stores.Log.Store)
	if err != nil {
		add("log", problem("check the folder's permissions, or database in claw.yaml", "%v", err))
	}
	if _, err := stores.PublicKey(ctx); err != nil {
		add("log", problem("mend audit.key", "no checkpoint can be signed: %v", err))
	}
	installed := false
	for _, name := range Names() {
		findings, found := examineHost(ctx, stores, name, t, project)
		if last, ok := called[name]; found && ok {
			findings = append(findings, fine("its last call came %s ago, at %s", time.Since(last).Round(time.Second), last.Local().Format(time.DateTime)))
		} else if found {
			findings = append(findings, note("start a new session of the host, have it run a command, and run claw doctor again", "no call has come from it lately"))
		}
		installed = installed || found
		add(name, findings...)
	}
	if !installed && !stores.DB.Shared() { // a fleet's gateway needs none
		add("hosts", problem("claw install HOST, with one of "+strings.Join(Names(), ", "), "claw is installed in no host"))
	}
	add("gateway", examineGateway(t.Gateway))
	return all
}

// lastCalls returns when each host last had a call judged.
func lastCalls(ctx context.Context, log audit.Reader) (map[string]time.Time, error) {
	const mostRecords = 200_000 // so that the doctor is quick on any log
	last, recent := map[string]time.Time{}, audit.Filter{Since: time.Now().AddDate(0, 0, -30)}
	read := 0
	for r, err := range recent.Newest(ctx, log) {
		if read++; err != nil || read > mostRecords {
			return last, err
		} else if r.Call != nil && r.Call.Session != probeSession && last[r.Call.Host].IsZero() {
			last[r.Call.Host] = r.Time
		}
	}
	return last, nil
}

func examinePolicy(ctx context.Context, stores *app.Stores, t Target) []Finding {
	a, err := app.New(stores, t.Gateway.Config)
	var g *gateway.Gateway
	if err == nil {
		g, err = a.Gateway()
	}
	if err != nil {
		return []Finding{problem("mend it; until then a running gateway keeps its last good policy, and any other call is denied", "%v", err)}
	}
	findings := []Finding{fine("%d rules load", len(a.Policy.Rules()))}
	findings = append(findings, examineFleet(ctx, a, g)...)
	if a.InForce.Mode == audit.Observe {
		findings = append(findings, problem("remove mode: observe from "+a.Config.File, "NOTHING IS ENFORCED: in observe mode, verdicts are only recorded"))
	}
	for _, entry := range a.Skills().Strays {
		findings = append(findings, problem("", "%v", a.Config.StraySandbox(entry, "")))
	}
	failures, err := a.Notifier().Failures(ctx)
	if err != nil {
		failures = []string{err.Error()}
	}
	for _, failure := range failures {
		findings = append(findings, problem("check that entry; claw keeps trying while a request waits", "%s", failure))
	}
	for _, check := range a.CheckSecrets(ctx, nil) {
		if !check.OK {
			findings = append(findings, note("", "%s", check.Error))
		} else if check.From.Source == "env" {
			findings = append(findings, note("keep it in the keyring or Vault, or start the gateway yourself with: claw serve",
				"%s comes from the environment, which a gateway that a hook starts does not have; it will not know a new value", check.Name))
		}
	}
	return findings
}

func examineFleet(ctx context.Context, a *app.App, g *gateway.Gateway) (findings []Finding) {
	if subscription, _ := a.Subscription(); subscription != nil && subscription.Failure() != "" { // it has loaded
		findings = append(findings, problem("tell whoever publishes it; the last good one stays in force", "%s", subscription.Failure()))
	} else if subscription != nil {
		findings = append(findings, fine("the team's bundle is in force, at revision %q", a.Revision))
	}
	if a.Team != nil {
		probe := gateway.Question{ID: gateway.NewCallID(), Step: gateway.Preview, Facts: call.Facts{Call: call.Call{Tool: "doctor"}, Actions: []call.Action{{Kind: call.KindCall}}}}
		if _, err := g.Decider.Decide(ctx, probe); err != nil && !errors.Is(err, gateway.ErrOutdated) {
			return append(findings, problem("", "every call is denied: %v", err))
		}
		return append(findings, fine("the team's gateway at %s decides and records", a.Team.URL))
	}
	if !a.DB.Shared() {
		return findings
	} else if can, err := a.DB.CanRewriteLog(ctx); err != nil {
		return append(findings, problem("", "every call is denied: %v", err))
	} else if can {
		return append(findings, note("give gateways a role of their own: claw database setup --role ROLE", "this database role can change and delete audit rows"))
	}
	return append(findings, fine("the database answers, and this role cannot change its log"))
}

func examineGateway(address wire.Gateway) Finding {
	switch status, err := server.Ask(address); {
	case err != nil:
		return problem("claw stop", "%v, so calls are denied", err)
	case status == nil:
		return fine("not running; the next hook starts it")
	case status.Problem != "":
		return problem("", "%s", status.Problem)
	case status.Outdated && !status.ForHooks:
		return note("restart claw serve", "claw has been upgraded since process %d started", status.PID)
	default:
		return fine("running as process %d since %s", status.PID, status.Started.Local().Format(time.DateTime))
	}
}

func examineHost(ctx context.Context, stores *app.Stores, name string, t Target, project string) (findings []Finding, installed bool) {
	h, p := hostsByName[name], &Plan{}
	for _, t.Managed = range []bool{true, false} {
		if command := h.command(p, t); command != "" {
			findings = append(append(findings, probe(ctx, stores, name, command, project)), h.bypasses(p, t, project)...)
			installed = true
			break
		}
	}
	findings = append(findings, plainKeys(p, name, t)...)
	if p.err != nil {
		findings = append(findings, problem("", "%v", p.err))
	}
	if _, err := os.Stat(h.dir(t)); err == nil && !installed {
		findings = append(findings, note("claw install "+name, "it is set up on this machine, and not guarded"))
	}
	return findings, installed
}

// plainKeys names the keys in a host's settings that every command of its agent can read.
func plainKeys(p *Plan, host string, t Target) (findings []Finding) {
	const fix = "store it with claw secret set, bind it to the skill's program under secrets in claw.yaml, and remove it there"
	check := func(owner, file string, values any) {
		members, _ := values.(object)
		for _, name := range slices.Sorted(maps.Keys(members)) {
			if value, _ := members[name].(string); secrets.IsKey(name, value) && !isReference(value) {
				findings = append(findings, note(fix, "%s has %s in plain text in %s", owner, name, file))
			}
		}
	}
	switch t.Managed = false; host {
	case "claude-code":
		file := claudeCode{}.file(t)
		check("every command", file, p.json(file).Get("env"))
	case "openclaw":
		file := openClaw{}.file(t)
		skills, _ := p.json(file).Get("skills", "entries").(object)
		for _, name := range slices.Sorted(maps.Keys(skills)) {
			check("the skill "+name, file, skills[name])
			check("the skill "+name, file, settings.Dig(skills[name], "env"))
		}
	}
	return findings
}

// probe sends a harmless call through an installed command, as its host would,
// and looks for it in the log.
func probe(ctx context.Context, stores *app.Stores, host, command, project string) Finding {
	mark := "true claw-doctor-" + gateway.NewCallID()
	args := object{"command": mark}
	payload := object{"hook_event_name": "PreToolUse", "session_id": probeSession, "cwd": project, "tool_name": "Bash", "tool_input": args}
	switch host {
	case "gemini":
		payload["hook_event_name"] = "BeforeTool"
	case "cursor":
		payload["hook_event_name"] = "preToolUse"
	case "openclaw":
		payload = object{"hook": "before_tool_call", "event": object{"toolName": "exec", "params": args}, "ctx": object{"sessionKey": probeSession}}
	}
	text, _ := json.Marshal(payload) // plain values
	ctx, cancel := context.WithTimeout(ctx, timeoutSeconds*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	cmd.Stdin, cmd.WaitDelay = bytes.NewReader(text), time.Second
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	began := time.Now()
	if err := cmd.Run(); err != nil {
		first, _, _ := strings.Cut(stderr.String(), "\n")
		return problem("mend that, or run claw install "+host+" again", "its hook fails (%v): %s", err, first)
	}
	took := time.Since(began).Round(100 * time.Microsecond)
	probes := audit.Filter{Since: began.Add(-time.Minute)}
	_ = probes.Where("text", mark) // plain text
	if found, _, _ := probes.Last(ctx, stores.Log.Store, 1); len(found) > 0 {
		return fine("a probe went through its hook and into the log in %s", took)
	}
	return problem("run claw install "+host+" again", "a probe through its hook did not reach the log in %s: %s", stores.Home, command)
}

// HasProblem reports whether any finding is one.
func HasProblem(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Status == "problem" })
}

// Bypasses returns what keeps a host's installed hook from working.
func Bypasses(name string, t Target, project string) []Finding {
	return slices.DeleteFunc(hostsByName[name].bypasses(&Plan{}, t, project), func(f Finding) bool { return f.Status != "problem" })
}
