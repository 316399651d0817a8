// Package suggest finds the name that a mistyped one was meant to be.
package suggest

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// maxWork bounds the pairs of characters that one search compares, to some tens
// of milliseconds. It covers 200,000 short names.
const maxWork = 20_000_000

// nearestTo returns the first of the candidates that are fewest edits from word,
// whatever their letter case, or "" if none is near. Among very many long
// candidates it gives up early, with the best so far.
func nearestTo(word string, candidates []string) string {
	word = strings.ToLower(word)
	length := utf8.RuneCountInString(word)
	// An edit for every three characters, up to three, and never the whole word.
	allowed := min((length+2)/3, 3, length-1)
	nearest, work := "", 0
	for _, candidate := range candidates {
		other := utf8.RuneCountInString(candidate)
		if max(other-length, length-other) > allowed {
			continue
		}
		if work += length * other; work > maxWork {
			break
		}
		if edits := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); edits <= allowed {
			nearest, allowed = candidate, edits-1
		}
	}
	return nearest
}

// Hint returns ` (did you mean "x"?)` to end a message with, or "" if no
// candidate is near.
func Hint(word string, candidates []string) string {
	if nearest := nearestTo(word, candidates); nearest != "" {
		return fmt.Sprintf(" (did you mean %q?)", nearest)
	}
	return ""
}
