package configfile

import (
	"net/textproto"
	"regexp"
	"strings"
	"unicode"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/internal/input/yamlfile"
)

var headerName = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")

// alertKeys quote no value in a message, since any may be a secret.
var alertKeys = yamlfile.Keys[config.Alerts]{
	"webhook": func(a *config.Alerts, v value) {
		hook := readCredential(v)
		if a.Webhook, a.WebhookSecret = hook.Text, hook.Secret; hook.Text != "" && !config.IsWebURL(hook.Text) {
			v.Refusef("must be an http or https URL")
		}
	},
	"headers": func(a *config.Alerts, v value) {
		for name, header := range readHeaders(v) {
			if header.Secret == "" {
				a.Headers = with(a.Headers, name, header.Text)
			} else {
				a.HeaderSecrets = with(a.HeaderSecrets, name, header.Secret)
			}
		}
	},
	"smtp": func(a *config.Alerts, v value) {
		readPrivately(smtpKeys, &a.SMTP, v, "{host: mail.example.com, from: flows@example.com}")
	},
	"routes": func(a *config.Alerts, v value) {
		for item := range v.Items() {
			var r config.Route
			readPrivately(routeKeys, &r, item, "{events: [run_failed], slack: URL}")
			item.RefuseEmpty("events", "workflows", "tenants")
			a.Routes = append(a.Routes, r)
		}
	},
}

var tlsModes = []config.MailTLS{config.StartTLS, config.ImplicitTLS, config.NoTLS}

var smtpKeys = yamlfile.Keys[config.SMTP]{
	"host":     func(s *config.SMTP, v value) { s.Host = strings.TrimSpace(v.Text()) },
	"port":     func(s *config.SMTP, v value) { s.Port = v.Positive() },
	"from":     func(s *config.SMTP, v value) { s.From = v.Text() },
	"username": func(s *config.SMTP, v value) { s.Username = v.Text() },
	"password": func(s *config.SMTP, v value) { s.Password = readCredential(v) },
	"tls":      func(s *config.SMTP, v value) { s.TLS = yamlfile.Keyword(v, tlsModes...) },
}

var routeKeys = yamlfile.Keys[config.Route]{
	"events": func(r *config.Route, v value) {
		for item := range v.Items() {
			r.Events = append(r.Events, yamlfile.Keyword(item, config.Events()...))
		}
	},
	"workflows":     func(r *config.Route, v value) { r.Workflows = v.Texts() },
	"tenants":       func(r *config.Route, v value) { r.Tenants = v.Texts() },
	"webhook":       func(r *config.Route, v value) { r.Webhook = readCredential(v) },
	"headers":       func(r *config.Route, v value) { r.Headers = readHeaders(v) },
	"slack":         func(r *config.Route, v value) { r.Slack = readCredential(v) },
	"teams":         func(r *config.Route, v value) { r.Teams = readCredential(v) },
	"google_chat":   func(r *config.Route, v value) { r.GoogleChat = readCredential(v) },
	"pagerduty":     func(r *config.Route, v value) { r.PagerDuty = readCredential(v) },
	"pagerduty_url": func(r *config.Route, v value) { r.PagerDutyURL = strings.TrimSpace(v.Text()) },
	"email":         func(r *config.Route, v value) { r.Email = v.Texts() },
}

// readPrivately is [yamlfile.Keys.Read], but quotes nothing that may be a misplaced credential.
func readPrivately[T any](keys yamlfile.Keys[T], into *T, v value, example string) {
	if !v.IsMapping() {
		v.Refusef("must be a mapping, as in %s", example)
		return
	}
	for key, entry := range v.Entries() {
		if strings.Contains(key, ":") {
			v.At(entry).Refusef("has a key that runs into its value; put a space after the colon, as in %s", example)
			return
		}
	}
	keys.Read(into, v)
}

func with(m map[string]string, key, value string) map[string]string {
	if m == nil {
		m = map[string]string{}
	}
	m[key] = value
	return m
}

func readAlerts(c *config.Config, v value) {
	readPrivately(alertKeys, &c.Alerts, v, "{webhook: URL}")
	if top, exists := c.Alerts.TopRoute(); !exists && len(top.Headers) > 0 {
		v.Refusef("has headers but no webhook to send them to")
	}
}

// checkAlerts follows the reading of a whole config that had no problem, since a route may
// name a secret from further down.
func checkAlerts(c *config.Config, file value) {
	v, _ := file.Field("alerts")
	if top, exists := c.Alerts.TopRoute(); exists {
		v.Fail(top.Check(c))
	}
	if smtp, found := v.Field("smtp"); found && !smtp.IsNull() {
		smtp.Fail(c.Alerts.SMTP.Check(c.Secrets))
	}
	if routes, found := v.Field("routes"); found && !routes.IsNull() {
		unchecked := c.Alerts.Routes
		for item := range routes.Items() {
			item.Fail(unchecked[0].Check(c))
			unchecked = unchecked[1:]
		}
	}
}

func readHeaders(v value) map[string]config.Credential {
	if !v.IsMapping() {
		v.Refusef("must be a mapping of names to values")
		return nil
	}
	headers, seen := map[string]config.Credential{}, map[string]bool{}
	for name, entry := range v.Entries() {
		headers[name] = readCredential(entry)
		canonical := textproto.CanonicalMIMEHeaderKey(name)
		switch {
		case !headerName.MatchString(name):
			v.At(entry).Refusef("has a name that HTTP does not allow; write each header as Name: value")
		case seen[canonical]:
			entry.Refusef("is repeated in another letter case")
		case strings.ContainsFunc(headers[name].Text, unicode.IsControl):
			entry.Refusef("must be one line of text")
		}
		seen[canonical] = true
	}
	return headers
}
