package command

import (
	"strings"
	"testing"

	"github.com/workflowd/workflowd/job"
)

func TestEnvValuesAreExpandedOnce(t *testing.T) {
	t.Setenv("V", "old")
	t.Setenv("W", "inherited")
	t.Setenv("EMPTY", "")
	r, dir := newRunner(t), t.TempDir()
	for value, want := range map[string]string{
		"new:$V":                     "new:old",
		"${V}er/$W$EMPTY.":           "older/inherited.",
		"$$V $$$V $${V}":             "$V $old ${V}",
		"$1 $(id) $ 5$":              "$1 $(id) $ 5$",
		"$PWD":                       dir,
		"${WORKFLOWD_PARAM_DRY-RUN}": "$V",
	} {
		a := &attempt{data: job.Values{"dry-run": []byte(`"$V"`)}}
		got := a.printed(t, r, job.Command{Args: []string{"printenv", "V"}, Dir: dir, Env: map[string]string{"V": value, "W": "set"}})
		if got != want+"\n" {
			t.Errorf("%q became %q, want %q", value, got, want)
		}
	}
}

func TestAnEnvValueThatCannotBeExpandedFailsTheJob(t *testing.T) {
	t.Setenv("PGPASSWORD", "hunter2")
	t.Setenv("LARGE", strings.Repeat("x", 100_000))
	r := newRunner(t, "hunter2")
	for value, cause := range map[string]string{
		"a/$NO_SUCH":   "env V: $NO_SUCH is not set; for a dollar sign, write $$",
		"$SIBLING":     "cannot use what env itself sets",
		"$PGPASSWORD":  "keeps that variable to itself",
		"${HOME:-/}":   "is not $NAME or ${NAME}",
		"${HOME":       "has no }",
		"$LARGE$LARGE": "too large",
	} {
		_, err := new(attempt).run(t.Context(), r, job.Command{Shell: "true", Env: map[string]string{"V": value, "SIBLING": "x"}})
		wantPermanent(t, err, cause)
	}
}
