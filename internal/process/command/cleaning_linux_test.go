package command

import (
	"errors"
	"testing"

	"github.com/workflowd/workflowd/job"
)

func TestACleanedTemporaryFolderLosesNoOutputSilently(t *testing.T) {
	const write = `echo 1 >"$WORKFLOWD_OUTPUT"; `
	cleaners := []string{`rm -r "$TMPDIR"/*`, `find "$TMPDIR" -type f -delete`, `rm "$TMPDIR"/*/*.json`, `mv "${WORKFLOWD_OUTPUT%/*}" "$(mktemp -d)"`}
	t.Setenv("TMPDIR", t.TempDir())
	r := newRunner(t)
	run := func(script string) (string, error) {
		output, err := new(attempt).run(t.Context(), r, job.Command{Shell: script, Dir: t.TempDir()})
		return string(output), err
	}
	for _, clean := range cleaners {
		for _, script := range []string{write + clean, `echo 1 >o; mv o "$WORKFLOWD_OUTPUT"; ` + clean, clean + `; cat "$WORKFLOWD_INPUTS"`} {
			_, err := run(script)
			if _, advised := errors.AsType[*job.RetryError](err); advised {
				t.Errorf("%s would not be retried as usual", script)
			}
			wantError(t, err, "removed from TMPDIR")
		}
		if output, err := run(clean); output != "" || err != nil {
			t.Errorf("%s has no output, and gave %q, %v", clean, output, err)
		}
	}
	_, err := run("set +e; " + cleaners[0] + "; " + write + "true")
	wantError(t, err, "is lost")
	for script, want := range map[string]string{cleaners[1] + "; " + write: "1", write + `rm "$WORKFLOWD_OUTPUT"`: "", "set -C; " + write: "1"} {
		if output, err := run(script); output != want || err != nil {
			t.Errorf("%s gave %q, %v", script, output, err)
		}
	}
}
