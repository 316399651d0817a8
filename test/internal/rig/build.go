// Package rig builds workflowd and runs it as users do, for the tests that know
// it only from outside.
package rig

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Root returns the folder of the module.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Build compiles a main package of the module, and returns the binary's path.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "workflowd")
	// Leaving out the debugger's tables halves the time to link.
	Run(t, nil, "go", "build", "-C", Root(), "-ldflags=-w", "-o", binary, pkg)
	return binary
}

// Run runs a program that must succeed, with env added to its environment, and
// returns all that it printed.
func Run(t testing.TB, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Env = append(cmd.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", filepath.Base(program), args, err, output)
	}
	return string(output)
}
