package ui_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/workflowd/workflowd/job"
)

// fan is split, then width jobs of which the last fails, then a merge of them all.
func fan(width int) *job.Workflow {
	w, merge := flow("fan", step("split", pass)), step("merge", pass)
	for i := range width {
		name, do := fmt.Sprint("tile-", i), pass
		if i == width-1 {
			do = fail("no overlap")
		}
		w.Jobs, merge.Needs = append(w.Jobs, step(name, do, "split")), append(merge.Needs, name)
	}
	w.Jobs = append(w.Jobs, merge)
	return w
}

func TestAFanFoldsOpensPansAndZooms(t *testing.T) {
	r := newRig(t, fan(60))
	r.run("fan")
	p := r.open("/runs/1")
	p.count(".node", 3)
	p.click(".node.failed", "1 of 60 failed")
	p.see(".panel tbody tr:first-child", "tile-59", "no overlap")
	p.press("Unfold")
	p.count(".node", 62)
	p.do(chromedp.Reload())
	p.count(".node", 62)
	p.await(`one('.node.failed').getBoundingClientRect().bottom <= one('.viewport').getBoundingClientRect().bottom`)

	p.eval(`window.before = one('.viewport').scrollTop`)
	drag := func(kind input.DispatchMouseEventType, y float64) chromedp.Action[chromedp.Void] {
		return chromedp.MouseEvent(kind, 700, y, chromedp.ButtonLeft, func(e *input.DispatchMouseEventParams) { e.Buttons = 1 })
	}
	p.do(chromedp.MouseEvent("mouseMoved", 700, 450), drag("mousePressed", 450), drag("mouseMoved", 500), drag("mouseMoved", 550), drag("mouseReleased", 550))
	p.await(`Math.abs(before - one('.viewport').scrollTop - 100) < 2`)
	equal(t, "the panels that a drag opened", p.eval(`all('.panel').length`), "0")
	const fits = `one('.viewport').scrollHeight <= one('.viewport').clientHeight`
	p.press("Fit")
	p.await(fits)
	p.press("+")
	p.await("!(" + fits + ")")
}

func TestAHugeRunOpensWithItsMostUrgentJobs(t *testing.T) {
	r := newRig(t, fan(6000))
	r.run("fan")
	p := r.open("/runs/1")
	p.see("tbody tr:first-child", "tile-5999", "no overlap")
	p.see("main", "5,000 most urgent of 6,002")
	p.fill("[type=search]", "tile-599")
	p.count("tbody tr", 11)
	p.press("Graph")
	p.see(".node", "1 of 6,000 failed")
}

func TestFoldingAndLayoutOfRandomGraphs(t *testing.T) {
	source, err := os.ReadFile("testdata/graphs.js")
	must(t, err)
	p := newRig(t).open("/")
	problems, err := p.try(string(source))
	must(t, err)
	equal(t, "what is wrong", problems, "")
}

// BenchmarkMontagePage times a run's page, from its address being asked for to the frame after its graph is drawn.
func BenchmarkMontagePage(b *testing.B) {
	file, err := os.Open("../../../../shared/graphs/montage.jsonl")
	if err != nil {
		b.Skip("it needs the Montage graph")
	}
	defer file.Close()
	w := flow("montage")
	for lines := json.NewDecoder(file); lines.More(); {
		var line struct {
			Job   string
			Needs []string
		}
		must(b, lines.Decode(&line))
		w.Jobs = append(w.Jobs, step(line.Job, pass, line.Needs...))
	}
	r := newRig(b, w)
	r.run("montage")
	p := r.open("/")
	for b.Loop() {
		p.visit("/runs/1")
		p.await(`one('.node') && await new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn, 0, true)))`)
	}
}

func TestTheSlowJobOfAGroupIsNamedAndColumnsSort(t *testing.T) {
	w := flow("wide")
	for i := range 1000 {
		w.Jobs = append(w.Jobs, step(fmt.Sprint("tile-", i), pass), step(fmt.Sprint("scan-", i), pass))
	}
	r := newRig(t, w)
	r.run("wide")
	r.exec(`UPDATE results SET finished_at = strftime('%Y-%m-%dT%H:%M:%f000Z', started_at, '+9 seconds') WHERE job = 'tile-617'`)
	p := r.open("/runs/1")
	p.see(".node.critical", "tile-*", "tile-617 9s")
	p.press("Timeline")
	p.see(".lane.member.critical", "tile-617", "9s")
	p.count(".lane.critical", 2)
	p.click(".lane", "tile-*")
	p.see(".panel", "The slowest is tile-617")
	p.click(".panel th a", "Took")
	p.see(".panel tbody tr:first-child", "tile-617")
	p.press("Table")
	p.click(".stack th a", "Took")
	p.see(".stack tbody tr:first-child", "tile-617", "critical", "9s")
	p.click(".stack th a", "Job")
	p.see(".stack tbody tr:nth-child(3)", "scan-2")
	p.click(".stack th a", "Job")
	p.see(".stack tbody tr:first-child", "tile-999")
}

func TestAGraphIsDrawnThoughItsErrorsFillSeveralPages(t *testing.T) {
	w := flow("loud")
	for i := range 800 {
		w.Jobs = append(w.Jobs, step(fmt.Sprint("tile-", i), fail(strings.Repeat("no overlap ", 3000))))
	}
	r := newRig(t, w)
	r.run("loud")
	r.open("/runs/1?view=graph").see(".node", "800 failed")
}
