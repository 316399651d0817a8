package api

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"time"
)

// loginAssets are the assets that the login page needs, as patterns of [fs.Glob].
var loginAssets = []string{"assets/login.*", "assets/base.css", "assets/icon.svg"}

func (s *Server) addPages() {
	for _, path := range []string{"/{$}", "/workflows", "/workflows/", "/runs", "/runs/"} {
		s.handle("GET "+path, browsers, s.serveApp)
	}
	s.handle("GET /assets/", readers, func(w http.ResponseWriter, r *http.Request) { s.serveFile(w, r, r.URL.Path[1:]) })
	for _, pattern := range loginAssets {
		names, _ := fs.Glob(s.options.UI, pattern) // It fails only for a malformed pattern.
		for _, name := range names {
			s.handle("GET /"+name, anyone, func(w http.ResponseWriter, r *http.Request) { s.serveFile(w, r, name) })
		}
	}
	s.handle("GET /login", anyone, func(w http.ResponseWriter, r *http.Request) { s.serveFile(w, r, "login.html") })
	s.handle("POST /login", anyone, s.signIn)
	s.handle("POST /logout", browsers, s.signOut)
}

func wantsPage(r *http.Request) bool { return strings.Contains(r.Header.Get("Accept"), "text/html") }

// isPage reports whether a request that has no route is for the app, which has its own.
func (s *Server) isPage(r *http.Request) bool {
	return s.options.UI != nil && r.Method == http.MethodGet && wantsPage(r) && !strings.HasPrefix(r.URL.Path, "/api/")
}

func (s *Server) serveApp(w http.ResponseWriter, r *http.Request) { s.serveFile(w, r, "index.html") }

// serveFile lets a browser keep a file, but has it ask each time, so the token is still checked.
func (s *Server) serveFile(w http.ResponseWriter, r *http.Request, name string) {
	content, err := fs.ReadFile(s.options.UI, name)
	if err != nil {
		writeProblem(w, problem(http.StatusNotFound, "there is no file %s", r.URL.EscapedPath()))
		return
	}
	w.Header().Set("Cache-Control", "private, no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%.16x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

// askToSignIn shows the login page in place of another, whose address the browser keeps.
func (s *Server) askToSignIn(w http.ResponseWriter) {
	page, _ := fs.ReadFile(s.options.UI, "login.html") // Without it the status still says enough.
	writeHead(w, http.StatusUnauthorized, "text/html; charset=utf-8")
	_, _ = w.Write(page) // It fails only if the client has gone.
}
