//go:build linux

package storage

import (
	"testing"

	"github.com/workflowd/workflowd/test/internal/rig"
)

// TestDaemon builds once for all the tests of this package.
func TestDaemon(t *testing.T) {
	binary := rig.Build(t, "./cmd/workflowd")
	for name, test := range map[string]func(*testing.T, string){
		"stops acknowledging when its files are lost":        lostFiles,
		"goes on when its files are only used or put back":   harmlessUse,
		"keeps a second scheduler out":                       secondScheduler,
		"starts on a restored file whatever is beside it":    restoreAfterKill,
		"acknowledges only what a synchronous standby has":   synchronousStandby,
		"uses only a primary, while a reader takes any host": onlyAPrimary,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, binary)
		})
	}
}
