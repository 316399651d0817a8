//go:build !linux

package command

import "syscall"

// isolation gives a command a session, and so a process group, of its own.
func isolation() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// findProcesses knows only the group on a system without /proc.
func findProcesses(group int, _ string) (inGroup bool, strays []int) {
	return groupExists(group), nil
}
