//go:build !linux

package daemon

import "golang.org/x/sys/unix"

// forbidCoreFile keeps the secrets in memory off the disk.
func forbidCoreFile() {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_CORE, &limit) == nil {
		limit.Cur = 0
		_ = unix.Setrlimit(unix.RLIMIT_CORE, &limit) // Lowering a limit is always allowed.
	}
}
