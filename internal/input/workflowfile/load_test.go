package workflowfile

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/internal/basic/text"
	"github.com/workflowd/workflowd/job"
)

const everyKey = `
name: 夜间
description: Loads the warehouse.
params: {region: eu, version: 1.10, agent: 007, day: }
on_failure: stop
timeout: 1d
deadline: 1h 30m
tenant: finance
priority: -1
schedule:
  - quartz: 0 30 2 ? * 2-6
    start: 2027-01-01
    end: 2027-03-14
    timezone: America/New_York
    calendar: bank
    on_excluded: before
    misfire: all
    overlap: replace
    dst_gap: skip
    dst_repeat: last
    params: {day: 2027-01-18}
  - {cron: 0 2 * * *, params: &day {day: today}}
  - {every: 90m, count: 3, params: *day}
  - {at: 2027-01-18 09:30, timezone: Asia/Tokyo, params: *day}
  - {after: report, params: *day}
x-slow: &slow {TIMEOUT: 1h, estimate: 10m}
jobs:
  1: {uses: etl.list, with: {schema: no, sizes: [1.0, {a: b}]}, retry: 2}
  no: {uses: noop, for_each: 1, max_parallel: 4, pool: source, memory: 2GiB, exclusive: yes, priority: 007}
  model:
    <<: *slow
    needs: no
    env: {V: 1.10, ID: 007, OK: no, EMPTY: }
    run: ./model.sh
    retry: {attempts: 3, backoff: 0s, max_backoff: 1m}
    timeout: 30m
    skip_exit_code: 99
    snooze: {exit_code: 75, for: 30s}
    allow_failure: true
    recover: false
  approve: {needs: [1, model], signal: publish}
  publish: {needs: approve, workflow: report}
  cleanup: {Needs: publish, WHEN: All-Done, AllowFailure: Off, run: [true, 1.10, ""]}
`

var fullEnv = Env{
	JobTypes:  []string{"noop", "etl.list"},
	Workflows: []string{"report"},
	Config: &config.Config{
		Memory: 4 << 30, Pools: map[string]config.Pool{"source": {}}, Calendars: map[string]config.Calendar{"bank": {}},
	},
}

// folder writes files, given as names and contents in turn, into a new folder.
func folder(t testing.TB, files ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my workflows")
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// problems returns the error for a file, without the file's name.
func problems(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(folder(t, "w.yaml", content), "w.yaml")
	if _, err := Load(path, fullEnv); err != nil {
		return strings.ReplaceAll(err.Error(), path+":", "")
	}
	return ""
}

func values(pairs ...string) job.Values {
	v := job.Values{}
	for i := 0; i < len(pairs); i += 2 {
		v[pairs[i]] = json.RawMessage(pairs[i+1])
	}
	return v
}

func TestEveryKey(t *testing.T) {
	dir := folder(t, "w.yaml", everyKey)
	t.Chdir(dir)
	file, err := Load("w.yaml", fullEnv)
	if err != nil {
		t.Fatal(err)
	}
	today := values("day", `"today"`)
	want := &job.Workflow{
		Name: "夜间", Description: "Loads the warehouse.",
		Params:        values("region", `"eu"`, "version", "1.10", "agent", `"007"`, "day", "null"),
		StopOnFailure: true, Timeout: 24 * time.Hour, Deadline: 90 * time.Minute, Tenant: "finance", Priority: -1,
		Schedules: []job.Schedule{
			{
				Quartz: "0 30 2 ? * 2-6", Timezone: "America/New_York", Calendar: "bank", Params: values("day", `"2027-01-18"`),
				// The last day is 23 hours long.
				Start: time.Date(2027, 1, 1, 5, 0, 0, 0, time.UTC), End: time.Date(2027, 3, 15, 3, 59, 59, 999_999_000, time.UTC),
				OnExcluded: job.ExcludedBefore, Misfire: job.MisfireAll, Overlap: job.OverlapReplace, DSTGap: job.GapSkip, DSTRepeat: job.RepeatLast,
			},
			{Cron: "0 2 * * *", Params: today},
			{Every: 90 * time.Minute, Count: 3, Params: today},
			{At: time.Date(2027, 1, 18, 0, 30, 0, 0, time.UTC), Timezone: "Asia/Tokyo", Params: today},
			{After: "report", Params: today},
		},
		Jobs: []job.Job{
			{Name: "1", Uses: "etl.list", With: values("schema", `"no"`, "sizes", `[1.0,{"a":"b"}]`), Retry: job.RetryPolicy{Attempts: 2}},
			{Name: "no", Uses: "noop", ForEach: "1", MaxParallel: 4, Pool: "source", Memory: 2 << 30, Exclusive: true, Priority: 7},
			{
				Name: "model", Needs: []string{"no"}, Timeout: 30 * time.Minute, Estimate: 10 * time.Minute, AllowFailure: true, NoRecover: true,
				Retry: job.RetryPolicy{Attempts: 3, Backoff: time.Nanosecond, MaxBackoff: time.Minute},
				Run: &job.Command{
					Shell: "./model.sh", Dir: dir, Env: map[string]string{"V": "1.10", "ID": "007", "OK": "no", "EMPTY": ""},
					SkipExitCode: 99, SnoozeExitCode: 75, SnoozeFor: 30 * time.Second,
				},
			},
			{Name: "approve", Needs: []string{"1", "model"}, Signal: "publish"},
			{Name: "publish", Needs: []string{"approve"}, Workflow: "report"},
			{Name: "cleanup", Needs: []string{"publish"}, When: job.AllDone, Run: &job.Command{Args: []string{"true", "1.10", ""}, Dir: dir}},
		},
	}
	for i := range file.Workflow.Schedules {
		s := &file.Workflow.Schedules[i]
		s.At, s.Start, s.End = s.At.UTC(), s.Start.UTC(), s.End.UTC()
	}
	if !reflect.DeepEqual(file.Workflow, want) {
		got, _ := json.Marshal(file.Workflow)
		wanted, _ := json.Marshal(want)
		t.Errorf("got  %s\nwant %s", got, wanted)
	}
	if _, err := Load("w.yaml", Env{}); err != nil {
		t.Errorf("an empty Env checks no names, but: %v", err)
	}
}

func TestEveryProblemAtOnce(t *testing.T) {
	got := problems(t, `jobs:
  extract: {uses: etl.lsit, pool: sorce, memory: 8GiB}
  report:
    uses: noop
    needs:
      - extract
      - extrct
    timeout: 30
    Timeout: 1m
  load: {uses: noop, needs: clean}
  clean: {uses: noop, needs: load, when: allways}
  child: {workflow: reprot, env: {A: b}}
  idle:
  both: {uses: noop, run: ls, retry: {atempts: 2}}
  idle: {uses: noop}
schedule: {every: 1h, calendar: bnak, params: {days: 1}}
params: {day: }
prioritty: 1
`)
	want := `2: job "extract" names the pool "sorce", which is not in the config (did you mean "source"?)
2: job "extract" declares 8.0 GiB of memory and could never fit the budget of 4.0 GiB
2: job "extract" uses "etl.lsit", which no loaded plugin registers (did you mean "etl.list"?)
7: job "report" needs "extrct", which does not exist (did you mean "extract"?)
8: job "report": timeout: "30" has no unit; write 30s for seconds, 30min for minutes or 30d for days
9: the key "Timeout" is repeated (it is first on line 8)
10: cycle: load -> clean -> load
11: job "clean": when cannot be "allways" (did you mean "always"?)
12: job "child": env goes only with run
12: job "child" runs the workflow "reprot", which does not exist (did you mean "report"?)
13: job "idle": it has nothing to do: give it one of uses, run, workflow and signal
14: job "both": retry: unknown key "atempts" (did you mean "attempts"?)
14: job "both": it can have only one of uses, run, workflow and signal
15: the key "idle" is repeated (it is first on line 13)
16: the calendar "bnak" is not in the config (did you mean "bank"?)
16: the schedule gives the param "days", which the workflow does not declare (did you mean "day"?)
16: the param "day" is required, so the schedule must give it in its params
18: unknown key "prioritty" (did you mean "priority"?)`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestOneMistakeIsOneMessage(t *testing.T) {
	const jobs = "\njobs: {a: {uses: noop}}"
	for content, want := range map[string]string{
		"":                       "no jobs",
		"- a":                    "the file must be a mapping",
		"jobs: [a]":              "jobs must be a mapping",
		"job: {a: {uses: noop}}": `did you mean "jobs"`,
		"jobs: {a: echo}":        `job "a" must be a mapping`,
		"jobs:\n  a:\n    signal: go\n    approvers:\n    # - ops": "approvers is empty",
		"jobs: {a: {run: ls, Undoes: []}}":                         "Undoes is empty",
		"jobs: {a: {command: ls}}":                                 "the keys are allow_failure, approvers, cache, env,",
		"jobs: {a: {run: {b: c}}}":                                 "put quotes around a command",
		"jobs: {a: {uses: [b]}}":                                   "uses must be text, not a list",

		"jobs: {'a[0]': {uses: noop}}":                           "has [ or ]",
		"jobs: {a: {uses: noop, needs: [[b]]}}":                  "needs must be text",
		"jobs: {a: {uses: noop, needs: 'b, c'}}":                 "put brackets around",
		"jobs: {a: {run: ls, env: {X: '${Y:-z}'}}}":              "is not $NAME or ${NAME}",
		"jobs: {a: {uses: noop, retry: 0}}":                      "retry must be 1 or more",
		"jobs: {a: {uses: noop, retry: {backoff: 1s}}}":          "no attempts",
		"jobs: {a: {run: ls, isolate: true}}":                    "isolate goes only with a Go job",
		"jobs: {a: {uses: noop, recover: maybe}}":                "true or false",
		"jobs: {a: {uses: noop, priority: 1.5}}":                 "a whole number",
		"jobs: {a: {uses: noop, priority: 99999999999}}":         "too large",
		"jobs: {a: {uses: noop, with: {k: 1, K: 2}}}":            "same in upper case",
		"jobs: {a: {uses: noop, skip_exit_code: 1}}":             "goes only with run",
		"jobs: {a: {run: ls, env: {A: [b]}}}":                    "env.A must be text",
		"jobs: {a: {run: ls, snooze: {exit_code: 75}}}":          "both an exit code and a duration",
		"jobs: {a: {run: ls, snooze: {exit_code: 75, for: 30}}}": "no unit",

		"name: [a]" + jobs:                                          "name must be text",
		"on_failure: explode" + jobs:                                "continue or stop",
		"schedule: 0 2 * * *" + jobs:                                "{cron: ",
		"schedule: {every: 60}" + jobs:                              "no unit",
		"schedule: {every: 0}" + jobs:                               "1s or more",
		"schedule: {cron: '0 0 2 * * ?'}" + jobs:                    "quartz",
		"schedule: {at: 01/02/2027}" + jobs:                         "ambiguous",
		"schedule: {at: 2027-01-18, timezone: Mars}" + jobs:         `no timezone "Mars"`,
		"schedule: {after: nobody}" + jobs:                          `after the workflow "nobody"`,
		"params: [a]\nschedule: {every: 1h, params: {a: 1}}" + jobs: "params has an item with no name",
	} {
		if got := problems(t, content); !strings.Contains(got, want) || strings.Contains(got, "\n") {
			t.Errorf("%q: got %q, want one line with %q", content, got, want)
		}
	}
}

func TestNotesHaveTheirLine(t *testing.T) {
	t.Chdir(folder(t, "w.yaml", "jobs: {a: {uses: noop}}\nschedule: {cron: 0 2 1-7 * MON}"))
	file, err := Load("w.yaml", Env{})
	if err != nil || len(file.Notes) != 1 || !strings.HasPrefix(file.Notes[0], "w.yaml:2: ") {
		t.Errorf("got %+v, %v", file, err)
	}
}

func TestParamsLimitIsThatOfARun(t *testing.T) {
	withParams := func(size int) string {
		return fmt.Sprintf("jobs: {a: {uses: noop}}\nparams: {a: 1, b: %s}", strings.Repeat("x", size-len(`{"a":1,"b":""}`)))
	}
	file, err := Load(filepath.Join(folder(t, "w.yaml", withParams(job.MaxParamsSize)), "w.yaml"), Env{})
	if err != nil {
		t.Fatal(err)
	}
	if params, err := file.Workflow.ResolveParams(nil); err != nil || len(params) != job.MaxParamsSize {
		t.Errorf("got %d bytes, %v", len(params), err)
	}
	if got := problems(t, withParams(job.MaxParamsSize+1)); got != "2: params is over the limit of 1 MiB" {
		t.Errorf("got %.200s", got)
	}
}

// lines returns format filled in with each of 1 to n and the number before it.
func lines(n int, format string) string {
	var out strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&out, format+"\n", i, i-1)
	}
	return out.String()
}

func TestTooManyJobs(t *testing.T) {
	if got := problems(t, "jobs:\n"+lines(job.MaxJobs+1, " %d: %d")); got != "1: jobs has 200001 jobs, over the limit of 200,000" {
		t.Errorf("got %.200s", got)
	}
}

func TestManyProblemsAreCounted(t *testing.T) {
	got := strings.Split(problems(t, "jobs:\n"+lines(2000, " job%d: {uses: noop, needs: jbo%d}")), "\n")
	if len(got) != 51 || got[50] != " and 1,950 more" {
		t.Errorf("got %d lines, ending in %q", len(got), got[len(got)-1])
	}
}

// FuzzLoad checks that a file either gives a workflow that compiles, or problems
// that each have a place and are safe to print.
func FuzzLoad(f *testing.F) {
	f.Add(everyKey, false)
	f.Add(`{"jobs": {"a": {"run": ["\ud83d\ude00"], "with": {"n": 1.10}}}}`, true)
	f.Add(`jobs: {a: {run: ls, "\e[2J": 1, needs: "\e]0;x\a", env: {"\e[1m\nx": []}, with: {"\u202e": 1}}}`, false)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string, isJSON bool) {
		path := filepath.Join(dir, map[bool]string{false: "w.yaml", true: "w.json"}[isJSON])
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := Load(path, fullEnv)
		if err == nil {
			if _, err := job.Compile(file.Workflow); err != nil {
				t.Fatal(err)
			}
			return
		}
		for line := range strings.SplitSeq(err.Error(), "\n") {
			if !strings.HasPrefix(line, path+":") || line != text.Line(line) {
				t.Errorf("unfit line %q", line)
			}
		}
	})
}

func BenchmarkLoadChain(b *testing.B) {
	for _, jobs := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(jobs), func(b *testing.B) {
			dir := folder(b, "w.yaml", "jobs:\n job0: {uses: noop}\n"+lines(jobs-1, " job%d: {uses: noop, needs: [job%d]}"))
			for b.Loop() {
				if _, err := Load(filepath.Join(dir, "w.yaml"), fullEnv); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*jobs), "ns/job")
		})
	}
}
