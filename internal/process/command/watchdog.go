package command

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
)

//go:embed watchdog.sh
var watchdogScript string

// watchdog is a private folder for attempts' files, and a shell that outlives
// this process just long enough to kill its commands and remove that folder. It
// is a shell because the engine may be part of a program that cannot be run again
// for the purpose.
type watchdog struct {
	dir      *os.Root
	locks    folderLocks
	attempts atomic.Int64
	shells   sync.WaitGroup

	mu     sync.Mutex
	input  io.WriteCloser // nil if there is no shell
	groups map[int]struct{}
	closed bool
}

func newWatchdog() (*watchdog, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	awaitPredecessors(parent)
	path, err := os.MkdirTemp(parent, folderPrefix)
	if err != nil {
		return nil, fmt.Errorf("%w (set TMPDIR to a folder that can be written)", err)
	}
	w := &watchdog{groups: map[int]struct{}{}}
	if w.dir, err = os.OpenRoot(path); err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	if w.locks, err = lockFolder(w.dir); err == nil {
		err = w.ready()
	}
	if err != nil {
		return nil, errors.Join(err, w.close())
	}
	return w, nil
}

// ready makes sure that a shell is watching.
func (w *watchdog) ready() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return errClosed
	}
	if w.input != nil {
		return nil
	}
	// The script goes in the environment to keep the shell's line in ps short.
	cmd := exec.Command(shell, "-c", `eval "$script"`, "watchdog", w.dir.Name())
	cmd.Env = []string{"script=" + watchdogScript, "PATH=" + defaultPath + ":" + os.Getenv("PATH"), "LC_ALL=C"}
	cmd.Dir, cmd.ExtraFiles = "/", []*os.File{w.locks.watching}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Out of reach of a signal to our group.
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting the watchdog of commands: %w", err)
	}
	w.input = input
	for group := range w.groups {
		w.tell('+', group)
	}
	w.shells.Go(func() { w.replaceOnceEnded(cmd) })
	return nil
}

// replaceOnceEnded covers a shell that someone kills. With no command running,
// that can wait for the next one.
func (w *watchdog) replaceOnceEnded(cmd *exec.Cmd) {
	_ = cmd.Wait() // How it ended changes nothing.
	w.mu.Lock()
	w.input = nil
	needed := len(w.groups) > 0
	w.mu.Unlock()
	if needed {
		_ = w.ready() // The next command tries again, and reports a failure.
	}
}

// watch adds a process group to those that die with this process. If it fails,
// the caller has to kill the group.
func (w *watchdog) watch(group int) error {
	w.mu.Lock()
	w.groups[group] = struct{}{}
	w.tell('+', group)
	w.mu.Unlock()
	return w.ready()
}

// forget drops a group that has ended, before its number is used again.
func (w *watchdog) forget(group int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.groups, group)
	w.tell('-', group)
}

// tell fails only if the shell has died, and its successor is told every group.
func (w *watchdog) tell(change rune, group int) {
	if w.input != nil {
		_, _ = fmt.Fprintf(w.input, "%c %d\n", change, group)
	}
}

func (w *watchdog) close() error {
	w.mu.Lock()
	w.closed = true
	if w.input != nil {
		w.input.Close()
	}
	w.mu.Unlock()
	w.shells.Wait()
	w.locks.release()
	return errors.Join(w.dir.Close(), os.RemoveAll(w.dir.Name()))
}
