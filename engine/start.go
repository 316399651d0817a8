package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/workflowd/workflowd/internal/refusal"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// StartOptions say how to start a run.
type StartOptions struct {
	// Params must be ones that the workflow declares. [job.ValuesOf] makes them of a struct.
	Params job.Values
	// Key makes the start idempotent: if the workflow has a run with this key,
	// that run is returned, or [ErrConflict] if it has other params.
	Key string
	// At holds the run back until that time, and is its scheduled time.
	At time.Time
}

// Check refuses a key or a time that no workflow would take.
func (o StartOptions) Check() error {
	switch {
	case utf8.RuneCountInString(o.Key) > job.MaxNameLength:
		return refusal.Errorf(ErrInvalid, "the key is over the limit of %d characters", job.MaxNameLength)
	case !utf8.ValidString(o.Key) || strings.Contains(o.Key, "\x00"):
		return refusal.Errorf(ErrInvalid, "the key %q is not text", o.Key)
	case !o.At.IsZero() && !storableYear(o.At):
		return refusal.Errorf(ErrInvalid, "the time to start at must be in the years 1971 to 9000")
	}
	return nil
}

// Started is the answer to a start.
type Started struct {
	job.Run
	// Existed is true if the key named a run that was there already.
	Existed bool `json:"-"`
}

// StartRun starts a run, and returns once that is durable.
func (s *Scheduler) StartRun(ctx context.Context, workflow string, options StartOptions) (Started, error) {
	return s.start(ctx, workflow, options, nil)
}

// Run starts a run and waits for its end. A run that fails is not an error: see
// its Status. If ctx ends first, the run goes on.
func (s *Scheduler) Run(ctx context.Context, workflow string, options StartOptions) (job.Run, error) {
	end := make(chan job.Run, 1)
	started, err := s.start(ctx, workflow, options, end)
	if err != nil || started.Status.Ended() {
		return started.Run, err
	}
	return s.await(ctx, started.ID, end)
}

func (s *Scheduler) start(ctx context.Context, workflow string, options StartOptions, end chan job.Run) (Started, error) {
	askedAt := s.clock.now()
	if err := options.Check(); err != nil {
		return Started{}, err
	}
	if job.CheckName(workflow) != nil {
		return Started{}, noSuchWorkflow(workflow)
	}
	var row *store.Run
	var started Started
	var st *state
	err := s.submit(ctx, &request{
		key: store.Key{Workflow: workflow, Key: options.Key},
		apply: func(current *state) (err error) {
			st = current
			row, started.Existed, err = st.start(workflow, options, askedAt, actorOf(ctx))
			return err
		},
		committed: func() {
			if started.Run = st.latest(row).Public(); end != nil && !started.Status.Ended() {
				s.endings.watch(row.ID, end)
			}
		},
	})
	if err != nil {
		return Started{}, err
	}
	return started, nil
}

func storableYear(t time.Time) bool { return t.Year() > 1970 && t.Year() <= 9000 }

func (st *state) start(workflow string, options StartOptions, askedAt store.Time, actor string) (row *store.Run, existed bool, err error) {
	if options.Key != "" {
		if row = st.tx.RunByKey(store.Key{Workflow: workflow, Key: options.Key}); row != nil {
			return row, true, st.startAgain(row, options)
		}
	}
	p := st.planNamed(workflow)
	if p == nil {
		return nil, false, noSuchWorkflow(workflow)
	}
	params, err := p.graph.ResolveParams(options.Params)
	if err != nil {
		return nil, false, refusal.Errorf(ErrInvalid, "%w", err)
	}
	if err := st.checkRunnable(p); err != nil {
		return nil, false, err
	}
	if st.checkRoom(p.graph.Tenant, 1) != nil {
		// Runs earlier in this batch may be queued only because no job has been claimed yet.
		st.dispatch()
	}
	if err := st.checkRoom(p.graph.Tenant, 1); err != nil {
		return nil, false, err
	}
	row = &store.Run{
		Params: store.JSON(params), Key: store.Text(options.Key), Tenant: p.graph.Tenant, StartedBy: store.Text(actor),
		CreatedAt: askedAt, ScheduledAt: store.TimeOf(options.At), Held: store.TimeOf(options.At) > st.now, Nonce: keyOrigin(options.Key),
	}
	row.OwnerID = st.ownerOfNewRuns()
	st.create(p, row)
	return row, false, nil
}

func (st *state) ownerOfNewRuns() store.Ref {
	if st.options.Solo {
		return st.self.ID
	}
	return 0
}

// startAgain checks a start whose key names a run. The params are resolved by
// that run's own graph, so that a default changed since is no conflict.
func (st *state) startAgain(row *store.Run, options StartOptions) error {
	p := st.planOf(row.Definition)
	if p == nil {
		return st.tx.Err()
	}
	resuming := st.options.Solo && len(options.Params) == 0
	if params, err := p.graph.ResolveParams(options.Params); !resuming && (err != nil || !sameJSON(store.JSON(params), row.Params)) {
		return refusal.Errorf(ErrConflict, "the key %q belongs to run %d, which has other params", options.Key, row.ID)
	}
	if st.options.Solo {
		st.adopt(row.ID)
	}
	return nil
}

// adopt makes an unfinished run, and the children that it waits for, this node's own.
func (st *state) adopt(id int64) {
	row := st.row(id)
	if row == nil || row.Status.Ended() || st.runs[id] != nil {
		return
	}
	// Only a daemon keeps a series in order, so here its run goes at once.
	row.OwnerID, row.Held = st.self.ID, row.Held && row.Series == ""
	st.save(row)
	if row.Held {
		return
	}
	if r := st.inMemory(row); r != nil {
		for v := range r.unsettled {
			if v.task != nil && v.task.State == store.TaskChild {
				st.adopt(int64(v.task.ChildID))
			}
		}
	}
}

// sameJSON reports whether two texts differ at most in spacing and the order of keys.
func sameJSON(a, b store.JSON) bool {
	decode := func(text store.JSON) (value any) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&value) // Both were checked, and an empty one is null.
		return value
	}
	return bytes.Equal(a, b) || reflect.DeepEqual(decode(a), decode(b))
}

// create stores a new run of p. The caller has filled in what is particular to
// this run; its Priority is added to the workflow's, and its Nonce is its origin.
func (st *state) create(p *plan, row *store.Run) {
	g := p.graph
	row.Workflow, row.Status, row.Definition, row.Jobs = g.Name, job.Queued, p.hash, len(g.Jobs)
	row.Nonce, row.Priority, row.Opening = st.nonceOf(row), row.Priority+g.Priority, st.hasRunListeners(g.Name)
	if g.Deadline > 0 && !row.IsBackfill() {
		row.DeadlineAt = cmp.Or(row.ScheduledAt, row.CreatedAt).Add(g.Deadline)
		if row.ParentID != 0 {
			row.DeadlineAt = row.CreatedAt.Add(g.Deadline)
		}
	}
	row.DueAt = dueAt(row)
	st.tx.AddRun(row)
	st.note(row)
	st.countQueued(row.Tenant, 1)
	st.emitRun(RunQueued, row, false)
	st.enqueue(row)
}

// begin makes a run running, as its first job begins.
func (st *state) begin(r *run) {
	if r.Status == job.Queued {
		st.leaveQueue(r)
		r.Status = job.Running
		st.markStarted(r.Run, r.graph)
	}
}

func (st *state) markStarted(row *store.Run, g *job.Graph) {
	row.StartedAt, row.TimeoutAt = cmp.Or(row.StartedAt, st.now), 0
	if g.Timeout > 0 {
		row.TimeoutAt = st.now.Add(g.Timeout)
	}
	st.save(row)
	st.emitRun(RunStarted, row, false)
}
