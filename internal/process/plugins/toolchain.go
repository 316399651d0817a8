package plugins

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"strings"
	"time"
)

// sharedVariables are the build variables that the host records and that a
// plugin must repeat.
var sharedVariables = []string{
	"GOOS", "GOARCH", "GOEXPERIMENT", "GOFIPS140",
	"GO386", "GOAMD64", "GOARM", "GOARM64", "GOPPC64", "GORISCV64",
}

// toolchain runs the go command that built the host.
type toolchain struct{ env []string }

type goEnv struct{ GOVERSION, GOTOOLCHAIN, GOMOD, CC string }

// findToolchain checks the installed tools, and has Go fetch the host's version
// if the user's GOTOOLCHAIN allows that.
func findToolchain(ctx context.Context, host binary) (*toolchain, error) {
	const neutralDir = "/" // No go.mod chooses a toolchain there.
	want := release(host.GoVersion)
	if _, err := exec.LookPath("go"); err != nil {
		return nil, fmt.Errorf("building a plugin needs Go, and there is no go command on the PATH; install %s from https://go.dev/dl/", want)
	}
	// The user's GOFLAGS could only make the plugin differ from the host.
	t := &toolchain{env: []string{"GOFLAGS=-buildvcs=false", "GOWORK=off", "GO111MODULE=on", "CGO_ENABLED=1"}}
	for _, key := range sharedVariables {
		t.env = append(t.env, key+"="+host.setting(key))
	}
	installed, err := t.readEnv(ctx, neutralDir)
	if err != nil {
		return nil, fmt.Errorf("the go command does not work; install %s from https://go.dev/dl/:\n%w", want, err)
	}
	mismatch := fmt.Sprintf("a plugin must be built with %s, as workflowd was, but the go command is %s", want, installed.GOVERSION)
	if release(installed.GOVERSION) != want && (installed.GOTOOLCHAIN == "local" || !version.IsValid(want)) {
		return nil, fmt.Errorf("%s; install %s, or set GOTOOLCHAIN=auto to let Go fetch it", mismatch, want)
	}
	if version.IsValid(want) {
		t.env = append(t.env, "GOTOOLCHAIN="+want)
	}
	if _, err := t.readEnv(ctx, neutralDir); err != nil {
		return nil, fmt.Errorf("%s and could not fetch it; install %s:\n%w", mismatch, want, err)
	}
	compiler, _, _ := strings.Cut(installed.CC, " ")
	if _, err := exec.LookPath(compiler); err != nil {
		return nil, fmt.Errorf("building a plugin needs a C compiler, and %q was not found; install gcc or clang, or name one in CC", compiler)
	}
	return t, nil
}

// release drops what experiments and distributions add to a version of Go.
func release(goVersion string) string {
	if end := strings.IndexAny(goVersion, " -"); end > 0 {
		return goVersion[:end]
	}
	return goVersion
}

func (t *toolchain) readEnv(ctx context.Context, dir string) (env goEnv, err error) {
	out, err := t.run(ctx, dir, "env", "-json", "GOVERSION", "GOTOOLCHAIN", "GOMOD", "CC")
	if err != nil {
		return env, err
	}
	return env, json.Unmarshal(out, &env)
}

// run returns the command's output, or its complaint as the error.
func (t *toolchain) run(ctx context.Context, dir string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), t.env...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 5 * time.Second
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil && complaint.Len() > 0:
		return nil, errors.New(strings.TrimSpace(complaint.String()))
	}
	return out, err
}
