package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/workflowd/workflowd/internal/testdb"
)

func TestBackupIsOneMomentOfABusyDatabase(t *testing.T) {
	db := testdb.SQLite(t)
	s := opened(t, db)
	committed := make(chan int64)
	ctx, stop := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	defer writing.Wait()
	defer stop()
	writing.Go(func() {
		for ctx.Err() == nil {
			tx, err := s.Begin()
			if err != nil {
				t.Error(err)
				return
			}
			run := addEnded(tx, epoch, 50)
			if err := tx.Commit(); err != nil {
				t.Error(err)
			}
			select {
			case committed <- run.ID:
			default:
			}
		}
	})

	r := openedReader(t, db)
	for i := range 5 {
		path := filepath.Join(t.TempDir(), fmt.Sprintf("it's 100%% done? #%d.db", i))
		acknowledged := <-committed
		check(t, r.Backup(t.Context(), path))
		same(t, "the number of files", len(folderOf(t, path)), 1)
		same(t, "the mode", modeOf(t, path), 0o600)

		restored := opened(t, path).Reader
		same(t, "the integrity", values[string](t, restored, "PRAGMA integrity_check"), []string{"ok"})
		runs := rowCount(t, restored, "runs")
		same(t, "the results", rowCount(t, restored, "results"), 50*runs)
		same(t, "the last id", values[int](t, restored, "SELECT last_run_id FROM engine")[0], runs)
		if int64(runs) < acknowledged {
			t.Fatalf("the backup has %d runs, of %d that were committed before it", runs, acknowledged)
		}
	}
}

func TestBackupReplacesNothing(t *testing.T) {
	db := withOneRun(t, testdb.SQLite(t))
	r := openedReader(t, db)
	for name, cause := range map[string]string{"b.db": "is taken", "b.db-wal": "left from another database", "b.db-journal": "left from another database"} {
		path := filepath.Join(t.TempDir(), "b.db")
		check(t, os.WriteFile(filepath.Join(filepath.Dir(path), name), nil, 0o644))
		before := folderOf(t, path)
		failsWith(t, r.Backup(t.Context(), path), cause)
		same(t, "the folder", folderOf(t, path), before)
	}
	link := filepath.Join(t.TempDir(), "link")
	check(t, os.Symlink("nowhere", link))
	for _, path := range []string{db, filepath.Dir(db), link} {
		failsWith(t, r.Backup(t.Context(), path), "is taken")
	}
	failsWith(t, r.Backup(t.Context(), filepath.Join(t.TempDir(), "absent", "b.db")), "its folder does not exist")
}

func TestBackupsThatRaceForANameHaveOneWinner(t *testing.T) {
	r, path := openedReader(t, withOneRun(t, testdb.SQLite(t))), testdb.SQLite(t)
	outcomes := make(chan error)
	for range 8 {
		go func() { outcomes <- r.Backup(t.Context(), path) }()
	}
	won := 0
	for range 8 {
		if err := <-outcomes; err == nil {
			won++
		} else if !errors.Is(err, errTaken) {
			t.Error(err)
		}
	}
	same(t, "the winners", won, 1)
	same(t, "the number of files", len(folderOf(t, path)), 1)
}

func TestFailedBackupLeavesNoFile(t *testing.T) {
	db, path := withOneRun(t, testdb.SQLite(t)), testdb.SQLite(t)
	damage(t, db, "results")
	r := openedReader(t, db)
	failsWith(t, r.Backup(t.Context(), path), "malformed")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	failsWith(t, r.Backup(ended, path), "canceled")
	same(t, "the folder", folderOf(t, path), nil)
}

func TestBackupOfPostgresPointsToItsOwnTool(t *testing.T) {
	failsWith(t, opened(t, testdb.Postgres(t)).Backup(t.Context(), testdb.SQLite(t)), "pg_dump")
}
