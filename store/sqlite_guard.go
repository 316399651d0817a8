package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"syscall"
)

// ErrFilesLost is the error of a transaction once SQLite's files are no longer
// those that the next start would find.
var ErrFilesLost = errors.New("nothing more is accepted until workflowd is restarted")

// loss is what has become of one of SQLite's files.
type loss struct {
	path string
	fate fate
}

type fate string

const (
	gone        fate = "has been deleted or moved"
	replaced    fate = "has been replaced by another file"
	overwritten fate = "has been overwritten"
	rewound     fate = "has been restored from a backup"
	seized      fate = "has been taken by another process"
)

func (l *loss) Error() string { return fmt.Sprintf("%s %s, so %v", l.path, l.fate, ErrFilesLost) }
func (l *loss) Unwrap() error { return ErrFilesLost }

// guard notices that the files which SQLite has open are lost. SQLite itself goes
// on committing to them.
type guard struct {
	db, log, index guarded
	// settled is the stamp in the file itself, and pending the one that is to follow it.
	settled, pending stamp
	// commits is the index's count of transactions, when last seen.
	commits uint32
}

type guarded struct {
	path string
	*handle
}

// open is called once SQLite has all three files open. The name is the one that
// the next start will be given, which may be a symbolic link to path.
func (g *guard) open(name, path string, current stamp) (err error) {
	if g.db.path, err = filepath.Abs(name); err != nil {
		return err
	}
	g.log.path, g.index.path = path+"-wal", path+"-shm"
	for _, f := range g.files() {
		if f.handle, err = openHandle(f.path); err != nil {
			return err
		}
	}
	h, err := readHeader(g.db.file, 0)
	if g.settled, g.pending = h.stamp, current; g.settled == current {
		g.pending = current.next()
	}
	index, indexErr := g.readIndex()
	g.commits = index.commits()
	return errors.Join(err, indexErr)
}

func (g *guard) files() []*guarded { return []*guarded{&g.db, &g.log, &g.index} }

func (g *guard) close() {
	for _, f := range g.files() {
		if f.handle != nil {
			f.release()
		}
	}
}

// check returns a *loss if a commit would not be found by the next start.
func (g *guard) check() error {
	// What is overwritten comes first, since then nothing may be saved from it.
	if err := g.checkFile(); err != nil {
		return err
	}
	if err := g.checkLog(); err != nil {
		return err
	}
	return g.checkNames()
}

// checkNames is safe for concurrent use.
func (g *guard) checkNames() error {
	for _, f := range g.files() {
		switch id, err := idOf(f.path); {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
			return &loss{f.path, gone}
		case err != nil:
			return fmt.Errorf("looking for %s: %w", f.path, err)
		case id != f.id:
			return &loss{f.path, replaced}
		}
	}
	return nil
}

func (g *guard) checkFile() error {
	switch h, err := readHeader(g.db.file, 0); {
	case err != nil:
		return err
	case !h.logged || h.stamp != g.settled && h.stamp != g.pending:
		return &loss{g.db.path, overwritten}
	case h.stamp == g.pending:
		g.settled, g.pending = g.pending, g.pending.next()
	}
	return nil
}

// indexHeader is the start of the "-shm" file: two copies of the same 48 bytes,
// which https://sqlite.org/walformat.html describes.
type indexHeader [96]byte

func (h *indexHeader) whole() bool     { return bytes.Equal(h[:48], h[48:]) }
func (h *indexHeader) commits() uint32 { return binary.NativeEndian.Uint32(h[8:]) }
func (h *indexHeader) frames() int64   { return int64(binary.NativeEndian.Uint32(h[16:])) }
func (h *indexHeader) salt() []byte    { return h[32:40] }

func (h *indexHeader) pageSize() int64 {
	size := int64(binary.NativeEndian.Uint16(h[14:]))
	return size&^1 | size&1<<16
}

func (g *guard) readIndex() (h indexHeader, err error) {
	if _, err = g.index.file.ReadAt(h[:], 0); errors.Is(err, io.EOF) {
		err = &loss{g.index.path, overwritten}
	}
	return h, err
}

// checkLog sees that the index has not gone back, and that the log has the last frame that it names.
func (g *guard) checkLog() error {
	index, err := g.readIndex()
	switch {
	case err != nil || !index.whole(): // Another program is in the middle of a commit.
		return err
	case int32(index.commits()-g.commits) < 0:
		return &loss{g.index.path, overwritten}
	}
	if g.commits = index.commits(); index.frames() == 0 {
		return nil
	}
	var frame [frameHeaderSize]byte
	_, err = g.log.file.ReadAt(frame[:], logHeaderSize+(index.frames()-1)*(frameHeaderSize+index.pageSize()))
	if err != nil && !errors.Is(err, io.EOF) || bytes.Equal(frame[8:16], index.salt()) {
		return err
	}
	// Another program may have begun the log again meanwhile.
	if again, err := g.readIndex(); err != nil || again != index {
		return err
	}
	return &loss{g.log.path, overwritten}
}
