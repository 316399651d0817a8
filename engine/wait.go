package engine

import (
	"context"
	"errors"

	"github.com/workflowd/workflowd/engine/internal/turn"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// Wait returns a run once it has ended, on whichever node.
func (s *Scheduler) Wait(ctx context.Context, id int64) (job.Run, error) {
	end := make(chan job.Run, 1)
	s.endings.watch(id, end, false)
	row, err := store.Patiently(ctx, func(ctx context.Context) (*store.Run, error) { return s.store.Run(ctx, id) })
	if err == nil && !row.Status.Ended() {
		if row.OwnerID != s.lease.holder() {
			s.endings.locate(id, true)
		}
		return s.await(ctx, id, end)
	}
	s.endings.unwatch(id, end)
	return publicRun(id, row, err)
}

func (s *Scheduler) await(ctx context.Context, id int64, end chan job.Run) (job.Run, error) {
	var err error
	select {
	case run := <-end:
		return run, nil
	case <-ctx.Done():
		err = ctx.Err()
	case <-s.life.Done():
		err = errNotRunning
	}
	if s.endings.unwatch(id, end); len(end) > 0 {
		return <-end, nil
	}
	return job.Run{ID: id}, err
}

// GetRun returns a run as it is now.
func (s *Scheduler) GetRun(ctx context.Context, id int64) (job.Run, error) {
	row, err := s.store.Run(ctx, id)
	return publicRun(id, row, err)
}

func publicRun(id int64, row *store.Run, err error) (job.Run, error) {
	switch {
	case errors.Is(err, store.ErrNotFound):
		return job.Run{}, turn.NoSuchRun(id)
	case err != nil:
		return job.Run{}, err
	}
	return row.Public(), nil
}

// Results returns a run's results so far, items and outputs included, in the
// order in which they ended.
func (s *Scheduler) Results(ctx context.Context, id int64) ([]job.Result, error) {
	rows, err := s.store.WholeResults(ctx, id)
	if err != nil {
		return nil, err
	}
	// Retention deletes a run before its results, so if it is still there, they were whole.
	run, err := s.GetRun(ctx, id)
	if err != nil {
		return nil, err
	}
	return store.PublicResults(run.Workflow, rows), nil
}
