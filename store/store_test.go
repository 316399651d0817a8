package store

import (
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/workflowd/workflowd/internal/testdb"
)

func TestNewerFormatIsRefused(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db string) {
		withOneRun(t, db)
		execute(t, db, "INSERT INTO "+versionTable+" (version_id, is_applied) VALUES (999, TRUE)")
		bothRefuse(t, db, "it has format 999, from a newer workflowd")
		execute(t, db, "DELETE FROM "+versionTable+" WHERE version_id = 999")
		same(t, "the results", rowCount(t, opened(t, db).Reader, "results"), 100)
	})
}

func TestFailedTransactionLeavesNothing(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db string) {
		s := opened(t, db)
		tx, err := s.Begin()
		check(t, err)
		run := addEnded(tx, epoch, 1)
		same(t, "the unsent run's workflow", tx.Run(run.ID).Workflow, "w")
		tx.AddResult("w", &Result{RunID: run.ID, Job: "j0", FinishedAt: epoch})
		failsWith(t, tx.Commit(), "constraint")
		transact(t, s, func(tx *Tx) { addEnded(tx, epoch, 2) })
		same(t, "the results' runs", values[int](t, s.Reader, "SELECT run_id FROM results"), []int{1, 1})
	})
}

func TestNodesThatStartTogetherMigrateOnce(t *testing.T) {
	db := testdb.Postgres(t)
	var opening sync.WaitGroup
	for range 8 {
		opening.Go(func() {
			s, err := Open(t.Context(), db, time.Minute)
			if err == nil {
				err = s.Close()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	opening.Wait()
	r := openedReader(t, db)
	same(t, "the versions", values[int](t, r, "SELECT version_id FROM "+versionTable+" ORDER BY id"),
		values[int](t, opened(t, testdb.SQLite(t)).Reader, "SELECT version_id FROM "+versionTable+" ORDER BY id"))
	same(t, "the engine's rows", rowCount(t, r, "engine"), 1)
}

func TestAnotherProgramsPostgresTablesAreLeftAsTheyAre(t *testing.T) {
	db := testdb.Postgres(t)
	execute(t, db, "CREATE TABLE runs AS SELECT 26 AS miles")
	_, err := Open(t.Context(), db, time.Minute)
	failsWith(t, err, `"runs" already exists`)
	var tables []string
	check(t, client(t, db).Select(&tables, "SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename <> $1", versionTable))
	same(t, "the tables", tables, []string{"runs"})
}

func TestPostgresCommitsAreSynchronous(t *testing.T) {
	db := testdb.Postgres(t)
	for set, want := range map[string]string{"off": "on", "on": "on", "remote_apply": "remote_apply"} {
		s := opened(t, db+"&synchronous_commit="+set)
		same(t, "the session's setting", values[string](t, s.Reader, "SHOW synchronous_commit"), []string{set})
		transact(t, s, func(tx *Tx) {
			same(t, "the transaction's setting", selectAll[string](tx, "SHOW synchronous_commit"), []string{want})
		})
	}
}

func TestPasswordsAreInNoError(t *testing.T) {
	server, err := url.Parse(testdb.Postgres(t))
	check(t, err)
	live, dead := "?"+server.RawQuery, "?host="+t.TempDir()
	file := withOneRun(t, testdb.SQLite(t))
	t.Chdir(t.TempDir())
	for _, db := range []string{
		"postgres://workflowd:hunter2@/absent" + live,
		"postgres://nobody:hunter2@" + server.Path + live,
		"postgresql://workflowd@/absent" + live + "&password=hunter2",
		"POSTGRES://u:hunter2@/d" + dead,
		"postgres://u:hunter2@/d" + dead + "&sslmode=hunter2",
		"postgres://u:hunter2%zz@/d" + dead,
		"postgres://u:a@hunter2@/d" + dead,
		"postgres://u:1/hunter2@/d" + dead,
		"postgres://u:1#hunter2@/d" + dead,
		"postgres://u:hunter2/d" + dead,
		"postgres:/u:hunter2@h/d",
		"postgress://u:hunter2@h/d",
		" postgres://u:hunter2@h/d",
		"u:hunter2@h",
		"host=h password = hunter2",
		"Host=h;Password=hunter2",
	} {
		_, writing := Open(t.Context(), db, time.Minute)
		_, reading := OpenReader(t.Context(), db)
		_, copying := Copy(t.Context(), file, db)
		for _, err := range []error{writing, reading, copying} {
			if err == nil || strings.Contains(fmt.Sprintf("%+v", err), "hunter2") {
				t.Errorf("%s gave the error %v", db, err)
			}
		}
	}
	same(t, "the folder", folderOf(t, "w.db"), nil)

	db := "postgres://workflowd:hunter%402@" + server.Path + live
	same(t, "the password", Password(db), "hunter@2")
	if name := opened(t, db).Name(); strings.Contains(name, "hunter") {
		t.Errorf("the name is %s", name)
	}
}
