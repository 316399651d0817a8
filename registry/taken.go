package registry

import "fmt"

// TakenError is the refusal of a name that is registered already.
type TakenError struct {
	Name string
	// Workflow is true of a workflow's name, and false of a job type's.
	Workflow bool
}

func (e *TakenError) Error() string {
	kind := "job type"
	if e.Workflow {
		kind = "workflow"
	}
	return fmt.Sprintf("a %s named %q is already registered; rename one of them", kind, e.Name)
}
