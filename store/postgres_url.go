package store

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// ErrBadURL is the error of a PostgreSQL URL that cannot be read.
var ErrBadURL = errors.New("the PostgreSQL URL is not valid")

// beforeParameters matches a URL, without its scheme, up to its first parameter's value.
var beforeParameters = regexp.MustCompile(`^[^/?]*/[^/?@]*\?[a-z_]+=`)

// parsePostgres keeps the URL out of its errors. It refuses a stray @, which
// would put part of a password where errors do show it: in the host's name or
// the database's.
func parsePostgres(url string) (*pgx.ConnConfig, error) {
	_, rest, _ := strings.Cut(url, "://")
	head := rest
	if found := beforeParameters.FindString(rest); found != "" {
		head = found
	}
	if at := strings.LastIndex(head, "@"); at >= 0 && strings.ContainsAny(head[:at], "@/?#") {
		return nil, fmt.Errorf("%w: in a user name or password, write @ as %%40, / as %%2F, ? as %%3F and # as %%23", ErrBadURL)
	}
	url = "postgres://" + rest
	config, err := pgx.ParseConfig(url)
	if err == nil {
		if implied := impliedParameters(config); implied != "" {
			url = withParameters(url, implied)
			config, err = pgx.ParseConfig(url)
		}
	}
	if err != nil {
		return nil, unreadable(url)
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
		if slices.ContainsFunc(config.Fallbacks, func(f *pgconn.FallbackConfig) bool { return f.Host != config.Host || f.Port != config.Port }) {
			// A host that is silent must leave time to renew a lease at the next.
			config.ConnectTimeout = 2 * time.Second
		}
	}
	if err := applyLibpqParameters(&config.Config); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadURL, err)
	}
	return config, nil
}

func withParameters(url, parameters string) string {
	if !strings.Contains(url, "?") {
		return url + "?" + parameters
	}
	return strings.TrimSuffix(url, "&") + "&" + parameters
}

var parameterName = regexp.MustCompile(`^[a-z_]+=`)

// unreadable names the parameter without which a URL can be read, if there is one.
// The driver's own error may quote a password.
func unreadable(url string) error {
	base, query, _ := strings.Cut(url, "?")
	parameters := strings.Split(query, "&")
	for i, parameter := range slices.Backward(parameters) {
		others := strings.Join(slices.Delete(slices.Clone(parameters), i, i+1), "&")
		name := parameterName.FindString(parameter)
		if _, err := pgx.ParseConfig(base + "?" + others); err == nil && name != "" {
			return fmt.Errorf("%w: check the value of %s, and any file that it names", ErrBadURL, strings.TrimSuffix(name, "="))
		}
	}
	return fmt.Errorf("%w: check its form, postgres://user:password@host:port/database?sslmode=..., "+
		"the files that it names, and that a %% in the password is written %%25", ErrBadURL)
}

// Password returns the password with which db would be opened, if it has one.
func Password(db string) string {
	if config, err := parsePostgres(db); IsPostgres(db) && err == nil {
		return config.Password
	}
	return ""
}
