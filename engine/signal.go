package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/workflowd/workflowd/internal/refusal"
	"github.com/workflowd/workflowd/internal/suggest"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// Signal sends a run a signal, whose data, if any, becomes the output of the
// jobs that wait for it. A signal that comes early is kept. Sending it again
// with the same data changes nothing, and with other data is an [ErrConflict].
func (s *Scheduler) Signal(ctx context.Context, id int64, name string, data json.RawMessage) (job.Run, error) {
	data = bytes.Clone(bytes.TrimSpace(data))
	if len(data) > job.MaxOutputSize {
		return job.Run{}, refusal.Errorf(ErrInvalid, "the signal's data is %d bytes, over the limit of 1 MiB", len(data))
	}
	if checkOutput(data) != nil {
		return job.Run{}, refusal.Errorf(ErrInvalid, "the signal's data is not JSON")
	}
	return s.steer(ctx, id, func(st *state, row *store.Run) error {
		p := st.planOf(row.Definition)
		if p == nil {
			return st.tx.Err()
		}
		var signals []string
		for i := range p.graph.Jobs {
			if signal := p.graph.Jobs[i].Signal; signal != "" {
				signals = append(signals, signal)
			}
		}
		if !slices.Contains(signals, name) {
			return refusal.Errorf(ErrNotFound, "no job of run %d waits for a signal named %q%s", id, name, suggest.Hint(name, signals))
		}
		switch sent := st.sentSignal(row, name); {
		case sent != nil && sameJSON(sent.Data, store.JSON(data)):
			return nil
		case sent != nil:
			return refusal.Errorf(ErrConflict, "%s has already sent run %d the signal %q, with other data", sent.Sender, id, name)
		case row.Status.Ended():
			return refusal.Errorf(ErrConflict, "run %d has already ended, as %s", id, row.Status)
		}
		if err := st.checkOwn(row); err != nil {
			return err
		}
		st.tx.AddSignal(store.Signal{RunID: id, Name: name, Sender: actorOf(ctx), SentAt: st.now, Data: store.JSON(data)})
		row.Signalled = true
		st.save(row)
		st.audit(ctx, "signal", row, name)
		if r := st.runs[id]; r != nil {
			for v := range r.unsettled {
				if v.job.Signal == name {
					st.touch(v)
				}
			}
		}
		return nil
	})
}

func (st *state) sentSignal(row *store.Run, name string) *store.Signal {
	if !row.Signalled {
		return nil
	}
	return st.tx.Signal(row.ID, name)
}

// advanceSignal ends a job whose signal has come or whose time is up.
func (st *state) advanceSignal(v *vertex) {
	switch sent := st.sentSignal(v.run.Run, v.job.Signal); {
	case sent != nil:
		result := st.waitResult(v)
		result.Output = sent.Data
		st.settle(v, result, job.Succeeded, "")
	case st.timedOut(v):
		st.failAttempt(v, st.waitResult(v), fmt.Errorf("%w waiting for the signal %q", timeoutError(v.job), v.job.Signal))
	default:
		st.wakeLater(v)
	}
}
