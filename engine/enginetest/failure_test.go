package enginetest

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/workflowd/workflowd/job"
)

// recorder is a test that is meant to fail.
type recorder struct {
	testing.TB
	strings.Builder
}

func (r *recorder) Errorf(format string, args ...any) { fmt.Fprintf(r, format+"\n", args...) }
func (r *recorder) Fatalf(format string, args ...any) { r.Fatal(fmt.Sprintf(format, args...)) }
func (r *recorder) Fatal(args ...any) {
	fmt.Fprintln(r, args...)
	runtime.Goexit()
}

func TestFailuresSayWhy(t *testing.T) {
	patient := func(ctx context.Context, _ job.None) (job.None, error) {
		<-ctx.Done()
		return job.None{}, ctx.Err()
	}
	setup := Setup{Files: []string{"testdata/release.yaml"}, Workflows: []*job.Workflow{
		{Name: "parent", Jobs: []job.Job{{Name: "call", Workflow: "asks"}}},
		{Name: "asks", Jobs: []job.Job{{Name: "ask", Signal: "go"}}},
		{Name: "polls", Jobs: []job.Job{{Name: "poll", Func: Fail(job.Snooze(time.Second))}}},
		{Name: "hangs", Jobs: []job.Job{{Name: "hang", Func: job.Typed(patient)}}},
		{Name: "fails", Jobs: []job.Job{{Name: "fail", Func: Fail(errors.New("disk full"))}}},
	}}
	for want, misuse := range map[string]func(*Engine){
		`waits for the signal "go"`:                func(e *Engine) { e.Start("parent", nil).Wait() },
		`"poll" has snoozed 500 times`:             func(e *Engine) { e.Start("polls", nil).Wait() },
		"hang: running":                            func(e *Engine) { e.Start("hangs", nil).Wait() },
		"fail: failed: disk full":                  func(e *Engine) { e.Start("fails", nil).Want(job.Succeeded, nil) },
		`job "ask" is unfinished, want skipped`:    func(e *Engine) { e.Start("asks", nil).Want(job.Running, Jobs{"ask": job.Skipped}) },
		`"aks"`:                                    func(e *Engine) { e.Start("asks", nil).Want(job.Running, Jobs{"aks": Unfinished}) },
		`job "fail" is failed: disk full`:          func(e *Engine) { Output[int](e.Start("fails", nil), "fail") },
		`job "ask" has no result`:                  func(e *Engine) { e.Start("asks", nil).Result("ask") },
		`job "ask" has started no child run`:       func(e *Engine) { e.Start("asks", nil).Child("ask") },
		`"nothing"`:                                func(e *Engine) { e.Start("asks", nil).Log("nothing") },
		`a signal named "og"`:                      func(e *Engine) { e.Start("asks", nil).Signal("og", nil) },
		`"ci.targets", which is not registered`:    func(e *Engine) { e.Start("release", nil) },
		`such a job (did you mean "build"?)`:       func(e *Engine) { e.Stub("biuld", Return(1)) },
		`uses it (did you mean "ci.targets"?)`:     func(e *Engine) { e.StubType("ci.target", Return(1)) },
		`job "ask" of workflow "asks" has no for_`: func(e *Engine) { e.Stub("ask[0]", Return(1)) },
	} {
		t.Run(want, func(t *testing.T) {
			Test(t, setup, func(t *testing.T, e *Engine) {
				r := &recorder{TB: t}
				e.t = r
				var test sync.WaitGroup
				test.Go(func() {
					misuse(e)
					t.Error("the test went on")
				})
				test.Wait()
				if e.t = t; !strings.Contains(r.String(), want) {
					t.Errorf("the failure is %q", r.String())
				}
			})
		})
	}
}
