package ui_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/workflowd/workflowd/job"
)

func TestLongListsSayWhichPartIsShown(t *testing.T) {
	w := flow("wide")
	var parts []string
	for i := range 60 {
		parts = append(parts, fmt.Sprintf("part%02d", i))
		w.Add(step(parts[i], pass))
	}
	w.Add(job.Job{Name: "sum", Needs: parts, Func: func(ctx context.Context) (json.RawMessage, error) {
		for range 101 {
			job.Logger(ctx).Info("added")
		}
		return nil, nil
	}})
	r := newRig(t, w)
	r.run("wide")
	p := r.open("/runs/1?view=table")
	p.see(".pager", "1–50 of 61")
	p.press("Next")
	p.see(".pager", "51–61 of 61")

	p.follow("/runs/1?view=logs&text=added")
	p.see(".pager", "1–100 of 101 lines")
	p.press("Next")
	p.see(".pager", "101–101 of 101 lines")

	p.follow("/runs/1?job=sum")
	p.see(".panel .facts", "part00, part01", "part07. And 52 more")
	p.click(".panel .facts a", "And 52 more")
	p.see(".panel .facts", "part58, part59")
}

func TestTheFirstPageOfIntervalsHasOnlyANextButton(t *testing.T) {
	var workflows []*job.Workflow
	for i := range 51 {
		workflows = append(workflows, annual(fmt.Sprint("load-", i)))
	}
	p := newRig(t, workflows...).open("/intervals")
	p.see(".pager", "of 51 workflows")
	equal(t, "the pager", p.eval(`[...one('.pager').childNodes].map(node => node.textContent)`), "1–50 of 51 workflows,Next")
}
