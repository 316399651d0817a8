package ui_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/job"
)

// busy has a job that runs, one that waits for its pool, and one that waits for both.
func busy() *job.Workflow {
	return flow("busy",
		job.Job{Name: "long", Func: until(nil), Pool: "source", Estimate: time.Hour, Priority: 1},
		job.Job{Name: "short", Func: pass, Pool: "source", Estimate: time.Minute},
		job.Job{Name: "aside", Func: pass, Estimate: time.Second},
		job.Job{Name: "report", Func: pass, Needs: []string{"long", "short", "aside"}, Estimate: 30 * time.Minute})
}

func TestEmptyAndMissingThingsSaySo(t *testing.T) {
	p := newRig(t).open("/")
	p.expect("404")
	p.see("main", "Nothing needs attention", "Nothing is running", "There are no workflows yet", "0 of 16")
	for path, text := range map[string]string{
		"/runs": "Nothing has run yet", "/workflows": "There are no workflows yet", "/runs/7": "there is no run 7",
		"/workflows/gone": `there is no workflow "gone"`, "/elsewhere": "There is no such page",
	} {
		p.follow(path)
		p.see("main", text)
	}
}

func TestTheOverviewPutsTroubleFirst(t *testing.T) {
	broken := flow("broken", step("load", fail("the disk is full")))
	broken.Schedules = yearly
	r := newRig(t, busy(), broken, flow("release", job.Job{Name: "ask", Signal: "ship"}))
	must(t, r.ReportFailedFiles(t.Context(), []engine.FailedFile{{Path: "billing.yaml", Error: "billing.yaml:3: unknown key"}}))
	r.run("broken")
	r.run("broken")
	r.start("busy")
	r.start("release")
	p := r.open("/")
	p.see(".stack > :first-child", "Needs attention", "broken #2 failed", "2 runs in all", "the disk is full", "release #4 needs approval", "billing.yaml:3")
	p.await(`document.title.startsWith('(3) ')`)
	p.see("[aria-label='In progress'] tr", "busy", "running long", "1/4", "in 1h 3")
	p.see("[aria-label=Workflows] tr", "broken", "in ")
	p.count("[aria-label=Workflows] [role=img][aria-label=failed]", 2)
	p.see(".gauge", "Pool source", "1 of 1")
	p.see("[aria-label=Nodes]", "Ready", "1 of 16 workers")
}

func TestListsFilterAndPageThroughTheAddress(t *testing.T) {
	workflows := []*job.Workflow{flow("Broken", step("load", fail("boom")))}
	for i := range 120 {
		workflows = append(workflows, flow(fmt.Sprintf("sync-%03d", i), step("load", pass)))
	}
	r := newRig(t, workflows...)
	r.run("Broken")
	for range 55 {
		r.start("sync-007")
	}
	p := r.open("/workflows")
	p.count("tbody tr", 100)
	p.press("Next")
	p.count("tbody tr", 21)
	p.keys("/")
	p.await(`document.activeElement.type === 'search'`)
	p.fill("[type=search]", "ROKE")
	p.count("tbody tr", 1)
	equal(t, "the query", p.eval("location.search"), "?search=ROKE")

	p.click(".top a", "Runs")
	p.count("tbody tr", 50)
	p.press("Older")
	p.count("tbody tr", 6)
	p.press("Failed")
	p.count("tbody tr", 1)
	p.see("tbody tr", "Broken", "boom")
	p.eval("history.back()")
	p.count("tbody tr", 6)
	p.fill("[type=search]", "sync-008")
	p.see("main", "No run matches")
	p.eval("history.back()")
	p.count("tbody tr", 50)
	equal(t, "the box that has the focus", p.eval(`[document.activeElement.type, document.activeElement.value]`), "search,")
}

func TestTheGridLeadsByKeyboardToAnAttempt(t *testing.T) {
	load := step("load", func(ctx context.Context) (json.RawMessage, error) {
		if info := job.InfoFrom(ctx); info.RunID == 2 {
			job.Logger(ctx).Info(fmt.Sprint("try-", info.Attempt))
			return nil, fmt.Errorf("boom %d", info.Attempt)
		}
		return nil, nil
	}, "extract")
	load.Retry = job.RetryPolicy{Attempts: 2, Backoff: time.Millisecond}
	r := newRig(t, flow("nightly", step("extract", pass), load, step("report", pass, "load")))
	for range 3 {
		r.run("nightly")
	}
	p := r.open("/workflows/nightly")
	p.count(".grid a.mark", 9)
	p.count(".grid .upstream_failed", 1)
	p.count(".grid .runs td .trend", 1)
	p.eval(`one('.grid a:not([tabindex])').focus()`)
	p.keys(kb.ArrowLeft + kb.ArrowDown + kb.ArrowDown)
	p.await(`/^load failed in #2 .*2 attempts$/.test(document.activeElement.ariaLabel)`)
	p.keys(kb.Enter)
	p.see(".panel", "boom 2", "try-2")
	p.press("Attempt 1")
	p.see(".panel", "boom 1", "try-1")
	equal(t, "the query", p.eval("location.search"), "?job=load&attempt=1")
	p.keys(kb.Escape)
	p.count(".panel", 0)

	p.visit("/workflows/nightly?view=graph")
	p.click(".node", "load")
	p.see(".panel", "load", "Should take")
}

func TestARunAsGraphTimelineAndTable(t *testing.T) {
	r := newRig(t, busy())
	r.start("busy")
	p := r.open("/runs/1")
	p.see(".node.succeeded", "aside")
	p.see(".node.running", "long")
	p.see(".node.waiting", "short", "waits: pool")
	p.see(".node.critical", "report")
	p.count(".node.critical.succeeded", 0)
	p.press("Timeline")
	p.see(".moment.eta", "ETA")
	p.see(".lane:has(.predicted):not(:has(.actual))", "report", "~30m")
	p.press("Table")
	p.see("tbody tr", "short", "Waiting", `"source"`)
	p.click(".tally a", "2 waiting")
	p.count("tbody tr", 2)
}

func TestItemsAndChildRunsAreAClickAway(t *testing.T) {
	r := newRig(t, flow("child", step("inner", pass)), flow("parent", step("list", emit("[1,2,3]")),
		job.Job{Name: "each", ForEach: "list", Workflow: "child"}))
	r.run("parent")
	p := r.open("/runs/1?job=each")
	p.see(".panel", "3 items")
	p.click(".panel a", "each[2]")
	p.see(".panel", "Child run")
	p.click(".panel dd a", "#")
	p.see("h1", "child")
	p.click(".facts a", "#1")
	p.see(".panel h2", "each[2]")

	p.follow("/runs/1?job=each&item=each&items_sort=Job")
	p.count(".panel tbody tr", 3)
	p.keys(kb.Escape)
	p.count(".panel", 0)
	equal(t, "what is left of the selection", p.eval("location.search"), "")
}

func TestEveryPageFitsAPhoneAndCanBeDark(t *testing.T) {
	const long = "a-name-that-goes-on-and-on-for-much-longer-than-any-phone-is-wide-without-a-break"
	w := flow(long, step(long, fail(long+long)), step("b", pass, long))
	w.Schedules = yearly
	r := newRig(t, w, busy())
	r.run(long)
	r.start("busy")
	p := r.open("/")
	p.do(chromedp.EmulateViewport(360, 740))
	for _, path := range []string{"/", "/workflows", "/workflows/" + long, "/runs", "/runs/1", "/runs/1?view=table", "/runs/2?view=timeline", "/runs/1?job=" + long} {
		p.follow(path)
		p.await(`one('main .card') && !one('.loading')`)
		equal(t, "the overflow of "+path, p.eval("Math.max(document.documentElement.scrollWidth - innerWidth, 0)"), "0")
	}
	p.press("admin")
	p.eval(`one('[name=theme]').focus()`)
	p.keys("D")
	p.await(`getComputedStyle(document.body).backgroundColor === 'rgb(16, 19, 24)'`)
}
