package command

import (
	"encoding/binary"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// creations knows whether a command made its output file, which tells one that has
// no output from one whose output was removed. Making the file beforehand would
// do that too, but commands may count on its not being there.
type creations struct {
	mu sync.Mutex
	// folders are those that inotify watches, by descriptor. It is nil if there is no inotify.
	folders map[uint32]string
	inotify int
	// absent has the expected paths that are known not to have been made.
	absent map[string]struct{}
}

// watch may fail, as at the system's limit of watches. Any file in the folder may
// then have been made.
func (c *creations) watch(folder string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.folders == nil {
		fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
		if err != nil {
			return
		}
		c.inotify, c.folders, c.absent = fd, map[uint32]string{}, map[string]struct{}{}
	}
	if id, err := unix.InotifyAddWatch(c.inotify, folder, unix.IN_CREATE|unix.IN_MOVED_TO); err == nil {
		c.folders[uint32(id)] = folder
	}
}

// expect begins to look out for a path, until forget.
func (c *creations) expect(path string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, folder := range c.folders {
		if folder == filepath.Dir(path) {
			c.absent[path] = struct{}{}
		}
	}
}

func (c *creations) forget(path string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.catchUp() // The system's queue is bounded.
	delete(c.absent, path)
}

// mayInclude is false only if the expected path was certainly never made.
func (c *creations) mayInclude(path string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.catchUp()
	_, absent := c.absent[path]
	return !absent
}

func (c *creations) catchUp() {
	var buf [4096]byte
	for c.folders != nil {
		n, _ := unix.Read(c.inotify, buf[:])
		if n <= 0 {
			return
		}
		// An event is four numbers (watch, mask, cookie, length) and a name of that length.
		for events := buf[:n]; len(events) > 0; {
			id, mask := binary.NativeEndian.Uint32(events), binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
			switch {
			case mask&unix.IN_Q_OVERFLOW != 0:
				clear(c.absent)
			case mask&unix.IN_IGNORED != 0:
				delete(c.folders, id)
			default:
				delete(c.absent, c.folders[id]+"/"+unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end]))
			}
			events = events[end:]
		}
	}
}

func (c *creations) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.folders != nil {
		_ = unix.Close(c.inotify) // Nothing was written to it.
	}
	c.folders, c.absent = nil, nil
}
