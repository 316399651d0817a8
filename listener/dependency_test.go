package listener_test

import (
	"slices"
	"testing"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/listener"
)

// byTheTable applies the documented table of when rules to all the results at once.
func byTheTable(rule job.Rule, results []job.Result) listener.Verdict {
	var succeeded, bad int
	for _, result := range results {
		switch {
		case result.Status == job.Succeeded || result.Tolerated:
			succeeded++
		case result.Status == job.Failed || result.Status == job.UpstreamFailed:
			bad++
		}
	}
	runs := map[job.Rule]bool{
		"":               succeeded == len(results),
		job.AllSucceeded: succeeded == len(results),
		job.NoneFailed:   bad == 0 && succeeded > 0,
		job.AnySucceeded: succeeded > 0,
		job.AnyFailed:    bad > 0,
		job.AllDone:      true,
		job.Always:       true,
	}
	switch {
	case runs[rule]:
		return listener.Fire
	case bad > 0:
		return listener.UpstreamFailed
	}
	return listener.Skip
}

func TestEveryRuleWithUpToFourResultsInEveryOrder(t *testing.T) {
	kinds := []job.Result{
		{Status: job.Succeeded}, {Status: job.Failed}, {Status: job.Failed, Tolerated: true},
		{Status: job.UpstreamFailed}, {Status: job.Skipped}, {Status: job.Cancelled},
	}
	sequences := [][]job.Result{nil}
	for i := 0; len(sequences[i]) < 4; i++ {
		for _, kind := range kinds {
			sequences = append(sequences, append(slices.Clone(sequences[i]), kind))
		}
	}
	settlesEarly := map[job.Rule]bool{
		"": true, job.AllSucceeded: true, job.NoneFailed: true,
		job.AnySucceeded: false, job.AnyFailed: false, job.AllDone: false, job.Always: false,
	}
	for rule, early := range settlesEarly {
		for _, results := range sequences[1:] {
			at := slices.IndexFunc(results, func(r job.Result) bool { return r.Status.Bad() && !r.Tolerated })
			if !early || at < 0 {
				at = len(results) - 1
			}
			want := make([]listener.Verdict, len(results))
			want[at] = byTheTable(rule, results)

			d := listener.NewDependency(rule, int32(len(results)))
			var got []listener.Verdict
			for _, result := range results {
				got = append(got, max(d.JobWasExecuted(&result), d.BranchEnded(false)))
			}
			if !slices.Equal(got, want) {
				t.Fatalf("%q on %+v gave %v, want %v", rule, results, got, want)
			}
		}
	}
}

func TestOnlyJobsThatCleanUpWaitForTheWholeBranch(t *testing.T) {
	for rule, want := range map[job.Rule][2]listener.Verdict{
		job.AllSucceeded: {listener.UpstreamFailed, listener.Wait},
		job.AnySucceeded: {listener.UpstreamFailed, listener.Wait},
		job.AnyFailed:    {listener.Wait, listener.Fire},
		job.AllDone:      {listener.Wait, listener.Fire},
		job.Always:       {listener.Wait, listener.Fire},
	} {
		d := listener.NewDependency(rule, 1)
		if got := [2]listener.Verdict{d.JobWasExecuted(&job.Result{Status: job.UpstreamFailed}), d.BranchEnded(false)}; got != want {
			t.Errorf("%s gave %v, want %v", rule, got, want)
		}
	}
}
