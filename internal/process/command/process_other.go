//go:build !linux

package command

import "syscall"

// isolation gives a command a session, and so a process group, of its own.
func isolation() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// findProcesses knows only the group on a system without /proc.
func findProcesses(group int, _ string, _ []int) (members, strays []int) {
	return leaderIfExists(group), nil
}

// findFilters cannot see what a process reads on a system without /proc.
func findFilters([]int) filters { return filters{} }
