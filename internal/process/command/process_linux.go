package command

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// isolation gives a command a session, and so a process group, of its own. With
// no terminal, a prompt for a password fails rather than waits.
func isolation() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// findProcesses lists the live processes of a group, and those outside it that have
// mark in their environment or are known. One that is exiting has no environment left.
func findProcesses(group int, mark string, known []int) (members, strays []int) {
	entries, err := os.ReadDir("/proc")
	if err != nil || len(entries) == 0 {
		return leaderIfExists(group), nil
	}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if its, _ := syscall.Getpgid(pid); its == group {
			if isLive(entry.Name()) {
				members = append(members, pid)
			}
		} else if slices.Contains(known, pid) && isLive(entry.Name()) || bytes.Contains(environmentOf(entry.Name()), []byte(mark)) {
			strays = append(strays, pid)
		}
	}
	return members, strays
}

// environmentOf waits a moment for a process that is changing its program, whose environment reads as empty meanwhile.
func environmentOf(pid string) []byte {
	env, err := os.ReadFile("/proc/" + pid + "/environ")
	if err != nil || len(env) > 0 {
		return env
	}
	for range 100 {
		if fields := statusOf(pid); len(fields) <= environmentEnd || fields[memorySize] == "0" || fields[environmentEnd] != "0" {
			break
		}
		time.Sleep(time.Millisecond)
	}
	env, _ = os.ReadFile("/proc/" + pid + "/environ")
	return env
}

// The places of some fields in what statusOf returns.
const stateLetter, memorySize, environmentEnd = 0, 20, 48

// statusOf returns the fields of a process's stat file that follow its name, or none if it has gone.
func statusOf(pid string) []string {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	return strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
}

// isLive is false for a zombie, which stays for ever if its parent never reaps it.
func isLive(pid string) bool {
	fields := statusOf(pid)
	return len(fields) > 0 && fields[stateLetter] != "Z"
}
