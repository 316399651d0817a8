package api

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/internal/testdb"
)

// signIn returns the Cookie header of a browser that has signed in.
func (r *rig) signIn(token string) string {
	r.t.Helper()
	cookie := must(http.ParseSetCookie(r.as("", "POST /login", "token="+token).want(http.StatusSeeOther).header.Get("Set-Cookie")))
	return cookie.Name + "=" + cookie.Value
}

func TestABrowserSignsInAndOut(t *testing.T) {
	r := newRig(t, testdb.SQLite(t), config.Config{}, quick("w"))
	paths := []string{"/", "/runs/7", "/workflows/a%2Fb", "/some/other/page"}
	for _, path := range paths {
		if p := r.as("", "GET "+path, "", "Accept", "text/html,*/*"); p.status != http.StatusUnauthorized || p.body != "<p>sign in" {
			t.Errorf("%s with no cookie: %d %s", path, p.status, p.body)
		}
	}
	set := r.as("", "POST /login", "token=+"+adminToken+"%0A").header.Get("Set-Cookie")
	if c := must(http.ParseSetCookie(set)); !c.HttpOnly || c.SameSite != http.SameSiteStrictMode || c.Secure || strings.Contains(set, adminToken) {
		t.Errorf("the cookie is %s", set)
	}
	r.as("", "POST /login", "token="+adminToken, "Sec-Fetch-Site", "cross-site").want(http.StatusForbidden)

	cookie := r.signIn(adminToken)
	for _, path := range paths {
		header := r.as("", "GET "+path, "", "Accept", "text/html", "Cookie", cookie).want(http.StatusOK, "the app").header
		policy := header.Get("Content-Security-Policy")
		if !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") || header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s has the headers %v", path, header)
		}
	}
	asset := r.as("", "GET /assets/app.js", "", "Cookie", cookie).want(http.StatusOK, "app()")
	r.as("", "GET /assets/app.js", "", "Cookie", cookie, "If-None-Match", asset.header.Get("ETag")).want(http.StatusNotModified)
	r.as("", "GET /assets/..%2Findex.html", "", "Cookie", cookie).want(http.StatusNotFound)
	r.as("", "POST /api/v1/workflows/w/runs", "", "Cookie", cookie, "Origin", r.url).want(http.StatusCreated, `"started_by":"admin"`)
	name, session, _ := strings.Cut(cookie, "=")
	r.as(session, "GET /api/v1/whoami", "").want(http.StatusUnauthorized)
	r.as("", "GET /api/v1/whoami", "", "Cookie", name+"=planted; "+cookie).want(http.StatusOK)

	// Another daemon on the host, even with the same admin token, neither takes this session nor overwrites it.
	neighbour := newRig(t, testdb.SQLite(t), config.Config{})
	otherName, _, _ := strings.Cut(neighbour.signIn(adminToken), "=")
	neighbour.as("", "GET /api/v1/whoami", "", "Cookie", cookie+"; "+otherName+"="+session).want(http.StatusUnauthorized)
	if otherName == name {
		t.Errorf("both cookies are named %s", name)
	}

	other := r.signIn(adminToken)
	if set := r.as("", "POST /logout", "", "Cookie", cookie).want(http.StatusSeeOther).header.Get("Set-Cookie"); !strings.Contains(set, "Max-Age=0") {
		t.Errorf("signing out sets %s", set)
	}
	r.as("", "GET /api/v1/whoami", "", "Cookie", cookie).want(http.StatusUnauthorized)
	r.as("", "GET /api/v1/whoami", "", "Cookie", other).want(http.StatusOK)
}

func TestSigningInLeadsOnlyToThisServersPages(t *testing.T) {
	r := newRig(t, testdb.SQLite(t), config.Config{})
	for _, c := range []struct{ token, next, referer, want string }{
		{adminToken, "/workflows/a%2Fb?tab=grid#x", "", "/workflows/a%2Fb?tab=grid#x"},
		{adminToken, "", r.url + "/runs/7?job=a", "/runs/7?job=a"},
		{adminToken, "", r.url + "/login?failed=1&next=%2Fruns%2F7", "/runs/7"},
		{adminToken, "", "http://example.invalid/runs/7", "/"},
		{adminToken, "//example.invalid", "", "/"},
		{adminToken, `/\example.invalid`, "", "/"},
		{adminToken, "/\t/example.invalid", "", "/"},
		{adminToken, "https://example.invalid/", "", "/"},
		{adminToken, "/logout", "", "/"},
		{"wrong", "", "", "/login?failed=1"},
		{"", "/runs/7", "", "/login?failed=1&next=%2Fruns%2F7"},
	} {
		form := url.Values{"token": {c.token}, "next": {c.next}}.Encode()
		header := r.as("", "POST /login", form, "Referer", c.referer).want(http.StatusSeeOther).header
		if header.Get("Location") != c.want || (header.Get("Set-Cookie") != "") != (c.token == adminToken) {
			t.Errorf("%+v: %v", c, header)
		}
	}
}
