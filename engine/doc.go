// Package engine is the scheduler. Jobs and JobListeners are registered with it;
// listeners fire on JobWasExecuted, check the upstream results that the database
// has recorded, and trigger downstream jobs at once or remove themselves on a
// failure; and a supervisor scans the unread results to decide each run's outcome.
//
// This package has the API, the commit loop (commit.go, decide.go), the clock, the
// lease and the mail between nodes. The deciding and the executing are in the
// packages under internal, which docs/architecture.md describes.
//
// # Invariants
//
// Every decision about a run is made on the commit loop of the node that owns it,
// inside a transaction. Nothing outside the database hears of it before the commit.
//
// What the loop knows is a projection of rows. It is built from them at the start,
// after any failed commit, and when a run changes hands. All three are the same
// code, so one node and many run the same state machine.
package engine
