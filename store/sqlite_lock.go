package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// ErrInUse is the error of opening a SQLite file that another scheduler has open.
var ErrInUse = errors.New("another workflowd process is using it; start runs on that one with `workflowd start`, " +
	"read it with `workflowd status --db`, choose another file, or share a PostgreSQL database")

const (
	// sharedByte is among those that each connection to a database in WAL mode locks.
	sharedByte = 1<<30 + 2
	// claimByte is past all that SQLite locks.
	claimByte = 1<<30 + 1024
)

// fileLock keeps other schedulers from a SQLite file, in two ways. The ".lock"
// file holds the name, even once the database is deleted, and is all that 0.1.0
// looks at. A lock on the database holds it under any name, and with no ".lock".
type fileLock struct {
	// path is the database's, with no symbolic link in it.
	path string
	name *flock.Flock
	file *handle
}

// lockFile locks the database at name, and creates it if it is absent.
func lockFile(name string) (*fileLock, error) {
	path, err := realPath(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNoFolder
	} else if err != nil {
		return nil, err
	}
	l := &fileLock{path: path}
	if err := l.holdName(); err != nil {
		return nil, err
	}
	if !exists(path) {
		err = createPrivate(path)
	}
	if err == nil {
		err = l.holdFile()
	}
	if err != nil {
		return nil, errors.Join(err, l.name.Close())
	}
	return l, nil
}

// realPath follows symbolic links, even to a file that does not exist yet.
func realPath(name string) (string, error) {
	path, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	if resolved, err := filepath.EvalSymlinks(path); !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	folder, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	switch target, err := os.Readlink(path); {
	case err != nil:
		return filepath.Join(folder, filepath.Base(path)), nil
	case filepath.IsAbs(target):
		return realPath(target)
	default:
		return realPath(filepath.Join(folder, target))
	}
}

// holdName takes the ".lock" file, and takes it anew if it has been deleted or replaced.
func (l *fileLock) holdName() error {
	if l.name != nil {
		held, err := l.name.Stat()
		if id, _ := idOf(l.name.Path()); err == nil && id == idOfInfo(held) {
			return nil
		}
	}
	name := flock.New(l.path + ".lock")
	switch locked, err := name.TryLock(); {
	case errors.Is(err, fs.ErrPermission):
		return notWritable(err)
	case err != nil:
		return err
	case !locked:
		return ErrInUse
	}
	if l.name != nil {
		_ = l.name.Close() // It keeps nobody out any more.
	}
	l.name = name
	return nil
}

func (l *fileLock) holdFile() (err error) {
	if l.file, err = openHandle(l.path); err != nil {
		return err
	}
	// Whoever has it open without making an index beside this name came by another.
	if l.file.links() > 1 && l.otherUser() != 0 && !exists(l.path+"-shm") {
		err = ErrInUse
	} else {
		err = l.claim(true)
	}
	if err != nil {
		l.file.release()
	}
	return err
}

func (l *fileLock) claim(claimed bool) error {
	handles.Lock()
	defer handles.Unlock()
	if claimed && l.file.claimed {
		return ErrInUse
	}
	if err := l.setClaim(claimed); err != nil {
		return err
	}
	l.file.claimed = claimed
	return nil
}

func (l *fileLock) setClaim(claimed bool) error {
	lock := unix.Flock_t{Type: unix.F_UNLCK, Start: claimByte, Len: 1}
	if claimed {
		lock.Type = unix.F_WRLCK
	}
	switch err := unix.FcntlFlock(l.file.file.Fd(), setLock, &lock); {
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EACCES):
		return ErrInUse
	case errors.Is(err, unix.EBADF):
		return nil // This user may only read the file, and so can only be copying it.
	default:
		return err
	}
}

// otherUser returns the id of another process that has the database open, or 0.
func (l *fileLock) otherUser() int {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: sharedByte, Len: 1}
	if err := unix.FcntlFlock(l.file.file.Fd(), unix.F_GETLK, &lock); err != nil || lock.Type == unix.F_UNLCK {
		return 0
	}
	return int(lock.Pid)
}

// close may be called again.
func (l *fileLock) close() error {
	if l.file == nil {
		return nil
	}
	err := l.claim(false)
	l.file.release()
	l.file = nil
	return errors.Join(err, l.name.Close())
}
