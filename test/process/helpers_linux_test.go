package process

import (
	"os"
	"path/filepath"
	"testing"
)

const token = "WORKFLOWD_TOKEN=a-token-for-the-tests-of-the-process"

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
