package workflowfile

import (
	"strings"
	"time"

	"github.com/workflowd/workflowd/internal/input/parse"
	"github.com/workflowd/workflowd/internal/input/yamlfile"
	"github.com/workflowd/workflowd/job"
)

// jobReader is one job as it is being read.
type jobReader struct {
	job.Job
	// command collects the keys of a command, which may come before `run`.
	command job.Command
	// commandKeys are those of them that make no sense without `run`.
	commandKeys []value
	hasRun      bool
}

var jobKeys = yamlfile.Keys[jobReader]{
	"needs":          func(j *jobReader, v value) { j.Needs = v.Texts() },
	"uses":           func(j *jobReader, v value) { j.Uses = v.Text() },
	"run":            (*jobReader).readRun,
	"workflow":       func(j *jobReader, v value) { j.Workflow = v.Text() },
	"signal":         func(j *jobReader, v value) { j.Signal = v.Text() },
	"with":           func(j *jobReader, v value) { j.With = readValues(v) },
	"secrets":        func(j *jobReader, v value) { j.Secrets = v.Texts() },
	"for_each":       func(j *jobReader, v value) { j.ForEach = v.Text() },
	"max_parallel":   func(j *jobReader, v value) { j.MaxParallel = v.Positive() },
	"min_succeeded":  func(j *jobReader, v value) { j.MinSucceeded = v.Positive() },
	"undoes":         func(j *jobReader, v value) { j.Undoes = v.Texts() },
	"prompt":         func(j *jobReader, v value) { j.Prompt = strings.TrimSpace(v.Text()) },
	"approvers":      func(j *jobReader, v value) { j.Approvers = v.Texts() },
	"on_reject":      func(j *jobReader, v value) { j.OnReject = yamlfile.Keyword(v, onReject...) },
	"cache":          (*jobReader).readCache,
	"retry":          (*jobReader).readRetry,
	"timeout":        func(j *jobReader, v value) { j.Timeout = v.Duration() },
	"allow_failure":  func(j *jobReader, v value) { j.AllowFailure = v.Bool() },
	"exclusive":      func(j *jobReader, v value) { j.Exclusive = v.Bool() },
	"recover":        func(j *jobReader, v value) { j.NoRecover = !v.Bool() },
	"isolate":        func(j *jobReader, v value) { j.Isolate = v.Bool() },
	"runs_on":        func(j *jobReader, v value) { j.RunsOn = v.Texts() },
	"pool":           func(j *jobReader, v value) { j.Pool = v.Text() },
	"memory":         func(j *jobReader, v value) { j.Memory, _ = yamlfile.Parse(v, parse.Bytes) },
	"priority":       func(j *jobReader, v value) { j.Priority = v.Int() },
	"estimate":       func(j *jobReader, v value) { j.Estimate = v.Duration() },
	"when":           func(j *jobReader, v value) { j.When = yamlfile.Keyword(v, whenRules...) },
	"env":            ofCommand(func(c *job.Command, v value) { c.Env = readEnv(v) }),
	"shell":          ofCommand(func(c *job.Command, v value) { c.Interpreter = readShell(v) }),
	"image":          ofCommand(readImage),
	"resources":      ofCommand(readResources),
	"skip_exit_code": ofCommand(func(c *job.Command, v value) { c.SkipExitCode = v.Positive() }),
	"snooze":         ofCommand(snoozeKeys.Read),
}

// A typed zero backoff means "at once", but a zero in a RetryPolicy is the default.
var retryKeys = yamlfile.Keys[job.RetryPolicy]{
	"attempts":    func(p *job.RetryPolicy, v value) { p.Attempts = v.Positive() },
	"backoff":     func(p *job.RetryPolicy, v value) { p.Backoff = max(v.Duration(), time.Nanosecond) },
	"max_backoff": func(p *job.RetryPolicy, v value) { p.MaxBackoff = max(v.Duration(), time.Nanosecond) },
}

func (j *jobReader) readRetry(v value) {
	if !v.IsMapping() {
		j.Retry.Attempts = v.Positive()
		return
	}
	retryKeys.Read(&j.Retry, v)
	if _, given := v.Field("attempts"); !given && j.Retry != (job.RetryPolicy{}) {
		v.Refusef("has a backoff but no attempts, so the job would never be retried")
	}
}

// fillGaps stands in for what a job with a problem may have failed to give, so
// that the check of the graph does not report one mistake a second time.
func (j *jobReader) fillGaps() {
	if j.Run == nil && j.Uses == "" && j.NeedsWorker() {
		j.Run, j.Isolate = &job.Command{}, false
	}
	if j.Cache = nil; j.Run == nil {
		return
	}
	if j.Run.Shell == "" && len(j.Run.Args) == 0 {
		j.Run.Shell = ":"
	}
	if j.Run.SnoozeExitCode == 0 || j.Run.SnoozeFor == 0 {
		j.Run.SnoozeExitCode, j.Run.SnoozeFor = 0, 0
	}
}

func (r *reader) readJobs(v value) {
	if v.Len() > job.MaxJobs {
		v.Refusef("has %d jobs, over the limit of 200,000", v.Len())
		return
	}
	r.Workflow.Jobs = make([]job.Job, 0, v.Len())
	var j jobReader
	for name, entry := range v.Entries() {
		// Left in, a name of any length would be quoted in each of the job's problems.
		if err := job.CheckName(name); err != nil {
			v.At(entry).Fail(err)
			continue
		}
		j = jobReader{Job: job.Job{Name: name}}
		if r.report.During(func() { r.readJob(&j, entry.Named("job")) }) {
			j.fillGaps()
		}
		r.Workflow.Jobs = append(r.Workflow.Jobs, j.Job)
	}
}

func (r *reader) readJob(j *jobReader, v value) {
	jobKeys.Read(j, v)
	v.RefuseEmpty("undoes", "approvers")
	if j.hasRun {
		j.command.Dir = r.dir
		j.Run = new(j.command)
	} else {
		for _, key := range j.commandKeys {
			key.Refusef("goes only with run")
		}
	}
	if j.Cache != nil {
		j.Cache.Dir = r.dir
	}
	if j.Workflow != "" {
		field, _ := v.Field("workflow")
		ref := reference{workflow: j.Workflow, job: j.Name, line: field.Line(), withLine: field.Line()}
		if with, has := v.Field("with"); has {
			ref.withLine = with.Line()
		}
		r.references = append(r.references, ref)
	}
}
