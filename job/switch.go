package job

import (
	"fmt"
	"strings"
)

// switchWords pairs each word for false with its word for true.
var switchWords = [][2]string{{"false", "true"}, {"no", "yes"}, {"off", "on"}}

// ParseSwitch reads true or false, yes or no, on or off, in any letter case.
func ParseSwitch(text string) (bool, error) {
	word := strings.ToLower(strings.TrimSpace(text))
	for _, pair := range switchWords {
		if word == pair[0] || word == pair[1] {
			return word == pair[1], nil
		}
	}
	return false, fmt.Errorf("%.40q is not true or false, yes or no, on or off", text)
}

// oppositeSwitch returns the other word of a pair, in the same letter case: Yes for No.
func oppositeSwitch(word string) string {
	lower, other := strings.ToLower(word), ""
	for _, pair := range switchWords {
		switch lower {
		case pair[0]:
			other = pair[1]
		case pair[1]:
			other = pair[0]
		}
	}
	switch {
	case word == lower || other == "":
		return other
	case word == strings.ToUpper(word):
		return strings.ToUpper(other)
	}
	return strings.ToUpper(other[:1]) + other[1:]
}
