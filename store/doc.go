// Package store holds all of workflowd's SQL, and makes no decisions. It serves
// the engine and the daemon; unlike the tables, its Go API may change in any
// release.
//
// There is one writer at a time. A [Tx] holds SQLite's write lock, or on
// PostgreSQL the lock on the one row of the engine table, so that whoever is in
// a Tx sees all that has been committed and nothing changes under it. On
// PostgreSQL a Tx begins by reading the [Changes] that other nodes have
// committed since this node's last one.
//
// A Tx buffers its writes and sends them in bulk, before a read that might need
// them and at the commit. Its first error sticks: later reads return nothing,
// and Commit returns the error. Callers therefore check once.
//
// A Commit that returns nil, even of a Tx that only read, means that all it saw
// will be found again: SQLite's files are still in place, and PostgreSQL's
// synchronous standby, if there is one, has it too. See [Tx.Unacknowledged] for
// the one exception.
//
// Each query is written once. What differs between the databases is in the files
// that are named for them.
package store
