// Package work is what passes between the node that decides a run and the worker
// that runs one of its jobs. All of it is plain data, since the two may be on
// different nodes.
package work

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// Call names one call of a job's body. Only the outcome of the call that a task
// names is accepted.
type Call struct {
	RunID            int64
	Job              string
	Attempt, Snoozes int
	Node             store.Ref
}

// CallOf returns the call that a running task names.
func CallOf(t *store.Task) Call { return Call{t.RunID, t.Job, t.Attempt, t.Snoozes, t.NodeID} }

// Assignment is what a worker needs for a call.
type Assignment struct {
	Call
	Workflow, Tenant, Definition, Nonce string
	Generation                          int `json:",omitempty"`
	ScheduledAt                         store.Time
	Params                              store.JSON      `json:",omitempty"`
	Element                             json.RawMessage `json:",omitempty"`
	// Period is the run's interval, Followed whether upstream runs started it, and Retries its count of those.
	Period   store.Period `json:",omitzero"`
	Followed bool         `json:",omitempty"`
	Retries  int          `json:",omitempty"`
	// StartedAt is when the attempt began, and LogSize how much it has logged, before a snooze.
	StartedAt store.Time `json:",omitempty"`
	LogSize   int64      `json:",omitempty"`
	// Detached is true if an earlier call may have left a pod running, for this one to take up.
	Detached bool `json:",omitempty"`
	// Cleared has the listeners that have let the attempt go, on other nodes.
	Cleared []string `json:",omitempty"`
	// Suspect is true of a Go job that may take its process down, and so should have its own.
	Suspect bool `json:",omitempty"`
	// FilesAbove is false if the job is known to have no artifacts to read.
	FilesAbove bool `json:",omitempty"`
	// TraceParent is the run's.
	TraceParent string `json:",omitempty"`
	// Cache is nil unless the job has one.
	Cache *CacheTerms `json:",omitempty"`
	// Opening is the run, if the call is that of its run listeners.
	Opening *job.Run `json:",omitempty"`

	// Spec is the job as the run's graph has it.
	Spec *job.Job `json:"-"`
	// Above has the results that are in this node's memory. It is nil on any node but the owner.
	Above Results `json:"-"`
}

// Results gives a worker the results of the jobs above its own, which no longer change.
type Results interface {
	Result(job string) *store.Result
}

// Stop is why a job's context is ended.
type Stop uint8

// The reasons. Zero is none.
const (
	Halted Stop = iota + 1
	TimedOut
	Stale
	Shutdown
	LeaseLost
)

func (s Stop) Error() string {
	return [...]string{
		Halted: "the run is being stopped", TimedOut: "the job timed out", Stale: "the attempt was given up",
		Shutdown: "the scheduler shut down", LeaseLost: "the node lost the database",
	}[s]
}

// Detaches reports whether a pod goes on when its call is stopped for this reason.
func (s Stop) Detaches() bool { return s == Stale || s == Shutdown || s == LeaseLost }

// ErrGoexit is the error of a user's function that neither returned nor panicked.
var ErrGoexit = errors.New("it ended its goroutine with runtime.Goexit")

// Ending is how a call ended.
type Ending uint8

// The endings.
const (
	Succeeded Ending = iota
	Failed
	Skipped
	Snoozed
	// Visited ran no body, and leaves the job to another node or a later claim.
	Visited
	// Deferred ran no body, and has the job wait for its limits or for another with its cache key.
	Deferred
	// Interrupted lost its pod, through no fault of its own.
	Interrupted
)

// Failure is a job's error, as far as the engine goes by it.
type Failure struct {
	Cause string `json:",omitempty"`
	// Final forbids another attempt. Otherwise Delay, if Advised, replaces the backoff.
	Final   bool          `json:",omitempty"`
	Advised bool          `json:",omitempty"`
	Delay   time.Duration `json:",omitempty"`
	// Crashed is true if the job took down a process of its own.
	Crashed bool `json:",omitempty"`
}

// TimeoutOf returns the failure of an attempt that has had its time.
func TimeoutOf(j *job.Job) Failure {
	return Failure{Cause: fmt.Sprintf("timed out after %v", j.Timeout)}
}

// Outcome is how a call ended. Its Failure also has the reason for a skip and the length of a snooze.
type Outcome struct {
	Call
	Ending Ending `json:",omitempty"`
	Failure
	// Stop is why the job's context had ended, if it had.
	Stop Stop `json:",omitempty"`
	// Abandoned is true if the body has not returned.
	Abandoned             bool `json:",omitempty"`
	StartedAt, FinishedAt store.Time
	Output                store.JSON `json:",omitempty"`
	LogSize               int64      `json:",omitempty"`
	Cleared               []string   `json:",omitempty"`
	// Artifacts is the digest of the files that a success left, which are stored already.
	Artifacts store.Text `json:",omitempty"`
	// Cache is nil unless the job has one.
	Cache *CacheOutcome `json:",omitempty"`
}

// CheckOutput says why some bytes cannot be a job's output.
func CheckOutput(output []byte) error {
	switch {
	case len(output) > job.MaxOutputSize:
		return fmt.Errorf("the output is %d bytes, over the limit of 1 MiB; store it elsewhere and return where", len(output))
	// This takes what encoding/json does, several times as fast.
	case len(output) > 0 && !jsontext.Value(output).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)):
		return fmt.Errorf("the output is not JSON: %w", json.Unmarshal(output, new(json.RawMessage)))
	case !utf8.Valid(output):
		return errors.New("the output is not JSON: it is not UTF-8")
	}
	return nil
}
