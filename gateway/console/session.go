package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"claw/audit"
	"claw/gateway/app"
	"claw/gateway/login"
	"claw/gateway/state"
	"claw/policies/call"
)

// A session is a secret folder in the URL, and a cookie for that folder alone. A
// cookie for all of it would also go to an agent's server on another local port.
// Links and sessions are in the database, so any gateway of a fleet knows them.

const (
	linkLife, attemptLife, sessionLife = 5 * time.Minute, 10 * time.Minute, 12 * time.Hour
	sessionCookie, attemptCookie       = "claw", "claw_login"
)

// NewLink returns the path of a link that signs one browser in, once, as the gateway's OS user.
func (c *Console) NewLink(ctx context.Context) (string, error) {
	code, who := rand.Text(), app.Self()
	who.Name += audit.ConsoleSuffix
	return "/console/?code=" + code, c.Live.DB.Do(ctx, func(tx *state.Tx) error { return tx.LogIn("link "+code, who, linkLife) })
}

func (c *Console) provider() *login.Provider {
	if _, _, err := c.Live.Current(); err != nil {
		return nil
	}
	return c.Live.Loaded().Login
}

func (c *Console) setCookie(w http.ResponseWriter, r *http.Request, name, value, path string, life time.Duration) {
	secure := r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https"
	if a := c.Live.Loaded(); a != nil && strings.HasPrefix(a.Config.Approvals.Console, "https://"+r.Host+"/") {
		secure = true
	}
	//nolint:gosec // on loopback it is served over plain HTTP
	http.SetCookie(w, &http.Cookie{Name: name, Value: value, Path: path, MaxAge: int(life.Seconds()), HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode})
}

// signIn tells a stranger nothing of the gateway's own failures.
func (c *Console) signIn(w http.ResponseWriter, status int, resume bool, err error) {
	p := page{Title: "Sign in", Resume: resume, Provider: c.provider() != nil}
	if _, down := errors.AsType[state.Unavailable](err); down || errors.Is(err, login.ErrProvider) {
		c.Warn("%v", err)
		status, err = http.StatusServiceUnavailable, errors.New("nobody can sign in now; see the gateway's output")
	}
	if err != nil {
		p.Problem = call.Printable(err.Error())
	}
	render(w, status, "signin", p)
}

// enter signs in by a link. Without one, its script finds the session that the browser has.
func (c *Console) enter(w http.ResponseWriter, r *http.Request) {
	var who state.Identity
	var err error
	if code := r.URL.Query().Get("code"); code != "" {
		who, err = state.Read(r.Context(), c.Live.DB, func(tx *state.Tx) (state.Identity, error) { return tx.LogOut("link " + code) })
	}
	if who.Name == "" {
		c.signIn(w, http.StatusOK, true, err)
		return
	}
	c.begin(w, r, who)
}

func (c *Console) begin(w http.ResponseWriter, r *http.Request, who state.Identity) {
	folder, secret := rand.Text(), rand.Text()
	if err := c.Live.DB.Do(r.Context(), func(tx *state.Tx) error {
		if err := tx.LogIn(folder+" "+secret, who, sessionLife); err != nil {
			return err
		}
		return c.Live.Log.Append(audit.Entry{Event: audit.EventToken, Reason: fmt.Sprintf("%s signed in as %s.", who.Name, strings.Join(who.Roles, " and "))})
	}); err != nil {
		c.signIn(w, http.StatusServiceUnavailable, false, err)
		return
	}
	c.setCookie(w, r, sessionCookie, secret, "/console/"+folder+"/", sessionLife)
	http.Redirect(w, r, "/console/"+folder+"/", http.StatusSeeOther)
}

// login sends the browser to the provider, and takes it back.
func (c *Console) login(w http.ResponseWriter, r *http.Request) {
	provider, query := c.provider(), r.URL.Query()
	switch {
	case provider == nil:
		c.signIn(w, http.StatusNotFound, false, errors.New("this gateway has no OpenID provider; set oidc in claw.yaml"))
	case query.Has("error"):
		c.signIn(w, http.StatusForbidden, false, errors.New("the provider did not log you in"))
	case query.Has("code"):
		attempt, _ := r.Cookie(attemptCookie) // Finish refuses an empty one
		c.setCookie(w, r, attemptCookie, "", r.URL.Path, -time.Second)
		who, err := provider.Finish(r.Context(), cmp.Or(attempt, &http.Cookie{}).Value, query.Get("state"), query.Get("code"))
		if who.Roles = slices.DeleteFunc(who.Roles, func(role string) bool { return role == state.RoleAgent }); err == nil && len(who.Roles) == 0 {
			err = fmt.Errorf("%s is in no group of approvers or auditors; see oidc.roles in claw.yaml", who.Name)
		}
		if err != nil {
			c.signIn(w, http.StatusForbidden, false, err)
		} else {
			c.begin(w, r, who)
		}
	default:
		attempt := login.NewAttempt()
		target, err := provider.Begin(r.Context(), attempt)
		if err != nil {
			c.signIn(w, http.StatusServiceUnavailable, false, err)
			return
		}
		c.setCookie(w, r, attemptCookie, attempt, r.URL.Path, attemptLife)
		http.Redirect(w, r, target, http.StatusSeeOther) //nolint:gosec // the configured provider's
	}
}

func sessionOf(r *http.Request) string {
	cookie, _ := r.Cookie(sessionCookie) // no session has an empty one
	return r.PathValue("folder") + " " + cmp.Or(cookie, &http.Cookie{}).Value
}

func (c *Console) logout(v visit) {
	_, err := state.Read(v.Context(), c.Live.DB, func(tx *state.Tx) (state.Identity, error) { return tx.LogOut(sessionOf(v.Request)) })
	c.signIn(v.w, http.StatusOK, false, err)
}

// A visit is a request of a browser that is signed in.
type visit struct {
	*http.Request
	w   http.ResponseWriter
	who state.Identity
}

// signedIn takes "" for any role.
func (c *Console) signedIn(role string, next func(visit)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		who, err := state.Read(r.Context(), c.Live.DB, func(tx *state.Tx) (state.Identity, error) { return tx.LoggedIn(sessionOf(r)) })
		if who.Name == "" || r.PathValue("folder") == "link" {
			c.signIn(w, http.StatusForbidden, false, err)
			return
		}
		c.Used()
		r.Body = http.MaxBytesReader(w, r.Body, 2<<20)
		switch v := (visit{r, w, who}); {
		case role != "" && !who.Has(role) && strings.HasSuffix(r.URL.Path, "/"):
			http.Redirect(w, r, "log", http.StatusSeeOther)
		case role != "" && !who.Has(role):
			render(w, http.StatusForbidden, "signin", page{Title: "Not for you", Who: who, Problem: "This page is for the role " + role + "."})
		case r.ParseForm() != nil:
			v.show("signin", page{Title: "Too long"}, errors.New("that is over the limit of 2 MiB; judge it with: claw policy eval"))
		default:
			next(v)
		}
	}
}
