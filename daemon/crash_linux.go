package daemon

import "golang.org/x/sys/unix"

// forbidCoreFile keeps the secrets in memory off the disk. Unlike a limit on the
// size, this binds a program that collects cores, and commands do not inherit it.
func forbidCoreFile() {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // It fails only for a bad argument.
}
