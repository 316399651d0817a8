// Package job is what a job author writes with: jobs, workflows, their options
// and their results.
//
// A job is a plain function. [NewWorkflow], [Then], [Join], [Gather] and
// [ForEach] wire such functions so that the compiler checks the data on each
// edge; [FromMap] wires them from a dependency map; a workflow file names job
// types made with [Typed]. All three build the same [Workflow] value.
//
// A job runs at least once: after a crash it runs again with the same
// [Info.IdempotencyKey]. It should return soon after its context ends.
//
// Plugins share this package with the daemon, so it imports only the standard
// library.
package job
