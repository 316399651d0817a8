package inspect_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/internal/inspect"
	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/job"
)

func shell(script string) *job.Command { return &job.Command{Shell: script} }

// transcript gathers pieces by job and attempt.
type transcript map[string]string

func (tr transcript) add(p inspect.LogPiece) error {
	if p.Omitted > 0 {
		tr[fmt.Sprint(p.Job, "#", p.Attempt)] += fmt.Sprintf("<%d>", p.Omitted)
	}
	tr[fmt.Sprint(p.Job, "#", p.Attempt)] += p.Text
	if !utf8.ValidString(p.Text) {
		return fmt.Errorf("a character is split at %d", p.Offset)
	}
	return nil
}

func (r *rig) pages(q inspect.LogQuery) (tr transcript, pages int) {
	r.t.Helper()
	tr = transcript{}
	for more := true; more; pages++ {
		page := get(r.Logs(r.ctx, q)).of(r.t)
		for _, piece := range page.Pieces {
			must(r.t, tr.add(piece))
		}
		q.Cursor, more = page.Cursor, page.More
	}
	return tr, pages
}

func TestLogPagesKeepCharactersWholeAndSayWhatIsMissing(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db string) {
		r := newRig(t, db, config.Config{}, flow("w", job.Job{Name: "list", Func: emit("[1]")},
			job.Job{Name: "a", Uses: job.Noop, ForEach: "list"}, job.Job{Name: "a2", Uses: job.Noop}))
		id := r.run("w")
		write := func(name string, attempt, offset int, text string) {
			for i := range len(text) {
				r.exec("INSERT INTO logs VALUES (?, ?, ?, ?, ?)", id, name, attempt, offset+i, []byte{text[i]})
			}
		}
		write("a[0]", 1, 0, "é€😀€")
		write("a[0]", 1, 100, "end")
		write("a[0]", 2, 0, "again")
		write("a2", 1, 0, "other")

		got, pages := r.pages(inspect.LogQuery{RunID: id, MaxBytes: 1})
		equal(t, "the logs", got, "map[a2#1:other a[0]#1:é€😀€<88>end a[0]#2:again]")
		if pages < 4 {
			t.Errorf("they came in %d pages", pages)
		}
		got, _ = r.pages(inspect.LogQuery{RunID: id, Job: "a"})
		equal(t, "a job with its items", got, "map[a[0]#1:é€😀€<88>end a[0]#2:again]")
		got, _ = r.pages(inspect.LogQuery{RunID: id, Job: "a[0]", Attempt: 2})
		equal(t, "one attempt", got, "map[a[0]#2:again]")

		first := get(r.Logs(r.ctx, inspect.LogQuery{RunID: id, Job: "a[0]"})).of(t).Pieces[0]
		got = transcript{}
		must(t, r.Follow(r.ctx, inspect.LogQuery{RunID: id, Job: "a[0]", Cursor: first.Cursor}, got.add))
		equal(t, "what follows a cursor", got, "map[a[0]#1:<88>end a[0]#2:again]")

		get(r.Logs(r.ctx, inspect.LogQuery{RunID: id, Cursor: "nonsense"})).refused(t, inspect.ErrInvalid, "cursor")
		get(r.Logs(r.ctx, inspect.LogQuery{RunID: id, Job: "b"})).refused(t, inspect.ErrNotFound, `no job "b"`)
		get(r.Logs(r.ctx, inspect.LogQuery{RunID: 9})).refused(t, inspect.ErrNotFound, "no run 9")
	})
}

func TestFollowLosesNothingAcrossJobsAndAttempts(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db string) {
		// Job a prints its end, which is behind z's in the order of pages, only once z's has been heard.
		heard := t.TempDir() + "/heard"
		r := newRig(t, db, config.Config{}, flow("w",
			job.Job{Name: "a", Retry: job.RetryPolicy{Attempts: 2, Backoff: time.Millisecond}, Run: &job.Command{
				Shell: `printf start; until [ -e "$HEARD" ]; do sleep 0.02; done; printf end; [ $WORKFLOWD_ATTEMPT = 2 ]`, Env: map[string]string{"HEARD": heard},
			}},
			job.Job{Name: "z", Run: shell("printf z")}))
		id, got := r.start("w"), transcript{}
		must(t, r.Follow(r.ctx, inspect.LogQuery{RunID: id}, func(p inspect.LogPiece) error {
			if err := got.add(p); err != nil || got["a#1"] == "" || got["z#1"] == "" {
				return err
			}
			return os.WriteFile(heard, nil, 0o600)
		}))
		equal(t, "the logs", got, "map[a#1:startend a#2:startend z#1:z]")
	})
}

func TestALongLogIsAccountedForToTheByte(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db string) {
		r := newRig(t, db, config.Config{}, flow("w", job.Job{Name: "a", Run: shell("head -c 20000000 /dev/zero; printf end")}))
		var kept, omitted int64
		var last string
		must(t, r.EachLog(r.ctx, inspect.LogQuery{RunID: r.run("w")}, func(p inspect.LogPiece) error {
			kept, omitted, last = kept+int64(len(p.Text)), omitted+p.Omitted, p.Text
			if len(p.Text) > 1<<20+128<<10 {
				return fmt.Errorf("a piece has %d bytes", len(p.Text))
			}
			return nil
		}))
		equal(t, "the log", []any{kept + omitted, omitted > 0, strings.HasSuffix(last, "end")}, "[20000003 true true]")
	})
}
