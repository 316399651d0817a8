package wide_test

import (
	"strings"
	"testing"
	"time"

	"github.com/workflowd/workflowd/bench/stores"
	"github.com/workflowd/workflowd/bench/wide"
)

// A scenario checks its own results, so a tiny one shows that the harness still drives the program.
func TestAScenarioRuns(t *testing.T) {
	maker, err := stores.NewMaker()
	if err != nil {
		t.Fatal(err)
	}
	defer maker.Close()
	var out strings.Builder
	options := wide.Options{Database: stores.SQLite, Scale: 0.001, Patience: time.Minute}
	if err := wide.Run(t.Context(), &out, maker, options, []string{"steering", "lists"}); err != nil || !strings.Contains(out.String(), "10 failed runs") {
		t.Fatalf("%v, after printing:\n%s", err, &out)
	}
}
