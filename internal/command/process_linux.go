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

// findProcesses reports whether a group has a live process, and lists those
// outside it that have mark in their environment.
func findProcesses(group int, mark string) (inGroup bool, strays []int) {
	entries, err := os.ReadDir("/proc")
	if err != nil || len(entries) == 0 {
		return groupExists(group), nil
	}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if its, _ := syscall.Getpgid(pid); its == group {
			inGroup = inGroup || isLive(entry.Name())
		} else if env, _ := os.ReadFile("/proc/" + entry.Name() + "/environ"); bytes.Contains(env, []byte(mark)) {
			strays = append(strays, pid)
		}
	}
	return inGroup, strays
}

// isLive is false for a zombie, which stays for ever if its parent never reaps it.
func isLive(pid string) bool {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
	return err == nil && !bytes.HasPrefix(afterName, []byte(" Z"))
}
