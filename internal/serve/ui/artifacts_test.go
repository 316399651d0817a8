package ui_test

import (
	"testing"

	"github.com/workflowd/workflowd/job"
)

func TestAJobsPanelListsItsArtifacts(t *testing.T) {
	r := newRig(t, flow("w", job.Job{Name: "make", Run: &job.Command{Shell: `cd "$WORKFLOWD_ARTIFACTS_OUT"; head -c 2048 /dev/zero > '<b>.html'; ln -s '<b>.html' link`}}))
	r.start("w")
	p := r.open("/runs/1")
	p.click(".facts a", "make")
	p.see("section a[download]", "Download all")
	p.see("td a[download][href*='artifacts/download']", "<b>.html")
	p.see("section table", "2 KiB", "link → <b>.html")

	// This listener comes after the page's own, and keeps the browser from saving anything.
	p.eval(`addEventListener('click', click => { window.leftToBrowser = !click.defaultPrevented; click.preventDefault() })`)
	p.click("td a[download]", "<b>.html")
	equal(t, "whether the click is left to the browser, and the page", p.eval("[leftToBrowser, location.pathname]"), "true,/runs/1")
}
