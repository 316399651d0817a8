package wide

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/workflowd/workflowd/bench/report"
	"github.com/workflowd/workflowd/bench/stores"
)

// rig is what one scenario works with. As in a test, a helper that fails ends the
// scenario, so only the scenario's own goroutine may call those that return no error.
type rig struct {
	Options
	ctx context.Context
	// abort ends the scenario from another goroutine.
	abort        context.CancelCauseFunc
	name, binary string
	out          io.Writer
	maker        *stores.Maker
	cleanups     []func()
}

type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func expect(what string, got, want int) {
	if got != want {
		check(fmt.Errorf("%s: got %d, want %d", what, got, want))
	}
}

func (r *rig) play(ctx context.Context, scenario func(*rig)) (err error) {
	ctx, cancel := context.WithTimeout(ctx, scenarioLimit+r.Soak)
	r.ctx, r.abort = context.WithCancelCause(ctx)
	defer func() {
		aborted := context.Cause(r.ctx)
		cancel()
		for _, cleanup := range slices.Backward(r.cleanups) {
			cleanup()
		}
		switch panicked := recover().(type) {
		case nil:
		case failure:
			err = cmp.Or(aborted, panicked.error)
		default:
			panic(panicked)
		}
	}()
	scenario(r)
	return nil
}

func (r *rig) size(standard int) int { return max(2, int(float64(standard)*r.Scale)) }

var noTarget report.Target

func (r *rig) figure(what string, value float64, unit string, target report.Target) {
	report.Row(r.out, append([]string{r.name, what}, target.Cells(value, unit)...)...)
}

func (r *rig) took(what string, d time.Duration, target report.Target) {
	r.figure(what, 1e3*d.Seconds(), "ms", target)
}

func (r *rig) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-r.ctx.Done():
		check(r.ctx.Err())
	}
}

func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

func perSecond(n int, d time.Duration) float64 { return float64(n) / d.Seconds() }

// medians times each of some things in turn, three times over.
func medians(things ...func()) []time.Duration {
	samples, result := make([][]float64, len(things)), make([]time.Duration, len(things))
	for range 3 {
		for i, do := range things {
			samples[i] = append(samples[i], float64(timed(do)))
			result[i] = time.Duration(report.Median(samples[i]))
		}
	}
	return result
}

func count(n int) string { return report.Number(float64(n)) }
