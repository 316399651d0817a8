package command

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/workflowd/workflowd/internal/secrets/mask"
	"github.com/workflowd/workflowd/job"
)

// linger is how long a command's output may stay open after the command has
// ended before its processes are looked at. By then a filter has set up its input.
const linger = 100 * time.Millisecond

// process is one run of a command, with all the processes that it starts.
type process struct {
	command *job.Command
	// program, if not nil, is started in place of command.
	program *Program
	env     []string
	files   *files
	masker  *mask.Masker
	// grace and patience are those of the [Runner].
	grace, patience time.Duration
	// group is the id of the first process, and so of its group and session.
	group int
	// strays has those outside the group that the last look found.
	strays []int
	// abandoned names, by id, the processes that had to be stopped once the first had ended.
	abandoned map[int]string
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

	out, err := openStreams(log, p.masker)
	if err != nil {
		return ending{}, NotStarted(fmt.Errorf("starting the command: %w", err))
	}
	first, err := p.start(&os.ProcAttr{Dir: p.command.Dir, Env: p.env, Files: out.child, Sys: isolation()})
	if err != nil {
		out.closeChildEnds()
		out.finish()
		return ending{}, NotStarted(err)
	}
	p.group = first.Pid
	unwatched := p.files.watchdog.watch(p.group)
	defer p.files.watchdog.forget(p.group)
	out.closeChildEnds()
	if unwatched != nil {
		p.signal(syscall.SIGKILL)
	}

	end, err := p.wait(ctx, first, out, log)
	if end.stderr = out.finish(); err == nil && end.succeeded() {
		p.reportAbandoned(log)
	}
	if unwatched != nil {
		return end, unwatched
	}
	return end, err
}

func (p *process) wait(ctx context.Context, first *os.Process, out *streams, log io.Writer) (end ending, err error) {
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
	} else {
		end.interrupted = p.settle(ctx, out, log, err == nil && end.succeeded())
	}
	reapOrphans(p.group)
	return end, err
}

// settle deals with what the first process left: filters finish, and the rest is
// stopped. The error is the context's cause, if that cut a filter short.
func (p *process) settle(ctx context.Context, out *streams, log io.Writer, succeeded bool) error {
	lingered := time.Now().Add(linger)
	// Looking through the system's processes costs more than a short command
	// does, so it is spared after a success that shows no sign of leftovers.
	if out.awaitClose(linger) && !groupExists(p.group) {
		if !succeeded {
			p.stop()
		}
		return nil
	}
	for p.groupIsLive() && time.Now().Before(lingered) {
		time.Sleep(linger / 20)
	}
	interrupted := p.awaitFilters(ctx, log)
	if !succeeded || interrupted != nil || p.groupIsLive() || !out.awaitClose(linger/10) {
		p.noteAbandoned(slices.Concat(p.find()))
		p.stop()
	}
	return interrupted
}

func (p *process) groupIsLive() bool {
	members, _ := p.find()
	return len(members) > 0
}

// find lists the command's processes: those in its group, and the others.
func (p *process) find() (members, strays []int) {
	members, p.strays = findProcesses(p.group, markVariable+"="+p.files.output, p.strays)
	return members, p.strays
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
	members, strays := p.find()
	for _, signal := range signals {
		// A process may have ended since, and the caller looks again.
		_ = syscall.Kill(-p.group, signal)
		for _, pid := range strays {
			_ = syscall.Kill(pid, signal)
		}
	}
	return len(members)+len(strays) > 0
}

// leaderIfExists stands for a group whose processes cannot be listed.
func leaderIfExists(group int) []int {
	if groupExists(group) {
		return []int{group}
	}
	return nil
}

// groupExists counts processes that have ended but are not yet reaped.
func groupExists(group int) bool { return syscall.Kill(-group, 0) == nil }

// reapOrphans matters when a program that embeds the engine is a container's first
// process, which inherits the processes that a command leaves.
func reapOrphans(group int) {
	for {
		if pid, _ := syscall.Wait4(-group, nil, syscall.WNOHANG, nil); pid <= 0 {
			return
		}
	}
}
