package job

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Problem is one fault of a workflow.
type Problem struct {
	// Job is the job at fault, or empty for the workflow itself.
	Job string
	// Key is the option at fault as a workflow file spells it, if there is one.
	Key string
	// Unknown is the name that matched nothing, if that is the fault.
	Unknown string
	Message string
	// Omitted is set on a last Problem that only counts those left out.
	Omitted int
}

// Problems is the faults of a workflow, up to a thousand.
type Problems []Problem

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i := range p {
		lines[i] = p[i].Message
	}
	return strings.Join(lines, "\n")
}

// CheckName says why name cannot name a workflow, job, signal or the like.
func CheckName(name string) error {
	// Some scripts need the zero-width joiners to spell ordinary words.
	unprintable := func(r rune) bool { return !unicode.IsGraphic(r) && !unicode.Is(unicode.Join_Control, r) }
	switch {
	case strings.TrimSpace(name) == "":
		return errors.New("a name cannot be empty")
	case utf8.RuneCountInString(name) > MaxNameLength:
		return fmt.Errorf("the name %.20q... is over the limit of %d characters", name, MaxNameLength)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unprintable):
		return fmt.Errorf("the name %q is not printable text", name)
	case strings.ContainsAny(name, "[]"):
		return fmt.Errorf("the name %q has [ or ], which only the items of for_each have", name)
	}
	return nil
}

// maxCount keeps counts and priorities, and their sums, within every database's integer.
const maxCount = 1_000_000_000

type checker struct {
	problems Problems
	omitted  int
	// params maps the workflow's params in upper case to their names.
	params map[string]string
}

const maxProblems = 1000

// add records a problem, or only counts it if there are too many to read.
func (c *checker) add(p Problem, format string, args ...any) {
	if len(c.problems) == maxProblems {
		c.omitted++
		return
	}
	p.Message = fmt.Sprintf(format, args...)
	c.problems = append(c.problems, p)
}

func (c *checker) err() error {
	switch {
	case c.omitted > 0:
		return append(c.problems, Problem{Message: fmt.Sprintf("and %d more", c.omitted), Omitted: c.omitted})
	case len(c.problems) > 0:
		return c.problems
	}
	return nil
}

// refuse records a problem if faulty is true.
func (c *checker) refuse(faulty bool, job, key, format string, args ...any) {
	if !faulty {
		return
	}
	if job != "" {
		format, args = "job %q: "+format, append([]any{job}, args...)
	}
	c.add(Problem{Job: job, Key: key}, format, args...)
}

func (c *checker) checkName(job, key, name string) {
	if err := CheckName(name); err != nil {
		c.add(Problem{Job: job, Key: key}, "%v", err)
	}
}

func (c *checker) checkWorkflow(w *Workflow) {
	c.checkName("", "name", w.Name)
	if w.Tenant != "" {
		c.checkName("", "tenant", w.Tenant)
	}
	c.refuse(len(w.Jobs) == 0, "", "jobs", "the workflow has no jobs")
	c.refuse(len(w.Jobs) > MaxJobs, "", "jobs", "the workflow has %d jobs, over the limit of 200,000", len(w.Jobs))
	c.refuse(w.Timeout < 0, "", "timeout", "timeout cannot be negative")
	c.refuse(w.Deadline < 0, "", "deadline", "deadline cannot be negative")
	c.checkPriority("", w.Priority)
	c.checkValues("", "params", w.Params)
	for i, s := range w.Schedules {
		_, err := encode(s)
		c.refuse(err != nil, "", "schedule", "schedule %d cannot be stored: its params must be JSON, and its times in the years 0 to 9999", i+1)
	}
	c.params = make(map[string]string, len(w.Params))
	for name := range w.Params {
		c.params[strings.ToUpper(name)] = name
	}
}

func (c *checker) checkPriority(job string, priority int) {
	c.refuse(priority < -maxCount || priority > maxCount, job, "priority", "priority must be within a billion of zero")
}

func (c *checker) checkValues(job, key string, values Values) {
	if len(values) == 0 {
		return
	}
	size, upper := 0, make(map[string]string, len(values))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		c.checkName(job, key, name)
		c.refuse(strings.Contains(name, "="), job, key, "%q in %s cannot have = in its name", name, key)
		required := job == "" && values[name] == nil
		c.refuse(!required && (!json.Valid(values[name]) || !utf8.Valid(values[name])), job, key, "the value of %q in %s is not JSON", name, key)
		c.refuse(nestingOf(values[name]) > maxNesting, job, key, "the value of %q in %s is nested over the limit of %d deep", name, key, maxNesting)
		other, collides := upper[strings.ToUpper(name)]
		c.refuse(collides, job, key, "%q and %q in %s are the same in upper case, as commands get them", other, name, key)
		upper[strings.ToUpper(name)] = name
		if param, declared := c.params[strings.ToUpper(name)]; declared && param != name {
			c.refuse(true, job, key, "%q in %s and the param %q are the same in upper case; spell them alike, or rename one", name, key, param)
		}
		size += len(values[name])
	}
	c.refuse(size > MaxParamsSize, job, key, "%s is over the limit of 1 MiB", key)
}

func (c *checker) checkJob(j *Job) {
	c.checkName(j.Name, "", j.Name)
	kinds := 0
	for _, has := range []bool{j.Func != nil, j.Uses != "", j.Run != nil, j.Workflow != "", j.Signal != ""} {
		if has {
			kinds++
		}
	}
	c.refuse(kinds == 0, j.Name, "", "it has nothing to do: give it one of uses, run, workflow and signal")
	c.refuse(kinds > 1, j.Name, "", "it can have only one of uses, run, workflow and signal")
	for _, named := range [][2]string{{"uses", j.Uses}, {"workflow", j.Workflow}, {"signal", j.Signal}, {"pool", j.Pool}} {
		if named[1] != "" {
			c.checkName(j.Name, named[0], named[1])
		}
	}
	switch j.When {
	case "", AllSucceeded, AllDone, Always:
	case NoneFailed, AnySucceeded, AnyFailed:
		c.refuse(len(j.Needs) == 0 && j.ForEach == "", j.Name, "when", "it has no needs, so its when rule could never hold")
	default:
		c.refuse(true, j.Name, "when",
			"when is %q, not one of all_succeeded, none_failed, any_succeeded, any_failed, all_done and always", j.When)
	}
	c.checkValues(j.Name, "with", j.With)
	c.checkOptions(j)
	if j.Run != nil {
		c.checkCommand(j.Name, j.Run)
	}
}

func (c *checker) checkOptions(j *Job) {
	c.refuse(j.MaxParallel < 0, j.Name, "max_parallel", "max_parallel cannot be negative")
	c.refuse(j.MaxParallel > 0 && j.ForEach == "", j.Name, "max_parallel", "max_parallel needs for_each")
	c.refuse(j.Signal != "" && j.ForEach != "", j.Name, "for_each", "a signal job cannot have for_each")
	c.refuse(j.Retry.Attempts < 0 || j.Retry.Attempts > maxCount, j.Name, "retry", "retry attempts must be from 1 to a billion")
	c.refuse(j.Retry.Backoff < 0 || j.Retry.MaxBackoff < 0, j.Name, "retry", "a retry backoff cannot be negative")
	c.refuse(j.Timeout < 0, j.Name, "timeout", "timeout cannot be negative")
	c.refuse(j.Estimate < 0, j.Name, "estimate", "estimate cannot be negative")
	c.refuse(j.Memory < 0, j.Name, "memory", "memory cannot be negative")
	c.checkPriority(j.Name, j.Priority)
	if !j.NeedsWorker() {
		c.refuse(j.Pool != "", j.Name, "pool", "it only waits, so it cannot hold a slot of a pool")
		c.refuse(j.Memory != 0, j.Name, "memory", "it only waits, so it cannot declare memory")
		c.refuse(j.Exclusive, j.Name, "exclusive", "it only waits, so it cannot be exclusive")
	}
}

func (c *checker) checkCommand(job string, run *Command) {
	hasShell := strings.TrimSpace(run.Shell) != ""
	c.refuse(!hasShell && (len(run.Args) == 0 || run.Args[0] == ""), job, "run", "its command is empty")
	c.refuse(hasShell && len(run.Args) > 0, job, "run", "its command has both a script and arguments")
	c.refuse(strings.Contains(run.Shell+strings.Join(run.Args, ""), "\x00"), job, "run", "its command has a NUL character")
	c.refuse(run.SkipExitCode < 0 || run.SkipExitCode > 255, job, "skip_exit_code", "skip_exit_code must be from 1 to 255")
	c.refuse(run.SnoozeExitCode < 0 || run.SnoozeExitCode > 255, job, "snooze", "the exit code of snooze must be from 1 to 255")
	c.refuse(run.SnoozeFor < 0 || (run.SnoozeExitCode == 0) != (run.SnoozeFor == 0), job, "snooze", "snooze needs both an exit code and a duration")
	c.refuse(run.SnoozeExitCode != 0 && run.SnoozeExitCode == run.SkipExitCode, job, "snooze", "snooze and skip_exit_code have the same exit code")
	for name, value := range run.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") {
			c.refuse(true, job, "env", "%q cannot be an environment variable: a name has no =, and neither it nor a value has NUL", name)
		}
	}
}
