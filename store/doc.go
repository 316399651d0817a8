// Package store holds all of workflowd's SQL, and makes no decisions. It serves
// the engine and the daemon; unlike the tables, its Go API may change in any
// release.
//
// Each node has one [Tx] at a time, and on PostgreSQL the nodes' transactions go on
// side by side. A row is written only by the node that owns it (ownership.go), or
// under a lock that is tried and never waited for (locks.go). So no node's
// transaction waits for another's. A transaction of a node that has been given up
// for dead fails (nodes.go). SQLite has one node, which owns all and gets every lock.
//
// A Tx buffers its writes and sends them in bulk, with a read that might need them
// or with the commit, so one that reads nothing costs one round trip. Its first
// error sticks: later reads return nothing, and Commit returns the error. Callers
// therefore check once.
//
// Each query is written once. What differs between the databases is in sqlite.go
// and postgres.go.
package store
