package plugins

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// expand lists the files that paths name, in order and each once.
func expand(paths []string) ([]string, error) {
	var files []string
	var seen []os.FileInfo
	for _, path := range paths {
		named := []string{path}
		if isDir(path) {
			var err error
			if named, err = filesIn(path, ".so"); err != nil {
				return nil, fmt.Errorf("plugin folder %s: %w", path, errors.Unwrap(err))
			}
			if len(named) == 0 && hasGoFiles(path) {
				return nil, fmt.Errorf("plugin folder %s: it has Go source but no .so file; %s", path, buildIt)
			}
		}
		for _, file := range named {
			info, err := os.Stat(file)
			if err != nil {
				return nil, fmt.Errorf("plugin %s: %w; check the path, or %s", file, errors.Unwrap(err), buildIt)
			}
			if !slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
				files, seen = append(files, file), append(seen, info)
			}
		}
	}
	return files, nil
}

// filesIn lists a folder's files with an extension, sorted, without hidden ones.
func filesIn(dir, extension string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var files []string
	for _, entry := range entries {
		if name := entry.Name(); filepath.Ext(name) == extension && !strings.HasPrefix(name, ".") && !entry.IsDir() {
			files = append(files, filepath.Join(dir, name))
		}
	}
	return files, err
}

func hasGoFiles(dir string) bool {
	files, _ := filesIn(dir, ".go") // A folder that cannot be read has none to build.
	return len(files) > 0
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
