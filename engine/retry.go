package engine

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/workflowd/workflowd/internal/refusal"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// Retry resumes a run that has ended. It keeps what succeeded, and runs again the
// jobs and items that failed or were cancelled, those that were undone, and all
// that lies below them. If from names a job, that and all below it run again too.
// The run keeps its graph, but each job that runs again has its current code and
// options. A solo scheduler also takes over an unfinished run this way.
func (s *Scheduler) Retry(ctx context.Context, id int64, from string) (job.Run, error) {
	return s.steer(ctx, id, func(st *state, row *store.Run) error {
		switch {
		case !row.Status.Ended() && st.options.Solo && from == "":
			st.adopt(id)
			return nil
		case !row.Status.Ended():
			return refusal.Errorf(ErrConflict, "run %d is still %s; wait for it or cancel it first", id, row.Status)
		case row.Status == job.Succeeded && from == "":
			return refusal.Errorf(ErrConflict, "run %d succeeded, so nothing is left to retry; name a job to run again from", id)
		}
		if err := st.reopen(row, from, st.ownerOfNewRuns()); err != nil {
			return err
		}
		st.audit(ctx, "retry", row, from)
		return nil
	})
}

// rerun is what a retry does with a job.
type rerun uint8

const (
	keep rerun = iota
	// resume runs it again, but keeps its items that succeeded, and its child run.
	resume
	// afresh runs all of it again, because its inputs may change or a user asked.
	afresh
	// anew is afresh with a new idempotency key even after a failure, because the
	// work that had the old one has been undone.
	anew
)

// reopen turns the results that are to be made again into past attempts, and
// loads the run as a restart would.
func (st *state) reopen(row *store.Run, from string, owner store.Ref) error {
	p := st.planOf(row.Definition)
	if p == nil {
		return st.tx.Err()
	}
	g := p.graph
	if _, exists := g.Index(from); from != "" && !exists {
		return refusal.Errorf(ErrNotFound, "run %d has no job named %q", row.ID, from)
	}
	results := st.tx.Results([]int64{row.ID})
	undone, gone := st.undoneWork(row.ID, g, results)
	reruns := chooseReruns(g, results, undone, from)
	p, err := st.planForRetry(row, g, reruns)
	if err != nil {
		return err
	}

	for _, name := range gone {
		st.tx.DeleteUndoable(row.ID, name)
	}
	row.Retries++
	row.OwnerID = owner
	st.resetJobs(row, g, p.graph, results, reruns)
	row.Status, row.Definition, row.FinishedAt, row.Error = job.Running, p.hash, 0, ""
	row.JobsFailed, row.Halt, row.Cancels, row.Recursions = 0, "", 0, 0
	row.Opening = st.hasRunListeners(row.Workflow)
	st.markStarted(row, p.graph)
	st.load(row)
	return nil
}

func unsuccessful(result *store.Result) bool {
	return result.Status.Bad() || result.Status == job.Cancelled
}

func chooseReruns(g *job.Graph, results []*store.Result, undone []string, from string) []rerun {
	reruns := make([]rerun, len(g.Jobs))
	for _, result := range results {
		if i, isJob := g.Index(result.Job); isJob && unsuccessful(result) && !result.Tolerated {
			reruns[i] = resume
		}
	}
	for _, name := range undone {
		i, _ := g.Index(name)
		reruns[i] = anew
	}
	for _, i := range g.Order {
		if len(g.Jobs[i].Undoes) > 0 {
			reruns[i] = anew
		} else if g.Jobs[i].Name == from || slices.ContainsFunc(g.Up[i], func(up int) bool { return reruns[up] != keep }) {
			reruns[i] = max(reruns[i], afresh)
		}
	}
	return reruns
}

// resetJobs replaces results with pending tasks, which carry on the count of
// attempts and say whether the idempotency key is new.
func (st *state) resetJobs(row *store.Run, g, next *job.Graph, results []*store.Result, reruns []rerun) {
	// An item that an earlier retry left out has past attempts and no result.
	for _, past := range st.tx.AttemptsWithoutResults(row.ID) {
		results = append(results, &store.Result{Job: past.Job, Attempts: past.Attempts, Status: job.Succeeded})
	}
	var names []string
	var tasks []*store.Task
	for _, result := range results {
		name, item := job.SplitItemName(result.Job)
		i, _ := g.Index(name)
		if reruns[i] == keep || reruns[i] == resume && !unsuccessful(result) {
			continue
		}
		t := &store.Task{RunID: row.ID, Job: result.Job, State: store.TaskPending, Attempt: result.Attempts, Generation: result.Generation}
		if reruns[i] == resume && sameChild(&g.Jobs[i], &next.Jobs[i]) {
			t.ChildID = result.ChildID
		}
		// When a for_each job's list is made again, each item may be another.
		source, fansOut := g.Index(g.Jobs[i].ForEach)
		if !unsuccessful(result) || reruns[i] == anew || fansOut && reruns[source] != keep {
			t.Generation = row.Retries
		}
		// An answer stands only if the job has yet to hear it, and all above is as it was.
		if signal := g.Jobs[i].Signal; signal != "" && row.Signalled {
			if sent := st.tx.Signal(row.ID, signal); sent != nil && (sent.Rejected || reruns[i] != resume || len(next.Jobs[i].Approvers) > 0) {
				st.tx.DeleteSignal(row.ID, signal)
			}
		}
		if item < 0 {
			row.JobsEnded--
		}
		if names = append(names, result.Job); t.Attempt > 0 || t.Generation > 0 {
			tasks = append(tasks, t)
		}
	}
	st.tx.Reopen(row.ID, names)
	for _, t := range tasks {
		st.tx.PutTask(t)
	}
}

// sameChild reports whether two versions of a job ask for the same child run.
func sameChild(was, now *job.Job) bool {
	return was.Workflow == now.Workflow && maps.EqualFunc(was.With, now.With, func(a, b json.RawMessage) bool { return sameJSON(store.JSON(a), store.JSON(b)) })
}

// planForRetry keeps the run's jobs and edges, and takes all else about the jobs
// that run again from the workflow as it is now.
func (st *state) planForRetry(row *store.Run, old *job.Graph, reruns []rerun) (*plan, error) {
	current := st.planNamed(row.Workflow)
	if current == nil || current.hash == row.Definition {
		return st.planOf(row.Definition), nil
	}
	// The current code may read params that the run does not have.
	added := maps.Clone(current.graph.Params)
	for name := range old.Params {
		delete(added, name)
	}
	w := old.Workflow
	w.Jobs, w.Timeout, w.StopOnFailure = slices.Clone(old.Jobs), current.graph.Timeout, current.graph.StopOnFailure
	for i, was := range old.Jobs {
		now, exists := current.graph.Index(was.Name)
		if reruns[i] == keep || !exists {
			continue
		}
		j := current.graph.Jobs[now]
		if j.Needs, j.ForEach = was.Needs, was.ForEach; j.ForEach == "" {
			j.MaxParallel, j.MinSucceeded = 0, 0
		}
		if len(j.Undoes)+len(was.Undoes) > 0 {
			j.Undoes, j.When = was.Undoes, was.When
		}
		if len(added) > 0 && j.NeedsWorker() {
			with := maps.Clone(added)
			maps.Copy(with, j.With)
			j.With = with
		}
		w.Jobs[i] = j
	}
	g, err := job.Compile(&w)
	if err != nil {
		return nil, refusal.Errorf(ErrConflict, "the current options of workflow %q do not fit the graph of run %d; start a new run: %w", row.Workflow, row.ID, err)
	}
	// An older version with this very graph may still be in memory, with its old code.
	p := st.storePlan(g, false)
	p.live = p == st.registered[row.Workflow]
	return p, nil
}
