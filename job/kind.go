package job

// Kind is what a job does.
type Kind uint8

// The kinds, one for each field of a [Job] that can say what it does.
const (
	KindFunc Kind = iota
	KindType
	KindCommand
	KindChild
	KindSignal
)

// Kind returns what the job does. A job that says nothing is a Func without its code.
func (j *Job) Kind() Kind {
	switch {
	case j.Uses != "":
		return KindType
	case j.Run != nil:
		return KindCommand
	case j.Workflow != "":
		return KindChild
	case j.Signal != "":
		return KindSignal
	}
	return KindFunc
}

// NeedsWorker reports whether the job has a body to run. Signals and child
// runs only wait.
func (j *Job) NeedsWorker() bool { return j.Kind() < KindChild }

// IsGo reports whether the job's body is a Go function.
func (j *Job) IsGo() bool { return j.Kind() < KindCommand }
