// Package daemon is the workflowd program as a library, for linking jobs into a
// binary of your own instead of loading them as plugins:
//
//	func main() { daemon.Main(etl.Register, reports.Register) }
//
// To run a scheduler inside another program, use package engine.
package daemon

import (
	"os"

	"github.com/workflowd/workflowd/internal/cli"
	"github.com/workflowd/workflowd/internal/process/plugins"
	"github.com/workflowd/workflowd/registry"
)

// Main runs the command that the process's arguments name, and exits with its
// status. The commands that load plugins first call each register function, in order.
//
// Call it first in main: the binary starts itself again to try out and to build
// plugins and to run isolated jobs, and whatever precedes Main runs then too.
func Main(register ...func(*registry.Registry) error) {
	plugins.ServeTrial()
	cli.ServeIsolated(register)
	abortOnCrash()
	os.Exit(cli.Execute(os.Args[1:], register))
}
