package auth

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func newHome(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
}

func ensure(t *testing.T, address string) (token, path string) {
	t.Helper()
	token, path, err := EnsureTokenFile(address)
	if err != nil || token == "" {
		t.Fatalf("%s: %q, %v", address, token, err)
	}
	return token, path
}

func TestATokenIsFoundOnlyForItsAddress(t *testing.T) {
	newHome(t)
	usual, _ := ensure(t, "127.0.0.1:8420")
	everywhere, _ := ensure(t, "[::]:9000")
	six, _ := ensure(t, "[::1]:8420")
	named, _ := ensure(t, "Jobs.example:443")
	for _, address := range []string{"127.0.0.1:8420", "localhost:8420", ":8420", "0.0.0.0:8420"} {
		if again, _ := ensure(t, address); again != usual {
			t.Errorf("a restart on %s changes the token", address)
		}
	}
	for server, want := range map[string]string{
		"http://127.0.0.1:8420": usual, "http://LocalHost:8420/": usual, "http://localhost:9000": everywhere, "http://[0::1]:8420": six,
		"https://jobs.example": named, "http://jobs.example": "", "http://127.0.0.1:8421": "", "http://127.0.0.2:8420": "",
		"http://localhost.example:8420": "", "http://jobs.example:9000": "",
	} {
		if got := must(FindToken(must(url.Parse(server)))); got != want {
			t.Errorf("%s: %q, want %q", server, got, want)
		}
	}
}

func TestATokenFileIsPrivate(t *testing.T) {
	newHome(t)
	_, path := ensure(t, "127.0.0.1:8420")
	if file, folder := must(os.Stat(path)).Mode().Perm(), must(os.Stat(filepath.Dir(path))).Mode().Perm(); file != 0o600 || folder != 0o700 {
		t.Errorf("the modes are %v and %v", file, folder)
	}
	if err := os.Chmod(path, 0o640); err != nil {
		t.Fatal(err)
	}
	_, _, serving := EnsureTokenFile("127.0.0.1:8420")
	_, calling := FindToken(must(url.Parse("http://localhost:8420")))
	for _, err := range []error{serving, calling} {
		if err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("a file that others can read: %v", err)
		}
	}
}

func TestATokenFileMayBeEditedOrEmptied(t *testing.T) {
	newHome(t)
	_, path := ensure(t, "127.0.0.1:8420")
	for content, prefix := range map[string]string{"my own\r\n": "my own", "": "wfd_"} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if token, _ := ensure(t, "127.0.0.1:8420"); !strings.HasPrefix(token, prefix) || token != strings.TrimSpace(token) {
			t.Errorf("%q gives %q", content, token)
		}
	}
}

func TestAUserWithNoHomeIsToldWhatToSet(t *testing.T) {
	newHome(t)
	t.Setenv("HOME", "")
	if _, _, err := EnsureTokenFile("127.0.0.1:8420"); err == nil || !strings.Contains(err.Error(), "WORKFLOWD_TOKEN") {
		t.Error(err)
	}
	if token := must(FindToken(must(url.Parse("http://localhost:8420")))); token != "" {
		t.Errorf("found %q", token)
	}
}
