package engine

import (
	"context"
	"sync"
	"time"

	"github.com/workflowd/workflowd/store"
)

// lease is this node's own view of its right to run jobs in a cluster. It ends
// well before the lease in the database does, which leaves a command time to be
// killed before another node starts its job again.
type lease struct {
	mu    sync.Mutex
	node  store.Ref
	until time.Time
	// fence stops the node's jobs at until.
	fence *time.Timer
	ended bool
}

func (l *lease) held() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Now().Before(l.until)
}

func (l *lease) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended = true; l.fence != nil {
		l.fence.Stop()
	}
}

// renewLease notes a renewal that was asked for at a time.
func (s *Scheduler) renewLease(node store.Ref, askedAt time.Time) {
	l := &s.lease
	l.mu.Lock()
	defer l.mu.Unlock()
	until := askedAt.Add(s.options.Lease * 3 / 5)
	if l.ended || until.Before(l.until) {
		return
	}
	if time.Now().After(l.until) {
		s.inbox.raise(woken)
	}
	l.node, l.until = node, until
	if l.fence == nil {
		l.fence = time.AfterFunc(time.Until(until), s.fence)
	} else {
		l.fence.Reset(time.Until(until))
	}
}

func (s *Scheduler) fence() {
	s.log.Warn("this node could not renew its lease; it stops its jobs, and rejoins when the database answers")
	s.workers.stopAll(errLeaseLost)
}

// heartbeat renews the lease on a connection of its own, so that a busy commit
// loop never looks like a dead node.
func (s *Scheduler) heartbeat() {
	s.lease.mu.Lock()
	node := s.lease.node
	s.lease.mu.Unlock()
	ctx, cancel := context.WithTimeout(s.life, s.options.Lease/4)
	defer cancel()
	askedAt := time.Now()
	if renewed, err := s.store.Heartbeat(ctx, node); err == nil && renewed {
		s.renewLease(node, askedAt)
	}
}

// listenForChanges wakes the commit loop when another node commits. The tick
// polls behind it.
func (s *Scheduler) listenForChanges() {
	for {
		err := s.store.Listen(s.life, func() { s.inbox.raise(woken) })
		select {
		case <-s.life.Done():
			return
		case <-time.After(s.options.Tick / 4):
			s.log.Debug("listening for other nodes again", "error", err)
		}
	}
}
