package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/workflowd/workflowd/internal/refusal"
	"github.com/workflowd/workflowd/internal/suggest"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// Signal sends a run a signal, whose data, if any, becomes the output of the
// jobs that wait for it. Data whose "approved" is false is a rejection, as by
// [Scheduler.Reject].
//
// A signal that comes early is kept, unless its job has approvers. Sending it
// again with the same data changes nothing, and with other data is an [ErrConflict].
func (s *Scheduler) Signal(ctx context.Context, id int64, name string, data json.RawMessage) (job.Run, error) {
	data = bytes.Clone(bytes.TrimSpace(data))
	if len(data) > job.MaxOutputSize {
		return job.Run{}, refusal.Errorf(ErrInvalid, "the signal's data is %d bytes, over the limit of 1 MiB", len(data))
	}
	if checkOutput(data) != nil {
		return job.Run{}, refusal.Errorf(ErrInvalid, "the signal's data is not JSON")
	}
	rejected, reason, err := readApproval(data)
	if err != nil {
		return job.Run{}, refusal.Errorf(ErrInvalid, "%w", err)
	}
	return s.answer(ctx, store.Signal{RunID: id, Name: name, Data: store.JSON(data), Rejected: rejected, Reason: storable(reason)})
}

// Reject turns down the jobs that wait for a signal. They are skipped, with who
// rejected them and why, or fail if their OnReject says so. In all else it is
// like [Scheduler.Signal].
func (s *Scheduler) Reject(ctx context.Context, id int64, name, reason string) (job.Run, error) {
	return s.answer(ctx, store.Signal{RunID: id, Name: name, Rejected: true, Reason: storable(strings.TrimSpace(reason))})
}

func (s *Scheduler) answer(ctx context.Context, signal store.Signal) (job.Run, error) {
	signal.Sender = actorOf(ctx)
	return s.steer(ctx, signal.RunID, func(st *state, row *store.Run) error {
		j, err := st.jobThatAwaits(row, signal.Name)
		if err != nil {
			return err
		}
		if len(j.Approvers) > 0 && !actsAs(ctx, j.Approvers) {
			return refusal.Errorf(ErrForbidden, "%s may not answer the signal %q: its approvers are %s", signal.Sender, signal.Name, strings.Join(j.Approvers, ", "))
		}
		if sent := st.sentSignal(row, signal.Name); sent != nil {
			return checkRepeat(sent, &signal)
		}
		if row.Status.Ended() {
			return refusal.Errorf(ErrConflict, "run %d has already ended, as %s", row.ID, row.Status)
		}
		if err := st.checkOwn(row); err != nil {
			return err
		}
		if len(j.Approvers) > 0 && !st.waitsForSignal(row, j) {
			return refusal.Errorf(ErrConflict, "job %q is not waiting for the signal %q, and its approvers can answer only while it is", j.Name, signal.Name)
		}
		st.takeSignal(ctx, row, signal)
		return nil
	})
}

// jobThatAwaits returns a job of the run with that signal. One that has approvers
// is the only one.
func (st *state) jobThatAwaits(row *store.Run, name string) (*job.Job, error) {
	p := st.planOf(row.Definition)
	if p == nil {
		return nil, st.tx.Err()
	}
	var signals []string
	for i := range p.graph.Jobs {
		if j := &p.graph.Jobs[i]; j.Signal == name && name != "" {
			return j, nil
		} else if j.Signal != "" {
			signals = append(signals, j.Signal)
		}
	}
	slices.Sort(signals)
	return nil, refusal.Errorf(ErrNotFound, "no job of run %d waits for a signal named %q%s", row.ID, name, suggest.Hint(name, signals))
}

// checkRepeat refuses an answer that differs from the one that a run has had.
func checkRepeat(sent, again *store.Signal) error {
	switch {
	case sent.Rejected && !again.Rejected:
		return refusal.Errorf(ErrConflict, "%s has already rejected the signal %q of run %d", sent.Sender, sent.Name, sent.RunID)
	case again.Rejected && !sent.Rejected:
		return refusal.Errorf(ErrConflict, "%s has already sent run %d the signal %q; to stop the run, cancel it", sent.Sender, sent.RunID, sent.Name)
	case !sent.Rejected && !sameJSON(sent.Data, again.Data):
		return refusal.Errorf(ErrConflict, "%s has already sent run %d the signal %q, with other data", sent.Sender, sent.RunID, sent.Name)
	}
	return nil
}

func (st *state) waitsForSignal(row *store.Run, j *job.Job) bool {
	r := st.runs[row.ID]
	if r == nil {
		return false
	}
	v := r.find(j.Name)
	return v.task != nil && v.task.State == store.TaskSignal
}

func (st *state) takeSignal(ctx context.Context, row *store.Run, signal store.Signal) {
	signal.SentAt = st.now
	st.tx.AddSignal(signal)
	row.Signalled = true
	st.save(row)
	if signal.Rejected {
		st.audit(ctx, "reject", row, withReason(signal.Name, signal.Reason))
	} else {
		st.audit(ctx, "signal", row, signal.Name)
	}
	if r := st.runs[row.ID]; r != nil {
		for v := range r.unsettled {
			if v.job.Signal == signal.Name {
				st.touch(v)
			}
		}
	}
}

func withReason(text string, reason store.Text) string {
	if reason == "" {
		return text
	}
	return text + ": " + string(reason)
}

func (st *state) sentSignal(row *store.Run, name string) *store.Signal {
	if !row.Signalled {
		return nil
	}
	return st.tx.Signal(row.ID, name)
}

// advanceSignal ends a job that has been answered, or whose time is up.
func (st *state) advanceSignal(v *vertex) {
	switch sent := st.sentSignal(v.run.Run, v.job.Signal); {
	case sent != nil:
		result, status, cause := st.waitResult(v), job.Succeeded, ""
		if result.Output = sent.Data; sent.Rejected {
			status, cause = job.Skipped, withReason("rejected by "+sent.Sender, sent.Reason)
			if v.job.OnReject == job.RejectFail {
				status = job.Failed
			}
		}
		st.settle(v, result, status, cause)
	case st.timedOut(v):
		st.failAttempt(v, st.waitResult(v), fmt.Errorf("%w waiting for the signal %q", timeoutError(v.job), v.job.Signal))
	default:
		st.wakeLater(v)
	}
}
