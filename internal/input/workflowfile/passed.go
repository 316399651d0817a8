package workflowfile

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// The search for files that were passed over is bounded, since a folder may also
// hold data or a virtual environment.
const (
	mostEntries = 20_000
	mostRemarks = 20
	headSize    = 256 << 10
)

// jobsKey tells a workflow from other YAML or JSON. The NULs are for UTF-16.
var jobsKey = regexp.MustCompile(`(?im)(^\x00?|^\W{1,3}|"\x00?)j\x00?o\x00?b\x00?s["\x00 ]*:`)

// PassedOver remarks on the files in or below dir that look like workflows, and
// that [LoadDir] does not load.
func PassedOver(dir string) (remarks []string) {
	seen := 0
	// What cannot be listed is not remarked on; LoadDir reports the folder itself.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch seen++; {
		case seen > mostEntries:
			return fs.SkipAll
		case err != nil || path == ".":
			return nil
		case entry.IsDir() && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case len(remarks) == mostRemarks && whyPassedOver(dir, path) != "":
			remarks = append(remarks, dir+": more files were passed over")
			return fs.SkipAll
		}
		if why := whyPassedOver(dir, path); why != "" {
			remarks = append(remarks, fmt.Sprintf("%s: passed over: %s", filepath.Join(dir, path), why))
		}
		return nil
	})
	return remarks
}

func whyPassedOver(dir, path string) string {
	name := filepath.Base(path)
	switch stem, isText := strings.CutSuffix(strings.ToLower(name), ".txt"); {
	case isWorkflowFile(name) && name != path && looksLikeWorkflow(filepath.Join(dir, path)):
		return "only the files directly in " + dir + " are loaded, not those of its subfolders"
	case isText && isWorkflowFile(stem) && looksLikeWorkflow(filepath.Join(dir, path)):
		return "its name ends in .txt"
	}
	return ""
}

func looksLikeWorkflow(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, headSize)) // What could not be read is no workflow.
	return jobsKey.Match(head)
}
