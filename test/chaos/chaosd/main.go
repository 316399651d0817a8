// Chaosd is workflowd with the chaos test's job type linked in.
package main

import (
	"context"
	"errors"
	"os"

	"github.com/workflowd/workflowd/daemon"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/listener"
	"github.com/workflowd/workflowd/registry"
	"github.com/workflowd/workflowd/test/chaos/model"
)

func main() { daemon.Main(register) }

func register(r *registry.Registry) error {
	w, err := openWitness()
	if err != nil {
		return err
	}
	var watched []listener.Matcher
	for _, name := range model.Watched {
		watched = append(watched, listener.Workflow(name))
	}
	body := w.mutate(model.Mutant(os.Getenv(model.MutantVariable)), w.run)
	// A type that has crashed a daemon is isolated from then on, so the saboteur has its own.
	return errors.Join(r.AddJob("chaos", body), r.AddJob(model.Saboteur, body),
		r.AddJob(model.Brisk, (&witness{journal: w.journal}).run),
		r.AddJobListener("scribe", scribe{witness: w}), r.AddJobListener("bystander", bystander{witness: w}, watched...))
}

// scribe hears of every job, slowly enough for faults to land while it is owed calls.
type scribe struct {
	listener.Base
	*witness
}

func (s scribe) JobWasExecuted(ctx context.Context, e listener.Execution) {
	s.hear(ctx, job.Info{RunID: e.RunID, Job: e.Job, Attempt: e.Attempts}, e.Status)
}

func (w *witness) hear(ctx context.Context, of job.Info, status job.Status) {
	if work(ctx, dawdle) == nil {
		w.write(of, model.Entry{Heard: string(status), CallID: listener.CallID(ctx)})
	}
}

// bystander changes no outcome, but a run with a run listener takes another way
// through the engine.
type bystander struct {
	listener.Base
	*witness
}

func (bystander) JobToBeExecuted(ctx context.Context, _ job.Info) { _ = work(ctx, dawdle) }

func (bystander) RunToBeExecuted(ctx context.Context, _ job.Run) error { return work(ctx, dawdle) }

func (b bystander) RunWasExecuted(ctx context.Context, run job.Run) {
	b.hear(ctx, job.Info{RunID: run.ID}, run.Status)
}
