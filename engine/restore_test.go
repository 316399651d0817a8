package engine_test

import (
	"context"
	"encoding/json"
	"maps"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/job"
)

func TestRunsThatAreMadeAgainAfterARestoreKeepTheirKeys(t *testing.T) {
	var mu sync.Mutex
	var keys map[string]string
	note := func(ctx context.Context) (json.RawMessage, error) {
		mu.Lock()
		defer mu.Unlock()
		info := job.InfoFrom(ctx)
		keys[info.IdempotencyKey] = info.Workflow
		return nil, nil
	}
	slot := time.Now().Add(time.Hour).Truncate(time.Second)
	nightly, follower, past := flow("nightly", step("a", note), step("call", nil, child("inner"))), flow("follower", step("a", note)), flow("past", step("a", note))
	nightly.Schedules, follower.Schedules = []job.Schedule{{At: slot}}, []job.Schedule{{After: "nightly"}}
	past.Schedules = []job.Schedule{{Cron: "0 0 1 1 *"}}
	workflows := []*job.Workflow{nightly, follower, past, flow("inner", step("a", note)), flow("keyed", step("a", note))}
	play := func(r *rig) map[string]string {
		keys = map[string]string{}
		_, err := r.Run(r.ctx, "keyed", engine.StartOptions{Key: "invoice 7"})
		must(t, err)
		newYear := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
		_, err = r.Backfill(r.ctx, "past", engine.BackfillOptions{From: newYear, To: newYear})
		must(t, err)
		r.advance(time.Hour)
		r.awaitEvents(5, func(e engine.Event) bool { return e.Kind == engine.RunEnded })
		must(t, r.Shutdown(r.ctx))
		return keys
	}

	r, backup := startRig(t, on(testdb.SQLite(t)), workflows...), filepath.Join(t.TempDir(), "backup.db")
	must(t, r.Reader().Backup(r.ctx, backup))
	before := play(r)
	equal(t, "the number of keys", len(before), 5)
	equal(t, "the keys after the restore", play(startRig(t, on(backup), workflows...)), before)
	maps.Copy(before, play(startRig(t, on(testdb.SQLite(t)), workflows...)))
	equal(t, "the number with another database's", len(before), 10)
}

func TestAFailedSlotThatIsFilledAgainHasNewKeys(t *testing.T) {
	ran := &calls{}
	w := flow("w", step("a", ran.wrap(succeed)), step("b<-a", fail))
	w.Schedules = []job.Schedule{{Cron: "0 0 1 1 *"}}
	r, newYear := startRig(t, on(testdb.SQLite(t)), w), time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	for range 2 {
		slots, err := r.Backfill(r.ctx, "w", engine.BackfillOptions{From: newYear, To: newYear})
		must(t, err)
		r.finish(slots[0].RunID, job.Failed, "")
	}
	equal(t, "that the key was kept", ran.of("a")[0].IdempotencyKey == ran.of("a")[1].IdempotencyKey, false)
}
