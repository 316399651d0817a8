package progress

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/job"
)

// Log writes a line to w for each run that this node ends, each job that fails
// here, and each deadline in danger; at the debug level, for every event. Call it
// before the scheduler starts, and stop after it has shut down.
func Log(s *engine.Scheduler, w io.Writer, newHandler func(io.Writer) slog.Handler) (stop func()) {
	var lines bytes.Buffer
	ctx, handler := context.Background(), newHandler(&lines)
	q := newQueue(func(e *engine.Event) bool {
		level, _ := classify(e)
		return !e.Remote && handler.Enabled(ctx, level)
	})
	unobserve := s.Observe(q.put)
	stopDraining := q.drain(func(events []engine.Event, dropped int) {
		for i := range events {
			_ = handler.Handle(ctx, record(&events[i])) // A buffer takes everything.
		}
		if dropped > 0 {
			slog.New(handler).Warn("the log was not read in time, so lines were left out", "lines", dropped)
		}
		_, _ = lines.WriteTo(w) // A broken log has nowhere to be reported.
		lines.Reset()
	})
	return func() {
		unobserve()
		stopDraining()
	}
}

func classify(e *engine.Event) (level slog.Level, message string) {
	switch {
	case e.Kind == engine.RunEnded && e.Status == job.Failed:
		return slog.LevelWarn, "run ended"
	case e.Kind == engine.RunEnded:
		return slog.LevelInfo, "run ended"
	case e.Kind == engine.JobEnded && e.Status == job.Failed:
		return slog.LevelWarn, "job failed"
	case e.Kind == engine.JobWaiting && e.Error != "":
		return slog.LevelInfo, "job will run again"
	case e.Kind == engine.DeadlineAtRisk:
		return slog.LevelWarn, "deadline at risk"
	case e.Kind == engine.DeadlineMissed:
		return slog.LevelWarn, "deadline missed"
	}
	return slog.LevelDebug, string(e.Kind)
}

func record(e *engine.Event) slog.Record {
	level, message := classify(e)
	r := slog.NewRecord(e.At, level, message, 0)
	r.AddAttrs(slog.Int64("run", e.RunID), slog.String("workflow", e.Workflow))
	if e.Job != "" {
		r.AddAttrs(slog.String("job", e.Job), slog.Int("attempt", e.Attempt))
	}
	add := func(key, value string) {
		if value != "" {
			r.AddAttrs(slog.String(key, value))
		}
	}
	add("tenant", e.Tenant)
	add("status", string(e.Status))
	add("state", e.State)
	if e.Kind == engine.RunEnded || e.Kind == engine.JobEnded {
		r.AddAttrs(slog.Float64("seconds", float64(e.Duration.Round(time.Millisecond).Milliseconds())/1000))
	}
	add("error", e.Error)
	return r
}
