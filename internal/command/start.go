package command

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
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
func start(c *job.Command, attr *os.ProcAttr) (*os.Process, error) {
	args := c.Args
	if len(args) == 0 {
		if words := plainWords(c.Shell); words != nil {
			// If this fails, the shell either knows better or says why.
			if p, err := startProgram(words, attr); err == nil {
				return p, nil
			}
		}
		args = []string{shell, "-c", "--", c.Shell}
	}
	p, err := startProgram(args, attr)
	if err != nil {
		return nil, explain(err, args[0], c.Dir)
	}
	return p, nil
}

var (
	plainScript = regexp.MustCompile(`^[\w./][\w./+-]*( +[\w./+:,=@%-]+)*$`)
	// builtins are a shell's own commands, where a program may have the same name.
	builtins = strings.Fields(`. alias bg break case cd command continue do done echo elif else esac eval exec exit
		export false fc fg fi for function getopts hash if in jobs kill local printf pwd read readonly return select
		set shift source test then time times trap true type ulimit umask unalias unset until wait while`)
)

// plainWords returns the program and arguments of a script that uses nothing of
// the shell's, or else nil. Leaving the shell out halves a short command's cost.
func plainWords(script string) []string {
	script = strings.Trim(script, " \n")
	if !plainScript.MatchString(script) {
		return nil
	}
	words := strings.Fields(script)
	if slices.Contains(builtins, words[0]) {
		return nil
	}
	return words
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
	path := defaultPath
	for _, entry := range attr.Env {
		if value, found := strings.CutPrefix(entry, "PATH="); found {
			path = value
		}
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
func explain(err error, program, dir string) error {
	if dir != "" {
		if _, err := os.Stat(dir + "/."); err != nil {
			return fmt.Errorf("the command's folder %q cannot be entered: %w", dir, errors.Unwrap(err))
		}
	}
	path, _ := resolve(dir, program) // Without it the cause is only less exact.
	var cause string
	switch {
	case errors.Is(err, syscall.E2BIG):
		return job.Permanent(errors.New("the command's text, arguments and params are too large for the system to pass on; " +
			"keep a long script in a file, and as for large data, " + useInputs))
	case errors.Is(err, exec.ErrNotFound) && strings.Contains(program, " "):
		cause = "it is not in PATH; in a list, the program and each argument are separate elements"
	case errors.Is(err, exec.ErrNotFound):
		cause = "it is not in PATH; for a program in the command's folder, write ./" + program
	case errors.Is(err, syscall.ETXTBSY):
		cause = "it is open for writing (text file busy); replace a program by renaming a new file over it"
	case errors.Is(err, syscall.ENOEXEC):
		cause = "it is not a program for this system; a script needs a first line such as #!/bin/sh"
	case errors.Is(err, fs.ErrPermission):
		cause = "permission denied; it must be a file that the daemon's user can execute (chmod +x)"
	case errors.Is(err, fs.ErrNotExist) && strings.Contains(program, "/"):
		cause = whatIsMissing(path)
	case errors.Is(err, fs.ErrNotExist):
		cause = "its interpreter does not exist"
	default:
		return fmt.Errorf("cannot start %q: %w", program, err)
	}
	return fmt.Errorf("cannot start %q: %s", program, cause)
}

// whatIsMissing tells a missing program from one whose interpreter is missing.
func whatIsMissing(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return path + " does not exist"
	}
	defer file.Close()
	head := make([]byte, 256)
	n, _ := file.Read(head) // Nothing read gives the general cause.
	line, _, _ := bytes.Cut(head[:n], []byte("\n"))
	switch {
	case !bytes.HasPrefix(line, []byte("#!")):
		return "its interpreter does not exist"
	case bytes.HasSuffix(line, []byte("\r")):
		return "its lines end in CR LF, as on Windows; save it with LF line ends"
	}
	return fmt.Sprintf("the interpreter in its first line, %q, does not exist", line)
}
