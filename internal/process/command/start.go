package command

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/workflowd/workflowd/job"
)

const (
	shell       = "/bin/sh"
	defaultPath = "/usr/local/bin:/usr/bin:/bin"
)

// start starts the first process of c.
func start(c *job.Command, f *files, attr *os.ProcAttr) (*os.Process, error) {
	if len(c.Args) == 0 {
		return startScript(c, f, attr)
	}
	p, err := startProgram(c.Args, attr)
	if err != nil {
		return nil, explain(err, c.Args[0], attr)
	}
	return p, nil
}

func startProgram(args []string, attr *os.ProcAttr) (*os.Process, error) {
	path, err := lookPath(args[0], attr)
	if err != nil {
		return nil, err
	}
	// A program that this process has just written stays busy until each command
	// that was being started at the time has reached its exec.
	for pause := time.Millisecond; ; pause *= 2 {
		p, err := os.StartProcess(path, args, attr)
		if !errors.Is(err, syscall.ETXTBSY) || pause > 200*time.Millisecond {
			return p, err
		}
		time.Sleep(pause)
	}
}

// lookPath finds a program by the command's own PATH and folder, where
// [exec.LookPath] would go by the daemon's.
func lookPath(program string, attr *os.ProcAttr) (string, error) {
	if strings.Contains(program, "/") {
		return program, nil
	}
	path, set := lookupEnv(attr.Env, "PATH")
	if !set {
		path = defaultPath
	}
	for dir := range strings.SplitSeq(path, ":") {
		candidate, err := resolve(attr.Dir, filepath.Join(dir, program))
		if err != nil {
			return "", err
		}
		if _, err := exec.LookPath(candidate); err == nil {
			return candidate, nil
		}
	}
	return "", exec.ErrNotFound
}

func resolve(dir, path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	return filepath.Abs(filepath.Join(dir, path))
}

// explain turns the system's reason for not starting a program, which does not
// say what it is about, into a cause that a user can act on.
func explain(err error, program string, attr *os.ProcAttr) error {
	if dir := attr.Dir; dir != "" {
		if _, err := os.Stat(dir + "/."); err != nil {
			return fmt.Errorf("the command's folder %q cannot be entered: %w", dir, errors.Unwrap(err))
		}
	}
	path := locate(program, attr)
	var cause string
	switch {
	case errors.Is(err, syscall.E2BIG):
		return job.Permanent(errors.New("the command's arguments and params are too large for the system to pass on; as for large data, " + useInputs))
	case errors.Is(err, exec.ErrNotFound) && strings.Contains(program, " "):
		cause = "it is not in PATH; in a list, the program and each argument are separate elements"
	case errors.Is(err, exec.ErrNotFound):
		cause = "it is not in PATH; for a program in the command's folder, write ./" + program
	case errors.Is(err, syscall.ETXTBSY):
		cause = "it is open for writing (text file busy); replace a program by renaming a new file over it"
	case errors.Is(err, syscall.ENOEXEC) && strings.HasSuffix(firstLine(path), "\r"):
		cause = windowsLineEnds
	case errors.Is(err, syscall.ENOEXEC):
		cause = "it is not a program for this system; a script needs a first line such as #!/bin/sh"
	case errors.Is(err, fs.ErrPermission):
		cause = "permission denied; it must be a file that the daemon's user can execute (chmod +x)"
	case errors.Is(err, fs.ErrNotExist):
		cause = whatIsMissing(path)
	default:
		return fmt.Errorf("cannot start %q: %w", program, err)
	}
	return fmt.Errorf("cannot start %q: %s", program, cause)
}

// locate returns the path of a program, or "" if it is not in PATH.
func locate(program string, attr *os.ProcAttr) string {
	path, err := lookPath(program, attr)
	if err != nil {
		return ""
	}
	path, _ = resolve(attr.Dir, path) // Without it a cause is only less exact.
	return path
}

// whatIsMissing tells a missing program from one whose interpreter is missing.
func whatIsMissing(path string) string {
	if _, err := os.Stat(path); err != nil {
		return path + " does not exist"
	}
	line := firstLine(path)
	switch {
	case !strings.HasPrefix(line, "#!"):
		return "its interpreter does not exist"
	case strings.HasSuffix(line, "\r"):
		return windowsLineEnds
	}
	return fmt.Sprintf("the interpreter in its first line, %q, does not exist", line)
}
