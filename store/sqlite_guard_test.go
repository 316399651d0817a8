package store

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/workflowd/workflowd/internal/testdb"
)

func TestFileThatIsLostDuringATransactionFailsIt(t *testing.T) {
	for _, suffix := range []string{"", "-wal", "-shm"} {
		for _, writes := range []bool{true, false} {
			db := testdb.SQLite(t)
			tx, err := opened(t, db).Begin()
			check(t, err)
			if writes {
				addEnded(tx, epoch, 1)
			}
			check(t, os.Remove(db+suffix))
			if err := tx.Commit(); !errors.Is(err, ErrFilesLost) || errors.Is(err, ErrInDoubt) != writes {
				t.Errorf("without workflowd.db%s, a transaction that writes (%t) gave %v", suffix, writes, err)
			}
		}
	}
}

func TestLinkThatNoLongerLeadsToTheFileIsALoss(t *testing.T) {
	link := filepath.Join(t.TempDir(), "link.db")
	check(t, os.Symlink(testdb.SQLite(t), link))
	s := opened(t, link)
	check(t, os.Remove(link))
	_, err := s.Begin()
	failsWith(t, err, "link.db has been deleted or moved")
}

// The files are copied as a crash would leave them, at each stage of the log's life.
func TestOwnLogIsNeverTakenForStale(t *testing.T) {
	db := testdb.SQLite(t)
	s := opened(t, db)
	for i, mode := range []string{"", "", "PASSIVE", "", "RESTART", "", "", "TRUNCATE", "", "PASSIVE", "PASSIVE"} {
		transact(t, s, func(tx *Tx) { addEnded(tx, epoch, 50) })
		if mode != "" {
			execute(t, db, "PRAGMA wal_checkpoint("+mode+")")
		}
		crashed := testdb.SQLite(t)
		for suffix, file := range map[string]guarded{"": s.writer.(*sqliteWriter).guard.db, "-wal": s.writer.(*sqliteWriter).log} {
			info, err := file.file.Stat()
			check(t, err)
			content := make([]byte, info.Size())
			_, err = file.file.ReadAt(content, 0)
			check(t, errors.Join(err, os.WriteFile(crashed+suffix, content, 0o600)))
		}
		same(t, "the runs", rowCount(t, opened(t, crashed).Reader, "runs"), i+1)
		same(t, "the number of files", len(folderOf(t, crashed)), 4)
	}
}

func TestRestoredBackupIsShutToOthers(t *testing.T) {
	restored := testdb.SQLite(t)
	check(t, openedReader(t, withOneRun(t, testdb.SQLite(t))).Backup(t.Context(), restored))
	check(t, os.Chmod(restored, 0o644))
	opened(t, restored)
	for _, suffix := range []string{"", "-wal", "-shm"} {
		same(t, "the mode of workflowd.db"+suffix, modeOf(t, restored+suffix), 0o640)
	}
}

func TestCopiedFileIsReadButNotServed(t *testing.T) {
	file := withOneRun(t, testdb.SQLite(t))
	_, err := Copy(t.Context(), file, testdb.Postgres(t))
	check(t, err)
	_, err = Open(t.Context(), file, 0)
	failsWith(t, err, "would go on in both; use that database or, to go back to this one, delete "+file+copiedSuffix)
	same(t, "the runs", rowCount(t, openedReader(t, file), "runs"), 1)
	check(t, os.Remove(file+copiedSuffix))
	same(t, "the runs", rowCount(t, opened(t, file).Reader, "runs"), 1)
}

// BenchmarkFileCheck is what a commit pays to know that its files are in place.
func BenchmarkFileCheck(b *testing.B) {
	s := opened(b, testdb.SQLite(b))
	transact(b, s, func(tx *Tx) { addEnded(tx, epoch, 1) })
	for g := &s.writer.(*sqliteWriter).guard; b.Loop(); {
		if err := g.check(); err != nil {
			b.Fatal(err)
		}
	}
}
