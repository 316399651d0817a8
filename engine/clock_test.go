package engine

import (
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-co-op/gocron/v2"
	"github.com/jonboulle/clockwork"
)

// steppedClock is a wall clock that can be set, while its timers keep real time.
type steppedClock struct {
	clockwork.Clock
	step atomic.Int64
}

func (c *steppedClock) Now() time.Time { return time.Now().Add(time.Duration(c.step.Load())) }

func TestChoresGoOnWhenTheWallClockSteps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wall := &steppedClock{Clock: clockwork.NewRealClock()}
		var c clock
		var turns atomic.Int64
		if err := c.open(slog.Default(), func() {}, gocron.WithClock(wall)); err != nil {
			t.Fatal(err)
		}
		defer c.close()
		if err := c.every(time.Second, func() { turns.Add(1) }); err != nil {
			t.Fatal(err)
		}
		for _, step := range []time.Duration{0, -time.Hour, 2 * time.Hour} {
			wall.step.Add(int64(step))
			<-time.After(10 * time.Second)
			synctest.Wait()
			if got := turns.Swap(0); got < 9 || got > 11 {
				t.Errorf("after a step of %v the chore had %d turns in 10 s", step, got)
			}
		}
	})
}
