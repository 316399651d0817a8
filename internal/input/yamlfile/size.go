package yamlfile

// Size is how much a value holds, with its aliases expanded.
type Size struct {
	// Values counts it and all below it, and Text the bytes of their keys and text as JSON.
	Values, Text int
}

// Size measures the value.
func (v Value) Size() (size Size) {
	size.add(v.node)
	return size
}

func (s *Size) add(n *node) {
	const punctuation = 3
	s.Values, s.Text = s.Values+1, s.Text+escapedLength(n.key)+escapedLength(n.text)+punctuation
	for i := range n.children {
		s.add(&n.children[i])
	}
}

func escapedLength(text string) int {
	length := len(text)
	for _, r := range text {
		switch {
		case r == '"' || r == '\\' || r == '\n' || r == '\t' || r == '\r':
			length++
		case r < ' ':
			length += len(`\u0000`) - 1
		case r == '\u2028' || r == '\u2029':
			length += len(`\u2028`) - len("\u2028")
		}
	}
	return length
}

// Peek yields the entries of a mapping as [Value.Entries] does, but takes any other
// value to have none. It reports nothing.
func (v Value) Peek(yield func(Value) bool) {
	for i := range v.Len() {
		if !v.IsMapping() || !yield(v.child(i)) {
			return
		}
	}
}

// Under reports whether the value is that of a key, as [Keys.Read] matches it.
func (v Value) Under(key string) bool {
	return len(v.node.key) <= maxKeyLength && spells(fold(v.node.key), key)
}
