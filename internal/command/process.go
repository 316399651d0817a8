package command

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/workflowd/workflowd/job"
)

// linger is how long a command's output may stay open after the command has
// ended. It lets a filter such as tee finish before it is taken for a leftover.
const linger = 100 * time.Millisecond

// process is one run of a command, with all the processes that it starts.
type process struct {
	command *job.Command
	env     []string
	files   *files
	grace   time.Duration
	// group is the id of the first process, and so of its group and session.
	group int
}

// run returns once the command's processes are gone and their output is in log.
func (p *process) run(ctx context.Context, log io.Writer) (ending, error) {
	if ctx.Err() != nil {
		return ending{}, context.Cause(ctx)
	}
	// The first process is killed when the thread that started it ends, which an
	// unlocked thread may do at any time.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	out, err := openStreams(log)
	if err != nil {
		return ending{}, fmt.Errorf("starting the command: %w", err)
	}
	first, err := start(p.command, &os.ProcAttr{Dir: p.command.Dir, Env: p.env, Files: out.child, Sys: isolation()})
	if err != nil {
		out.closeChildEnds()
		out.finish()
		return ending{}, err
	}
	p.group = first.Pid
	unwatched := p.files.watchdog.watch(p.group)
	defer p.files.watchdog.forget(p.group)
	out.closeChildEnds()
	if unwatched != nil {
		p.signal(syscall.SIGKILL)
	}

	end, err := p.wait(ctx, first, out)
	end.stderr = out.finish()
	if unwatched != nil {
		return end, unwatched
	}
	return end, err
}

func (p *process) wait(ctx context.Context, first *os.Process, out *streams) (end ending, err error) {
	stopped := make(chan struct{})
	disarm := context.AfterFunc(ctx, func() {
		defer close(stopped)
		p.stop()
	})
	state, err := first.Wait()
	if err == nil {
		end.status = state.Sys().(syscall.WaitStatus)
	}
	if !disarm() {
		<-stopped
		end.interrupted = context.Cause(ctx)
	} else if closed := out.awaitClose(linger); !closed || err != nil || !end.succeeded() || groupExists(p.group) {
		// Looking through the system's processes costs more than a short command
		// does, so it is spared after a success that shows no sign of leftovers.
		p.stop()
	}
	reapOrphans(p.group)
	return end, err
}

// stop sends SIGTERM to the command's processes, and SIGKILL to those that
// outlast the grace. It gives up on any that outlasts the grace again: one that
// belongs to another user, or is stuck in the kernel.
func (p *process) stop() {
	if p.signal(syscall.SIGTERM, syscall.SIGCONT) && !p.awaitGone() {
		p.awaitGone(syscall.SIGKILL)
	}
	// A look through the processes misses one that is forked meanwhile; this does not.
	_ = syscall.Kill(-p.group, syscall.SIGKILL)
}

// awaitGone repeats the signals until no process is left or the grace has passed.
func (p *process) awaitGone(signals ...syscall.Signal) bool {
	deadline := time.Now().Add(p.grace)
	for pause := time.Millisecond; p.signal(signals...); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// signal signals the command's processes, and reports whether there were any.
func (p *process) signal(signals ...syscall.Signal) bool {
	inGroup, strays := findProcesses(p.group, "WORKFLOWD_OUTPUT="+p.files.output)
	for _, signal := range signals {
		// A process may have ended since, and the caller looks again.
		_ = syscall.Kill(-p.group, signal)
		for _, pid := range strays {
			_ = syscall.Kill(pid, signal)
		}
	}
	return inGroup || len(strays) > 0
}

// groupExists counts processes that have ended but are not yet reaped.
func groupExists(group int) bool { return syscall.Kill(-group, 0) == nil }

// reapOrphans matters when this is a container's first process, which inherits
// the processes that a command leaves.
func reapOrphans(group int) {
	for {
		if pid, _ := syscall.Wait4(-group, nil, syscall.WNOHANG, nil); pid <= 0 {
			return
		}
	}
}
