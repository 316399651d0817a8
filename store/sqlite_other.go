//go:build !linux

package store

import "golang.org/x/sys/unix"

const (
	setLock      = unix.F_SETLK
	noAccessTime = 0
)

func idOf(path string) (fileID, error) { return idByStat(path) }
