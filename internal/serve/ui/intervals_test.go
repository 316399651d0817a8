package ui_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/job"
)

func annual(name string, after ...string) *job.Workflow {
	w := flow(name, step("work", pass))
	w.Schedules = []job.Schedule{{Cron: "0 0 1 7 *", AfterAll: after}}
	return w
}

func (r *rig) startSlot(workflow string, year int) int64 {
	r.t.Helper()
	started, err := r.StartRun(r.t.Context(), workflow, engine.StartOptions{Slot: time.Date(year, 7, 1, 0, 0, 0, 0, time.UTC), Rerun: true})
	must(r.t, err)
	return started.ID
}

func TestTheStripsSayWhatIsLackingAndOneRepairMendsIt(t *testing.T) {
	r := newRig(t, annual("<b>load"), annual("model", "<b>load"))
	r.wait(r.startSlot("<b>load", 2020))
	r.wait(r.startSlot("model", 2020))
	r.wait(r.startSlot("<b>load", 2020))
	waiting := r.startSlot("model", 2021)
	p := r.open("/intervals?until=2021-12-31")
	p.see(".flow:first-child", "<b>load", "1\u00a0missing")
	p.see(".flow:last-child", "after <b>load", "1\u00a0stale, 1\u00a0waiting")
	p.count(".lineage path", 2)

	p.click(".flow:first-child .slot.missing:not(.early)", "")
	p.see(".chosen", "Missing", "1 Jul 2021")
	p.keys(kb.ArrowDown)
	p.see(".chosen", `Waits for 1 slot of "<b>load"`, fmt.Sprint("Run #", waiting))
	p.keys(kb.ArrowLeft)
	p.see(".chosen", "Stale", "Run #2")

	p.click(".flow:first-child button", "Repair")
	p.see(".preview", "<b>load", "model")
	p.confirm("Start 1 run")
	equal(t, "the run that waited", r.wait(waiting).Status, job.Succeeded)
	p.click(".flow:last-child button", "Repair")
	p.confirm("Start 1 run")
	p.count(".strip .slot.done", 4)
	p.see("[aria-label=Backfills]", "backfill 2", "1 succeeded")
}

func TestASlotIsStartedAndABackfillCancelledFromThePages(t *testing.T) {
	model := annual("model", "load")
	model.Params, model.Concurrency = job.Values{"region": nil, "size": []byte("1")}, job.Concurrency{Limit: 2, Key: []string{"region"}}
	model.Schedules[0].Params = job.Values{"region": []byte(`"eu"`)}
	r := newRig(t, annual("load"), model)
	p := r.open("/workflows/model")
	p.see(".facts", "2 runs at once for each region")
	p.press("Start")
	p.fill("[name=param-1]", "5")
	p.click("summary", "slot")
	p.fill("[name=slot]", "2020-07-01")
	p.confirm("Start")
	p.see(".notice", `waits for 1 slot of "load"`)
	p.see(".facts", "1 Jul 2019 00:00 to 1 Jul 2020 00:00")
	run, err := r.GetRun(t.Context(), 1)
	must(t, err)
	equal(t, "the params", string(run.Params), `{"region":"eu","size":5}`)

	p.click(".facts a", "region=eu")
	p.do(chromedp.EmulateViewport(360, 740))
	p.see("tbody tr", "model", "region=eu size=5")

	p.follow("/workflows/model")
	p.press("Backfill")
	p.fill("[name=from]", "2017-01-01")
	p.fill("[name=to]", "2018-12-31\r")
	p.confirm("Start 2 runs")
	p.see(".backfill", "Waiting", "2 queued")
	p.click(".backfill button", "Cancel")
	p.confirm("Cancel the backfill")
	p.count("tbody .narrow .badge.cancelled", 2)
	p.count("tbody tr", 2)
}

func TestAConcurrencyKeyLeadsToItsRunsWithAllItsDigits(t *testing.T) {
	const account = "12345678901234567891"
	w := flow("sync", step("load", pass))
	w.Params, w.Concurrency = job.Values{"account": []byte(account)}, job.Concurrency{Limit: 1, Key: []string{"account"}}
	r := newRig(t, w)
	r.run("sync")
	p := r.open("/runs/1")
	p.click(".facts a", "account=")
	p.see("tbody tr", "sync", account)
}
