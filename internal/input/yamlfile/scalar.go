package yamlfile

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/workflowd/workflowd/internal/basic/suggest"
	"github.com/workflowd/workflowd/internal/input/parse"
	"github.com/workflowd/workflowd/job"
)

// Text returns a scalar as it was typed, whatever YAML would take it for: 007,
// 1.10, no and 2027-01-18 all stay as they are.
func (v Value) Text() string {
	if !v.node.isScalar() {
		v.expected("text")
	}
	return v.node.text
}

// Texts returns the text of each of [Value.Items] that has one.
func (v Value) Texts() []string {
	texts := make([]string, 0, v.Len())
	for item := range v.Items() {
		if text := item.Text(); item.node.isScalar() {
			texts = append(texts, text)
		}
	}
	return texts
}

// TextMap returns a mapping of scalars as they were typed.
func (v Value) TextMap() map[string]string {
	texts := make(map[string]string, v.Len())
	for key, value := range v.Entries() {
		texts[key] = value.Text()
	}
	return texts
}

// Bool reads true or false, yes or no, on or off.
func (v Value) Bool() bool {
	on, err := job.ParseSwitch(v.node.text)
	if err != nil {
		v.expected("true or false")
	}
	return on
}

var wholeNumber = regexp.MustCompile(`^([-+]?\d+(?:_\d+)*)(?:\.0)?$`)

// Int reads a whole number. It is decimal even with zeros in front.
func (v Value) Int() int {
	n, _ := v.int()
	return n
}

// Positive reads a whole number from 1 up, for a setting whose zero means "not set".
func (v Value) Positive() int {
	n, ok := v.int()
	if ok && n < 1 {
		v.Refusef("must be 1 or more; leave it out for the default")
	}
	return max(n, 0)
}

func (v Value) int() (n int, ok bool) {
	digits := wholeNumber.FindStringSubmatch(strings.TrimSpace(v.node.text))
	if digits == nil {
		v.expected("a whole number")
		return 0, false
	}
	parsed, err := strconv.ParseInt(strings.ReplaceAll(digits[1], "_", ""), 10, 32)
	if err != nil {
		v.Fail(errors.New("the number is too large"))
		return 0, false
	}
	return int(parsed), true
}

// Duration reads a length of time, as [parse.Duration] does.
func (v Value) Duration() time.Duration {
	d, _ := Parse(v, parse.Duration)
	return d
}

// Parse reads a scalar through a function, and reports its error.
func Parse[T any](v Value, read func(text string) (T, error)) (result T, ok bool) {
	if !v.node.isScalar() {
		v.expected("a single value")
		return result, false
	}
	result, err := read(v.node.text)
	v.Fail(err)
	return result, err == nil
}

// Keyword returns the one of words that v spells, by the rule for keys.
func Keyword[W ~string](v Value, words ...W) W {
	folded := fold(v.node.text)
	for _, word := range words {
		if spells(folded, string(word)) {
			return word
		}
	}
	names := make([]string, len(words))
	for i, word := range words {
		names[i] = string(word)
	}
	if hint := suggest.Hint(v.node.text, names); hint != "" {
		v.Refusef("cannot be %q%s", v.node.text, hint)
	} else {
		v.expected(english.WordSeries(names, "or"))
	}
	return ""
}
