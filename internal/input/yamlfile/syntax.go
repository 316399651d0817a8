package yamlfile

import (
	"bytes"
	"regexp"
	"sort"
	"strconv"
	"strings"
)

// maxSearched bounds the size of a file that is parsed again to find an error's line.
const maxSearched = 1 << 20

var libraryPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// advice maps a part of the library's message to the usual cure.
var advice = [][2]string{
	{"mapping values are not allowed", `check the indentation, and put quotes around a value that has ": " in it`},
	{"alphabetic or numeric", "put quotes around a value that begins with * or &"},
	{"unknown anchor", "define an anchor above its aliases, and put quotes around a value that begins with *"},
	{"cannot start any token", "indent with spaces, not tabs, and put quotes around a value that begins with @, % or `"},
	{"tab character", "indent with spaces, not tabs"},
	{"expected key", "check the indentation, and that quotes or brackets enclose a whole value"},
	{"expected ',' or", "close the brackets, and inside them put quotes around a value that has ? or a bracket in it"},
	{"end of stream", "close the quotes"},
	{"invalid Unicode character escape", `write the character itself, or both halves of its surrogate pair, as in \ud83d\ude00`},
	{"incompatible YAML document", "the versions that can be read are 1.1 and 1.2"},
	{"<document start>", "put a line with --- after a %YAML directive, and check that quotes or brackets enclose a whole value"},
	{"unexpected document indicator", "close the quotes, and indent the later lines of a value further than its key"},
	{"unknown escape", "use single quotes around a value that has backslashes"},
}

func explainSyntax(err error, content []byte) *refusal {
	message, line := err.Error(), 0
	if prefix := libraryPrefix.FindStringSubmatch(message); prefix != nil {
		message = message[len(prefix[0]):]
		line, _ = strconv.Atoi(prefix[1])
	}
	if len(content) > 0 && len(content) <= maxSearched {
		line = firstLineWith(err, content)
	}
	if strings.Contains(message, "max depth") {
		return tooDeep(line)
	}
	if cause := pastedNear(line, content); cause != nil {
		return cause
	}
	for _, a := range advice {
		if strings.Contains(message, a[0]) {
			return refuse(line, "not valid YAML: %s; %s", message, a[1])
		}
	}
	return refuse(line, "not valid YAML: %s", message)
}

// pasted matches a line with what web pages and input methods leave in place of
// YAML's punctuation. It is hard to see, and the library's message misleads.
var pasted = regexp.MustCompile("^(?:```|(?: *|[^:#]*:)[\u00a0\u3000]|[^:#]*：)")

// pastedNear looks at the line of an error and the one before, where a key that
// was not recognised as one has its effect a line late.
func pastedNear(line int, content []byte) *refusal {
	number := 0
	for text := range bytes.Lines(content) {
		if number++; (number == line || number == line-1) && pasted.Match(text) {
			return refuse(number, "not valid YAML: this line has a no-break space, a full-width space or colon, or a Markdown fence; retype it")
		}
	}
	return nil
}

// firstLineWith returns the number of lines of content that it takes to get err.
// The library gives no line, or the one before the enclosing block: for a job
// that is indented wrongly, the top of the jobs.
func firstLineWith(err error, content []byte) int {
	var ends []int
	end := 0
	for line := range bytes.Lines(content) {
		end += len(line)
		ends = append(ends, end)
	}
	return 1 + sort.Search(len(ends)-1, func(i int) bool {
		_, partial := decodeTwo(content[:ends[i]])
		return partial != nil && partial.Error() == err.Error()
	})
}
