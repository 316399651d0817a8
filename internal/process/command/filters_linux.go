package command

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// findFilters picks from a command's processes those that read a pipe, with their
// descendants. No other does by chance: the command's own input is /dev/null.
func findFilters(pids []int) (found filters) {
	var pipes []fs.FileInfo
	parents, reads := map[int]int{}, map[int]bool{}
	for _, pid := range pids {
		parent, background := readStatus(pid)
		parents[pid] = parent
		input := fmt.Sprintf("/proc/%d/fd/0", pid)
		pipe, err := os.Stat(input)
		if err != nil || pipe.Mode()&fs.ModeNamedPipe == 0 {
			continue
		}
		// In "a | b &" both are background work, but "b <fifo &" is how sh makes a filter.
		if target, _ := os.Readlink(input); background && strings.HasPrefix(target, "pipe:") {
			continue
		}
		if reads[pid] = true; !includes(pipes, pipe) {
			pipes = append(pipes, pipe)
			found.running, found.unread = true, found.unread+unreadIn(input)
		}
	}
	for _, pid := range pids {
		ancestor := pid
		for steps := 0; ancestor != 0 && !reads[ancestor] && steps < len(pids); steps++ {
			ancestor = parents[ancestor]
		}
		if found.running && !reads[ancestor] && holdsAny(pid, pipes) {
			found.holders = append(found.holders, pid)
		}
	}
	return found
}

// readStatus knows a process that a shell started with & by the signals that it ignores.
func readStatus(pid int) (parent int, background bool) {
	const fromKeyboard = 1<<(syscall.SIGINT-1) | 1<<(syscall.SIGQUIT-1)
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // One that has ended has no parent.
	for line := range strings.Lines(string(status)) {
		switch name, value, _ := strings.Cut(strings.TrimSpace(line), ":\t"); name {
		case "PPid":
			parent, _ = strconv.Atoi(value)
		case "SigIgn":
			ignored, _ := strconv.ParseUint(value, 16, 64)
			background = ignored&fromKeyboard == fromKeyboard
		}
	}
	return parent, background
}

func unreadIn(pipe string) int {
	fd, err := unix.Open(pipe, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0
	}
	defer unix.Close(fd)
	unread, _ := unix.IoctlGetUint32(fd, unix.TIOCINQ) // It works on any pipe.
	return int(unread)
}

func holdsAny(pid int, pipes []fs.FileInfo) bool {
	dir := fmt.Sprintf("/proc/%d/fd/", pid)
	open, _ := os.ReadDir(dir) // One that has ended holds nothing.
	return slices.ContainsFunc(open, func(fd fs.DirEntry) bool {
		file, err := os.Stat(dir + fd.Name())
		return err == nil && includes(pipes, file)
	})
}

func includes(files []fs.FileInfo, file fs.FileInfo) bool {
	return slices.ContainsFunc(files, func(other fs.FileInfo) bool { return os.SameFile(file, other) })
}
