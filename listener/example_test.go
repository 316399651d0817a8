package listener_test

import (
	"fmt"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/listener"
)

func ExampleMatcher() {
	m := listener.And(listener.Workflow("nightly"), listener.Not(listener.Prefix("check")))
	fmt.Println(m.Matches("nightly", "extract[3]"), m.Matches("nightly", "check-rows"), m.Matches("weekly", "train"))
	// Output: true false false
}

func ExampleDependency() {
	join := listener.NewDependency(job.NoneFailed, 2)
	fmt.Println(join.JobWasExecuted(&job.Result{Status: job.Skipped}) == listener.Wait)
	fmt.Println(join.JobWasExecuted(&job.Result{Status: job.Succeeded}) == listener.Fire)
	// Output:
	// true
	// true
}
