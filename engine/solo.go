package engine

import (
	"context"
	"errors"

	"github.com/workflowd/workflowd/engine/internal/flow"
	"github.com/workflowd/workflowd/engine/internal/plans"
	"github.com/workflowd/workflowd/engine/internal/turn"
	"github.com/workflowd/workflowd/internal/basic/refusal"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// role is all that follows from [Options.Solo]. The parts of the engine are told only
// whether the node is private: whether it keeps its runs to itself, and itself from
// all others and from the schedules.
type role struct{ private bool }

// chores returns the recurring work that is the node's. History is left to daemons.
func (r role) chores(s *Scheduler) []func() {
	chores := []func(){s.deadlines.Run, s.alerts.Deliver}
	if !r.private {
		chores = append(chores, s.retention().Run)
	}
	return chores
}

// beforeDraining sends a solo node's alerts, since no daemon may follow to do so.
func (r role) beforeDraining(s *Scheduler) {
	if r.private {
		s.alerts.Deliver()
	}
}

// checkOwn keeps a solo node from steering an unfinished run that it does not work on.
func (l *loop) checkOwn(o flow.Order) error {
	if !l.scheduler.role.private || o.Action == flow.Retry {
		return nil
	}
	if row := l.flow.Row(o.RunID); row != nil && !row.Status.Ended() && row.OwnerID != l.members.View.Self {
		return refusal.Errorf(ErrConflict, "this process works only on its own run, and run %d is not that", row.ID)
	}
	return nil
}

// resumes reports whether a start whose key names a run asks only to go on with that run.
func (r role) resumes(options StartOptions) bool { return r.private && len(options.Params) == 0 }

// adoptToRetry takes over an unfinished run, if that is what a retry means here.
func (s *Scheduler) adoptToRetry(ctx context.Context, id int64, from string) (run job.Run, adopted bool, err error) {
	if from != "" {
		return job.Run{}, false, nil
	}
	return s.adopt(ctx, id)
}

// adopt makes an unfinished run's family a solo node's own, and reports whether it did.
func (s *Scheduler) adopt(ctx context.Context, id int64) (run job.Run, adopted bool, err error) {
	for s.role.private {
		var row *store.Run
		err = s.submit(ctx, request{
			apply: func(l *loop) (err error) {
				if row = l.flow.Row(id); row == nil || row.Status.Ended() {
					return nil
				}
				if row, err = l.flow.Acquire(id); err == nil {
					l.flow.Adopt(row)
				}
				return err
			},
			committed: func(l *loop) {
				if row != nil {
					run, adopted = l.flow.Latest(row).Public(), row.OwnerID != 0
				}
			},
		})
		elsewhere, is := errors.AsType[*flow.ElsewhereError](err)
		if !is {
			break
		}
		if _, err = s.forward(ctx, flow.Order{Action: flow.HandOver, RunID: id}, elsewhere.RunID); err != nil && !errors.Is(err, turn.ErrBusy) {
			break
		}
	}
	if err != nil {
		return job.Run{}, false, err
	}
	return run, adopted, nil
}

// checkRunnable refuses a start that could only wait for something that no node
// can have. In a cluster another node may bring it, unless this one keeps to itself.
func (l *loop) checkRunnable(p *plans.Plan) error {
	s := l.scheduler
	if p.Runnable || s.store.Shared() && !s.role.private {
		return nil
	}
	for i := range p.Graph.Jobs {
		switch j := &p.Graph.Jobs[i]; {
		case j.Kind() == job.KindType && s.Job(j.Uses) == nil:
			return refusal.Errorf(ErrInvalid, "job %q of workflow %q uses the job type %q, which is not registered", j.Name, p.Graph.Name, j.Uses)
		case j.Kind() == job.KindChild && l.plans.Registered(j.Workflow) == nil:
			return refusal.Errorf(ErrInvalid, "job %q of workflow %q runs the workflow %q, which is not registered", j.Name, p.Graph.Name, j.Workflow)
		}
	}
	p.Runnable = true
	return nil
}
