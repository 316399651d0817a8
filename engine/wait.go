package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// endings has the callers who wait for runs to end.
type endings struct {
	mu       sync.Mutex
	watchers map[int64][]chan job.Run
}

// watch has the run sent to end, which must have room for it, when it ends.
func (e *endings) watch(id int64, end chan job.Run) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.watchers == nil {
		e.watchers = map[int64][]chan job.Run{}
	}
	e.watchers[id] = append(e.watchers[id], end)
}

func (e *endings) unwatch(id int64, end chan job.Run) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if others := slices.DeleteFunc(e.watchers[id], func(c chan job.Run) bool { return c == end }); len(others) > 0 {
		e.watchers[id] = others
	} else {
		delete(e.watchers, id)
	}
}

func (e *endings) announce(ended []job.Run) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, run := range ended {
		for _, end := range e.watchers[run.ID] {
			end <- run
		}
		delete(e.watchers, run.ID)
	}
}

func (e *endings) awaited() []int64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Collect(maps.Keys(e.watchers))
}

// Wait returns a run once it has ended, on whichever node.
func (s *Scheduler) Wait(ctx context.Context, id int64) (job.Run, error) {
	end := make(chan job.Run, 1)
	s.endings.watch(id, end)
	row, err := readPatiently(ctx, func() (*store.Run, error) { return s.store.Run(ctx, id) })
	if err == nil && !row.Status.Ended() {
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
		return job.Run{}, noSuchRun(id)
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
	return publicResults(run.Workflow, rows), nil
}
