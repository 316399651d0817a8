package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// maxRecursions bounds the runs below one root that repeat an ancestor's
// workflow. The limit on depth alone would let a workflow that calls itself
// twice make four billion.
const maxRecursions = 10_000

// startChild begins an attempt at a job that runs another workflow. A later
// attempt retries the same child, which keeps what succeeded in it.
func (st *state) startChild(v *vertex) {
	var child *store.Run
	if v.task != nil && v.task.ChildID != 0 {
		child = st.row(int64(v.task.ChildID))
	}
	p := st.planNamed(v.job.Workflow)
	if child == nil && p == nil {
		st.begin(v.run)
		st.leaveLane(v.run)
		st.park(v)
		return
	}
	st.beginAttempt(v, store.TaskChild)
	var err error
	switch {
	case child == nil:
		child, err = st.createChild(v, p)
	case child.Status == job.Failed || child.Status == job.Cancelled:
		err = st.reopen(child, "", v.run.OwnerID)
	default:
		if st.options.Solo {
			st.adopt(child.ID)
		}
		st.touch(v)
	}
	if err != nil {
		st.failAttempt(v, st.waitResult(v), job.Permanent(err))
		return
	}
	v.task.ChildID = store.Ref(child.ID)
	st.tx.PutTask(v.task)
	st.wakeLater(v)
}

func (st *state) createChild(v *vertex, p *plan) (*store.Run, error) {
	parent := v.run
	var root *run
	depth, recurs := 0, false
	for above := range st.lineage(parent) {
		root, depth, recurs = above, depth+1, recurs || above.Workflow == p.graph.Name
	}
	switch {
	case depth > job.MaxDepth:
		root.Recursions = maxRecursions
		st.save(root.Run)
		return nil, fmt.Errorf("child runs are nested over the limit of %d deep: does %q call itself without end?", job.MaxDepth, p.graph.Name)
	case recurs && root.Recursions >= maxRecursions:
		return nil, fmt.Errorf("workflows have called themselves over the limit of 10,000 times or %d deep: does %q call itself without end?", job.MaxDepth, p.graph.Name)
	}
	params, err := p.graph.ResolveParams(st.childParams(v, p.graph.Params))
	if err != nil {
		return nil, err
	}
	if recurs {
		root.Recursions++
		st.save(root.Run)
	}
	child := &store.Run{
		Params: store.JSON(params), ScheduledAt: parent.ScheduledAt, CreatedAt: st.now, OwnerID: parent.OwnerID, Nonce: childOrigin(v),
		Tenant: cmp.Or(p.graph.Tenant, parent.Tenant), Priority: parent.Priority + v.job.Priority,
		ParentID: store.Ref(parent.ID), ParentJob: store.Text(v.name()), StartedBy: store.Text(fmt.Sprintf("run %d", parent.ID)),
	}
	st.create(p, child)
	return child, nil
}

// lineage yields a run and then each run above it.
func (st *state) lineage(r *run) iter.Seq[*run] {
	return func(yield func(*run) bool) {
		for r != nil && yield(r) {
			r = st.runs[int64(r.ParentID)]
		}
	}
}

// runaway reports whether the run's family has met a limit on recursion. Retries
// at each level would then multiply without end.
func (st *state) runaway(r *run) (met bool) {
	for above := range st.lineage(r) {
		met = above.Recursions >= maxRecursions
	}
	return met
}

// childParams gives a child what it declares of: the parent's params, the
// outputs of the job's upstream jobs by their names, and the item as "item".
// Later ones win, and the job's With wins over all.
func (st *state) childParams(v *vertex, declared job.Values) job.Values {
	params := valuesOf(v.run.Params)
	maps.DeleteFunc(params, func(name string, _ json.RawMessage) bool {
		_, wanted := declared[name]
		return !wanted
	})
	for _, name := range v.job.Needs {
		if _, wanted := declared[name]; wanted {
			if output := st.outputOf(v.run.ID, name); output != nil {
				params[name] = json.RawMessage(output)
			}
		}
	}
	if _, wanted := declared["item"]; wanted && v.item >= 0 {
		params["item"] = v.element()
	}
	maps.Copy(params, v.job.With)
	return params
}

// advanceChild ends a job whose child has ended, or passes a stop down to it.
func (st *state) advanceChild(v *vertex) {
	child := st.row(int64(v.task.ChildID))
	result := st.waitResult(v)
	switch {
	case child == nil:
		st.failAttempt(v, result, fmt.Errorf("child run %d has been deleted", v.task.ChildID))
	case !child.Status.Ended() && (stops(v) || st.timedOut(v)):
		st.cancel(child, max(store.PlainCancel, v.run.Cancels), fmt.Sprintf("run %d", v.run.ID))
	case !child.Status.Ended():
		st.wakeLater(v)
	case v.task.WakeAt != 0 && child.FinishedAt >= v.task.WakeAt:
		st.failAttempt(v, result, timeoutError(v.job))
	case child.Status == job.Succeeded:
		var err error
		if result.Output, err = st.childOutput(child); err != nil {
			st.failAttempt(v, result, job.Permanent(err))
			return
		}
		st.settle(v, result, job.Succeeded, "")
	case child.Status == job.Cancelled && stops(v):
		st.settle(v, result, job.Cancelled, haltReason(v.run.Run))
	case child.Status == job.Cancelled:
		// Someone meant it to stop, so it is not tried again.
		st.failAttempt(v, result, job.Permanent(fmt.Errorf("child run %d was %s", child.ID, child.Error)))
	default:
		err := fmt.Errorf("child run %d failed: %s", child.ID, child.Error)
		if st.runaway(v.run) {
			err = job.Permanent(err)
		}
		st.failAttempt(v, result, err)
	}
}

// childOutput is an object of the outputs of the child's last jobs, by name.
func (st *state) childOutput(child *store.Run) (store.JSON, error) {
	p := st.planOf(child.Definition)
	if p == nil {
		return nil, st.tx.Err()
	}
	outputs, size := job.Values{}, 0
	// Undoing is no part of a run that succeeded.
	isWork := func(i int) bool { return p.graph.Undoing == nil || !p.graph.Undoing.Afterwards[i] }
	for i, down := range p.graph.Down {
		if len(down) > 0 && (!isWork(i) || slices.ContainsFunc(down, isWork)) {
			continue
		}
		name := p.graph.Jobs[i].Name
		if output := st.outputOf(child.ID, name); output != nil {
			outputs[name] = json.RawMessage(output)
			if size += len(name) + len(output); size > job.MaxOutputSize {
				return nil, errors.New("the outputs of the child's last jobs are over the limit of 1 MiB")
			}
		}
	}
	output, err := json.Marshal(outputs)
	return output, cmp.Or(err, checkOutput(output))
}
