package reaper

import (
	"errors"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// TakeOver returns at once unless this process inherits orphans. Then it starts the
// program again with the same arguments, passes signals on to it, and exits with its
// status. An error means that it could not, and that the caller may carry on.
func TakeOver() error {
	if !inheritsOrphans() {
		return nil
	}
	status, err := supervise()
	if err == nil {
		os.Exit(status)
	}
	return err
}

func supervise() (status int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2)
	defer signal.Stop(signals)
	// The child is killed when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	child, err := os.StartProcess(self, os.Args, &os.ProcAttr{
		Files: []*os.File{os.Stdin, os.Stdout, os.Stderr},
		// In our session it would get each Ctrl-C twice, and a second one interrupts jobs.
		Sys: &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL},
	})
	if err != nil {
		return 0, err
	}
	go func() {
		for received := range signals {
			_ = child.Signal(received) // If it has ended, this process is about to.
		}
	}()
	return reapUntil(child.Pid), nil
}

// inheritsOrphans is true also of a subreaper, which a process stays across an exec.
func inheritsOrphans() bool {
	var subreaper int32
	_, _, _ = unix.Syscall(unix.SYS_PRCTL, unix.PR_GET_CHILD_SUBREAPER, uintptr(unsafe.Pointer(&subreaper)), 0) // A failure leaves it 0.
	return os.Getpid() == 1 || subreaper != 0
}

// reapUntil returns the exit status of child, as a shell would give it.
func reapUntil(child int) int {
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
		case pid == child && status.Signaled():
			return 128 + int(status.Signal())
		case pid == child:
			return status.ExitStatus()
		case err != nil && !errors.Is(err, syscall.EINTR):
			return 1
		}
	}
}
