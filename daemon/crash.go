package daemon

import (
	"os"
	"runtime/debug"
)

// abortOnCrash makes a panic or a fatal error end the process with SIGABRT. Go's
// own status for those is 2, which here means bad input, and so tells a
// supervisor that a restart is of no use.
func abortOnCrash() {
	if os.Getenv("GOTRACEBACK") != "crash" {
		forbidCoreFile()
	}
	debug.SetTraceback("crash")
}
