// Package isolate runs a Go job in a process of its own.
//
// That process is this program, started again with [role] as its first argument.
// Its main calls [Serve], which registers the jobs afresh and calls the one that it
// is asked for, within the middleware. The child has no database: it asks its parent
// for upstream results over a pair of pipes, and all that it prints is the job's log.
//
// SIGTERM ends the job's context, and SIGKILL follows. A child that ends after it
// has said that the job begins, and before it has given a verdict, has crashed.
package isolate
