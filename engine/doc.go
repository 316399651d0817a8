// Package engine is the scheduler. Jobs and JobListeners are registered with it;
// listeners fire on JobWasExecuted, check the upstream results that the database
// has recorded, and trigger downstream jobs at once or remove themselves on a
// failure; and a supervisor scans the unread results to decide each run's outcome.
//
// # A job's way through
//
//  1. A worker (worker.go) runs the job and hands its outcome to the commit loop.
//  2. The commit loop (commit.go) takes all that arrived during its last commit
//     into one transaction. It drops the outcomes of stale attempts (outcome.go)
//     and inserts an unread result for each job that has ended (settle.go).
//  3. Each result goes to the dependency listeners of the jobs below it
//     (dependencies.go). One that fires triggers its job (trigger.go). One that
//     removes itself settles its job, and that result goes the same way.
//  4. The supervisor (supervisor.go) reads the unread results. It alone ends a run.
//  5. Triggered jobs are claimed for the free workers (claim.go), which start
//     when the transaction commits. An edge therefore costs one disk sync.
//
// # Invariants
//
// Every decision is made on the commit loop, inside a transaction that holds the
// database's write lock. Nothing outside the database hears of it before the
// commit.
//
// What the loop knows (state.go) is a projection of rows. It is built from them
// at the start and after any failed commit, and on PostgreSQL brought up to date
// with other nodes' commits before each decision (recovery.go). All three are the
// same code, so one node and many run the same state machine.
package engine
