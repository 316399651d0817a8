package pgproxy

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// alarm sleeps on a timer of the kernel's. In a process that is mostly idle, Go's
// own timers are up to a millisecond late, which is much of a short delay.
type alarm struct {
	fd int
	// file is nil if the kernel gave no timer.
	file *os.File
}

func newAlarm() alarm {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return alarm{}
	}
	return alarm{fd, os.NewFile(uintptr(fd), "timer")}
}

func (a alarm) sleep(d time.Duration) {
	if d <= 0 {
		return
	}
	if a.file != nil && unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil) == nil {
		var expirations [8]byte
		if _, err := a.file.Read(expirations[:]); err == nil {
			return
		}
	}
	time.Sleep(d)
}

func (a alarm) close() { _ = a.file.Close() } // A nil file only gives an error.
