package enginetest

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/workflowd/workflowd/internal/basic/suggest"
	"github.com/workflowd/workflowd/job"
)

// Return makes a stub that succeeds with an output.
func Return[O any](output O) job.Func {
	return job.Typed(func(context.Context, job.None) (O, error) { return output, nil })
}

// Fail makes a stub that returns err, which may also be a [job.Skip] or a [job.Snooze].
func Fail(err error) job.Func {
	return func(context.Context) (json.RawMessage, error) { return nil, err }
}

// Stub has fn run in place of the jobs with a name, from their next attempt on.
// The name is a job's, such as "extract", or an item's, such as "extract[2]",
// and may begin with a workflow's: "nightly/extract". The narrowest stub wins.
// The job keeps its options and its middleware. A nil fn removes the stub.
//
// A job that waits for a signal or a child run, or whose type is not registered,
// can be stubbed too, but only as a whole and for runs that have not started.
// It then has no body but its stub.
func (e *Engine) Stub(name string, fn job.Func) {
	e.t.Helper()
	whole, item := job.SplitItemName(name)
	var known []string
	found := false
	for _, g := range e.Scheduler.Workflows() {
		for i, j := range g.Jobs {
			if known = append(known, j.Name); whole != j.Name && whole != qualified(g.Name, j.Name) {
				continue
			}
			found = true
			switch hasBody := j.NeedsWorker() && (j.Uses == "" || e.Scheduler.Job(j.Uses) != nil); {
			case item >= 0 && j.ForEach == "":
				e.t.Fatalf("cannot stub %q: job %q of workflow %q has no for_each", name, j.Name, g.Name)
			case item >= 0 && !j.NeedsWorker():
				e.t.Fatalf("cannot stub %q: its items are child runs, so stub %q first", name, whole)
			case item < 0 && !hasBody:
				e.giveBody(g.Workflow, i)
			}
		}
	}
	if !found {
		e.t.Fatalf("cannot stub %q: no workflow has such a job%s", name, suggest.Hint(whole, known))
	}
	e.stubs.set(stubKey{job: name}, fn)
}

// giveBody makes a job one that goes to a worker, where its stub can take over.
func (e *Engine) giveBody(w job.Workflow, index int) {
	e.t.Helper()
	w.Jobs = slices.Clone(w.Jobs)
	j := &w.Jobs[index]
	j.Uses, j.Signal, j.Workflow, j.Func = "", "", "", onlyStubbed
	j.Prompt, j.Approvers, j.OnReject = "", nil, ""
	e.must(e.Scheduler.ReplaceWorkflows([]string{w.Name}, &w))
}

// StubType has fn run in place of a job type, which need not be registered. A
// stub by name wins over it. A nil fn removes the stub.
func (e *Engine) StubType(jobType string, fn job.Func) {
	e.t.Helper()
	var used []string
	for _, g := range e.Scheduler.Workflows() {
		for _, j := range g.Jobs {
			if j.Uses != "" {
				used = append(used, j.Uses)
			}
		}
	}
	if !slices.Contains(used, jobType) {
		e.t.Fatalf("cannot stub the job type %q: no workflow uses it%s", jobType, suggest.Hint(jobType, used))
	}
	e.stubs.set(stubKey{jobType: jobType}, fn)
	if e.Scheduler.Job(jobType) == nil {
		e.must(e.Scheduler.AddJob(jobType, onlyStubbed))
	}
}

var onlyStubbed = Fail(job.Permanent(errors.New("the job's stub was removed, and it has no other body in this test")))

// substitute is the innermost middleware.
func (e *Engine) substitute(body job.Func) job.Func {
	return func(ctx context.Context) (json.RawMessage, error) {
		info := job.InfoFrom(ctx)
		_, j := e.definition(info)
		if stub := e.stubs.find(info, j); stub != nil {
			return stub(ctx)
		}
		if j.Run != nil {
			return e.commands.run(ctx, j.Run)
		}
		return body(ctx)
	}
}

type stubs struct {
	mu  sync.Mutex
	all map[stubKey]job.Func
}

// stubKey has one of its fields set.
type stubKey struct{ job, jobType string }

func qualified(workflow, job string) string { return workflow + "/" + job }

func (s *stubs) set(key stubKey, fn job.Func) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.all == nil {
		s.all = map[stubKey]job.Func{}
	}
	s.all[key] = fn
}

func (s *stubs) find(info job.Info, j *job.Job) job.Func {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range []string{qualified(info.Workflow, info.Job), info.Job, qualified(info.Workflow, j.Name), j.Name} {
		if fn := s.all[stubKey{job: name}]; fn != nil {
			return fn
		}
	}
	return s.all[stubKey{jobType: j.Uses}]
}
