// Chaosd is workflowd with the chaos test's job type linked in.
package main

import (
	"context"
	"errors"

	"github.com/workflowd/workflowd/daemon"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/listener"
	"github.com/workflowd/workflowd/registry"
)

func main() { daemon.Main(register) }

func register(r *registry.Registry) error {
	w, err := openWitness()
	if err != nil {
		return err
	}
	watched := listener.Or(listener.Workflow("family"), listener.Workflow("random0"), listener.Workflow("random1"))
	return errors.Join(r.AddJob("chaos", w.run), r.AddJobListener("bystander", bystander{}, watched))
}

// bystander changes no outcome, but a run or a job with a listener takes another
// way through the engine.
type bystander struct{ listener.Base }

func (bystander) JobToBeExecuted(ctx context.Context, _ job.Info) { _ = work(ctx, dawdle) }

func (bystander) RunToBeExecuted(ctx context.Context, _ job.Run) error { return work(ctx, dawdle) }

func (bystander) RunWasExecuted(context.Context, job.Run) {}
