package engine

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/engine/internal/alerts"
	"github.com/workflowd/workflowd/engine/internal/chores"
	"github.com/workflowd/workflowd/engine/internal/flow"
	"github.com/workflowd/workflowd/engine/internal/listening"
	"github.com/workflowd/workflowd/engine/internal/plans"
	"github.com/workflowd/workflowd/engine/internal/revisions"
	"github.com/workflowd/workflowd/engine/internal/triggers"
	"github.com/workflowd/workflowd/engine/internal/work"
	"github.com/workflowd/workflowd/engine/internal/worker"
	"github.com/workflowd/workflowd/internal/artifacts"
	"github.com/workflowd/workflowd/internal/basic/bell"
	"github.com/workflowd/workflowd/internal/basic/refusal"
	"github.com/workflowd/workflowd/internal/process/command"
	"github.com/workflowd/workflowd/internal/process/isolate"
	"github.com/workflowd/workflowd/internal/process/kube"
	"github.com/workflowd/workflowd/internal/process/memory"
	"github.com/workflowd/workflowd/internal/revision"
	"github.com/workflowd/workflowd/internal/rules/periods"
	"github.com/workflowd/workflowd/internal/secrets"
	"github.com/workflowd/workflowd/internal/tracing"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/registry"
	"github.com/workflowd/workflowd/store"
)

// Scheduler runs workflows. Register jobs, workflows and listeners through its
// embedded registry, before or after [Scheduler.Start]. Its methods are safe for
// concurrent use.
type Scheduler struct {
	*registry.Registry

	options   Options
	role      role
	log       *slog.Logger
	store     *store.Store
	commands  *command.Runner
	pods      *kube.Runner
	secrets   *secrets.Keeper
	artifacts *artifacts.Keeper
	unwatched unwatchedScratch
	gauges    func() []memory.Gauge
	// slice is about how many rows one transaction writes for one run.
	slice int

	// admitting is what workflows are checked against. It differs from config
	// only in the middle of a reload. Settings is config with the cluster's over it.
	config, admitting, settings atomic.Pointer[config.Config]
	reloading                   sync.Mutex
	onReload                    atomic.Pointer[func() Reloaded]
	// deployed has the revisions that are registered, under reloading. Behind rings when others are current.
	deployed  []int64
	behind    bell.Bell
	revisions revisions.Keeper

	clock     clock
	inbox     inbox
	loop      *loop
	courier   plans.Courier
	workers   *worker.Pool
	notifier  *listening.Notifier
	alerts    alerts.Courier
	deadlines chores.DeadlineWatch
	podSweep  *chores.PodSweep
	triggers  *triggers.Set
	waits     chores.Waits
	backfills backfills
	lease     lease
	endings   endings
	replies   replies
	observers observers
	following following
	health    health
	lastWords *isolate.LastWords
	tracer    *tracing.Tracer

	// life ends when the scheduler stops, and with it the goroutines of background.
	life       context.Context
	endLife    context.CancelFunc
	background sync.WaitGroup
	started    atomic.Bool
	shutdown   sync.Once
	// interrupting is true once Shutdown has stopped waiting for jobs to finish.
	interrupting atomic.Bool
}

// Open opens the database, creating it if need be, and returns a scheduler that
// has not started. End it with [Scheduler.Shutdown].
func Open(ctx context.Context, options Options) (*Scheduler, error) {
	options = options.withDefaults()
	s := &Scheduler{Registry: options.Registry, options: options, role: role{private: options.Solo}, log: options.Logger, gauges: memory.Read, slice: 1000}
	s.inbox.wake, s.following.poked, s.behind = bell.New(), bell.New(), bell.New()
	s.endings = endings{watched: map[int64]*watched{}, poked: bell.New()}
	if options.Lease < 0 || options.Tick < 0 || options.ListenerTimeout < 0 {
		return nil, refusal.Errorf(ErrInvalid, "Lease, Tick and ListenerTimeout cannot be negative")
	}
	if err := s.Reload(options.Config, nil); err != nil {
		return nil, err
	}
	if err := s.Attach(s.courier.StoreAhead, s.admit, func() { s.inbox.raise(reloaded) }); err != nil {
		return nil, refusal.Errorf(ErrInvalid, "%w", err)
	}
	var err error
	if s.options.Labels, err = job.Labels(options.Labels); err != nil {
		return nil, refusal.Errorf(ErrInvalid, "%w", err)
	}
	if s.store, err = store.Open(ctx, options.DB, options.Lease); err != nil {
		return nil, err
	}
	s.tracer = tracing.New(os.Getenv, s.log)
	own := slices.Concat(options.Secrets, s.tracer.Secrets())
	if s.store.Shared() {
		own = append([]string{options.DB, store.Password(options.DB)}, own...)
	}
	s.commands, s.secrets = command.NewRunner(own...), secrets.NewKeeper(s.config.Load, own...)
	s.life, s.endLife = context.WithCancel(context.Background())
	s.assemble()
	s.keepLastWords()
	if err := s.role.loadRevisions(ctx, s); err != nil {
		return nil, errors.Join(err, s.stop())
	}
	return s, nil
}

// assemble makes the parts that work beside the commit loop, and the loop.
func (s *Scheduler) assemble() {
	caller := &listening.Caller{Own: s.Registry, Timeout: s.options.ListenerTimeout, Log: s.log, Reader: s.store, Update: s.Update}
	s.notifier = listening.NewNotifier(s.life, caller, func() { s.inbox.raise(woken) })
	s.artifacts = &artifacts.Keeper{DB: s.store.Reader, Config: s.config.Load, Update: s.Update}
	shelf := &revision.Shelf{DB: s.store.Reader, Dir: s.options.RevisionsDir}
	s.workers = worker.NewPool(worker.Host{
		Life: s.life, Log: s.log, Now: s.clock.now, Reader: s.store, Ask: caller.Ask, Wrap: s.Wrap, Isolate: s.isolator(), Secrets: s.secrets,
		Cache:     worker.NewCache(worker.CacheHost{Life: s.life, Reader: s.store.Reader, Commands: s.commands, Update: s.Update, HasMiddleware: s.HasMiddleware}),
		Artifacts: s.artifacts, Scratch: s.scratch(), Shelf: shelf, Pods: s.podHost(),
		Antecedents: func(ctx context.Context, id int64) (job.Antecedents, error) {
			return periods.AntecedentsOf(ctx, s.store.Reader, s.inForce().Calendars, id)
		},
		Report: func(r *worker.Report) { s.inbox.put(func(b *batch) { b.reports = append(b.reports, r) }) },
		Logged: func(ex *worker.Execution) { s.inbox.put(func(b *batch) { b.logs = append(b.logs, ex) }) },
	})
	s.alerts.Host = s.choreHost()
	s.alerts.Tick, s.pods = s.options.Tick, kube.NewRunner(s.config.Load)
	s.podSweep = s.newPodSweep()
	s.deadlines = chores.DeadlineWatch{
		Host: s.choreHost(), Flag: s.flagAtRisk, Busy: func() bool { return len(s.workers.All()) > 0 },
		Scope: func() store.Scope { return store.Scope{Owner: s.lease.holder(), Unowned: !s.role.private} },
	}
	s.waits.Host, s.waits.Bell, s.backfills.bell = s.choreHost(), bell.New(), bell.New()
	s.waits.Proceed = func(ids []int64) error { return s.order(flow.Order{Action: flow.Proceed, Over: store.ForData}, ids) }
	s.courier.Host = plans.Host{
		Life: s.life, Reader: s.store, Update: s.Update, Go: s.background.Go, Fetched: func() { s.inbox.raise(fetched) },
	}
	s.assembleRevisions(shelf)
	s.triggers = s.newTriggers()
	s.loop = newLoop(s)
	s.store.FollowClock(s.loop.catchUpWith)
}

func (s *Scheduler) choreHost() chores.Host {
	return chores.Host{Life: s.life, Log: s.log, Now: s.clock.now, Reader: s.store.Reader, Config: s.inForce, Update: s.Update}
}

func (s *Scheduler) retention() *chores.Retention {
	return &chores.Retention{Host: s.choreHost(), Artifacts: s.artifacts}
}

// Start resumes the unfinished runs, and begins to fire schedules and take
// requests. Register what those runs need first, or they wait for it.
func (s *Scheduler) Start() error {
	if s.life.Err() != nil || s.started.Swap(true) {
		return errors.New("a scheduler can be started only once")
	}
	if err := s.clock.open(s.log, func() { s.inbox.raise(woken) }); err != nil {
		return err
	}
	if s.store.Shared() {
		// The first transaction may itself outlast a lease.
		if err := s.clock.every(s.options.Lease/10, s.heartbeat); err != nil {
			return err
		}
	}
	if err := s.commitFirst(); err != nil {
		return err
	}
	s.courier.Begin()
	s.background.Go(s.loop.run)
	s.background.Go(s.waits.Run)
	s.background.Go(func() {
		s.waits.Host.Serve(s.behind, "loading a revision", func() error { return s.revisions.Follow(s.life) })
	})
	s.background.Go(func() { s.waits.Host.Serve(s.backfills.bell, "finishing a backfill", s.settleBackfills) })
	if s.store.Shared() {
		s.background.Go(s.listenForNews)
		s.background.Go(s.pollEndings)
		s.background.Go(s.readEvents)
	}
	return s.startChores()
}

// commitFirst returns the error of a database that this process cannot use. But a node that
// has joined may be given up like any other: it loses its session, finds itself fenced, and rejoins.
func (s *Scheduler) commitFirst() error {
	first, spare := s.loop.take(), 3
	for {
		switch err := s.loop.commit(&first); {
		case err == nil:
			return nil
		case store.RefusesData(err) && s.loop.refused(&first, err):
		case store.RefusesData(err) || !s.store.Shared() || s.lease.holder() == 0 || spare == 0:
			return err
		default:
			spare--
		}
	}
}

// startChores hands gocron the work that recurs.
func (s *Scheduler) startChores() error {
	err := s.clock.every(s.options.Tick, func() {
		s.inbox.raise(ticked)
		s.following.poke()
	})
	for _, chore := range s.role.chores(s) {
		err = errors.Join(err, s.clock.every(s.options.Tick, chore))
	}
	return err
}

// stopLimit is how long Shutdown waits for what it has told to stop.
const stopLimit = 8 * time.Second

// Shutdown starts no more jobs, lets those that run finish, and closes the
// database. When ctx ends it interrupts the jobs that remain, which run again at
// the next start or on another node. So are listeners' calls made that are still
// owed after [Options.ListenerTimeout]. Pods are neither waited for nor interrupted.
func (s *Scheduler) Shutdown(ctx context.Context) (err error) {
	s.shutdown.Do(func() {
		if s.inbox.isOpen() {
			err = s.drain(ctx)
		}
		err = errors.Join(err, s.stop())
	})
	return err
}

func (s *Scheduler) stop() error {
	s.endLife()
	s.background.Wait()
	s.triggers.Wait()
	s.alerts.Wait(context.Background())
	s.lease.end()
	s.workers.StopAll(work.Shutdown)
	s.inbox.close()
	s.notifier.Stop()
	s.tracer.Close()
	defer s.pods.Close()
	return errors.Join(s.clock.close(), s.lastWords.Close(), s.commands.Close(), s.unwatched.close(), s.store.Close())
}

func (s *Scheduler) drain(ctx context.Context) error {
	s.role.beforeDraining(s)
	s.inbox.raise(draining)
	select {
	case <-s.loop.drained:
	case <-ctx.Done():
		s.interrupting.Store(true)
		s.workers.StopAll(work.Shutdown)
		if !closesWithin(s.loop.drained, stopLimit) {
			return errors.Join(errors.New("the last jobs' ends could not be recorded, so they will run again"), s.Health())
		}
	}
	s.podSweep.Finish(s.role.lastSweep())
	closesWithin(s.notifier.WhenIdle(), s.options.ListenerTimeout)
	s.notifier.Stop()
	s.inbox.raise(leaving)
	if !closesWithin(s.loop.gone, stopLimit) {
		return errors.Join(errors.New("the database could not be told that this node has left"), s.Health())
	}
	return nil
}

func closesWithin(c <-chan struct{}, limit time.Duration) bool {
	select {
	case <-c:
		return true
	case <-time.After(limit):
		return false
	}
}

// Reader reads the scheduler's database. It is for the packages that are built
// on the engine, and like all of package store may change in any release.
func (s *Scheduler) Reader() *store.Reader { return s.store.Reader }

// Update runs write in the commit loop's next transaction, and returns once that
// has committed. It is for the tables that the engine does not keep in memory,
// and may change as [Scheduler.Reader] may. Write must be quick, may be called
// again after a failed commit, and must write nothing if it returns an error. After
// [store.ErrBusy] it is called again.
func (s *Scheduler) Update(ctx context.Context, write func(tx *store.Tx, now store.Time) error) error {
	return s.do(ctx, func(l *loop) error { return write(l.tx.Tx, l.turn.Now) })
}
