package testdb

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// ErrNotInstalled is the error of [Start] on a machine without PostgreSQL.
var ErrNotInstalled = errors.New("PostgreSQL is not installed: initdb is neither in PATH nor in /usr/lib/postgresql/*/bin")

// findBinaries returns the folder of initdb and postgres.
func findBinaries() (string, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		path, err = filepath.EvalSymlinks(path)
		return filepath.Dir(path), err
	}
	paths, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // The pattern is valid.
	if len(paths) == 0 {
		return "", ErrNotInstalled
	}
	return filepath.Dir(slices.Max(paths)), nil
}

// serverAccount returns who runs the server, or nil for the current user.
// PostgreSQL refuses to run as root.
func serverAccount() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	account, err := user.Lookup("nobody")
	if err != nil {
		return nil, fmt.Errorf("finding a user to run PostgreSQL: %w", err)
	}
	uid, uidErr := strconv.Atoi(account.Uid)
	gid, gidErr := strconv.Atoi(account.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, cmp.Or(uidErr, gidErr)
}

// privateDir makes a folder in parent that only the server's account can enter.
func privateDir(parent string, account *syscall.Credential) (string, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(parent, "pg")
	if err != nil || account == nil {
		return dir, err
	}
	return dir, cmp.Or(os.Chown(dir, int(account.Uid), int(account.Gid)), allowPassage(parent))
}

// allowPassage lets the server's account pass through, but not list, a caller's
// temporary folders, which are made private.
func allowPassage(dir string) error {
	for ; strings.HasPrefix(dir, filepath.Clean(os.TempDir())+"/"); dir = filepath.Dir(dir) {
		info, err := os.Stat(dir)
		if err != nil {
			return err
		}
		if err := os.Chmod(dir, info.Mode()|0o001); err != nil {
			return err
		}
	}
	return nil
}
