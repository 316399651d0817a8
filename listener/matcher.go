package listener

import (
	"encoding/json"
	"strings"

	"github.com/workflowd/workflowd/job"
)

// Matcher chooses the jobs that a listener hears of. An item matches as its
// for_each job does. A run matches unless its workflow alone rules it out.
//
// It is data, so that a node can apply the matchers of another node's listeners.
type Matcher struct{ term term }

type term struct {
	Test test   `json:"test,omitempty"`
	Text string `json:"text,omitempty"`
	Of   []term `json:"of,omitempty"`
}

type test string

const (
	isWorkflow test = "workflow"
	isName     test = "name"
	hasPrefix  test = "prefix"
	allOf      test = "and"
	anyOf      test = "or"
	noneOf     test = "not"
)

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
func Workflow(name string) Matcher { return Matcher{term{Test: isWorkflow, Text: name}} }

// Name matches the jobs with that name.
func Name(name string) Matcher { return Matcher{term{Test: isName, Text: name}} }

// Prefix matches the jobs whose names begin with prefix.
func Prefix(prefix string) Matcher { return Matcher{term{Test: hasPrefix, Text: prefix}} }

// And matches what all the matchers do.
func And(matchers ...Matcher) Matcher { return combine(allOf, matchers...) }

// Or matches what any of the matchers does.
func Or(matchers ...Matcher) Matcher { return combine(anyOf, matchers...) }

// Not matches what m does not.
func Not(m Matcher) Matcher { return combine(noneOf, m) }

func combine(how test, matchers ...Matcher) Matcher {
	t := term{Test: how, Of: make([]term, len(matchers))}
	for i, m := range matchers {
		t.Of[i] = m.term
	}
	return Matcher{t}
}

// Matches reports whether m chooses the job, or with no job's name, the
// workflow's runs. The zero Matcher matches everything.
func (m Matcher) Matches(workflow, name string) bool {
	name, _ = job.SplitItemName(name)
	return m.term.ask(workflow, name) != no
}

// ask is given an empty job name to ask about a run.
func (t *term) ask(workflow, job string) answer {
	all, some := yes, no
	for i := range t.Of {
		one := t.Of[i].ask(workflow, job)
		all, some = min(all, one), max(some, one)
	}
	switch {
	case t.Test == isWorkflow:
		return answerOf(workflow == t.Text)
	case job == "" && (t.Test == isName || t.Test == hasPrefix):
		return open
	case t.Test == isName:
		return answerOf(job == t.Text)
	case t.Test == hasPrefix:
		return answerOf(strings.HasPrefix(job, t.Text))
	case t.Test == anyOf:
		return some
	case t.Test == noneOf:
		return -some
	}
	return all
}

// MarshalJSON implements [json.Marshaler].
func (m Matcher) MarshalJSON() ([]byte, error) { return json.Marshal(m.term) }

// UnmarshalJSON implements [json.Unmarshaler].
func (m *Matcher) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, &m.term) }
