package command

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
)

// isolation gives a command a session, and so a process group, of its own. With
// no terminal, a prompt for a password fails rather than waits.
func isolation() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// findProcesses lists the live processes of a group, and those
// outside it that have mark in their environment.
func findProcesses(group int, mark string) (members, strays []int) {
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
		} else if env, _ := os.ReadFile("/proc/" + entry.Name() + "/environ"); bytes.Contains(env, []byte(mark)) {
			strays = append(strays, pid)
		}
	}
	return members, strays
}

// isLive is false for a zombie, which stays for ever if its parent never reaps it.
func isLive(pid string) bool {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
	return err == nil && !bytes.HasPrefix(afterName, []byte(" Z"))
}
