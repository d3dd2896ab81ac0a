// Package api is the HTTP API. openapi.yaml describes it.
package api

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway"
	"claw/gateway/app"
	"claw/gateway/approvals"
	"claw/gateway/config"
	"claw/gateway/review/history"
	"claw/gateway/state"
	"claw/policies/call"
	"claw/policies/document"
)

//go:embed openapi.yaml
var description []byte

// An API serves one gateway.
type API struct {
	Live *app.Live
	// Workspace is where the calls that claw runs are made.
	Workspace string
	Warn      func(format string, args ...any)
	// Draining ends when the gateway is about to.
	Draining context.Context
}

// A Gate lets through only the requests with a token of one role.
type Gate func(role string, next func(http.ResponseWriter, *http.Request, state.Identity)) http.Handler

type handler func(*http.Request, state.Identity) (any, error)

// Register adds the routes.
func (a API) Register(mux *http.ServeMux, gate Gate) {
	for pattern, route := range map[string]struct {
		role   string
		handle handler
	}{
		"POST /v1/decide":                 {state.RoleAgent, a.decide},
		"POST /v1/call":                   {state.RoleAgent, a.call},
		"GET /v1/approvals":               {state.RoleApprover, a.list},
		"GET /v1/approvals/{id}":          {state.RoleApprover, a.show},
		"POST /v1/approvals/{id}/approve": {state.RoleApprover, a.answer(true)},
		"POST /v1/approvals/{id}/reject":  {state.RoleApprover, a.answer(false)},
		"GET /v1/audit":                   {state.RoleAuditor, a.audit},
		"POST /v1/team/decide":            {state.RoleAgent, a.teamDecide},
		"POST /v1/team/await/{id}":        {state.RoleAgent, a.teamAwait},
		"POST /v1/team/record":            {state.RoleAgent, a.teamRecord},
	} {
		mux.Handle(pattern, gate(route.role, func(w http.ResponseWriter, r *http.Request, who state.Identity) {
			r.Body = http.MaxBytesReader(w, r.Body, 3*call.MaxBytes) // facts repeat some of a call
			value, err := route.handle(r, who)
			_, down := errors.AsType[state.Unavailable](err)
			if failure, ok := errors.AsType[statusError](err); ok && !down {
				Refuse(w, failure.status, err.Error())
			} else if err != nil {
				Refuse(w, http.StatusServiceUnavailable, err.Error())
			} else {
				write(w, http.StatusOK, value)
			}
		}))
	}
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { writeHealth(w, a.health()) })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		writeHealth(w, cmp.Or(a.health(), a.readiness(r.Context())))
	})
	mux.HandleFunc("GET /openapi.yaml", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = w.Write(description) // the client has gone
	})
}

func (a API) health() string {
	if _, err := a.Live.Gateway(); err != nil {
		return "there is no working policy; run: claw doctor"
	}
	return ""
}

func (a API) readiness(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if a.Draining.Err() != nil {
		return "the gateway is stopping"
	} else if a.Live.DB.Ping(ctx) != nil {
		return "the database does not answer; run: claw doctor"
	}
	return ""
}

func writeHealth(w http.ResponseWriter, problem string) {
	if problem != "" {
		Refuse(w, http.StatusServiceUnavailable, problem)
	} else {
		write(w, http.StatusOK, map[string]string{"status": "ok"})
	}
}

// waitFor bounds a wait for a person, which also ends with the gateway.
func (a API) waitFor(ctx context.Context, length time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithTimeout(ctx, length)
	unhook := context.AfterFunc(a.Draining, cancel)
	return ctx, func() { unhook(); cancel() }
}

type statusError struct {
	error
	status int
}

func (e statusError) Unwrap() error { return e.error }

// Refuse answers with an error.
func Refuse(w http.ResponseWriter, status int, cause string) {
	write(w, status, map[string]string{"error": cause})
}

func write(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, value, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) // the client has gone
}

func read(r *http.Request, into any) error {
	if err := json.UnmarshalRead(r.Body, into, json.RejectUnknownMembers(true)); err != nil {
		return statusError{fmt.Errorf("the body cannot be read (%s); see /openapi.yaml", document.Cause(err)), http.StatusBadRequest}
	}
	return nil
}

// A question is a call. Who makes it comes from the token, and nothing in it can loosen a verdict on the tool.
type question struct {
	Tool      string          `json:"tool"`
	Server    string          `json:"server"`
	Args      call.Args       `json:"args"`
	Cwd       string          `json:"cwd"`
	Workspace string          `json:"workspace"`
	Session   string          `json:"session"`
	Wait      config.Duration `json:"wait"`
}

func (q question) call(who state.Identity) call.Call {
	return call.Call{
		Tool: q.Tool, Server: q.Server, Args: q.Args, Cwd: q.Cwd, Workspace: q.Workspace,
		Host: "api", Agent: who.Name, Session: who.Name + "/" + q.Session, User: cmp.Or(who.User, app.User()), Groups: who.Groups,
	}
}

func (a API) judge(ctx context.Context, request gateway.Request, wait config.Duration) (*gateway.Gateway, gateway.Ruling) {
	stop := func() {}
	defer func() { stop() }()
	return gateway.JudgeAndWait(ctx, a.Live.Log, a.Live.Gateway, request, func(gateway.Ruling) (waiting context.Context) {
		waiting, stop = a.waitFor(ctx, time.Duration(wait))
		return waiting
	})
}

func (a API) decide(r *http.Request, who state.Identity) (any, error) {
	var q question
	if err := read(r, &q); err != nil {
		return nil, err
	}
	_, ruling := a.judge(r.Context(), gateway.Request{Call: q.call(who)}, q.Wait)
	return ruling.Reply(), nil
}

func (a API) call(r *http.Request, who state.Identity) (any, error) {
	var q question
	if err := read(r, &q); err != nil {
		return nil, err
	} else if q.Cwd+q.Workspace != "" {
		return nil, statusError{errors.New("a tool that claw runs works in the gateway's own workspace; leave out cwd and workspace"), http.StatusBadRequest}
	}
	current, _, err := a.Live.Current()
	if err != nil {
		return nil, err
	}
	tool, closeTool, err := current.OpenTool(r.Context(), q.call(who).Name(), a.Warn)
	if err != nil {
		return nil, statusError{err, http.StatusNotFound}
	}
	defer closeTool()
	q.Tool, q.Server, q.Cwd = tool.Name, "", a.Workspace
	g, ruling := a.judge(r.Context(), gateway.Request{Call: q.call(who), Declared: tool.Declared, Recheck: tool.Recheck}, q.Wait)
	return g.Finish(r.Context(), ruling, tool, a.Warn), nil
}

func (a API) list(r *http.Request, _ state.Identity) (any, error) {
	return a.Live.Desk().List(r.Context(), r.URL.Query().Get("all") == "true")
}

func (a API) show(r *http.Request, _ state.Identity) (any, error) {
	approval, err := a.Live.Desk().Get(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, statusError{err, http.StatusNotFound}
	}
	return approval, nil
}

func (a API) answer(approve bool) handler {
	return func(r *http.Request, who state.Identity) (any, error) {
		var body struct {
			Note string          `json:"note"`
			For  config.Duration `json:"for"`
		}
		if r.ContentLength != 0 {
			if err := read(r, &body); err != nil {
				return nil, err
			}
		}
		answer := approvals.Answer{Approve: approve, By: who, Note: body.Note, Lasting: approvals.Lasting{For: time.Duration(body.For)}}
		approval, _, err := a.Live.Desk().Answer(r.Context(), r.PathValue("id"), answer)
		if err != nil {
			return nil, statusError{err, http.StatusConflict}
		}
		return approval, nil
	}
}

func (a API) audit(r *http.Request, _ state.Identity) (any, error) {
	const most = 10_000
	limit, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("limit"), "50"))
	if err != nil || limit < 1 || limit > most {
		return nil, statusError{fmt.Errorf("limit must be from 1 to %d", most), http.StatusBadRequest}
	}
	filter, err := history.ParseFilter(r.URL.Query().Get)
	if err != nil {
		return nil, statusError{err, http.StatusBadRequest}
	}
	found, _, err := filter.Last(r.Context(), a.Live.Log.Store, limit)
	records := make([]jsontext.Value, len(found))
	for i, record := range found {
		records[i] = record.Text
	}
	return records, err
}
