package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// attempt is the [job.Attempt] of an execution. It works out what a job reads
// only when the job asks, and shares with the commit loop only what no longer
// changes: the graph, and the results of the jobs upstream.
type attempt struct {
	scheduler *Scheduler
	info      job.Info
	job       *job.Job
	graph     *job.Graph
	jobs      []vertex
	params    store.JSON
	item      json.RawMessage

	nonce      string
	generation int

	log         attemptLog
	indexNeeds  sync.Once
	sortedNeeds []string
}

func (a *attempt) init(s *Scheduler, v *vertex) {
	r, t := v.run, v.task
	a.scheduler, a.job, a.graph, a.jobs, a.params, a.item = s, v.job, r.graph, r.jobs, r.Params, v.element()
	a.nonce, a.generation = r.Nonce, t.Generation
	a.log.size, a.log.from = t.LogSize, t.LogSize
	a.info = job.Info{
		RunID: r.ID, Workflow: r.Workflow, Job: t.Job, Tenant: r.Tenant, Attempt: t.Attempt, Snoozes: t.Snoozes,
		ScheduledAt: cmp.Or(r.ScheduledAt, r.CreatedAt).Std(),
	}
}

func (a *attempt) Info() job.Info {
	info := a.info
	key := sha256.Sum256(fmt.Appendf(nil, "%s %d %s", a.nonce, a.generation, info.Job))
	info.IdempotencyKey = hex.EncodeToString(key[:16])
	return info
}

func (a *attempt) Data() job.Values {
	data := valuesOf(a.params)
	maps.Copy(data, a.job.With)
	return data
}

// valuesOf decodes a run's params, which were checked before they were stored.
func valuesOf(params store.JSON) job.Values {
	values := job.Values{}
	_ = json.Unmarshal(params, &values)
	return values
}

func (a *attempt) Item() json.RawMessage { return a.item }
func (a *attempt) Needs() []string       { return a.job.Needs }
func (a *attempt) Log() io.Writer        { return &a.log }

func (a *attempt) checkNeeds(name string) error {
	a.indexNeeds.Do(func() { a.sortedNeeds = slices.Sorted(slices.Values(a.job.Needs)) })
	if _, needed := slices.BinarySearch(a.sortedNeeds, name); !needed {
		return job.Permanent(fmt.Errorf("job %q reads %q, which is not among its needs", a.job.Name, name))
	}
	return nil
}

func (a *attempt) Upstream(ctx context.Context, name string) (job.Result, error) {
	if err := a.checkNeeds(name); err != nil {
		return job.Result{}, err
	}
	i, _ := a.graph.Index(name)
	if result := a.jobs[i].result; result.Whole() {
		public := result.Public(a.info.Workflow)
		public.Output = slices.Clone(public.Output)
		return public, nil
	}
	result, err := readPatiently(ctx, func() (*store.Result, error) { return a.scheduler.store.Result(ctx, a.info.RunID, name) })
	if err != nil {
		return job.Result{}, fmt.Errorf("reading the output of %q: %w", name, err)
	}
	return result.Public(a.info.Workflow), nil
}

func (a *attempt) Items(ctx context.Context, name string) ([]job.Result, error) {
	if err := a.checkNeeds(name); err != nil {
		return nil, err
	}
	rows, err := readPatiently(ctx, func() ([]*store.Result, error) { return a.scheduler.store.Items(ctx, a.info.RunID, name) })
	if err != nil {
		return nil, fmt.Errorf("reading the items of %q: %w", name, err)
	}
	return publicResults(a.info.Workflow, rows), nil
}

func publicResults(workflow string, rows []*store.Result) []job.Result {
	results := make([]job.Result, len(rows))
	for i, row := range rows {
		results[i] = row.Public(workflow)
	}
	return results
}
