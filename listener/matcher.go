package listener

import (
	"strings"

	"github.com/workflowd/workflowd/job"
)

// Matcher chooses the jobs that a listener hears of. An item matches as its
// for_each job does. A run matches unless its workflow alone rules it out.
type Matcher struct {
	// match is given an empty job name to ask about a run.
	match func(workflow, job string) answer
}

// answer is a truth value, ordered so that "and" is min and "or" is max. A
// question about a job's name is open when it is asked of a run.
type answer int

const (
	no answer = iota - 1
	open
	yes
)

func answerOf(b bool) answer {
	if b {
		return yes
	}
	return no
}

// Workflow matches the jobs and runs of one workflow.
func Workflow(name string) Matcher {
	return Matcher{func(workflow, _ string) answer { return answerOf(workflow == name) }}
}

// Name matches the jobs with that name.
func Name(name string) Matcher { return byName(func(job string) bool { return job == name }) }

// Prefix matches the jobs whose names begin with prefix.
func Prefix(prefix string) Matcher {
	return byName(func(job string) bool { return strings.HasPrefix(job, prefix) })
}

func byName(test func(string) bool) Matcher {
	return Matcher{func(_, job string) answer {
		if job == "" {
			return open
		}
		return answerOf(test(job))
	}}
}

// And matches what all the matchers do.
func And(matchers ...Matcher) Matcher {
	return Matcher{func(workflow, job string) answer {
		all := yes
		for _, m := range matchers {
			all = min(all, m.ask(workflow, job))
		}
		return all
	}}
}

// Or matches what any of the matchers does.
func Or(matchers ...Matcher) Matcher {
	return Matcher{func(workflow, job string) answer {
		some := no
		for _, m := range matchers {
			some = max(some, m.ask(workflow, job))
		}
		return some
	}}
}

// Not matches what m does not.
func Not(m Matcher) Matcher {
	return Matcher{func(workflow, job string) answer { return -m.ask(workflow, job) }}
}

// Matches reports whether m chooses the job, or with no job's name, the
// workflow's runs. The zero Matcher matches everything.
func (m Matcher) Matches(workflow, name string) bool {
	name, _ = job.SplitItemName(name)
	return m.ask(workflow, name) != no
}

func (m Matcher) ask(workflow, job string) answer {
	if m.match == nil {
		return yes
	}
	return m.match(workflow, job)
}
