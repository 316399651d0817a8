package engine_test

import (
	"fmt"
	"os"
	"testing"

	"go.uber.org/goleak"

	"github.com/workflowd/workflowd/internal/testdb"
)

func TestMain(m *testing.M) {
	status := testdb.Main(m)
	if err := goleak.Find(); status == 0 && err != nil {
		fmt.Fprintln(os.Stderr, "a scheduler left goroutines behind:", err)
		status = 1
	}
	os.Exit(status)
}
