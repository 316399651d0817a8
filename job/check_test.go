package job_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/workflowd/workflowd/job"
)

func TestNames(t *testing.T) {
	for _, name := range []string{"load users", "../x", "<img src=x>", "名前", "می\u200cخواهم", strings.Repeat("é", 200)} {
		if err := job.CheckName(name); err != nil {
			t.Error(err)
		}
	}
	for _, name := range []string{"", " ", "a[0]", "a\nb", "\x1b[0m", "a\u202eb", "\xff", strings.Repeat("é", 201)} {
		if job.CheckName(name) == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}

func TestItemNames(t *testing.T) {
	if name, index := job.SplitItemName(job.ItemName("a b", 12)); name != "a b" || index != 12 {
		t.Errorf("got %q and %d", name, index)
	}
	for _, whole := range []string{"a", "a[x]", "a[-1]"} {
		if name, index := job.SplitItemName(whole); name != whole || index != -1 {
			t.Errorf("%q gave %q and %d", whole, name, index)
		}
	}
}

func TestEachFaultOfAJobNamesItsKey(t *testing.T) {
	const noop = job.Noop
	for _, c := range []struct {
		job          job.Job
		key, message string
	}{
		{job.Job{}, "", "nothing to do"},
		{job.Job{Uses: noop, Signal: "s"}, "", "only one of"},
		{job.Job{Uses: "a[1]"}, "uses", "has [ or ]"},
		{job.Job{Uses: noop, Needs: []string{"ghost"}}, "needs", `needs "ghost", which does not exist`},
		{job.Job{Uses: noop, ForEach: "ghost"}, "for_each", "does not exist"},
		{job.Job{Signal: "s", ForEach: "first"}, "for_each", "a signal job cannot"},
		{job.Job{Uses: noop, When: "sometimes"}, "when", "not one of"},
		{job.Job{Uses: noop, When: job.AnyFailed}, "when", "could never hold"},
		{job.Job{Uses: noop, MaxParallel: 2}, "max_parallel", "needs for_each"},
		{job.Job{Uses: noop, Retry: job.RetryPolicy{Attempts: -1}}, "retry", "from 1"},
		{job.Job{Uses: noop, Timeout: -1}, "timeout", "negative"},
		{job.Job{Uses: noop, Priority: 2e9}, "priority", "billion"},
		{job.Job{Workflow: "child", Pool: "p"}, "pool", "only waits"},
		{job.Job{Uses: noop, With: job.Values{"a": []byte("{")}}, "with", "not JSON"},
		{job.Job{Uses: noop, With: values(`{"a=b":1}`)}, "with", "cannot have ="},
		{job.Job{Uses: noop, With: values(`{"a":1,"A":2}`)}, "with", "same in upper case"},
		{job.Job{Uses: noop, With: values(`{"Region":1}`)}, "with", `and the param "region" are the same in upper case`},
		{job.Job{Uses: noop, With: values(`{"a":"` + strings.Repeat("x", job.MaxParamsSize) + `"}`)}, "with", "1 MiB"},
		{job.Job{Run: &job.Command{Shell: " \n"}}, "run", "empty"},
		{job.Job{Run: &job.Command{Shell: "a", Args: []string{"b"}}}, "run", "both"},
		{job.Job{Run: &job.Command{Shell: "a\x00"}}, "run", "NUL"},
		{job.Job{Run: &job.Command{Shell: "a", SkipExitCode: 256}}, "skip_exit_code", "1 to 255"},
		{job.Job{Run: &job.Command{Shell: "a", SnoozeExitCode: 3}}, "snooze", "both an exit code and a duration"},
		{job.Job{Run: &job.Command{Shell: "a", Env: map[string]string{"A=B": ""}}}, "env", "cannot be an environment variable"},
	} {
		c.job.Name = "faulty"
		first := job.Job{Name: "first", Uses: noop, With: values(`{"region":"us"}`)}
		_, err := job.Compile(&job.Workflow{Name: "w", Params: values(`{"region":"eu"}`), Jobs: []job.Job{first, c.job}})
		wantError(t, err, c.message)
		if problems, _ := errors.AsType[job.Problems](err); len(problems) != 1 || problems[0].Job != "faulty" || problems[0].Key != c.key {
			t.Errorf("got %#v, want one problem with the key %q", problems, c.key)
		}
	}
}

func TestAllFaultsAreReportedTogether(t *testing.T) {
	w := &job.Workflow{Deadline: -1, Params: values(`{"a":1,"A":1}`)}
	_, err := job.Compile(w)
	for _, part := range []string{"a name cannot be empty", "no jobs", "deadline cannot be negative", "same in upper case"} {
		wantError(t, err, part)
	}
	w.Add(job.Job{Name: "twin", Uses: job.Noop})
	w.Add(job.Job{Name: "twin", Uses: job.Noop}, job.With("c", make(chan int)))
	_, err = job.Compile(w)
	wantError(t, err, `two jobs named "twin"`)
	wantError(t, err, `"c" in with is not JSON`)
}
