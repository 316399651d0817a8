package command

import (
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/workflowd/workflowd/job"
)

const windowsLineEnds = "its lines end in CR LF, as on Windows; save it with LF line ends"

// withUnixLineEnds mends a script that was written on Windows, where a shell would
// make the CR part of each line's last word. A CR LF that is data, in quotes or
// among lines that end in LF, is kept.
func withUnixLineEnds(script string) string {
	first, _, found := strings.Cut(script, "\r\n")
	if !found || strings.Count(script, "\r\n") != strings.Count(script, "\n") {
		return script
	}
	if quoted := strings.Count(first, "'")%2 == 1 || strings.Count(first, `"`)%2 == 1; quoted && !strings.HasPrefix(first, "#") {
		return script
	}
	return strings.ReplaceAll(script, "\r\n", "\n")
}

var (
	pathLike    = regexp.MustCompile(`[\pL\pN_./+-]+`)
	shellHeader = regexp.MustCompile(`^#!.*\b(ba|da|k|z)?sh\b`)
)

// savedOnWindows names a script whose line ends are the likely cause of a failure,
// among the files that the command or its standard error mention. What a shell or
// env says of such a file, such as "not found", points away from the cause.
func savedOnWindows(c *job.Command, e ending, attr *os.ProcAttr) string {
	const mostWords = 100
	couldNotStart := e.status.ExitStatus() == 126 || e.status.ExitStatus() == 127
	names := slices.Concat(pathLike.FindAllString(e.stderr, mostWords), c.Args[:min(len(c.Args), mostWords)], pathLike.FindAllString(c.Shell, mostWords))
	for _, name := range names {
		path, _ := resolve(attr.Dir, name) // Without it there is no hint.
		line := firstLine(path)
		if line == "" && couldNotStart {
			line = firstLine(locate(name, attr))
		}
		forShell := strings.HasSuffix(name, ".sh") || shellHeader.MatchString(line)
		if strings.HasSuffix(line, "\r") && (forShell || couldNotStart && strings.HasPrefix(line, "#!")) {
			return name
		}
	}
	return ""
}

// firstLine returns the first line of an ordinary file without its LF, or else "".
func firstLine(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 256)) // What cannot be read gives no cause.
	line, _, _ := strings.Cut(string(head), "\n")
	return line
}
