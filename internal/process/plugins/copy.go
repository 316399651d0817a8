package plugins

import (
	"debug/elf"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const copyPrefix = ".workflowd-plugin-"

// privateCopy copies a plugin to where nothing else writes. The system maps a
// plugin's file and does not read it, so a write to that file would change the code
// under the process. The copy can be removed as soon as it is loaded.
//
// It returns "" if there is no place for a copy, as on a read-only file system,
// where the file itself is hardly going to be written.
func privateCopy(file string) string {
	target, err := filepath.EvalSymlinks(file)
	if info, statErr := os.Stat(file); err != nil || statErr != nil || !info.Mode().IsRegular() {
		return "" // The inspection says what is wrong with it.
	}
	places := []string{os.TempDir(), filepath.Dir(target), "."}
	if needsNeighbours(file) {
		places = places[1:2]
	}
	for _, dir := range places {
		if path, err := copyInto(dir, file); err == nil {
			return path
		}
	}
	return ""
}

func copyInto(dir, file string) (string, error) {
	from, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer from.Close()
	return writeCopy(dir, from)
}

func writeCopy(dir string, from io.Reader) (string, error) {
	to, err := os.CreateTemp(dir, copyPrefix)
	if err != nil {
		return "", err
	}
	_, err = io.Copy(to, from)
	const executable = 1 // Nothing is, on a file system that is mounted noexec.
	if err = errors.Join(err, to.Chmod(0o500), to.Close(), syscall.Access(to.Name(), executable)); err != nil {
		return "", errors.Join(err, os.Remove(to.Name()))
	}
	return to.Name(), nil
}

// needsNeighbours reports whether a plugin looks for C libraries from its own folder.
func needsNeighbours(file string) bool {
	f, err := elf.Open(file)
	if err != nil {
		return false
	}
	defer f.Close()
	return slices.ContainsFunc([]elf.DynTag{elf.DT_RUNPATH, elf.DT_RPATH}, func(tag elf.DynTag) bool {
		paths, _ := f.DynString(tag) // The inspection reports a damaged file.
		return strings.Contains(strings.Join(paths, ":"), "ORIGIN")
	})
}
