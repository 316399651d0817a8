package store

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"syscall"
)

// fileID tells a file from all others, for as long as it is open.
type fileID struct{ device, inode uint64 }

func idOfInfo(info fs.FileInfo) fileID {
	s := info.Sys().(*syscall.Stat_t)
	return fileID{uint64(s.Dev), s.Ino} //nolint:unconvert // Its type differs by platform.
}

func idByStat(path string) (fileID, error) {
	info, err := os.Stat(path)
	if err != nil {
		return fileID{}, err
	}
	return idOfInfo(info), nil
}

// handle is a descriptor of one of SQLite's files. Closing it would drop every
// lock that SQLite holds on the file in this process, so there is one for each
// file, and it stays open until the file has been deleted and has no user.
type handle struct {
	file *os.File
	id   fileID
	// users and claimed are guarded by handles.
	users   int
	claimed bool
}

var handles struct {
	sync.Mutex
	open []*handle
}

// openHandle returns the handle of the file that is now at path. End its use with release.
func openHandle(path string) (*handle, error) {
	handles.Lock()
	defer handles.Unlock()
	id, err := idOf(path)
	if err != nil {
		return nil, err
	}
	var found *handle
	kept := handles.open[:0]
	for _, h := range handles.open {
		if h.id == id {
			found = h
		} else if h.users == 0 && h.links() == 0 {
			_ = h.file.Close() // Nothing was written through it.
			continue
		}
		kept = append(kept, h)
	}
	if handles.open = kept; found == nil {
		file, err := openFully(path)
		if err != nil {
			return nil, err
		}
		found = &handle{file: file, id: id}
		handles.open = append(handles.open, found)
	}
	found.users++
	return found, nil
}

// openFully opens a file in the best way that this user may.
func openFully(path string) (file *os.File, err error) {
	for _, flags := range []int{os.O_RDWR | noAccessTime, os.O_RDWR, os.O_RDONLY} {
		if file, err = os.OpenFile(path, flags, 0); err == nil || errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return file, err
}

func (h *handle) release() {
	handles.Lock()
	defer handles.Unlock()
	h.users--
}

// links is how many names the file has. It is 0 once the file has been deleted.
func (h *handle) links() int {
	info, err := h.file.Stat()
	if err != nil {
		return 0
	}
	return int(info.Sys().(*syscall.Stat_t).Nlink)
}
