package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/workflowd/workflowd/engine/internal/flow"
	"github.com/workflowd/workflowd/job"
)

// readApproval reports whether a signal's data turns its job down, and why. What
// could be meant either way is refused, since it must never pass for a yes.
func readApproval(data json.RawMessage) (rejected bool, reason string, err error) {
	var answer struct{ Approved, Reason, Note, Comment json.RawMessage }
	if json.Unmarshal(data, &answer) != nil || answer.Approved == nil {
		return false, "", nil
	}
	word := strings.ToLower(strings.TrimSpace(job.Text(answer.Approved)))
	switch on, _ := job.ParseSwitch(word); {
	case flow.IsNo(answer.Approved):
		return true, cmp.Or(job.Text(answer.Reason), job.Text(answer.Note), job.Text(answer.Comment)), nil
	case on, word == "1":
	case word == "null", answer.Approved[0] == '"':
		return false, "", fmt.Errorf(`"approved" in the signal's data is %.60s, which is neither true nor false`, answer.Approved)
	}
	return false, "", nil
}
