package ui_test

import (
	"testing"

	"github.com/workflowd/workflowd/job"
)

func TestStartOffersChoicesAndNamesAMisfit(t *testing.T) {
	w := flow("nightly", step("load", pass))
	w.ParamList = []job.Param{
		{Name: "region", Choices: []string{"eu", "us", "asia"}, Default: "us", Description: "Where to load from"},
		{Name: "day", Type: job.DateParam},
	}
	r := newRig(t, w)
	p := r.open("/workflows/nightly")
	p.expect("422")
	p.press("Start")
	p.see("dialog", "Where to load from", "A date")
	p.await(`one('select[name=param-0]').value === 'us'`)
	p.eval(`one('select[name=param-0]').value = 'asia'`)
	p.fill("[name=param-1]", "soon\r")
	p.see("dialog [role=alert]", "must be a date")
	p.fill("[name=param-1]", "18 Jan 2027")
	p.confirm("Start")
	p.see("h1", "nightly", "#1")
	equal(t, "the params", string(r.wait(1).Params), `{"day":"2027-01-18","region":"asia"}`)
}
