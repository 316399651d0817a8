package inspect

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// smallRun is the most rows and items of a run that is read without waiting for a turn.
	smallRun = 5000
	// longestRest bounds the pause after a turn, which may have been long only because the database stalled.
	longestRest = 2 * time.Second
)

// errLarge ends a reading that has no turn, and meets a run that needs one.
var errLarge = errors.New("the run is large")

// readings has those who ask about a run at about the same time share one view of
// it. A view is read after all its questions were asked, so no answer is stale.
//
// Large runs take turns, one at a time, and each turn is followed by a rest as long
// as it took. However many ask, that costs one view's memory and half of a core.
type readings struct {
	read func(ctx context.Context, id int64, mayBeLarge bool) (*view, error)
	// turn holds the time at which the next may begin, unless one is under way.
	turn chan time.Time

	mu sync.Mutex
	// waiting has an entry for each run that is being read.
	waiting map[int64][]question
}

type question struct {
	ctx context.Context
	// answer is given a view or an error. The calls for one view are made one after another.
	answer func(context.Context, *view, error)
}

func newReadings(read func(context.Context, int64, bool) (*view, error)) *readings {
	r := &readings{read: read, turn: make(chan time.Time, 1), waiting: map[int64][]question{}}
	r.turn <- time.Time{}
	return r
}

// ask returns what use makes of a view of a run.
func ask[T any](ctx context.Context, r *readings, id int64, use func(context.Context, *view) (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	r.add(id, question{ctx, func(ctx context.Context, v *view, err error) {
		if err == nil {
			err = contained(func() (err error) { value, err = use(ctx, v); return err })
		}
		done <- err
	}})
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// contained keeps a fault in a report from ending the process, as it would outside its caller's goroutine.
func contained(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("making a report panicked: %v\n%s", cause, debug.Stack())
		}
	}()
	return do()
}

func (r *readings) add(id int64, q question) {
	r.mu.Lock()
	defer r.mu.Unlock()
	others, beingRead := r.waiting[id]
	if r.waiting[id] = append(others, q); !beingRead {
		go r.serve(id)
	}
}

// take adds the questions that wait to some others, and drops those whose askers have gone.
func (r *readings) take(id int64, others []question) []question {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := slices.DeleteFunc(append(others, r.waiting[id]...), func(q question) bool { return q.ctx.Err() != nil })
	if r.waiting[id] = nil; len(all) == 0 {
		delete(r.waiting, id)
	}
	return all
}

func (r *readings) serve(id int64) {
	for questions := r.take(id, nil); len(questions) > 0; questions = r.take(id, nil) {
		if r.answer(id, questions, false) {
			continue
		}
		time.Sleep(time.Until(<-r.turn))
		began := time.Now()
		if questions = r.take(id, questions); len(questions) == 0 {
			r.turn <- began
			return
		}
		r.answer(id, questions, true)
		r.turn <- time.Now().Add(min(time.Since(began), longestRest))
	}
}

// answer reads a run for as long as anyone waits for it. It reports false if that needs a turn.
func (r *readings) answer(id int64, questions []question, hasTurn bool) bool {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var gone atomic.Int64
	for _, q := range questions {
		defer context.AfterFunc(q.ctx, func() {
			if gone.Add(1) == int64(len(questions)) {
				cancel()
			}
		})()
	}
	var v *view
	err := contained(func() (err error) { v, err = r.read(ctx, id, hasTurn); return err })
	if errors.Is(err, errLarge) {
		return false
	}
	for _, q := range questions {
		if q.ctx.Err() == nil {
			q.answer(ctx, v, err)
		}
	}
	return true
}
