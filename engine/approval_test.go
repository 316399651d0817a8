package engine_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/job"
)

func (r *rig) answer(id int64, who, data string, groups ...string) error {
	_, err := r.Signal(engine.WithActor(r.ctx, who, groups...), id, "go", json.RawMessage(data))
	return err
}

func TestARejectionSkipsOrFailsTheJobWithWhoAndWhy(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db string) {
		r := startRig(t, on(db), flow("skips", step("ask", nil, signal("go")), step("send<-ask", succeed)),
			flow("fails", step("ask", nil, signal("go"), job.OnReject(job.RejectFail), job.Retry(3)), step("send<-ask", succeed)))
		reject := func(id int64) error {
			_, err := r.Reject(engine.WithActor(r.ctx, "ada"), id, "go", "wrong totals")
			return err
		}
		id := r.start("skips")
		must(t, reject(id))
		r.finish(id, job.Succeeded, "ask=skipped send=skipped")
		equal(t, "the cause", r.results(id)["ask"].Error, "rejected by ada: wrong totals")
		must(t, reject(id))
		refused(t, r.answer(id, "bob", ""), engine.ErrConflict, "ada has already rejected")
		equal(t, "the audit", column[string](r, "SELECT actor || ' ' || action || ' ' || detail FROM audit"), []string{"ada reject go: wrong totals"})

		id = r.start("fails")
		must(t, reject(id))
		r.finish(id, job.Failed, "ask=failed send=upstream_failed")
		r.retry(id, "")
		must(t, r.answer(id, "bob", ""))
		refused(t, reject(id), engine.ErrConflict, "bob has already sent")
		r.finish(id, job.Succeeded, "ask=succeeded send=succeeded")
	})
}

func TestDataThatSaysNoNeverApproves(t *testing.T) {
	r := startRig(t, on(testdb.SQLite(t)), flow("w", step("ask", nil, signal("go"))))
	for data, want := range map[string]string{
		`{"approved": false}`: "rejected by ada", `{"Approved": "No", "note": "late"}`: "rejected by ada: late", `{"approved": 0}`: "rejected by ada",
		`{"approved": "false", "reason": "wrong"}`: "rejected by ada: wrong",
		`{"approved": true}`:                       "", `{"approved": "yes"}`: "", `{"approved": [1, 2]}`: "", `{"ok": false}`: "", `false`: "",
	} {
		id := r.start("w")
		must(t, r.answer(id, "ada", data))
		r.finish(id, job.Succeeded, "")
		equal(t, "the cause after "+data, r.results(id)["ask"].Error, want)
	}
	id := r.start("w")
	for _, data := range []string{`{"approved": "flase"}`, `{"approved": null}`, `{"approved": ""}`} {
		refused(t, r.answer(id, "ada", data), engine.ErrInvalid, "neither true nor false")
	}
}

func TestARetryAboveASignalJobDiscardsItsSignal(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db string) {
		report := newLatch()
		failAtFirst := func(ctx context.Context) (json.RawMessage, error) {
			_, _ = report.body(ctx)
			return failOnce(ctx)
		}
		r := startRig(t, on(db), flow("w", step("report", failAtFirst), step("tidy<-report", succeed), step("ask<-tidy", nil, signal("go"))))
		ids := map[string]int64{"": r.start("w"), "report": r.start("w")}
		for _, id := range ids {
			must(t, r.answer(id, "ada", `"unseen"`))
		}
		report.open()
		for from, id := range ids {
			r.finish(id, job.Failed, "")
			r.retry(id, from)
			r.await(engine.JobWaiting, id, "ask")
			must(t, r.answer(id, "bob", `"seen"`))
			r.finish(id, job.Succeeded, "")
			equal(t, "the output", string(r.results(id)["ask"].Output), `"seen"`)
		}
	})
}

func TestOnlyApproversAnswerAndOnlyWhileTheJobWaits(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db string) {
		report := newLatch()
		r := startRig(t, on(db), flow("w", step("report", report.body), step("ask<-report", nil, signal("go"), job.Approvers("ada", "finance"))))
		id := r.start("w")
		refused(t, r.answer(id, "ada", ""), engine.ErrConflict, "is not waiting")
		report.open()
		r.await(engine.JobWaiting, id, "ask")
		refused(t, r.answer(id, "eve", "", "sales"), engine.ErrForbidden, "its approvers are ada, finance")
		_, err := r.Reject(r.ctx, id, "go", "")
		refused(t, err, engine.ErrForbidden, "program may not")
		must(t, r.answer(id, "bob", "", "finance"))
		r.finish(id, job.Succeeded, "")
	})
}

func TestABareNoRejectsOnlyAJobThatAsksSomeone(t *testing.T) {
	r := startRig(t, on(testdb.SQLite(t)), flow("w", job.Job{Name: "asks", Signal: "ship", Prompt: "Ship it?"}, job.Job{Name: "reads", Signal: "flag"}))
	id := r.start("w")
	for _, name := range []string{"ship", "flag"} {
		_, err := r.Signal(r.ctx, id, name, json.RawMessage(`"No"`))
		must(t, err)
	}
	r.finish(id, job.Succeeded, "asks=skipped reads=succeeded")
}
