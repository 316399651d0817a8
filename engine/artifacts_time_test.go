package engine_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/job"
)

func TestWaitingForFilesDoesNotCountAgainstATimeout(t *testing.T) {
	t.Parallel()
	const timeout = 500 * time.Millisecond
	r := startRig(t, storing(t, testdb.SQLite(t)), flow("w", leaving("make", "echo one > a"), step("read<-make", describeInputs, job.Timeout(timeout))))
	id := r.succeeds("w")
	// A pipe in the object's place makes the store as slow as the test likes.
	object := r.objects()[0]
	must(t, os.Remove(object))
	must(t, syscall.Mkfifo(object, 0o600))
	_, err := r.Retry(r.ctx, id, "read")
	must(t, err)
	pipe, err := os.OpenFile(object, os.O_WRONLY, 0)
	must(t, err)
	defer pipe.Close()
	<-time.After(timeout + timeout/5)
	_, err = pipe.WriteString("one\n")
	must(t, err)
	r.finish(id, job.Succeeded, "")
}

func TestStoringFilesOutlastsAFailingDatabase(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLatch()
		leave := func(ctx context.Context) (json.RawMessage, error) {
			dir, err := job.ArtifactsOut(ctx)
			if err != nil {
				return nil, err
			}
			if err := os.WriteFile(filepath.Join(dir, "a"), []byte("one"), 0o600); err != nil {
				return nil, err
			}
			return l.body(ctx)
		}
		options := storing(t, testdb.SQLite(t))
		options.InProcess = true
		r := startRig(t, options, flow("w", step("make", leave), step("read<-make", describeInputs)))
		id := r.start("w")
		l.enter(t)
		mend := r.FailCommits()
		l.open()
		// By the second refusal, any write of the job's has been given up at least once.
		for range 2 {
			_, err := r.StartRun(r.ctx, "w", engine.StartOptions{})
			refused(t, err, engine.ErrUnavailable, "a test")
		}
		mend()
		r.finish(id, job.Succeeded, "make=succeeded read=succeeded")
		r.wantRead(id, "read", "make/a 600 3 one")
	})
}
