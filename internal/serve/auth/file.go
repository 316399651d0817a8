package auth

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// EnsureTokenFile returns the admin token of a daemon that listens on address, a
// host and the port that it was given, and the file that holds it. It makes the
// file the first time, so the token outlasts restarts.
func EnsureTokenFile(address string) (token, path string, err error) {
	if path, err = tokenPath(address); err == nil {
		if token, err = readTokenFile(path); err == nil && token == "" {
			token = newSecret()
			err = writeTokenFile(path, token)
		}
	}
	if err != nil {
		return "", "", fmt.Errorf("keeping the daemon's token in a file (set WORKFLOWD_TOKEN to do without): %w", err)
	}
	return token, path, nil
}

// FindToken returns the token that this user's daemon made for the address of a
// server's URL, or "" if it made none.
func FindToken(server *url.URL) (string, error) {
	port := cmp.Or(server.Port(), map[string]string{"http": "80", "https": "443"}[server.Scheme])
	path, err := tokenPath(net.JoinHostPort(server.Hostname(), port))
	if err != nil {
		return "", nil //nolint:nilerr // A user with no config folder has no token file.
	}
	return readTokenFile(path)
}

// ReachedAt returns the address by which this machine reaches a listener. A
// client must dial it: "localhost" may also name ::1, where another user could
// be listening on the same port for the token.
func ReachedAt(address string) string {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return address
	}
	host = strings.ToLower(host)
	ip, err := netip.ParseAddr(host)
	switch {
	case host == "" || host == "localhost" || err == nil && ip.Unmap().IsUnspecified():
		host = "127.0.0.1"
	case err == nil:
		host = ip.Unmap().String()
	}
	return net.JoinHostPort(host, port)
}

func tokenPath(address string) (string, error) {
	host, port, err := net.SplitHostPort(ReachedAt(address))
	if err != nil {
		return "", err
	}
	folder, err := os.UserConfigDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(folder, "workflowd", "tokens", url.QueryEscape(host+"_"+port)), nil
}

// readTokenFile returns "" if there is no file.
func readTokenFile(path string) (string, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return "", err
	case int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid():
		return "", fmt.Errorf("the token file %s belongs to another user; delete it and restart the daemon", path)
	case info.Mode().Perm()&0o077 != 0:
		return "", fmt.Errorf("other users can read or change the token file %s; delete it and restart the daemon, or chmod 600 it if nobody has seen it", path)
	}
	text, err := io.ReadAll(io.LimitReader(file, 4096))
	return strings.TrimSpace(string(text)), err
}

// writeTokenFile renames a whole file into place, so that no command reads half a token.
func writeTokenFile(path, token string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(token + "\n")
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
