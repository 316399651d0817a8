// Package flow decides what happens to the runs that one node owns. It starts no
// goroutine, reads no clock and runs no job: it is given a transaction, the time,
// and what workers and users have done, and it says what should happen next.
//
// # A job's way through
//
//  1. An outcome arrives, and is dropped if its call is stale (outcome.go).
//  2. A job that has ended gets its one unread result (settle.go).
//  3. The result goes to the dependency listeners of the jobs below it
//     (dependencies.go). One that fires triggers its job (trigger.go). One that
//     removes itself settles its job, and that result goes the same way.
//  4. The supervisor reads the unread results, and alone ends a run (supervisor.go).
//
// A kind of job that only waits has a file of its own, and a line in kinds.go.
//
// # Invariants
//
// Only a run's owner changes it, and a family of runs has one owner (ownership.go).
// What is in memory is a projection of the owner's rows. It is built by replaying
// them through the steps above (load.go), whether at a start, after a failed commit,
// or when runs change hands.
package flow
