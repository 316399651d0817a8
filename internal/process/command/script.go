package command

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/workflowd/workflowd/job"
)

// scriptPlace stands for the script's file among an interpreter's arguments.
const scriptPlace = "{0}"

var errNoBash = errors.New(`the script needs bash, which is not installed; install it, or give the job or the workflow "shell: sh"`)

// startScript starts the interpreter of c.Shell.
func startScript(c *job.Command, f *files, attr *os.ProcAttr) (*os.Process, error) {
	text, interpreter := withUnixLineEnds(strings.TrimPrefix(c.Shell, "\uFEFF")), c.Interpreter
	if headed := strings.TrimLeft(text, " \t\r\n"); len(interpreter) == 0 && strings.HasPrefix(headed, "#!") {
		if interpreter = headerWords(headed); len(interpreter) == 0 {
			return nil, job.Permanent(errors.New("the script's first line, #!, names no interpreter"))
		}
		return startInterpreter(interpreter, headed, false, f, attr)
	}
	if len(interpreter) == 0 {
		interpreter = []string{"bash"}
	}
	name := filepath.Base(interpreter[0])
	if len(interpreter) > 1 || name != "bash" && name != "sh" {
		return startInterpreter(interpreter, text, takesText(interpreter), f, attr)
	}
	if words := plainWords(text, attr.Env); words != nil && name == interpreter[0] {
		p, err := startProgram(words, attr)
		if err == nil {
			return p, nil
		}
		// Otherwise the shell either knows better or says why, but it is blind to this.
		if !errors.Is(err, syscall.EACCES) && strings.HasSuffix(firstLine(locate(words[0], attr)), "\r") {
			return nil, explain(err, words[0], attr)
		}
	}
	args, err := shellArgs(interpreter[0], attr)
	if err != nil {
		return nil, err
	}
	if len(text) >= maxVariable { // One argument has the same limit.
		return startInterpreter(args, text, false, f, attr)
	}
	return startInterpreter(append(args, "-c", "--"), text, true, f, attr)
}

// startInterpreter gives a program the script itself, or else a file that holds it.
// That file is only read, so TMPDIR may be mounted noexec.
func startInterpreter(interpreter []string, script string, asText bool, f *files, attr *os.ProcAttr) (p *os.Process, err error) {
	if !asText {
		if script, err = f.writeScript(script); err != nil {
			return nil, err
		}
	}
	args := slices.Clone(interpreter)
	for i, arg := range args {
		args[i] = strings.ReplaceAll(arg, scriptPlace, script)
	}
	if slices.Equal(args, interpreter) {
		args = append(args, script)
	}
	if p, err = startProgram(args, attr); err != nil {
		return nil, fmt.Errorf("the script's interpreter: %w", explain(err, args[0], attr))
	}
	return p, nil
}

// shellArgs returns what a lone sh or bash, or a path to one, stands for.
func shellArgs(program string, attr *os.ProcAttr) ([]string, error) {
	switch {
	case program == "sh":
		return []string{shell}, nil
	case filepath.Base(program) == "sh":
		return []string{program}, nil
	}
	path, err := lookPath(program, attr)
	// A job that narrows its PATH still means its script to run.
	for _, fallback := range []string{os.Getenv("PATH"), defaultPath} {
		if errors.Is(err, exec.ErrNotFound) {
			path, err = lookPath(program, &os.ProcAttr{Env: []string{"PATH=" + fallback}})
		}
	}
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errNoBash
	}
	// Without --norc, a daemon that was started over SSH would have ~/.bashrc run each time.
	return []string{path, "--norc", "-e", "-o", "pipefail"}, err
}

// headerWords splits a #! line at its spaces, which Linux itself does only once.
func headerWords(script string) []string {
	line, _, _ := strings.Cut(script[len("#!"):], "\n")
	words := strings.Fields(line)
	if len(words) > 2 && words[1] == "-S" { // env splits the rest, and knows quotes.
		return []string{words[0], strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line), words[0]))}
	}
	return words
}

var (
	// The options that are followed by code: -c for most, also among other
	// letters, and -e for these few. To a shell, -e means something else.
	codeOption = regexp.MustCompile(`^-[a-z]*c[eux]*$`)
	evalOption = regexp.MustCompile(`^(-[a-z]*[eE]|--eval)$`)
	evaluators = []string{"node", "perl", "ruby", "Rscript"}
)

// takesText reports whether an interpreter's last argument asks for the script itself.
func takesText(interpreter []string) bool {
	if slices.ContainsFunc(interpreter, func(arg string) bool { return strings.Contains(arg, scriptPlace) }) {
		return false
	}
	last := interpreter[len(interpreter)-1]
	return codeOption.MatchString(last) || slices.Contains(evaluators, filepath.Base(interpreter[0])) && evalOption.MatchString(last)
}
