package api

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/workflowd/workflowd/internal/serve/auth"
)

// cookieName has the port in it, because a browser keeps one set of cookies for all the ports of a host.
func cookieName(r *http.Request) string {
	return "workflowd_session_" + (&url.URL{Host: r.Host}).Port()
}

// setCookie deletes the cookie if seconds is negative.
func setCookie(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxHeader)
	id, err := s.tokens.Check(r.Context(), strings.TrimSpace(r.PostFormValue("token")))
	next := cmp.Or(localPage(r.FormValue("next")), cameFrom(r), "/")
	switch {
	case errors.Is(err, auth.ErrRefused) && next == "/":
		next = "/login?failed=1"
	case errors.Is(err, auth.ErrRefused):
		next = "/login?failed=1&next=" + url.QueryEscape(next)
	case err != nil:
		writeProblem(w, s.explain(r.Context(), err))
		return
	default:
		setCookie(w, r, s.tokens.NewSession(id, r.Host), int(auth.SessionLife.Seconds()))
	}
	redirect(w, next)
}

func (s *Server) signOut(w http.ResponseWriter, r *http.Request) {
	s.tokens.EndSession(caller(r.Context()))
	setCookie(w, r, "", -1)
	redirect(w, "/login")
}

// redirect leaves the path as it is, where [http.Redirect] would clean it after it was checked.
func redirect(w http.ResponseWriter, to string) {
	w.Header().Set("Location", to)
	w.WriteHeader(http.StatusSeeOther)
}

// cameFrom returns the page that the login form stood in for, or "".
func cameFrom(r *http.Request) string {
	from, err := url.Parse(r.Referer())
	if err != nil || from.Host != r.Host {
		return ""
	}
	return cmp.Or(localPage(from.RequestURI()), localPage(from.Query().Get("next")))
}

// localPage returns target if it is a page of this server to go to after signing in, and else "".
func localPage(target string) string {
	u, err := url.Parse(target)
	// A browser reads a backslash as a slash, and two slashes as the start of a host.
	if err != nil || !strings.HasPrefix(target, "/") || strings.HasPrefix(target, "//") || strings.Contains(target, `\`) {
		return ""
	}
	if page := path.Clean(u.Path); page == "/login" || page == "/logout" {
		return ""
	}
	return u.String()
}
