package yamlfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/workflowd/workflowd/internal/basic/suggest"
)

const maxKeyLength = 64

// Keys is each key of a mapping, with how to read its value into a T. The JSON
// Schema is made from the same table, so a new key needs its line in schema.go beside it.
type Keys[T any] map[string]func(into *T, v Value)

// Read calls the function of each key of the mapping v, in the file's order,
// unless its value is null. A key may be typed in any letter case, and with -
// or nothing in place of _. Unknown and repeated keys are reported.
func (k Keys[T]) Read(into *T, v Value) {
	lines := map[string]int{}
	for typed, field := range v.Entries() {
		key, known := k.match(typed)
		first, repeated := lines[key]
		switch {
		case !known:
			v.report.AddLazily(func() (int, string) { return field.Line(), v.prefix() + k.describeUnknown(typed) })
		case repeated && !field.node.merged:
			v.report.Addf(field.Line(), repeatedKey, typed, first)
		case !repeated:
			lines[key] = field.Line()
			if !field.IsNull() {
				k[key](into, field)
			}
		}
	}
}

// RefuseEmpty is for keys of the mapping v whose lists narrow something down. With
// nothing left in one, the user means "none", and its absence would mean "all".
func (v Value) RefuseEmpty(keys ...string) {
	if !v.IsMapping() {
		return
	}
	for typed, field := range v.Entries() {
		empty := field.IsNull() || field.IsList() && field.Len() == 0
		if empty && slices.ContainsFunc(keys, func(key string) bool { return spells(fold(typed), key) }) {
			field.Refusef("is empty; name at least one, or leave the key out")
		}
	}
}

func (k Keys[T]) match(typed string) (key string, known bool) {
	if k[typed] != nil {
		return typed, true
	}
	// The key as typed goes into the name of every value below it.
	if len(typed) > maxKeyLength {
		return "", false
	}
	folded := fold(typed)
	for key := range k {
		if spells(folded, key) {
			return key, true
		}
	}
	return "", false
}

func (k Keys[T]) describeUnknown(typed string) string {
	keys := slices.Sorted(maps.Keys(k))
	hint := cmp.Or(suggest.Hint(typed, keys), " (the keys are "+strings.Join(keys, ", ")+")")
	return fmt.Sprintf("unknown key %.200q%s", typed, hint)
}

var wordSeparators = strings.NewReplacer("_", "", "-", "", " ", "")

// fold drops what may differ between the spellings of a key or a keyword, such
// as allow_failure, AllowFailure and allow-failure.
func fold(typed string) string { return strings.ToLower(wordSeparators.Replace(typed)) }

// spells reports whether folded is fold(word), for a word in lower case.
func spells(folded, word string) bool {
	for part := range strings.SplitSeq(word, "_") {
		var ok bool
		if folded, ok = strings.CutPrefix(folded, part); !ok {
			return false
		}
	}
	return folded == ""
}
