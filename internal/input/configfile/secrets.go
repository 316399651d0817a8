package configfile

import (
	"maps"
	"slices"
	"strings"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/internal/basic/suggest"
	"github.com/workflowd/workflowd/internal/input/parse"
	"github.com/workflowd/workflowd/internal/input/yamlfile"
	"github.com/workflowd/workflowd/job"
)

// readSecrets quotes no text that stands where a source should, since that may be the value.
func readSecrets(c *config.Config, v value) {
	if !v.IsMapping() {
		v.Refusef("must be a mapping, as in {DB_PASSWORD: {env: PROD_DB_PASSWORD}}")
		return
	}
	c.Secrets = map[string]config.Secret{}
	for name, entry := range v.Entries() {
		v.At(entry).Fail(job.CheckName(name))
		var s config.Secret
		if entry = entry.Named("secret"); !entry.IsMapping() {
			entry.Refusef("must say where its value is kept, as in {env: NAME}, {file: PATH} or {command: [PROGRAM, ARGUMENT]}")
		} else if secretKeys.Read(&s, entry); s.Validate() != nil {
			entry.Refusef("%v", s.Validate())
		}
		entry.RefuseEmpty("workflows", "tenants")
		c.Secrets[name] = s
	}
}

var secretKeys = yamlfile.Keys[config.Secret]{
	"env":       func(s *config.Secret, v value) { s.Env = v.Text() },
	"file":      func(s *config.Secret, v value) { s.File = readPath(v) },
	"workflows": func(s *config.Secret, v value) { s.Workflows = v.Texts() },
	"tenants":   func(s *config.Secret, v value) { s.Tenants = v.Texts() },
	"timeout": func(s *config.Secret, v value) {
		s.Timeout = nonZero(v, parse.Duration, "leave it out for 15s")
	},
	"command": func(s *config.Secret, v value) {
		if s.Command = v.Texts(); v.IsScalar() && strings.ContainsAny(v.Text(), " \t\n") {
			v.Refusef("runs with no shell, so it must be a list of a program and its arguments, as in [vault, kv, get, PATH]")
		}
	},
}

var credentialKeys = yamlfile.Keys[config.Credential]{
	"secret": func(c *config.Credential, v value) {
		if c.Secret = v.Text(); c.Secret != "" {
			v.Mention()
		}
	},
}

// readCredential reads text, or {secret: NAME}.
func readCredential(v value) (c config.Credential) {
	if !v.IsMapping() {
		return config.Credential{Text: strings.TrimSpace(v.Text())}
	}
	if credentialKeys.Read(&c, v); c.Secret == "" {
		v.Refusef("must be text, or name a secret as in {secret: NAME}")
	}
	return c
}

// checkCredentials comes after all the keys, since a credential may name a secret from further down.
func checkCredentials(c *config.Config, report *yamlfile.Report) {
	for _, v := range report.Mentions() {
		if _, defined := c.Secrets[v.Text()]; !defined && !job.IsVariableName(v.Text()) {
			// It may be the credential itself, typed in the wrong place.
			v.Refusef("must be the name of one of the config's secrets")
		} else if !defined {
			v.Refusef("names %.200q, which is not among the config's secrets%s", v.Text(), suggest.Hint(v.Text(), slices.Sorted(maps.Keys(c.Secrets))))
		}
	}
}
