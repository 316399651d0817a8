package configfile

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestASecretIsFoundFromTheConfigsFolder(t *testing.T) {
	c, err := load(t, "secrets:\n  A: {file: key, timeout: 1min, workflows: billing}\n")
	if a := c.Secrets["A"]; err != nil || !filepath.IsAbs(a.Dir) || a.File != "key" || a.Timeout != time.Minute || len(a.Workflows) != 1 {
		t.Errorf("got %+v, %v", a, err)
	}
}

func TestMistakesInSecretsAreNamedButNotQuoted(t *testing.T) {
	for entry, want := range map[string]string{
		"hunter2":                       `2: secret "A" must say where its value is kept`,
		"{value: hunter2}":              `unknown key "value"`,
		"{env: A, file: a}":             `2: secret "A" needs exactly one of env, file and command`,
		"{file: ~/key}":                 "file must have its path written out",
		"{env: $hunter2}":               "the bare name of a variable",
		"{command: echo hunter2}":       "runs with no shell",
		"{env: A, workflows: []}":       "workflows is empty",
		"\n    env: A\n    tenants:\n ": `4: secret "A": tenants is empty`,
	} {
		_, err := load(t, "secrets:\n  A: "+entry)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %s", entry, got)
		}
	}
}

func TestARouteWhoseFilterHasBeenEmptiedDoesNotMatchAll(t *testing.T) {
	for _, filter := range []string{"tenants:", "workflows: []", "events: ~"} {
		_, err := load(t, "alerts:\n  routes:\n    - webhook: https://example.com\n      "+filter)
		if got := fmt.Sprint(err); !strings.HasPrefix(got, "4: ") || !strings.Contains(got, "is empty; name at least one") {
			t.Errorf("%s: got %s", filter, got)
		}
	}
}

func TestACredentialNamesASecretThatIsDefined(t *testing.T) {
	const file = "url: https://example.com\noidc: {issuer: 'https://id.example.com', client_id: a, roles: [{group: g, role: operator}],\n" +
		"  client_secret: {secret: %s}}\nsecrets: {OIDC_SECRET: {env: A}}"
	if _, err := load(t, fmt.Sprintf(file, "OIDC_SECRET")); err != nil {
		t.Error(err)
	}
	_, err := load(t, fmt.Sprintf(file, "OIDC_SECRE"))
	if got := fmt.Sprint(err); !strings.HasPrefix(got, "3: ") || !strings.Contains(got, `"OIDC_SECRE", which is not among the config's secrets (did you mean "OIDC_SECRET"?)`) {
		t.Errorf("got %s", got)
	}
}
