package wide

import (
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

func statusOf(pid int) (procfs.ProcStatus, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStatus{}, err
	}
	return process.NewStatus()
}

func (n *node) residentMB() float64 {
	return float64(must(statusOf(n.process.Process.Pid)).VmRSS) / 1e6
}

func (n *node) peakMB() float64 { return float64(must(statusOf(n.process.Process.Pid)).VmHWM) / 1e6 }

// cpu reads the process's CPU clock. The ticks in /proc are too coarse for an idle one.
func (n *node) cpu() time.Duration {
	const schedulerClock = 2
	var t unix.Timespec
	check(unix.ClockGettime(int32(^n.process.Process.Pid<<3|schedulerClock), &t))
	return time.Duration(t.Nano())
}

// calm is how long a daemon has to finish what it was doing before it counts as idle.
const calm = 2 * time.Second

// idlePercent is the part of a core that the daemon uses while it is left alone.
func (n *node) idlePercent() float64 {
	n.sleep(calm)
	before := n.cpu()
	elapsed := timed(func() { n.sleep(n.Idle) })
	return 100 * (n.cpu() - before).Seconds() / elapsed.Seconds()
}

// postgresUsage is the CPU time of all the server's processes, ended ones
// included, and the bytes that it has written to its log.
func (s *site) postgresUsage() (cpu time.Duration, logged float64) {
	const tick = 10 * time.Millisecond
	server := must(must(procfs.NewProc(value[int](s, "SELECT pg_backend_pid()"))).Stat()).PPID
	for _, process := range must(procfs.AllProcs()) {
		if stat, err := process.Stat(); err == nil && (stat.PID == server || stat.PPID == server) {
			cpu += time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * tick
		}
	}
	return cpu, value[float64](s, "SELECT (pg_current_wal_insert_lsn() - '0/0')::float8")
}
