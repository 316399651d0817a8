package api

import (
	"context"
	"errors"
	"net/http"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/internal/inspect"
	"github.com/workflowd/workflowd/internal/serve/auth"
)

// access is what a route asks of its caller. The zero value admits nobody.
type access struct {
	public bool
	role   auth.Role
	// confinable admits a token that is confined to a tenant. The gate checks the
	// tenant of a run named {id} and a workflow named {name} in the path.
	confinable bool
	// page answers a browser that has not signed in with the login page.
	page bool
	// held stays open, so it is not bound by workTimeout.
	held bool
}

var (
	anyone    = access{public: true}
	readers   = access{role: auth.ReadOnly, confinable: true}
	listeners = access{role: auth.ReadOnly, confinable: true, held: true}
	browsers  = access{role: auth.ReadOnly, confinable: true, page: true}
	operators = access{role: auth.Operator, confinable: true}
	// overseers see the whole cluster.
	overseers = access{role: auth.ReadOnly}
	admins    = access{role: auth.Admin}
)

type callerKey struct{}

// caller returns who is behind a request that has passed the gate.
func caller(ctx context.Context) auth.Identity { return ctx.Value(callerKey{}).(auth.Identity) }

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

var safeHeaders = http.Header{
	"Content-Security-Policy":      {contentPolicy},
	"X-Content-Type-Options":       {"nosniff"},
	"X-Frame-Options":              {"DENY"},
	"Referrer-Policy":              {"same-origin"},
	"Cross-Origin-Resource-Policy": {"same-origin"},
	"Cache-Control":                {"no-store"},
}

// ServeHTTP is the gate. It asks for a token before it says whether a route exists.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer s.contain(w, r)
	for name, values := range safeHeaders {
		w.Header()[name] = values
	}
	if s.conns.crowded() {
		w.Header().Set("Connection", "close")
	}
	if s.origins.Check(r) != nil {
		writeProblem(w, problem(http.StatusForbidden, "a page from another origin may change nothing here"))
		return
	}
	next, needs := s.route(r)
	if needs.public {
		next.ServeHTTP(w, r)
		return
	}
	id, err := s.identify(r)
	switch {
	case errors.Is(err, auth.ErrRefused) && needs.page && wantsPage(r):
		s.askToSignIn(w)
		return
	case err == nil:
		err = needs.admit(id)
	}
	if err != nil {
		writeProblem(w, s.explain(r.Context(), err))
		return
	}
	ctx := context.WithValue(r.Context(), callerKey{}, id)
	if r.Method != http.MethodGet {
		ctx = engine.WithActor(ctx, id.Name)
	}
	if needs.held {
		// A stream sets a deadline for each write. These are for a wait's answer, and for what remains at the end.
		control := http.NewResponseController(w)
		_ = control.SetWriteDeadline(time.Now().Add(longestWait + workTimeout + sendTimeout))
		defer func() { _ = control.SetWriteDeadline(time.Now().Add(sendTimeout)) }()
	} else {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, workTimeout)
		defer cancel()
	}
	next.ServeHTTP(w, r.WithContext(ctx))
}

func (s *Server) contain(w http.ResponseWriter, r *http.Request) {
	switch cause := recover(); cause {
	case nil:
	case http.ErrAbortHandler:
		panic(cause)
	default:
		s.options.Logger.Error("a request panicked", "path", r.URL.EscapedPath(), "cause", cause, "stack", string(debug.Stack()))
		writeProblem(w, problem(http.StatusInternalServerError, seeTheLog))
	}
}

// route returns what answers a request, and the access that it needs.
func (s *Server) route(r *http.Request) (http.Handler, access) {
	if _, pattern := s.mux.Handler(r); pattern != "" {
		return s.mux, s.routes[pattern]
	}
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		if _, pattern := s.mux.Handler(&http.Request{Method: method, Host: r.Host, URL: r.URL}); pattern != "" {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 && s.isPage(r) {
		return http.HandlerFunc(s.serveApp), browsers
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(allowed) == 0 {
			writeProblem(w, problem(http.StatusNotFound, "there is no route %s; %s lists them", r.URL.EscapedPath(), openAPIPath))
			return
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		writeProblem(w, problem(http.StatusMethodNotAllowed, "%s takes %s, not %s", r.URL.EscapedPath(), strings.Join(allowed, " or "), r.Method))
	}), readers
}

// identify goes by the Authorization header if it has a token, and else by the cookie.
func (s *Server) identify(r *http.Request) (auth.Identity, error) {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return s.tokens.Check(r.Context(), strings.TrimSpace(token))
	}
	// Another port of the host can plant a cookie of the same name, so try each.
	err := errNoToken
	for _, cookie := range r.CookiesNamed(cookieName(r)) {
		var id auth.Identity
		if id, err = s.tokens.CheckSession(r.Context(), cookie.Value, r.Host); err == nil {
			return id, nil
		}
	}
	return auth.Identity{}, err
}

var errNoToken error = noToken{}

type noToken struct{}

func (noToken) Error() string {
	return "this needs a token: send the header Authorization: Bearer TOKEN"
}
func (noToken) Unwrap() error { return auth.ErrRefused }

func (a access) admit(id auth.Identity) error {
	switch {
	case a.role == auth.Admin && id.Role != auth.Admin:
		return problem(http.StatusForbidden, "only the admin token, sent in the Authorization header, manages tokens")
	case !id.Role.Covers(a.role):
		return problem(http.StatusForbidden, "the token %q is %s, and this needs the role %s", id.Name, id.Role, a.role)
	case id.Tenant != "" && !a.confinable:
		return problem(http.StatusForbidden, "the token %q is confined to the tenant %q, and this covers every tenant", id.Name, id.Tenant)
	}
	return nil
}

// handle adds a route.
func (s *Server) handle(pattern string, needs access, handler http.HandlerFunc) {
	s.routes[pattern] = needs
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if !needs.public {
			if err := s.checkSubject(r); err != nil {
				writeProblem(w, s.explain(r.Context(), err))
				return
			}
		}
		handler(w, r)
	})
}

// checkSubject makes another tenant's run or workflow look just like one that is not there.
func (s *Server) checkSubject(r *http.Request) error {
	ctx := r.Context()
	id := caller(ctx)
	if id.Tenant == "" {
		return nil
	}
	if text := r.PathValue("id"); text != "" {
		runID, _ := strconv.ParseInt(text, 10, 64) // What is no number gives the id of no run.
		return s.checkRun(ctx, runID)
	}
	name := r.PathValue("name")
	if name == "" {
		return nil
	}
	// A change goes by the workflow that the scheduler would run, and a read by the one that would be shown.
	lookUp := s.scheduler.Graph
	if r.Method != http.MethodPost {
		lookUp = s.inspector.Graph
	}
	g, err := lookUp(ctx, name)
	if absent(err) || err == nil && !id.Sees(g.Tenant) {
		return problem(http.StatusNotFound, "there is no workflow named %q", name)
	}
	return err
}

func (s *Server) checkRun(ctx context.Context, runID int64) error {
	run, err := s.scheduler.GetRun(ctx, runID)
	if absent(err) || err == nil && !caller(ctx).Sees(run.Tenant) {
		return problem(http.StatusNotFound, "there is no run %d", runID)
	}
	return err
}

func absent(err error) bool {
	return errors.Is(err, engine.ErrNotFound) || errors.Is(err, inspect.ErrNotFound)
}

// tenantFilter returns the tenant to filter a list by: the caller's own if it is
// confined, and else the one that it asked for.
func tenantFilter(ctx context.Context, asked string) (string, error) {
	switch id := caller(ctx); {
	case id.Tenant == "":
		return asked, nil
	case asked == "" || asked == id.Tenant:
		return id.Tenant, nil
	default:
		return "", problem(http.StatusForbidden, "the token %q is confined to the tenant %q", id.Name, id.Tenant)
	}
}
