package model

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"
)

// The environment variables that tell jobs where things are.
const (
	// DirVariable names the test's folder, in which jobs write to JournalDir.
	DirVariable = "CHAOS_DIR"
	// DBVariable is the database, in the form that --db takes.
	DBVariable = "CHAOS_DB"
	// SeedVariable decides, with a job's name and attempt, what the job does.
	SeedVariable = "CHAOS_SEED"
)

// JournalDir has a file of [Entry] lines for each process that has run a job.
const JournalDir = "journal"

// Brisk is a job type that does not look at the database, and so takes less time than a commit.
const Brisk = "brisk"

// Saboteur names a workflow, its job and that job's type. The job always crashes, with
// CrashMessage, and does not ask for a process of its own.
const (
	Saboteur     = "saboteur"
	CrashMessage = "the dice said crash"
)

// Steered names the workflow whose jobs are marked and retried while its runs are going.
const Steered = "steered"

// The one secret.
const (
	SecretName = "CHAOS_WORD"
	Secret     = "k7Qz-never-to-be-stored-93Xw"
)

// File is the name of a job's one artifact.
const File = "copies"

// Digest stands for the content of a file.
func Digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:8])
}

// Watched names the workflows that have a run listener.
var Watched = []string{"family", "random0", "random1"}

// Entry is what a job writes as its body begins or, with a Verdict, ends. With
// Heard it is what a listener writes.
type Entry struct {
	Run     int64  `json:"run"`
	Job     string `json:"job"`
	Attempt int    `json:"attempt"`
	Snoozes int    `json:"snoozes"`
	// Nanos is the Unix time.
	Nanos int64 `json:"nanos"`

	Key string `json:"key,omitempty"`
	// Daemon is the process that started the job.
	Daemon int `json:"daemon,omitempty"`
	// Owner is the process that owned the run, if the job looked and one did.
	Owner int             `json:"owner,omitempty"`
	Item  json.RawMessage `json:"item,omitempty"`
	// Inputs is the upstream outputs that the job was given, or nil if it did not read them.
	Inputs map[string]json.RawMessage `json:"inputs,omitzero"`
	// Committed is the run's results as the job found them through a connection
	// of its own, by name. It is nil if the job did not or could not look.
	Committed map[string]string `json:"committed"`
	// Haunted is true if a process of an earlier attempt was still alive.
	Haunted bool `json:"haunted,omitempty"`
	// Files has the digests of the artifacts that it read, by path. It is nil if it did not or could not look.
	Files map[string]string `json:"files"`
	// Secret is the value that it was given.
	Secret string `json:"secret,omitempty"`
	// Revision is what the file "label" in a command's folder says.
	Revision string `json:"revision,omitempty"`

	// Heard is the status of the attempt, or with no Job of the run, that a listener was told of.
	Heard  string `json:"heard,omitempty"`
	CallID string `json:"call_id,omitempty"`

	Verdict Verdict         `json:"verdict,omitempty"`
	Output  json.RawMessage `json:"output,omitempty"`
}

// Verdict is how a job's body ended.
type Verdict string

// The verdicts.
const (
	Succeed Verdict = "succeed"
	Fail    Verdict = "fail"
	// GiveUp is a failure that forbids a retry.
	GiveUp Verdict = "give up"
	Skip   Verdict = "skip"
	Snooze Verdict = "snooze"
	// Crash is a panic in a goroutine of the body's own.
	Crash Verdict = "crash"
	// Stopped is a body that was told to stop, and did.
	Stopped Verdict = "stopped"
)

// Order is all that one user asked for about one run, and what was acknowledged.
// A request with no answer may or may not have taken effect.
type Order struct {
	Workflow string
	// Ticket is the run's param "ticket", which no other order has.
	Ticket string
	Key    string
	// Lane is the param "lane", which a few orders at a time share.
	Lane string
	// RunIDs has the answer to each start that was acknowledged.
	RunIDs []int64
	// Trigger names the one whose event this is, if any, and Owed is true once the event must have a run.
	Trigger string
	Owed    bool
	// Revision is the label that was current from before the start until after it, if that is known.
	Revision string

	Cancels, Retries Tally
	// Forced is true if one of the cancels was.
	Forced bool
	// CancelledAfter is Retries as it stood when a cancel was acknowledged.
	CancelledAfter Tally
	// From is the job that every retry named, if any.
	From string
	// SignalledAt is when the signal was first acknowledged. Its data is the ticket.
	SignalledAt time.Time
	// Rejects is true if the user rejects the signal instead, with the ticket as the reason.
	Rejects bool

	Marks []Mark
	// Retried has, for each job, the last failed attempt that was seen before an acknowledged retry.
	Retried map[string]int
}

// Mark is a request to mark a job as succeeded, with an output that no other has.
type Mark struct {
	Job, Output  string
	AskedAt      time.Time
	Acknowledged bool
}

// Slot is a time for which an acknowledged backfill owes a run.
type Slot struct {
	Workflow string
	At       time.Time
}

// Artifact names the file of a job or an item.
type Artifact struct {
	Run int64
	Job string
}

// Tally counts the requests of one kind that may have taken effect, and those
// that certainly did.
type Tally struct{ Asked, Acknowledged int }

// Fault is a time in which a daemon was dying, paused or cut off from the database.
type Fault struct {
	// Daemon is a process id, or zero for all.
	Daemon   int
	From, To time.Time
	// Fatal is true if the process ended.
	Fatal bool
	// FullDisk is true if nothing could be stored.
	FullDisk bool
	// Sabotage is the ticket of the run whose job ended it, if one did.
	Sabotage string
}
