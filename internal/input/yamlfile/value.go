package yamlfile

import (
	"cmp"
	"fmt"
	"iter"
)

// Value is a place in a file's tree.
type Value struct {
	report *Report
	node   *node
	// owner and path name the place in messages: `job "a"` and "retry.backoff".
	owner, path string
}

// Line returns the line of the value, or of its key if it has one.
func (v Value) Line() int { return int(v.node.line) }

// Len returns the number of a mapping's entries or a list's items.
func (v Value) Len() int { return len(v.node.children) }

// IsNull reports whether the value is null or was left out after its key.
func (v Value) IsNull() bool { return v.node.isNull() }

// IsScalar reports whether the value is neither a list nor a mapping.
func (v Value) IsScalar() bool { return v.node.isScalar() }

// IsPlain reports whether the value is a scalar without quotes.
func (v Value) IsPlain() bool { return v.node.kind == plain }

// IsList reports whether the value is a list.
func (v Value) IsList() bool { return v.node.kind == list }

// IsMapping reports whether the value is a mapping.
func (v Value) IsMapping() bool { return v.node.kind == mapping }

// Named returns the value of an entry under the name that messages about it and
// its parts will use: Named("pool") gives `pool "api"`.
func (v Value) Named(noun string) Value { return v.Called(noun, v.node.key) }

// Called is [Value.Named] for an item of a list, which has no key to go by.
func (v Value) Called(noun, name string) Value {
	v.owner, v.path = fmt.Sprintf("%s %.200q", noun, name), ""
	return v
}

// Refusef reports a problem in a message that begins with the value's name, as
// in Refusef("must be even").
func (v Value) Refusef(format string, args ...any) {
	v.report.AddLazily(func() (int, string) {
		return v.Line(), cmp.Or(v.name(), "the file") + " " + fmt.Sprintf(format, args...)
	})
}

// Fail reports err, if it is not nil, after the value's name and a colon.
func (v Value) Fail(err error) {
	if err != nil {
		v.report.Addf(v.Line(), "%s%v", v.prefix(), err)
	}
}

func (v Value) name() string { return join(v.owner, ": ", v.path) }

func (v Value) prefix() string {
	if name := v.name(); name != "" {
		return name + ": "
	}
	return ""
}

func join(a, separator, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + separator + b
}

// expected reports that the value is not of the kind wanted.
func (v Value) expected(wanted string) {
	switch {
	case v.IsList():
		v.Refusef("must be %s, not a list", wanted)
	case v.IsMapping():
		v.Refusef("must be %s, not a mapping", wanted)
	default:
		v.Refusef("must be %s, not %.40q", wanted, v.node.text)
	}
}

func (v Value) child(i int) Value {
	v.node = &v.node.children[i]
	return v
}

// Entries yields the keys of a mapping, as typed, with their values. Null has none.
func (v Value) Entries() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if !v.IsMapping() {
			if !v.IsNull() {
				v.expected("a mapping of keys to values")
			}
			return
		}
		for i := range v.node.children {
			child := v.child(i)
			child.path = join(v.path, ".", child.node.key)
			if !yield(child.node.key, child) {
				return
			}
		}
	}
}

// Items yields the items of a list. Any other value is a list of one, whose
// brackets were left out.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if !v.IsList() {
			yield(v)
			return
		}
		for i := range v.node.children {
			if !yield(v.child(i)) {
				return
			}
		}
	}
}

// Field returns the value of a key as [Keys.Read] matches it, or else v itself,
// which is the next best place for a problem. It reports nothing.
func (v Value) Field(key string) (field Value, found bool) {
	if v.IsMapping() {
		for typed, child := range v.Entries() {
			if spells(fold(typed), key) {
				return child, true
			}
		}
	}
	return v, false
}

// LineOf returns the line of the item of a list that has this text, or else
// that of v.
func (v Value) LineOf(text string) int {
	for item := range v.Items() {
		if item.node.text == text {
			return item.Line()
		}
	}
	return v.Line()
}

// At returns entry under the name of v, for a problem with the entry's key.
func (v Value) At(entry Value) Value {
	v.node = entry.node
	return v
}
