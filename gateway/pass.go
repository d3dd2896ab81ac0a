package gateway

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/audit"
	"claw/gateway/state"
	"claw/policies/call"
)

// A Pass stands for a call that has been judged and recorded, and comes by again:
// through the MCP gateway after a host's hook, or for its next round. The rules
// see it again, but it is not asked about, counted or recorded twice.
type Pass struct {
	ID string `json:"id"`
	// Caller is the call without its arguments, and State what its session was before.
	Caller call.Call  `json:"caller"`
	State  call.State `json:"state"`
	// OwnState is the same for this machine's own rules, under a team's gateway.
	OwnState call.State `json:"own_state,omitzero"`
	// Answered are the holds that a person has answered, or will in the host's prompt.
	Answered []string `json:"answered"`
	Hooked   bool     `json:"hooked"`
}

// Pass returns the pass of a call that goes ahead.
func (r Ruling) Pass() *Pass {
	pass := &Pass{ID: r.ID, Caller: r.Facts.Call, State: r.Before, OwnState: r.OwnBefore, Answered: holdKeys(r.Facts, r.Decision), Hooked: r.Hooked}
	pass.Caller.Args = nil
	return pass
}

func holdKeys(facts call.Facts, d call.Decision) (keys []string) {
	for _, stop := range d.Stops() {
		action := facts.Actions[stop.Action]
		keys = append(keys, state.Key(stop.Rule, string(action.Kind), action.Subject()))
	}
	return keys
}

// PassFromLog makes anew, from the log, the pass that another machine claims to have for
// a call of a user's. It is nil unless that call has lately gone ahead.
func PassFromLog(ctx context.Context, log audit.Reader, id, user string) (*Pass, error) {
	pass, since := &Pass{ID: id}, time.Now().Add(-24*time.Hour)
	for r, err := range audit.Latest(ctx, log, id, since) {
		if err != nil || r.Time.Before(since) {
			return nil, err
		} else if !r.WentAhead() {
			continue
		}
		pass.Answered = append(pass.Answered, holdKeys(r.Facts(), call.Decision{Findings: r.Findings})...)
		if r.Call != nil && r.Call.User == user && r.State != nil {
			pass.State = *r.State
			pass.State.Labels = append(pass.State.Labels, r.Labels...)
			return pass, nil
		} else if r.Call != nil {
			break
		}
	}
	return nil, nil
}

// covers reports that the rules find no more than has been answered.
func (p *Pass) covers(facts call.Facts, d call.Decision) bool {
	return d.Verdict != call.Deny && !slices.ContainsFunc(holdKeys(facts, d), func(key string) bool { return !slices.Contains(p.Answered, key) })
}

// A hook and the MCP gateway are separate processes, so passes go between them as
// files, KEY.CALLID. Removing one uses it, and an empty folder costs a call nothing.

// passKey leaves out the server, which is compared apart.
func passKey(c call.Call) string {
	args, _ := json.Marshal(c.Args, jsontext.AllowInvalidUTF8(true)) // they came from JSON
	return state.Key(plain(c.Tool), string(args))
}

// plain is a name without what hosts change in it.
func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// ExecPass returns the pass of a shell call that a hook has rewritten, or nil. It
// serves each program in that call, until the call ends. Its key is random, and not
// in the log, so a call that the person has turned down leaves nothing to use.
func (g *Gateway) ExecPass(key string) (pass *Pass) {
	g.eachPass(func(file string) bool {
		if key != "" && strings.HasPrefix(filepath.Base(file), "exec-"+key+".") {
			pass = readPass(file)
		}
		return pass != nil
	})
	return pass
}

func readPass(file string) (pass *Pass) {
	if text, err := os.ReadFile(file); err != nil || json.Unmarshal(text, &pass) != nil {
		return nil
	}
	return pass
}

// Issue leaves a pass for a call that a hook lets go on to its host, if claw may see
// it again. Without one the call is only judged again, so a failure is no error.
func (g *Gateway) Issue(r Ruling, execKey string) {
	if r.Facts.Call.Server == "" && execKey == "" || !r.MayRun() {
		return
	}
	key := "exec-" + execKey
	if r.Hooked = true; execKey == "" {
		key = passKey(r.Facts.Call)
	}
	if text, err := json.Marshal(r.Pass()); err == nil && os.MkdirAll(g.Passes, 0o700) == nil {
		g.eachPass(func(string) bool { return false })
		_ = os.WriteFile(filepath.Join(g.Passes, key+"."+r.ID), text, 0o600)
	}
}

// Withdraw removes the pass of a call that has ended, or was refused in the host.
func Withdraw(passes, callID string) {
	entries, _ := os.ReadDir(passes) // a missing folder has none
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == "."+callID {
			_ = os.Remove(filepath.Join(passes, entry.Name())) // else it expires
		}
	}
}

// Redeem gives a request the pass that a hook has left for it, if there is one.
// A server whose name claw has guessed may have any other in the host.
func (g *Gateway) Redeem(r Request, guessedName bool) Request {
	if r.Pass != nil {
		return r
	}
	key := ""
	g.eachPass(func(file string) bool {
		if key == "" {
			key = passKey(r.Call)
		}
		if !strings.HasPrefix(filepath.Base(file), key) {
			return false
		}
		pass := readPass(file)
		if pass != nil && (guessedName || plain(pass.Caller.Server) == plain(cmp.Or(r.Call.Server, call.OwnServer))) && os.Remove(file) == nil {
			r.Pass = pass
		}
		return r.Pass != nil
	})
	return r
}

// eachPass visits the passes until visit returns true, and removes the expired ones.
func (g *Gateway) eachPass(visit func(file string) bool) {
	entries, _ := os.ReadDir(g.Passes) // a missing folder has none
	for _, entry := range entries {
		file := filepath.Join(g.Passes, entry.Name())
		if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) > g.Expire {
			_ = os.Remove(file)
		} else if visit(file) {
			return
		}
	}
}
