package store

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/workflowd/workflowd/internal/testdb"
)

// bothRefuse checks that a database can be opened neither to write nor to read.
func bothRefuse(t *testing.T, db, cause string) {
	t.Helper()
	_, err := Open(t.Context(), db, time.Minute)
	failsWith(t, err, cause)
	_, err = OpenReader(t.Context(), db)
	failsWith(t, err, cause)
}

// damage overwrites the first page of a table in a closed database.
func damage(t *testing.T, db, table string) {
	t.Helper()
	var page int64
	c := client(t, db)
	check(t, errors.Join(c.Get(&page, "SELECT rootpage FROM sqlite_schema WHERE name = ?", table), c.Close()))
	file, err := os.OpenFile(db, os.O_WRONLY, 0)
	check(t, err)
	_, err = file.WriteAt(bytes.Repeat([]byte{0xa5}, pageSize), (page-1)*pageSize)
	check(t, errors.Join(err, file.Close()))
}

func TestAnotherProgramsFileIsLeftAsItIs(t *testing.T) {
	write := func(content string) func(*testing.T, string) {
		return func(t *testing.T, path string) { check(t, os.WriteFile(path, []byte(content), 0o644)) }
	}
	const tables = "CREATE TABLE runs (miles REAL); INSERT INTO runs VALUES (26.2)"
	for name, create := range map[string]func(t *testing.T, path string){
		"one byte":        write("\n"),
		"a workflow":      write("jobs: {a: {run: date}}\n"),
		"long text":       write(strings.Repeat("not a database\n", 1000)),
		"zeros":           write(strings.Repeat("\x00", 8192)),
		"a database":      func(t *testing.T, path string) { execute(t, path, tables) },
		"one with its id": func(t *testing.T, path string) { execute(t, path, "PRAGMA application_id = 7;"+tables) },
		"one with its own lock file": func(t *testing.T, path string) {
			execute(t, path, tables)
			write("1234")(t, path+".lock")
		},
		"one that was killed with a log": func(t *testing.T, path string) {
			live := testdb.SQLite(t)
			_, err := client(t, live).Exec("PRAGMA journal_mode = WAL;" + tables)
			check(t, err)
			for _, suffix := range []string{"", "-wal"} {
				content, err := os.ReadFile(live + suffix)
				check(t, err)
				write(string(content))(t, path+suffix)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := testdb.SQLite(t)
			create(t, path)
			before := folderOf(t, path)
			bothRefuse(t, path, path+": it is not a workflowd database")
			same(t, "the folder", folderOf(t, path), before)
		})
	}
}

func TestWhatIsNoFileIsRefused(t *testing.T) {
	folder := t.TempDir()
	bothRefuse(t, folder, "it is not a file")
	_, err := Open(t.Context(), filepath.Join(folder, "absent", "w.db"), 0)
	failsWith(t, err, "its folder does not exist")
	_, err = OpenReader(t.Context(), filepath.Join(folder, "w.db"))
	failsWith(t, err, "there is no such file")
	t.Chdir(folder)
	for _, name := range []string{"", ":memory:", "file:w.db?mode=memory", "sqlite://w.db"} {
		bothRefuse(t, name, "must be the path of a file")
	}
	same(t, "the folder", folderOf(t, "w.db"), nil)
}

func TestDamagedFileNamesTheRemedy(t *testing.T) {
	t.Run("truncated", func(t *testing.T) {
		db := withOneRun(t, testdb.SQLite(t))
		for _, size := range []int64{20 * pageSize, pageSize + 17, 100} {
			check(t, os.Truncate(db, size))
			before := folderOf(t, db)
			bothRefuse(t, db, "restore a backup")
			same(t, "the folder", folderOf(t, db), before)
		}
	})
	t.Run("overwritten", func(t *testing.T) {
		db := withOneRun(t, testdb.SQLite(t))
		damage(t, db, "results")
		s := opened(t, db)
		_, err := s.WholeResults(t.Context(), 1)
		failsWith(t, err, "restore a backup")
		tx, err := s.Begin()
		check(t, err)
		addEnded(tx, epoch, 1)
		failsWith(t, tx.Commit(), "restore a backup")
		same(t, "the runs", rowCount(t, s.Reader, "runs"), 1)
	})
}

func TestSecondSchedulerIsRefusedByAnyName(t *testing.T) {
	db, elsewhere := testdb.SQLite(t), t.TempDir()
	link, linkedFolder := filepath.Join(elsewhere, "link.db"), filepath.Join(elsewhere, "folder")
	check(t, errors.Join(os.Symlink(db, link), os.Symlink(filepath.Dir(db), linkedFolder)))
	t.Chdir(filepath.Dir(db))
	names := []string{link, db, filepath.Join(linkedFolder, filepath.Base(db)), filepath.Base(db)}
	// The first one comes through a link to a file that does not exist yet.
	for _, holder := range names {
		s := opened(t, holder)
		for _, name := range names {
			if _, err := Open(t.Context(), name, 0); !errors.Is(err, ErrInUse) {
				t.Fatalf("opening %s while %s is open gave %v", name, holder, err)
			}
		}
		transact(t, s, func(tx *Tx) { addEnded(tx, epoch, 1) })
		check(t, s.Close())
	}
	same(t, "the runs", rowCount(t, openedReader(t, link), "runs"), len(names))
}

func TestFilesHaveTheGivenNameAndArePrivate(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	for _, name := range []string{"my runs.db", "what?mode=memory", "#1.db", "100%.db", "a%20b.db", "夜間.db", "it's; me@home"} {
		folder := filepath.Join(t.TempDir(), name)
		check(t, os.Mkdir(folder, 0o755))
		db := filepath.Join(folder, name)
		transact(t, opened(t, db), func(tx *Tx) { addEnded(tx, epoch, 1) })
		same(t, "the runs", rowCount(t, openedReader(t, db), "runs"), 1)
		files := slices.Sorted(maps.Keys(folderOf(t, db)))
		same(t, "the files", files, []string{name, name + "-shm", name + "-wal", name + ".lock"})
		for _, file := range files {
			same(t, "the mode of "+file, modeOf(t, filepath.Join(folder, file)), 0o600)
		}
	}
}

// A shell that finds no other process's lock deletes the log as it leaves, and with it all later commits.
func TestOpeningKeepsTheLocksOfThisProcess(t *testing.T) {
	if _, err := exec.LookPath("sqlite3"); err != nil {
		t.Skip("skipped: the sqlite3 shell is not installed")
	}
	db := withOneRun(t, testdb.SQLite(t))
	openedReader(t, db)
	s := opened(t, db)
	openedReader(t, db)
	_, err := Open(t.Context(), db, 0)
	failsWith(t, err, "another workflowd process")
	for _, want := range []string{"2\n", "3\n"} {
		transact(t, s, func(tx *Tx) { addEnded(tx, epoch, 1) })
		output, err := exec.Command("sqlite3", db, "SELECT count(*) FROM runs").CombinedOutput()
		check(t, err)
		same(t, "the shell's count", string(output), want)
	}
}

func TestSQLiteSettingsAreInForce(t *testing.T) {
	s := opened(t, testdb.SQLite(t))
	transact(t, s, func(tx *Tx) {
		for pragma, want := range map[string]string{
			"synchronous": "2", "fullfsync": "1", "journal_mode": "wal", "busy_timeout": "5000", "journal_size_limit": "16777216",
		} {
			same(t, pragma, selectAll[string](tx, "PRAGMA "+pragma), []string{want})
		}
	})
	// A reader that is the last to close copies the log into the file.
	same(t, "a reader's synchronous", values[int](t, s.Reader, "PRAGMA synchronous"), []int{2})
	_, err := s.db.Exec("DELETE FROM engine")
	failsWith(t, err, "readonly")
}
