package engine

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/internal/command"
	"github.com/workflowd/workflowd/internal/memory"
	"github.com/workflowd/workflowd/internal/refusal"
	"github.com/workflowd/workflowd/registry"
	"github.com/workflowd/workflowd/store"
)

// Scheduler runs workflows. Register jobs, workflows and listeners through its
// embedded registry, before or after [Scheduler.Start]. Its methods are safe for
// concurrent use.
type Scheduler struct {
	*registry.Registry

	options  Options
	log      *slog.Logger
	store    *store.Store
	commands *command.Runner
	gauges   func() []memory.Gauge

	// admitting is what workflows are checked against. It differs from config
	// only in the middle of a reload.
	config, admitting atomic.Pointer[config.Config]
	reloading         sync.Mutex

	clock     clock
	inbox     inbox
	workers   workers
	lease     lease
	endings   endings
	notifier  notifier
	observers observers
	health    health
	loop      commitLoop
	deadlines deadlineWatch

	// life ends when the scheduler stops, and with it the goroutines of background.
	life       context.Context
	endLife    context.CancelFunc
	background sync.WaitGroup
	delivering sync.Mutex
	started    atomic.Bool
	shutdown   sync.Once
	// interrupting is true once Shutdown has stopped waiting for jobs to finish.
	interrupting atomic.Bool
}

// Open opens the database, creating it if need be, and returns a scheduler that
// has not started. End it with [Scheduler.Shutdown].
func Open(ctx context.Context, options Options) (*Scheduler, error) {
	options = options.withDefaults()
	s := &Scheduler{Registry: options.Registry, options: options, log: options.Logger, gauges: memory.Read}
	s.inbox.wake = make(chan struct{}, 1)
	s.loop = commitLoop{Scheduler: s, drained: make(chan struct{}), gone: make(chan struct{})}
	s.loop.markDrained = sync.OnceFunc(func() { close(s.loop.drained) })
	if options.Lease < 0 || options.Tick < 0 || options.ListenerTimeout < 0 {
		return nil, refusal.Errorf(ErrInvalid, "Lease, Tick and ListenerTimeout cannot be negative")
	}
	if err := s.Reload(options.Config, nil); err != nil {
		return nil, err
	}
	if err := s.Attach(s.admit, func() { s.inbox.raise(reloaded) }); err != nil {
		return nil, refusal.Errorf(ErrInvalid, "%w", err)
	}
	var err error
	if s.store, err = store.Open(ctx, options.DB, options.Lease); err != nil {
		return nil, err
	}
	secrets := options.Secrets
	if s.store.Shared() {
		secrets = append([]string{options.DB, store.Password(options.DB)}, secrets...)
	}
	s.commands = command.NewRunner(secrets...)
	s.life, s.endLife = context.WithCancel(context.Background())
	s.notifier = notifier{deliver: s.deliver, wake: func() { s.inbox.raise(woken) }, workflows: map[string]*callBacklog{}}
	s.notifier.ctx, s.notifier.cancel = context.WithCancel(s.life)
	return s, nil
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
	first := s.inbox.take()
	if err := s.loop.commit(&first); err != nil {
		return err
	}
	s.inbox.open()
	s.background.Go(s.loop.run)
	if s.store.Shared() {
		s.background.Go(s.listenForChanges)
	}
	return s.startChores()
}

// startChores hands gocron the work that recurs.
func (s *Scheduler) startChores() error {
	err := s.clock.every(s.options.Tick, func() { s.inbox.raise(ticked) })
	if s.store.Shared() {
		err = errors.Join(err, s.clock.every(s.options.Lease/10, s.heartbeat))
	}
	err = errors.Join(err, s.clock.every(s.options.Tick, (&retainer{Scheduler: s}).retain))
	err = errors.Join(err, s.clock.every(s.options.Tick, s.watchDeadlines))
	return errors.Join(err, s.clock.every(s.options.Tick, s.deliverAlerts))
}

// stopLimit is how long Shutdown waits for what it has told to stop.
const stopLimit = 8 * time.Second

// Shutdown starts no more jobs, lets those that run finish, and closes the
// database. When ctx ends it interrupts the jobs that remain, which run again at
// the next start or on another node. So are listeners' calls made that are still
// owed after [Options.ListenerTimeout].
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
	s.lease.end()
	s.workers.stopAll(errShutdown)
	s.inbox.close()
	s.notifier.stop()
	return errors.Join(s.clock.close(), s.commands.Close(), s.store.Close())
}

func (s *Scheduler) drain(ctx context.Context) error {
	if s.options.Solo {
		// No daemon may follow to send them.
		s.deliverAlerts()
	}
	s.inbox.raise(draining)
	select {
	case <-s.loop.drained:
	case <-ctx.Done():
		s.interrupting.Store(true)
		s.workers.stopAll(errShutdown)
		if !closesWithin(s.loop.drained, stopLimit) {
			return errors.Join(errors.New("the last jobs' ends could not be recorded, so they will run again"), s.Health())
		}
	}
	closesWithin(s.notifier.whenIdle(), s.options.ListenerTimeout)
	s.notifier.stop()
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
// again after a failed commit, and must write nothing if it returns an error.
func (s *Scheduler) Update(ctx context.Context, write func(tx *store.Tx, now store.Time) error) error {
	return s.do(ctx, func(st *state) error { return write(st.tx, st.now) })
}
