package workflowfile

import (
	"maps"
	"slices"
	"strings"

	"github.com/workflowd/workflowd/internal/input/yamlfile"
	"github.com/workflowd/workflowd/internal/process/command"
	"github.com/workflowd/workflowd/job"
)

var snoozeKeys = yamlfile.Keys[job.Command]{
	"exit_code": func(c *job.Command, v value) { c.SnoozeExitCode = v.Positive() },
	"for":       func(c *job.Command, v value) { c.SnoozeFor = v.Duration() },
}

func ofCommand(read func(*job.Command, value)) func(*jobReader, value) {
	return func(j *jobReader, v value) {
		j.commandKeys = append(j.commandKeys, v)
		read(&j.command, v)
	}
}

func (j *jobReader) readRun(v value) {
	j.hasRun = true
	switch {
	case v.IsList():
		j.command.Args = v.Texts()
	case v.IsMapping():
		v.Refusef(`must be a command or a list of arguments, not a mapping; put quotes around a command that has ": " in it or begins with {`)
	default:
		j.command.Shell = v.Text()
	}
}

// readShell reads the key shell, of a job or a workflow. One text is split at its spaces.
func readShell(v value) []string {
	var words []string
	switch {
	case v.IsMapping():
		v.Refusef("must be a program such as bash, or a list of a program and its arguments")
		return nil
	case v.IsList():
		words = v.Texts()
	case strings.ContainsAny(v.Text(), `"'\`):
		v.Refusef("has a quote or a backslash, which nothing would interpret; write a list, with one element for each argument")
		return nil
	default:
		words = strings.Fields(v.Text())
	}
	if len(words) == 0 || strings.TrimSpace(words[0]) == "" {
		v.Refusef("names no program; write one such as sh or python3, or leave it out for bash")
		return nil
	}
	return words
}

func readEnv(v value) map[string]string {
	env := v.TextMap()
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if err := command.CheckEnv(env[name]); err != nil {
			v.Refusef("%s: %v", name, err)
		}
	}
	return env
}
