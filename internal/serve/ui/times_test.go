package ui_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/job"
)

func TestTimesAreShownAndTypedInOneNamedZone(t *testing.T) {
	w := flow("look", step("sensor", func(context.Context) (json.RawMessage, error) { return nil, job.Snooze(71 * time.Hour) }))
	w.Schedules = yearly
	r := newRig(t, w)
	_, err := r.StartRun(t.Context(), "look", engine.StartOptions{Slot: time.Date(2020, 7, 1, 6, 30, 0, 0, time.UTC)})
	must(t, err)
	p := r.open("/runs/1?view=table&job=sensor")
	_, err = chromedp.Call(p.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Tokyo"})
	must(t, err)
	p.do(chromedp.Reload())
	p.see(".zone", "Asia/Tokyo")
	p.see(".facts", "to 1 Jul 2020 15:30")
	p.see(".panel .facts", "in 2d 23h")
	wakes, err := time.Parse(time.RFC3339, p.eval(`all('.panel time').at(-1).dateTime`))
	must(t, err)
	inTokyo := wakes.UTC().Add(9 * time.Hour).Format("15:04")
	p.see(".stack tbody tr", inTokyo)
	p.see(".panel p", inTokyo)
	equal(t, "a time in another zone", p.eval(`/UTC|\d\dT\d\d/.test(document.body.innerText)`), "false")

	for id, zone := range []struct{ chosen, named, want string }{{"", "Asia/Tokyo", "00:00"}, {"UTC", "UTC", "09:00"}} {
		p.follow("/workflows/look")
		p.press("admin")
		p.set("[name=zone]", zone.chosen)
		p.eval(`one('.menu').hidePopover()`)
		p.press("Start")
		p.click("summary", "start time")
		p.see("dialog", "In "+zone.named)
		p.set("[name=at]", "2099-01-01T09:00")
		p.confirm("Start")
		run, err := r.GetRun(t.Context(), int64(id+2))
		must(t, err)
		equal(t, "the start in UTC", run.ScheduledAt.UTC().Format("15:04"), zone.want)
	}
}

func TestANameThatLooksLikeATimeStaysAsItIs(t *testing.T) {
	const cycle, exact = "gfs-2027-01-01T06Z", "obs-2027-01-01T06:00:00Z"
	r := newRig(t, flow("forecast", step(cycle, until(nil)), step(exact, until(nil)), step("blend", pass, cycle, exact)))
	r.start("forecast")
	p := r.open("/runs/1?view=table")
	p.see("tbody tr", "blend", "Waits for", cycle, exact)
}
