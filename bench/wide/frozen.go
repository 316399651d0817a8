package wide

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/workflowd/workflowd/bench/report"
	"github.com/workflowd/workflowd/bench/shape"
	"github.com/workflowd/workflowd/bench/stores"
	"github.com/workflowd/workflowd/internal/testdb/pgproxy"
)

// failOver is how long the others have to take over from a node.
const failOver = 15 * time.Second

func frozen(r *rig) {
	frozenAt(r, pgproxy.BetweenRequests, "between two requests of a transaction")
	frozenAt(r, pgproxy.BeforeCommit, "in the message that would commit")
}

func frozenAt(r *rig, moment pgproxy.Moment, when string) {
	s := r.siteOn(stores.Postgres)
	// The pool has slots to spare, so that nobody waits for those of the frozen node.
	config := s.write("config", "pools: {shared: {slots: 64}}\n")
	s.workflow("plain", jobs(shape.Chain(2), noop))
	s.workflow("pooled", jobs(shape.Chain(2), noop+", pool: shared"))
	f := s.fleet(3, distant, "--config", config)
	defer f.stop()
	victim, healthy := f.nodes[0], f.nodes[1]

	var load sync.WaitGroup
	defer load.Wait()
	busy, rest := context.WithCancel(r.ctx)
	defer rest()
	for i := range 8 {
		load.Go(func() { _, _ = victim.longestRun(busy, []string{"plain", "pooled"}[i%2], time.Minute) }) // It ends by being cancelled.
	}
	plain, _ := healthy.longestRuns(time.Second)
	r.took("the longest plain run through a node, with none frozen", plain, noTarget)

	tables := victim.freezeAtWorst(moment)
	r.figure("another is frozen "+when+", having locked rows in", float64(tables), "tables", noTarget)
	if tables == 0 {
		return
	}
	// The others may meet its locks only as they take over its runs.
	plain, pooled := healthy.longestRuns(time.Duration(min(1, r.Scale) * float64(failOver+time.Second)))
	r.took("the longest plain run", plain, report.AtMost(500))
	r.took("the longest run in a pool that they share", pooled, noTarget)
}

// freezeAtWorst tries some moments of a kind, and freezes the node for good at one
// where it has written to or locked as many tables as at any. It returns that
// number, or zero if the node holds no lock at such a moment.
func (n *node) freezeAtWorst(moment pgproxy.Moment) (most int) {
	const trials, tries = 20, 200
	for try := range tries {
		ctx, cancel := context.WithTimeout(n.ctx, 2*time.Second)
		came := n.proxy.FreezeAt(ctx, moment)
		if cancel(); !came {
			break
		}
		// A healthy node does not keep the server waiting for three round trips.
		n.sleep(5 * distant)
		tables := value[int](n.site, fmt.Sprintf(`SELECT count(DISTINCT l.relation) FROM pg_locks l
			JOIN pg_stat_activity a USING (pid) JOIN pg_class c ON c.oid = l.relation
			WHERE a.datname = current_database() AND a.backend_xid IS NOT NULL AND a.wait_event = 'ClientRead'
			AND a.query_start < clock_timestamp() - interval '%d ms' AND c.relkind = 'r' AND l.mode <> 'AccessShareLock'`, (3*distant).Milliseconds()))
		if try >= trials && tables > 0 && (tables >= most || try >= tries/2) {
			check(n.process.Process.Signal(syscall.SIGSTOP))
			return tables
		}
		most = max(most, tables)
		n.proxy.Thaw()
		n.sleep(time.Duration(try%7) * distant)
	}
	return 0
}

// longestRuns tries both workflows side by side.
func (n *node) longestRuns(watch time.Duration) (plain, pooled time.Duration) {
	both, ctx := errgroup.WithContext(n.ctx)
	both.Go(func() (err error) { plain, err = n.longestRun(ctx, "plain", watch); return err })
	both.Go(func() (err error) { pooled, err = n.longestRun(ctx, "pooled", watch); return err })
	check(both.Wait())
	return plain, pooled
}

// longestRun makes one run after another for a time, and returns the longest that
// one took from asking for its start to knowing of its end.
func (n *node) longestRun(ctx context.Context, workflow string, watch time.Duration) (longest time.Duration, err error) {
	for until := time.Now().Add(watch); err == nil && time.Now().Before(until); {
		longest = max(longest, timed(func() { err = n.runToEnd(ctx, workflow) }))
	}
	return longest, err
}

// runToEnd repeats a request that fails, as a stalled node may answer 503.
func (n *node) runToEnd(ctx context.Context, workflow string) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 4*failOver)
	defer cancel()
	var run struct {
		ID     int64
		Status string
	}
	for run.Status != "succeeded" {
		method, path := http.MethodPost, "/api/v1/workflows/"+workflow+"/runs"
		if run.ID != 0 {
			method, path = http.MethodGet, fmt.Sprintf("/api/v1/runs/%d/wait", run.ID)
		}
		var answer bytes.Buffer
		if err = n.callWith(ctx, method, path, &answer); err == nil {
			err = json.Unmarshal(answer.Bytes(), &run)
		}
		switch {
		case run.Status == "failed" || run.Status == "cancelled":
			return fmt.Errorf("run %d of %s ended as %s", run.ID, workflow, run.Status)
		case err != nil && ctx.Err() != nil:
			return err
		case err != nil:
			time.Sleep(distant)
		}
	}
	return nil
}
