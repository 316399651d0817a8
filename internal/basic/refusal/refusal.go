// Package refusal makes errors that callers tell apart by kind, and whose messages
// do not repeat that kind.
package refusal

import "fmt"

type refusal struct{ kind, cause error }

func (r *refusal) Error() string   { return r.cause.Error() }
func (r *refusal) Unwrap() []error { return []error{r.kind, r.cause} }

// Errorf is [fmt.Errorf] for an error that also matches kind.
func Errorf(kind error, format string, args ...any) error {
	return &refusal{kind, fmt.Errorf(format, args...)}
}
