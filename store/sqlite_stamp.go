package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"time"
)

// stamp ties a write-ahead log to the state of the file that it follows, which
// SQLite does not. It is the database's user_version, and the first commit after
// each checkpoint writes a new one: 16 bits of the stamp before, and 16 new ones.
type stamp uint32

func (s stamp) next() stamp { return s<<16 | (s+1+rand.N[stamp](0xffff))&0xffff }

func (s stamp) follows(before stamp) bool { return s>>16 == before&0xffff }

func (s stamp) statement() statement {
	return statement{query: fmt.Sprintf("PRAGMA user_version = %d", int32(s))}
}

// header is what the start of a database's first page says. Its layout, and the
// log's, are at https://sqlite.org/fileformat.html.
type header struct {
	// logged is false of an empty file and of a backup, which have no log.
	logged bool
	stamp  stamp
}

func readHeader(file io.ReaderAt, offset int64) (header, error) {
	var b [64]byte
	if _, err := file.ReadAt(b[:], offset); errors.Is(err, io.EOF) {
		return header{}, nil
	} else if err != nil {
		return header{}, err
	}
	return header{bytes.HasPrefix(b[:], []byte("SQLite format 3\x00")) && b[18] == 2, stamp(binary.BigEndian.Uint32(b[60:]))}, nil
}

const logHeaderSize, frameHeaderSize = 32, 24

// hasStaleLog reports whether the log beside a database was written for another
// file, or for another moment of this one. SQLite would replay it all the same.
func hasStaleLog(path string, db *handle) (bool, error) {
	log, err := os.Open(path + "-wal")
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer log.Close()
	before, err := readHeader(db.file, 0)
	if err != nil {
		return false, err
	}
	stale, err := contradicts(log, before)
	if !stale || err != nil {
		return false, err
	}
	// A running daemon may have moved both on meanwhile.
	after, err := readHeader(db.file, 0)
	return after == before, err
}

func contradicts(log io.ReaderAt, file header) (stale bool, err error) {
	var head [logHeaderSize]byte
	var frame [frameHeaderSize]byte
	if _, err = log.ReadAt(head[:], 0); err == nil && !file.logged {
		return true, nil
	}
	frameSize := frameHeaderSize + int64(binary.BigEndian.Uint32(head[8:]))
	for at := int64(logHeaderSize); err == nil; at += frameSize {
		// A frame with another salt is left from before the log began again.
		if _, err = log.ReadAt(frame[:], at); err != nil || !bytes.Equal(frame[8:16], head[16:24]) {
			break
		}
		if binary.BigEndian.Uint32(frame[:]) != 1 {
			continue
		}
		var page header
		if page, err = readHeader(log, at+frameHeaderSize); page.logged {
			if page.stamp == file.stamp || page.stamp.follows(file.stamp) {
				return false, nil
			}
			stale = true
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return stale, err
}

// setStaleLogAside lets a file be restored by itself, whatever is left beside it.
func setStaleLogAside(l *fileLock) error {
	if stale, err := hasStaleLog(l.path, l.file); !stale {
		return err
	}
	aside := l.path + "-wal.stale-" + timeInName()
	if err := os.Remove(l.path + "-shm"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(l.path+"-wal", aside); err != nil {
		return err
	}
	slog.Warn("the write-ahead log was left from another database, and has been set aside", "db", l.path, "file", aside)
	return nil
}

// refuseStaleLog is for a reader, which moves nothing.
func refuseStaleLog(name string) error {
	path, err := realPath(name)
	if err != nil {
		return err
	}
	db, err := openHandle(path)
	if err != nil {
		return err
	}
	defer db.release()
	if stale, err := hasStaleLog(path, db); !stale {
		return err
	}
	return fmt.Errorf("%s-wal is left from another database, and reading through it would damage this one; `workflowd serve` sets it aside", path)
}

func timeInName() string { return time.Now().UTC().Format("20060102T150405.000Z") }
