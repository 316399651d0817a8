package inspect

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/workflowd/workflowd/store"
)

// slowRuns are large, and take a second of the test's clock to read.
type slowRuns struct{ reads, atOnce, overlaps atomic.Int64 }

func (s *slowRuns) read(ctx context.Context, _ int64, mayBeLarge bool) (*view, error) {
	if !mayBeLarge {
		return nil, errLarge
	}
	v := &view{now: store.TimeOf(time.Now())}
	if s.reads.Add(1); s.atOnce.Add(1) > 1 {
		s.overlaps.Add(1)
	}
	defer s.atOnce.Add(-1)
	select {
	case <-time.After(time.Second):
		return v, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func readAt(_ context.Context, v *view) (store.Time, error) { return v.now, nil }

func TestPollersShareReadingsThatAreNoOlderThanTheirQuestions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs slowRuns
		r, began := newReadings(runs.read), time.Now()
		var pollers sync.WaitGroup
		for poller := range int64(32) {
			pollers.Go(func() {
				for range 5 {
					<-time.After(time.Duration(poller) * 70 * time.Millisecond)
					asked := store.TimeOf(time.Now())
					if read, err := ask(t.Context(), r, poller%2, readAt); err != nil || read < asked {
						t.Errorf("asked at %d, and read at %d: %v", asked, read, err)
					}
				}
			})
		}
		pollers.Wait()
		reads, seconds := runs.reads.Load(), int64(time.Since(began).Seconds())
		if reads > 20 || reads > seconds/2+1 || runs.overlaps.Load() > 0 {
			t.Errorf("160 questions took %d readings in %d s, of which %d overlapped", reads, seconds, runs.overlaps.Load())
		}
	})
}

func TestOneAskerCannotSpoilAReadingForAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs slowRuns
		r := newReadings(runs.read)
		held := <-r.turn
		impatient, cancel := context.WithTimeout(t.Context(), time.Second/2)
		defer cancel()
		var left, panicked, stayed error
		var askers sync.WaitGroup
		askers.Go(func() { _, left = ask(impatient, r, 1, readAt) })
		askers.Go(func() {
			_, panicked = ask(t.Context(), r, 1, func(context.Context, *view) (int, error) { panic("a bug") })
		})
		askers.Go(func() { _, stayed = ask(t.Context(), r, 1, readAt) })
		synctest.Wait()
		r.turn <- held
		askers.Wait()
		if !errors.Is(left, context.DeadlineExceeded) || panicked == nil || !strings.Contains(panicked.Error(), "a bug") || stayed != nil || runs.reads.Load() != 1 {
			t.Errorf("got %v, %v and %v from %d readings", left, panicked, stayed, runs.reads.Load())
		}
	})
}
