// Package console is the web console: the queue, the grants, the log and a playground.
package console

import (
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"sync"
	"time"

	"claw/audit"
	"claw/gateway/app"
	"claw/gateway/approvals"
	"claw/gateway/review"
	"claw/gateway/review/history"
	"claw/gateway/state"
	"claw/policies"
	"claw/policies/call"
)

//go:embed pages static
var files embed.FS

var pages = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"printable": call.Printable,
		"stamp":     history.Stamp, "headline": history.Headline, "summary": history.Summary, "details": history.Details,
		"actions": history.Actions, "args": history.ArgsText, "chart": newChart, "bars": newBars, "join": strings.Join,
		"until": func(t time.Time) string { return time.Until(t).Round(time.Minute).String() },
	}).ParseFS(files, "pages/*.html"))
})

// A Console serves one gateway.
type Console struct {
	Live *app.Live
	// Used is called for each request of a browser that is signed in.
	Used func()
	Warn func(format string, args ...any)
}

// Handler serves /console/.
func (c *Console) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /console/{$}", c.enter)
	mux.HandleFunc("GET /console/login", c.login)
	for _, name := range []string{"console.css", "console.js"} {
		mux.HandleFunc("GET /console/"+name, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "static/"+name) })
	}
	for role, routes := range map[string]map[string]func(visit){
		state.RoleApprover: {"GET {$}": c.queue, "POST answer": c.answer, "GET grants": c.grants, "POST revoke": c.revoke},
		state.RoleAuditor:  {"GET log": c.log, "GET story": c.story, "GET report": c.report},
		"":                 {"GET playground": c.playground, "POST playground": c.playground, "POST logout": c.logout},
	} {
		for pattern, handle := range routes {
			mux.Handle(strings.Replace(pattern, " ", " /console/{folder}/", 1), c.signedIn(role, handle))
		}
	}
	protected := http.NewCrossOriginProtection().Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		protected.ServeHTTP(w, r)
	})
}

// A page is what a template shows.
type page struct {
	Title, Problem string
	// Who is signed in, if anyone. Resume looks for a session, and Provider offers a log-in.
	Who              state.Identity
	Resume, Provider bool

	Cards   []approvals.Card
	More    int
	Grants  []approvals.Grant
	Typed   string
	Folder  string
	Results []review.Explanation

	Search  search
	Records []*audit.Found
	// Older is the query for the records before these.
	Older  string
	Report *reportView
}

func render(w http.ResponseWriter, status int, name string, p page) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = pages().ExecuteTemplate(w, name+".html", p) // the browser has gone
}

func (v visit) show(name string, p page, err error) {
	status := http.StatusOK
	if p.Who = v.who; err != nil {
		status, p.Problem = http.StatusConflict, call.Printable(err.Error())
	}
	render(v.w, status, name, p)
}

func (c *Console) queue(v visit) { c.showQueue(v, nil) }

func (c *Console) showQueue(v visit, failure error) {
	const most = 50
	pending, err := c.Live.Desk().List(v.Context(), false)
	p := page{Title: "Queue", More: max(0, len(pending)-most)}
	for _, a := range pending[:min(len(pending), most)] {
		p.Cards = append(p.Cards, a.Card())
	}
	v.show("queue", p, cmp.Or(failure, err))
}

func (c *Console) answer(v visit) {
	choice := v.PostFormValue("answer")
	answer := approvals.Answer{Approve: choice == "approve" || choice == "grant", By: v.who, Note: v.PostFormValue("note")}
	if choice == "grant" {
		answer.Lasting.For = time.Hour
	}
	if _, _, err := c.Live.Desk().Answer(v.Context(), v.PostFormValue("id"), answer); err != nil {
		c.showQueue(v, err)
		return
	}
	http.Redirect(v.w, v.Request, ".", http.StatusSeeOther)
}

func (c *Console) grants(v visit) { c.showGrants(v, nil) }

func (c *Console) showGrants(v visit, failure error) {
	grants, err := c.Live.Desk().Grants(v.Context())
	v.show("grants", page{Title: "Grants", Grants: grants}, cmp.Or(failure, err))
}

func (c *Console) revoke(v visit) {
	if _, err := c.Live.Desk().Revoke(v.Context(), v.PostFormValue("id"), v.who.Name); err != nil {
		c.showGrants(v, err)
		return
	}
	http.Redirect(v.w, v.Request, "grants", http.StatusSeeOther)
}

func (c *Console) playground(v visit) {
	p := page{Title: "Playground", Typed: strings.ReplaceAll(v.PostFormValue("call"), "\r\n", "\n"), Folder: cmp.Or(v.PostFormValue("folder"), "/workspace/app")}
	var err error
	if strings.TrimSpace(p.Typed) != "" {
		p.Results, err = c.try(v, p.Typed, p.Folder)
	}
	v.show("playground", p, err)
}

// try judges a shell command, or calls as JSON. It runs and records nothing.
func (c *Console) try(v visit, typed, folder string) (results []review.Explanation, err error) {
	cases := []policies.Case{{Call: call.Call{Tool: "Bash", Args: call.Args{"command": typed}}}}
	if strings.HasPrefix(strings.Join(strings.Fields(typed), ""), `{"`) {
		cases = nil
		for one, err := range review.Calls("the call", []byte(typed)) {
			if err != nil {
				return nil, err
			}
			cases = append(cases, one)
		}
	}
	a, err := app.New(c.Live.Stores, c.Live.File)
	if err != nil {
		return nil, err
	}
	trial, err := a.Trial()
	if err != nil {
		return nil, fmt.Errorf("the policy does not load: %w", err)
	}
	for _, one := range cases {
		one.Call.Cwd = cmp.Or(one.Call.Cwd, folder)
		facts, decision := trial.Judge(v.Context(), one)
		results = append(results, review.Explain(one.Call.Tool, facts, decision))
	}
	return results, nil
}
