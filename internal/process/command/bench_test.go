package command

import (
	"io"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/workflowd/workflowd/job"
)

// BenchmarkAgainstXargs runs a command of 10 ms, 16 at once, and reports the
// rate as a share of that of xargs -P on the same command.
func BenchmarkAgainstXargs(b *testing.B) {
	const width = 16
	for _, c := range []struct {
		name, script string
		// xargs adds the duration as a last argument.
		xargs []string
	}{
		{"program", "sleep 0.01", []string{"sleep"}},
		{"script", "sleep 0.01 && :", []string{"bash", "-c", "sleep $0 && :"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			xargs := exec.Command("xargs", append([]string{"-n1", "-P" + strconv.Itoa(width)}, c.xargs...)...)
			xargs.Stdin = strings.NewReader(strings.Repeat("0.01\n", b.N))
			began := time.Now()
			if err := xargs.Run(); err != nil {
				b.Fatal(err)
			}
			baseline := time.Since(began)

			r := newRunner(b)
			var workers sync.WaitGroup
			var started atomic.Int64
			b.ReportAllocs()
			b.ResetTimer()
			for range width {
				workers.Go(func() {
					for started.Add(1) <= int64(b.N) {
						if _, err := (&attempt{sink: io.Discard}).run(b.Context(), r, job.Command{Shell: c.script}); err != nil {
							b.Error(err)
						}
					}
				})
			}
			workers.Wait()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "commands/s")
			b.ReportMetric(100*baseline.Seconds()/b.Elapsed().Seconds(), "%-of-xargs")
		})
	}
}

// BenchmarkOneAtATime gives the whole cost of a command that does next to nothing.
func BenchmarkOneAtATime(b *testing.B) {
	for name, c := range map[string]job.Command{
		"true":   {Shell: "true"},
		"list":   {Args: []string{"true"}},
		"script": {Shell: `echo 1 >"$WORKFLOWD_OUTPUT"`},
		"sh":     {Shell: `echo 1 >"$WORKFLOWD_OUTPUT"`, Interpreter: []string{"sh"}},
	} {
		b.Run(name, func(b *testing.B) {
			r := newRunner(b)
			for b.Loop() {
				if _, err := new(attempt).run(b.Context(), r, c); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
