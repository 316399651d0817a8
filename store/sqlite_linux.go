package store

import "golang.org/x/sys/unix"

const (
	// setLock takes a lock that belongs to the descriptor, so SQLite's unlocking leaves it alone.
	setLock = unix.F_OFD_SETLK
	// noAccessTime keeps a read from giving the next sync an inode to write.
	noAccessTime = unix.O_NOATIME
)

// idOf asks for no times. Asking for them makes the file's next write record a
// finer one, which the commit's sync must then wait for.
func idOf(path string) (fileID, error) {
	var s unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO, &s)
	if err == unix.ENOSYS || err == unix.EPERM { // An old kernel, or an old container's filter.
		return idByStat(path)
	}
	return fileID{unix.Mkdev(s.Dev_major, s.Dev_minor), s.Ino}, err
}
