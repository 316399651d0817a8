package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// copiedSuffix names the file that marks a SQLite database as moved to PostgreSQL.
const copiedSuffix = ".copied"

func markCopied(path, target string) error {
	err := writeWhole(path+copiedSuffix, func(partial string) error { return os.WriteFile(partial, []byte(target+"\n"), 0o600) })
	if errors.Is(err, errTaken) {
		return nil
	}
	return err
}

func unmarkCopied(path string) error {
	if err := os.Remove(path + copiedSuffix); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func refuseCopied(path string) error {
	target, err := os.ReadFile(path + copiedSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return fmt.Errorf("it was copied to the PostgreSQL database %s, so its runs and schedules would go on in both; "+
		"use that database or, to go back to this one, delete %s", strings.TrimSpace(string(target)), path+copiedSuffix)
}
