package check

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/workflowd/workflowd/test/chaos/model"
)

// The statuses of runs, results and attempts.
const (
	succeeded      = "succeeded"
	failed         = "failed"
	cancelled      = "cancelled"
	skipped        = "skipped"
	upstreamFailed = "upstream_failed"
	interrupted    = "interrupted"
)

const resultColumns = "run_id, job, status, attempts, started_at, finished_at, output, error, is_read"

// Install adds two triggers. One notes each run that is stored, since ids may have
// gaps and so cannot show that a run is gone. The other copies a run's results
// whenever the run ends: a retry replaces results, and each ending is to be judged
// as it was.
func Install(db *sql.DB, postgres bool) error {
	trigger := func(name, when, body string) string {
		if postgres {
			return fmt.Sprintf(`CREATE FUNCTION %[1]s() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN %[3]s RETURN NULL; END $$;
				CREATE TRIGGER %[1]s %[2]s EXECUTE FUNCTION %[1]s();`, name, when, body)
		}
		return fmt.Sprintf("CREATE TRIGGER %s %s BEGIN %s END;", name, when, body)
	}
	const round = "(SELECT count(*) FROM chaos_endings WHERE run_id = NEW.id)"
	_, err := db.Exec(`CREATE TABLE chaos_runs (run_id bigint);
		CREATE TABLE chaos_endings AS SELECT id AS run_id, 0 AS round, status, error, finished_at FROM runs WHERE FALSE;
		CREATE UNIQUE INDEX chaos_rounds ON chaos_endings (run_id, round);
		CREATE TABLE chaos_results AS SELECT 0 AS round, ` + resultColumns + " FROM results;" +
		trigger("chaos_stored", "AFTER INSERT ON runs FOR EACH ROW", "INSERT INTO chaos_runs VALUES (NEW.id);") +
		trigger("chaos_ended", `AFTER UPDATE ON runs FOR EACH ROW
			WHEN (OLD.status IN ('queued', 'running') AND NEW.status NOT IN ('queued', 'running'))`,
			"INSERT INTO chaos_results SELECT "+round+", "+resultColumns+" FROM results WHERE run_id = NEW.id;"+
				"INSERT INTO chaos_endings VALUES (NEW.id, "+round+", NEW.status, NEW.error, NEW.finished_at);"))
	return err
}

type run struct {
	id                           int64
	workflow                     *model.Workflow
	status, key                  string
	startedBy, parentJob         string
	parent                       *run
	scheduled, started, finished instant
	// intervalStart is zero if the run has no interval, or the older release made it.
	intervalStart          instant
	revision, lane, ticket string
	dismissed              bool

	// rounds has one ending, and one more for each retry.
	rounds  []*round
	results map[string]result
	// attempts and calls go by the job's name.
	attempts map[string]map[int]attempt
	calls    map[string][]*call
	children map[string][]*run
	// heard has the listeners' calls by their ids.
	heard   map[string]hearing
	signal  string
	cancels []instant
	order   *model.Order
}

func (r *run) String() string { return fmt.Sprintf("run %d (%s)", r.id, r.workflow.Name) }

// spec returns the definition of a job or of an item's job, or nil.
func (r *run) spec(name string) *model.Job {
	name, _, _ = strings.Cut(name, "[")
	return r.workflow.Jobs[name]
}

// roundOf returns the number of the round that has a call, or -1.
func (r *run) roundOf(k *call) int {
	return slices.IndexFunc(r.rounds, func(in *round) bool { return in.results[k.Job].attempts >= k.Attempt })
}

// round is a run as it stood when it ended.
type round struct {
	status, cause string
	// finished is when the run ended, which may be after its last job did.
	finished instant
	results  map[string]result
}

// ended returns when the round's last job did.
func (in *round) ended() (last instant) {
	for _, row := range in.results {
		last = max(last, row.finished)
	}
	return last
}

type result struct {
	status            string
	attempts          int
	started, finished instant
	output, cause     string
	read              bool
}

type attempt struct {
	status, cause     string
	started, finished instant
	daemon            int
}

// cutShort reports whether the attempt ended other than by its body's return.
func (a attempt) cutShort() bool {
	return a.status == interrupted || a.blamed() || a.status == failed && strings.HasPrefix(a.cause, interrupted)
}

// instant is a Unix time in nanoseconds, or zero for NULL.
type instant int64

func instantOf(t time.Time) instant {
	if t.IsZero() {
		return 0
	}
	return instant(t.UnixNano())
}

func (i instant) add(d time.Duration) instant { return i + instant(d) }

// Scan implements [sql.Scanner].
func (i *instant) Scan(value any) error {
	switch value := value.(type) {
	case time.Time:
		*i = instantOf(value)
	case string:
		t, err := time.Parse(time.RFC3339Nano, value)
		*i = instantOf(t)
		return err
	default:
		*i = 0
	}
	return nil
}

// each scans every row of a query into the targets, and calls found.
func (c *checker) each(query string, found func(), targets ...any) error {
	rows, err := c.DB.Query(query)
	if err != nil {
		return fmt.Errorf("%s: %w", query, err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return fmt.Errorf("%s: %w", query, err)
		}
		found()
	}
	return rows.Err()
}

// eachOfRun is each for a query whose first column is a run's id.
func (c *checker) eachOfRun(query string, found func(*run), targets ...any) error {
	var id int64
	return c.each(query, func() {
		if r := c.runs[id]; r != nil {
			found(r)
		} else {
			c.broke(KeptPrivate, "run %d is gone, but not its rows in: %s", id, query)
		}
	}, append([]any{&id}, targets...)...)
}

func (c *checker) readRuns() error {
	var row run
	var workflow, params string
	var parent int64
	return c.each(`SELECT id, workflow, status, coalesce(key, ''), params, coalesce(started_by, ''), coalesce(parent_id, 0),
		coalesce(parent_job, ''), scheduled_at, started_at, finished_at, interval_start, coalesce(revision, '') FROM runs ORDER BY id`, func() {
		r := new(row)
		var given struct{ Ticket, Lane string }
		if err := json.Unmarshal([]byte(params), &given); err != nil {
			c.broke(Durable, "run %d has the params %s", r.id, params)
		}
		r.ticket, r.lane, r.dismissed = given.Ticket, given.Lane, !c.Dismissed[r.id].IsZero()
		c.byWorkflow[workflow] = append(c.byWorkflow[workflow], r)
		r.workflow, r.parent, c.runs[r.id] = c.Workflows[workflow], c.runs[parent], r
		r.results, r.attempts, r.calls, r.children = map[string]result{}, map[string]map[int]attempt{}, map[string][]*call{}, map[string][]*run{}
		if r.heard = map[string]hearing{}; r.parent != nil {
			r.parent.children[r.parentJob] = append(r.parent.children[r.parentJob], r)
		}
	}, &row.id, &workflow, &row.status, &row.key, &params, &row.startedBy, &parent, &row.parentJob,
		&row.scheduled, &row.started, &row.finished, &row.intervalStart, &row.revision)
}

func (c *checker) checkNoneIsGone() error {
	var id, times int64
	return c.each("SELECT run_id, count(*) FROM chaos_runs GROUP BY run_id", func() {
		if c.runs[id] == nil || times > 1 {
			c.broke(KeptPrivate, "run %d was stored, and is gone or has another in its place", id)
		}
	}, &id, &times)
}

func (c *checker) readEndings() error {
	var ending round
	err := c.eachOfRun("SELECT run_id, status, coalesce(error, ''), finished_at FROM chaos_endings ORDER BY round", func(r *run) {
		r.rounds = append(r.rounds, &round{ending.status, ending.cause, ending.finished, map[string]result{}})
	}, &ending.status, &ending.cause, &ending.finished)
	if err != nil {
		return err
	}
	const columns = "job, status, attempts, started_at, finished_at, coalesce(output, ''), coalesce(error, ''), is_read"
	var n int
	var name string
	var row result
	return c.eachOfRun("SELECT run_id, round, "+columns+" FROM chaos_results UNION ALL SELECT run_id, -1, "+columns+" FROM results", func(r *run) {
		results := r.results
		if n >= 0 {
			results = r.rounds[n].results
		}
		if _, twice := results[name]; twice {
			c.broke(OneResult, "%v: %s has two results", r, name)
		}
		results[name] = row
	}, &n, &name, &row.status, &row.attempts, &row.started, &row.finished, &row.output, &row.cause, &row.read)
}

// readAttempts knows a daemon by its process id, as one that rejoins has several rows in nodes.
func (c *checker) readAttempts() error {
	var name string
	var number int
	var row attempt
	return c.eachOfRun(`SELECT a.run_id, a.job, a.attempt, a.status, coalesce(a.error, ''), a.started_at, a.finished_at, coalesce(n.pid, 0)
		FROM attempts a LEFT JOIN nodes n ON n.id = a.node_id`, func(r *run) {
		if r.attempts[name] == nil {
			r.attempts[name] = map[int]attempt{}
		}
		if other, twice := r.attempts[name][number]; twice {
			c.broke(TrueResult, "%v: attempt %d of %s ended twice: %s and %s", r, number, name, other.status, row.status)
		}
		r.attempts[name][number] = row
	}, &name, &number, &row.status, &row.cause, &row.started, &row.finished, &row.daemon)
}

func (c *checker) readCancels() error {
	var at instant
	return c.eachOfRun("SELECT run_id, at FROM audit WHERE action = 'cancel' AND run_id IS NOT NULL", func(r *run) { r.cancels = append(r.cancels, at) }, &at)
}

func (c *checker) readSignals() error {
	var data string
	return c.eachOfRun("SELECT run_id, CASE WHEN rejected THEN 'rejected: ' || reason ELSE data END FROM signals", func(r *run) { r.signal = data }, &data)
}
