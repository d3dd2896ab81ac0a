package console

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"maps"
	"net/http"
	"time"
)

const linkLife, sessionLife = 5 * time.Minute, 12 * time.Hour

// A session is a secret folder in the URL, and a cookie for that folder alone. A
// cookie for all of it would also go to an agent's server on another local port.
type session struct {
	cookie string
	ends   time.Time
}

const cookieName = "claw"

// NewLink returns the path of a link that signs one browser in, once.
func (c *Console) NewLink() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.links, func(_ string, ends time.Time) bool { return time.Now().After(ends) })
	maps.DeleteFunc(c.sessions, func(_ string, s session) bool { return time.Now().After(s.ends) })
	code := rand.Text()
	c.links[code] = time.Now().Add(linkLife)
	return "/console/?code=" + code
}

// enter signs in by a link. Without one, its script finds the session that the browser has.
func (c *Console) enter(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	ends, folder, s := c.links[r.URL.Query().Get("code")], rand.Text(), session{rand.Text(), time.Now().Add(sessionLife)}
	delete(c.links, r.URL.Query().Get("code"))
	valid := time.Now().Before(ends)
	if valid {
		c.sessions[folder] = s
	}
	c.mu.Unlock()
	if !valid {
		render(w, http.StatusOK, "signin", page{Title: "Sign in", Resume: true})
		return
	}
	//nolint:gosec // it is served over plain HTTP on loopback
	http.SetCookie(w, &http.Cookie{Name: cookieName, Value: s.cookie, Path: "/console/" + folder + "/", Expires: s.ends, HttpOnly: true, SameSite: http.SameSiteLaxMode})
	http.Redirect(w, r, "/console/"+folder+"/", http.StatusSeeOther)
}

func (c *Console) signedIn(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		s := c.sessions[r.PathValue("folder")]
		c.mu.Unlock()
		cookie, err := r.Cookie(cookieName)
		if err != nil || time.Now().After(s.ends) || subtle.ConstantTimeCompare([]byte(cookie.Value), []byte(s.cookie)) != 1 {
			render(w, http.StatusForbidden, "signin", page{Title: "Sign in"})
			return
		}
		c.Used()
		r.Body = http.MaxBytesReader(w, r.Body, 2<<20)
		if r.ParseForm() != nil {
			show(w, "signin", page{Title: "Too long"}, errors.New("that is over the limit of 2 MiB; judge it with: claw policy eval"))
			return
		}
		next(w, r)
	}
}
