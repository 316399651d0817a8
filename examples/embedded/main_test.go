package main

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/workflowd/workflowd/engine/enginetest"
	"github.com/workflowd/workflowd/job"
)

// folder returns a folder of three files, and the two of them that are alike.
func folder(t *testing.T) (dir string, alike []string) {
	t.Helper()
	dir = t.TempDir()
	files := fstest.MapFS{"a": {Data: []byte("same")}, "b": {Data: []byte("other")}, "sub/c": {Data: []byte("same")}}
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	return dir, []string{filepath.Join(dir, "a"), filepath.Join(dir, "sub", "c")}
}

func TestTheWorkflow(t *testing.T) {
	enginetest.Test(t, enginetest.Setup{Register: Register}, func(t *testing.T, e *enginetest.Engine) {
		dir, alike := folder(t)
		for dir, want := range map[string][][]string{dir: {alike}, t.TempDir(): {}} {
			run := e.Start("duplicates", enginetest.Params{"dir": dir}).Wait()
			run.Want(job.Succeeded, nil)
			if got := enginetest.Output[[][]string](run, "group"); !reflect.DeepEqual(got, want) {
				t.Errorf("the groups are %q, want %q", got, want)
			}
		}
	})
}

func TestTheProgramAnswersAKnownKeyFromItsDatabase(t *testing.T) {
	dir, alike := folder(t)
	db := filepath.Join(t.TempDir(), "runs.db")
	for range 2 {
		var out strings.Builder
		if err := findDuplicates(t.Context(), db, dir, "first", &out); err != nil || out.String() != fmt.Sprintf("%q\n", alike) {
			t.Errorf("it printed %q, and returned %v", &out, err)
		}
		if err := os.RemoveAll(dir); err != nil {
			t.Fatal(err)
		}
	}
	if err := findDuplicates(t.Context(), db, dir, "second", t.Output()); err == nil || !strings.Contains(err.Error(), "no such file") {
		t.Errorf("a new run on a folder that is gone returned %v", err)
	}
}
