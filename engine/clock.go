package engine

import (
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/go-co-op/gocron/v2"
	"github.com/google/uuid"

	"github.com/workflowd/workflowd/store"
)

// clock tells the time and, through gocron, wakes the scheduler. It only wakes:
// what is due is in the database.
type clock struct {
	// offset is the database's clock less this machine's, and skew is what a test
	// has added. Both are in microseconds.
	offset, skew atomic.Int64

	cron gocron.Scheduler
	wake func()
	// alarm is the one-time job that rings at alarmAt. They belong to the commit loop.
	alarm   gocron.Job
	alarmAt store.Time
	rang    atomic.Bool
}

func (c *clock) now() store.Time {
	return store.Time(time.Now().UnixMicro() + c.offset.Load() + c.skew.Load())
}

// setBy follows the database's clock, which was read some time after askedAt. It
// errs towards being behind, so that no node seems to act before what it has heard of.
func (c *clock) setBy(databaseNow store.Time, askedAt time.Time) {
	least, most := int64(databaseNow)-time.Now().UnixMicro(), int64(databaseNow)-askedAt.UnixMicro()
	if offset := c.offset.Load(); offset < least || offset > most || offset == 0 {
		c.offset.Store(least)
	}
}

func (c *clock) open(log *slog.Logger, wake func(), options ...gocron.SchedulerOption) (err error) {
	c.wake = wake
	onPanic := gocron.AfterJobRunsWithPanic(func(_ uuid.UUID, _ string, cause any) { log.Error("a chore panicked", "panic", cause) })
	c.cron, err = gocron.NewScheduler(append(options, gocron.WithLocation(time.UTC), gocron.WithGlobalJobOptions(gocron.WithEventListeners(onPanic)))...)
	if err == nil {
		c.cron.Start()
	}
	return err
}

// every runs a chore again and again, but never twice at once. Each period is
// counted from the last one's end: gocron's default counts on the wall clock, and
// would stop every chore for as long as that had been stepped back.
func (c *clock) every(period time.Duration, chore func()) error {
	_, err := c.cron.NewJob(gocron.DurationJob(period), gocron.NewTask(chore),
		gocron.WithSingletonMode(gocron.LimitModeReschedule), gocron.WithIntervalFromCompletion())
	return err
}

// wakeAt makes sure that the alarm rings no later than at, unless at is zero.
func (c *clock) wakeAt(at store.Time) {
	if c.rang.Swap(false) {
		c.alarm = nil
	}
	if at == 0 || c.alarm != nil && c.alarmAt <= at && c.alarmAt > c.now() {
		return
	}
	if c.alarm != nil {
		_ = c.cron.RemoveJob(c.alarm.ID()) // It may have just rung and removed itself.
		c.alarm = nil
	}
	ring := func() {
		c.rang.Store(true)
		c.wake()
	}
	when := time.Now().Add(min(at.Sub(c.now()), 24*time.Hour))
	// Without the grace, gocron drops a job that falls due while it is being added.
	alarm, err := c.cron.NewJob(gocron.OneTimeJob(gocron.OneTimeJobStartDateTime(when)), gocron.NewTask(ring),
		gocron.WithStartAtGrace(time.Hour), gocron.WithLimitedRuns(1))
	if err != nil {
		// gocron refuses a time that has passed.
		c.wake()
		return
	}
	c.alarm, c.alarmAt = alarm, at
}

func (c *clock) close() error {
	if c.cron == nil {
		return nil
	}
	return c.cron.Shutdown()
}
