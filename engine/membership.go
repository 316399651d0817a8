package engine

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/workflowd/workflowd/internal/timetable"
	"github.com/workflowd/workflowd/store"
)

// membership is this node's place among the others. On SQLite it has no peers.
type membership struct {
	self  store.Node
	peers map[store.Ref]struct{}
	// nodeChanged is true if self has to be saved, and unlisted if the catalog
	// may have lost this node's workflows.
	nodeChanged, unlisted bool
	// renewed is true in a transaction that takes out a new lease.
	renewed bool
	left    bool

	lowMemory bool
	gaugedAt  time.Time
	// ratedAt is the last start in a pool with a rate, since such starts were last tidied.
	ratedAt store.Time
}

// join finds this node's place when the state is built. It always writes, so the
// commit proves that the database can be written to.
func (st *state) join() {
	st.self, st.nodeChanged = st.node, true
	if st.self.ID == 0 {
		host, _ := os.Hostname() // The name is only for people to read.
		st.self = store.Node{ID: st.tx.NextNodeID(), Host: host, PID: os.Getpid(), PIDSpace: pidSpace(), OneRun: st.options.Solo, StartedAt: st.now}
		st.self.ZoneData = store.Text(timetable.ZoneDataVersion())
	}
	st.readNodes()
	if st.node.ID == 0 {
		// A peer may be about to fire a slot that has only just fallen due.
		st.since = st.now.Add(-2 * time.Second * time.Duration(min(len(st.peers), 1)))
	}
}

// readNodes learns who is present, and gives up the nodes whose leases have run
// out. Whatever those were running is then found to be interrupted.
func (st *state) readNodes() {
	peers, present := map[store.Ref]struct{}{}, false
	st.roster = roster{}
	for _, n := range st.tx.Nodes() {
		switch {
		case n.ID == st.self.ID:
			present = true
		case n.ExpiresAt > st.tx.Now && !st.succeeds(n):
			peers[n.ID] = struct{}{}
			if !n.OneRun && !st.options.Solo {
				st.tx.Fail(st.roster.add(n))
			}
		default:
			st.tx.RemoveNode(n.ID, st.now)
			if st.store.Shared() {
				st.afterCommit(func() { st.log.Warn("a node is gone; its jobs will run again", "node", n.ID, "host", n.Host) })
			}
		}
	}
	if !present {
		st.nodeChanged, st.unlisted, st.renewed = true, true, true
	}
	if !maps.Equal(peers, st.peers) {
		st.reviewCallsAt = 0
		for _, r := range st.runs {
			st.touchAll(r)
		}
	} else if st.tx.Incoming.NodesChanged {
		st.unpark()
	}
	st.peers, st.tx.Publish = peers, len(peers) > 0
}

// succeeds reports whether this node is starting where it can see that another's
// process has died, so that a restart need not wait for that one's lease.
func (st *state) succeeds(n store.Node) bool {
	return st.node.ID == 0 && n.PIDSpace != "" && n.PIDSpace == st.self.PIDSpace && errors.Is(syscall.Kill(n.PID, 0), syscall.ESRCH)
}

// pidSpace names this boot of this machine, and the PID namespace within it. A
// host's name would not do, since containers may share one.
func pidSpace() store.Text {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, err := os.Readlink("/proc/self/ns/pid")
	if bootErr != nil || err != nil {
		return ""
	}
	host, _ := os.Hostname() // It tells apart machines that were cloned while running.
	return store.Text(strings.TrimSpace(string(boot)) + " " + namespace + " " + host)
}

// leased reports whether this node may claim jobs.
func (st *state) leased() bool { return !st.store.Shared() || st.renewed || st.lease.held() }

// saveNode keeps this node's row true, and takes it out when it leaves.
func (st *state) saveNode(f flags) {
	var condition store.Text
	switch {
	case st.draining:
		condition = store.NodeDraining
	case st.lowMemory && st.ready.Running() > 0 && st.ready.Waiting() > 0:
		condition = store.NodeLowMemory
	}
	if st.nodeChanged || condition != st.self.Condition {
		st.putNode(condition)
	}
	if f&leaving != 0 {
		st.tx.RemoveNode(st.self.ID, st.now)
		st.left = true
	} else if st.draining && !st.busy() {
		st.afterCommit(st.markDrained)
	}
}

func (st *state) putNode(condition store.Text) {
	var err error
	st.self.JobTypes, err = json.Marshal(st.JobTypes())
	st.tx.Fail(err)
	st.self.Config, err = json.Marshal(st.cfg)
	st.tx.Fail(err)
	st.self.Listeners, err = json.Marshal(profilesOf(st.JobListeners()))
	st.tx.Fail(err)
	st.self.Condition, st.nodeChanged, st.renewed = condition, false, false
	if st.store.Shared() {
		// The lease runs from now, however long the transaction has taken so far.
		renewedAt := time.Now()
		st.self.ExpiresAt = (st.clock.now() - store.Time(st.clock.skew.Load())).Add(st.options.Lease)
		st.afterCommit(func() { st.renewLease(st.self.ID, renewedAt) })
	}
	st.tx.PutNode(st.self)
	st.afterCommit(func() { st.node = st.self })
}

// busy reports whether a job is running here whose outcome would be accepted.
func (st *state) busy() bool {
	for _, ex := range st.workers.all() {
		if ex.vertex != nil {
			return true
		}
	}
	return false
}
