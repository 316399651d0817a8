package warehouse

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/workflowd/workflowd/engine/enginetest"
	"github.com/workflowd/workflowd/job"
)

var setup = enginetest.Setup{
	Register:   Register,
	Files:      []string{"workflows/nightly.yaml"},
	ConfigFile: "config.yaml",
}

func deliver(t *testing.T, dir string) {
	t.Helper()
	if err := os.CopyFS(filepath.Join(dir, "inbox"), os.DirFS("sample")); err != nil {
		t.Fatal(err)
	}
}

func wantRevenue(t *testing.T, run *enginetest.Run) {
	t.Helper()
	const want = "country,pence\nFR,4600\nGB,5900\nJP,5000\n"
	if got, err := os.ReadFile(enginetest.Output[string](run, "publish")); string(got) != want {
		t.Errorf("published %q, %v; want %q", got, err, want)
	}
}

func TestALateExportIsLoaded(t *testing.T) {
	enginetest.Test(t, setup, func(t *testing.T, e *enginetest.Engine) {
		dir := t.TempDir()
		run := e.Start("nightly", enginetest.Params{"dir": dir})
		e.Sleep(5 * time.Minute)
		run.Want(job.Running, enginetest.Jobs{"wait": enginetest.Unfinished})

		deliver(t, dir)
		run.Wait().Want(job.Succeeded, nil)
		wantRevenue(t, run)
	})
}

func TestNoExport(t *testing.T) {
	enginetest.Test(t, setup, func(t *testing.T, e *enginetest.Engine) {
		run := e.Start("nightly", enginetest.Params{"dir": t.TempDir()}).Wait()
		run.Want(job.Failed, enginetest.Jobs{"wait": job.Failed, "publish": job.UpstreamFailed, "cleanup": job.Succeeded})
		if waited := time.Since(run.Record().StartedAt); waited != time.Hour {
			t.Errorf("it gave up after %v", waited)
		}
	})
}

func TestARetryExtractsOnlyWhatFailed(t *testing.T) {
	enginetest.Test(t, setup, func(t *testing.T, e *enginetest.Engine) {
		dir := t.TempDir()
		deliver(t, dir)
		e.Stub("extract[1]", enginetest.Fail(errors.New("connection reset")))
		run := e.Start("nightly", enginetest.Params{"dir": dir}).Wait()
		run.Want(job.Failed, enginetest.Jobs{"extract[0]": job.Succeeded, "extract[1]": job.Failed, "cleanup": job.Succeeded})

		e.Stub("extract[1]", nil)
		run.Retry("").Wait().Want(job.Succeeded, nil)
		if kept, retried := len(run.Attempts("extract[0]")), len(run.Attempts("extract[1]")); kept != 1 || retried != 4 {
			t.Errorf("the items took %d and %d attempts, want 1 and 4", kept, retried)
		}
		wantRevenue(t, run)
	})
}

func TestBadDataIsNotPublished(t *testing.T) {
	enginetest.Test(t, setup, func(t *testing.T, e *enginetest.Engine) {
		dir := t.TempDir()
		deliver(t, dir)
		if err := os.WriteFile(filepath.Join(dir, "inbox", "customers.csv"), []byte("id,country\nc1,FR\nc2,GB\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		run := e.Start("nightly", enginetest.Params{"dir": dir}).Wait()
		run.Want(job.Failed, enginetest.Jobs{"check": job.Failed, "publish": job.UpstreamFailed, "cleanup": job.Succeeded})
		if cause := run.Result("check").Error; !strings.HasSuffix(cause, ": o4, o5") {
			t.Errorf("the check failed with %q", cause)
		}
		if left, err := os.ReadDir(filepath.Join(dir, "tmp")); len(left) > 0 || err != nil {
			t.Errorf("the clean-up left %v, %v", left, err)
		}
	})
}
