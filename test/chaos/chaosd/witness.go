package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/test/chaos/model"
	"github.com/workflowd/workflowd/test/internal/rig"
)

// witness is this process's journal, and its own view of the database.
type witness struct {
	journal *os.File
	// db is nil for a job that must be quick.
	db *sql.DB
}

func openWitness() (w *witness, err error) {
	w = new(witness)
	if w.journal, err = os.CreateTemp(filepath.Join(os.Getenv(model.DirVariable), model.JournalDir), "daemon"); err != nil {
		return nil, err
	}
	w.db, err = rig.OpenSQL(os.Getenv(model.DBVariable))
	return w, err
}

// write is one system call with no buffer before it, so kill -9 loses nothing.
func (w *witness) write(info job.Info, e model.Entry) {
	e.Run, e.Job, e.Attempt, e.Snoozes, e.Nanos = info.RunID, info.Job, info.Attempt, info.Snoozes, time.Now().UnixNano()
	if err := json.NewEncoder(w.journal).Encode(e); err != nil {
		fmt.Fprintln(os.Stderr, "writing the journal:", err)
		os.Exit(1)
	}
}

// begin writes its entry even if reading an input fails or panics.
func (w *witness) begin(ctx context.Context, info job.Info, habits model.Habits) error {
	attempt, err := job.FromContext(ctx)
	if err != nil {
		return err
	}
	e := model.Entry{Key: info.IdempotencyKey, Daemon: daemonPID(), Item: attempt.Item()}
	if w.db != nil {
		e.Committed, e.Owner = w.committed(ctx, info.RunID), w.owner(ctx, info.RunID)
	}
	defer func() { w.write(info, e) }()
	inputs := map[string]json.RawMessage{}
	for _, name := range attempt.Needs() {
		result, err := attempt.Upstream(ctx, name)
		if err != nil {
			return err
		}
		inputs[name] = result.Output
	}
	if e.Inputs = inputs; habits.Blabs {
		e.Secret, err = job.Secret(ctx, model.SecretName)
	}
	if habits.Reads && err == nil {
		e.Files, err = readArtifacts(ctx)
	}
	return err
}

func readArtifacts(ctx context.Context) (map[string]string, error) {
	folder, err := job.ArtifactsIn(ctx)
	if err != nil {
		return nil, err
	}
	files, digests := os.DirFS(folder), map[string]string{}
	err = fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		digests[path] = model.Digest(content)
		return err
	})
	if err != nil {
		return nil, err
	}
	return digests, nil
}

// owner returns the process that owns a run, or zero if none does or the database is away.
func (w *witness) owner(ctx context.Context, run int64) (pid int) {
	if w.db.QueryRowContext(ctx, "SELECT n.pid FROM runs r JOIN nodes n ON n.id = r.owner_id WHERE r.id = $1", run).Scan(&pid) != nil {
		return 0
	}
	return pid
}

// committed returns the statuses of a run's results, or nil if the database is away.
func (w *witness) committed(ctx context.Context, run int64) map[string]string {
	rows, err := w.db.QueryContext(ctx, "SELECT job, status FROM results WHERE run_id = $1", run)
	if err != nil {
		return nil
	}
	defer rows.Close()
	statuses := map[string]string{}
	for rows.Next() {
		var name, status string
		if rows.Scan(&name, &status) != nil {
			return nil
		}
		statuses[name] = status
	}
	if rows.Err() != nil {
		return nil
	}
	return statuses
}

// daemonPID is the parent's in a process that was started for one job.
func daemonPID() int {
	if os.Args[1] != "serve" {
		return parent
	}
	return os.Getpid()
}

// parent is read at the start, since an orphan has another.
var parent = os.Getppid()
