package store

import "github.com/workflowd/workflowd/job"

// TaskState is what a job that has begun is doing.
type TaskState string

// The states of a task.
const (
	// TaskPending is to run again, after an interruption or a retry of its run.
	TaskPending TaskState = "pending"
	// TaskRunning is on a worker of NodeID.
	TaskRunning TaskState = "running"
	// TaskOffered is open to other nodes, until the run's owner hears who took it.
	TaskOffered TaskState = "offered"
	// TaskRetrying has failed, and makes its next attempt at WakeAt.
	TaskRetrying TaskState = "retrying"
	// TaskSnoozed goes on with its attempt at WakeAt.
	TaskSnoozed TaskState = "snoozed"
	// TaskSignal waits for its signal.
	TaskSignal TaskState = "signal"
	// TaskChild waits for the run ChildID.
	TaskChild TaskState = "child"
	// TaskCache waits for another job that is computing the result which it needs.
	TaskCache TaskState = "cache"
	// TaskDetached may have a pod that goes on, and waits for a node to follow that.
	TaskDetached TaskState = "detached"
)

// OpeningJob names the task that is the call of the run listeners, before the first job.
const OpeningJob = ""

// Task is a row of tasks: a job that has begun and has no result.
type Task struct {
	RunID int64     `db:"run_id"`
	Job   string    `db:"job"`
	State TaskState `db:"state"`
	// Attempt numbers the current or last attempt. With Snoozes it names one call
	// of the job's body, and only that call's outcome is accepted.
	Attempt int `db:"attempt"`
	Snoozes int `db:"snoozes" json:",omitempty"`
	// Failures counts the attempts used up, and Interruptions those in a row that
	// were cut short.
	Failures      int `db:"failures" json:",omitempty"`
	Interruptions int `db:"interruptions" json:",omitempty"`
	// Crashes counts the times that the process died, or was given up, while it ran the job.
	Crashes    int `db:"crashes" json:",omitempty"`
	Generation int `db:"generation" json:",omitempty"`
	NodeID     Ref `db:"node_id" json:",omitempty"`
	ChildID    Ref `db:"child_id" json:",omitempty"`
	// StartedAt is when the current attempt began. It is zero between attempts.
	StartedAt Time `db:"started_at" json:",omitempty"`
	WakeAt    Time `db:"wake_at" json:",omitempty"`
	// LogSize is where the log goes on after a snooze.
	LogSize int64 `db:"log_size" json:",omitempty"`
	// Cleared is a JSON array of the listeners on other nodes that have let the next attempt go.
	Cleared JSON `db:"cleared" json:",omitempty"`

	// New says that the job is known to have no row, which makes saving it cheaper.
	New      bool `db:"-" json:"-"`
	buffered bool
}

const taskColumns = `run_id bigint, job text, state text, attempt bigint, snoozes bigint, failures bigint, interruptions bigint,
	generation bigint, node_id bigint, child_id bigint, started_at timestamptz, wake_at timestamptz, log_size bigint, cleared text, crashes bigint`

var (
	insertTasks   = newBulk("INSERT INTO tasks ({columns}) {rows}", 0, taskColumns)
	upsertTasks   = newBulk("INSERT INTO tasks ({columns}) {rows} ON CONFLICT (run_id, job) DO UPDATE SET {overwrite}", 2, taskColumns)
	deleteTasks   = deleteJobsFrom("tasks")
	deleteResults = deleteJobsFrom("results")
)

const jobColumns = "run_id bigint, job text"

func deleteJobsFrom(table string) *bulk {
	return newBulk("DELETE FROM "+table+" WHERE {match}", 0, jobColumns)
}

// PutTask saves t as it is when the buffered writes are next sent. Call it again
// after each change.
func (tx *Tx) PutTask(t *Task) {
	if !t.buffered {
		tx.countRow()
		t.buffered, tx.tasks = true, append(tx.tasks, t)
		tx.effort += RowEffort
	}
}

// DeleteTask deletes a task.
func (tx *Tx) DeleteTask(t *Task) { tx.add(deleteTasks, t.RunID, t.Job) }

// DeleteTasks deletes all of a run's tasks.
func (tx *Tx) DeleteTasks(runID int64) { tx.exec("DELETE FROM tasks WHERE run_id = ?", runID) }

func (tx *Tx) sealTasks() []batch {
	if len(tx.tasks) == 0 {
		return nil
	}
	inserts, upserts := tx.newBatch(insertTasks), tx.newBatch(upsertTasks)
	for _, t := range tx.tasks {
		b := &upserts
		if t.New {
			b = &inserts
		}
		b.rows = append(b.rows, t.RunID, t.Job, string(t.State), t.Attempt, t.Snoozes, t.Failures, t.Interruptions,
			t.Generation, t.NodeID, t.ChildID, t.StartedAt, t.WakeAt, t.LogSize, t.Cleared, t.Crashes)
		t.New, t.buffered = false, false
	}
	tx.tasks = nil
	return []batch{inserts, upserts}
}

// Interrupted is the status of a past attempt that was cut short.
const Interrupted job.Status = "interrupted"

var (
	insertPastAttempts = newBulk("INSERT INTO past_attempts ({columns}) {rows}", 0, `run_id bigint, job text, attempt bigint,
		status text, started_at timestamptz, finished_at timestamptz, error text, child_id bigint, node_id bigint, element text`)
	archiveResults = newBulk(`WITH v ({columns}) AS ({rows})
		INSERT INTO past_attempts (run_id, job, attempt, status, started_at, finished_at, error, child_id, node_id, element, output)
		SELECT run_id, job, attempts, status, started_at, finished_at, error, child_id, node_id, element, output FROM results
		WHERE (run_id, job) IN (SELECT run_id, job FROM v) AND started_at IS NOT NULL`, 0, jobColumns)
)

// AddPastAttempt records how an attempt ended that is not its job's last.
func (tx *Tx) AddPastAttempt(r *Result) {
	tx.add(insertPastAttempts, r.RunID, r.Job, r.Attempts, string(r.Status), r.StartedAt, r.FinishedAt, r.Error, r.ChildID, r.NodeID, r.Element)
}

// Reopen turns some of a run's results into past attempts. Their outputs, which are copied, come to outputSize.
func (tx *Tx) Reopen(runID int64, jobs []string, outputSize int) {
	tx.effort += Effort(2 * outputSize / bytesInEffort)
	for _, step := range []*bulk{archiveResults, deleteResults} {
		for _, name := range jobs {
			tx.add(step, runID, name)
		}
		tx.seal()
	}
}
