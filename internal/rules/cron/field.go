package cron

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// field is the grammar of one position: a list of values, ranges and steps.
type field struct {
	name     string
	min, max int
	// cycle is the count of values after which the field repeats, so that a range
	// may wrap round. It is zero for years.
	cycle int
	// openEnd is where * and a step with no range stop, if that is not max.
	openEnd int
	// maxStep bounds a step that has no range before it, if it is not zero.
	maxStep int
	// names stand for min, min+1 and so on.
	names []string
	// legend explains the numbers where people get them wrong.
	legend string
}

var (
	monthNames = []string{"January", "February", "March", "April", "May", "June", "July",
		"August", "September", "October", "November", "December"}
	weekdayNames = []string{"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"}
)

// fault names the field and its text before the cause.
func (f field) fault(text string, cause error) error {
	return fmt.Errorf("%s field %q: %w", f.name, text, cause)
}

// set returns the values that text lists.
func (f field) set(text string) (set, error) {
	var s set
	err := f.each(text, func(n int) { s |= 1 << n })
	return s, err
}

// each calls add for the values that text lists, in no order and with repeats.
func (f field) each(text string, add func(int)) error {
	for item := range strings.SplitSeq(text, ",") {
		lo, hi, step, err := f.item(item)
		if err != nil {
			return f.fault(text, err)
		}
		for n := lo; n <= hi; n += step {
			if f.cycle > 0 {
				add(f.min + (n-f.min)%f.cycle)
			} else {
				add(n)
			}
		}
	}
	return nil
}

// item reads one entry of a list. For a range that wraps, hi is past the cycle.
func (f field) item(text string) (lo, hi, step int, err error) {
	if text == "" {
		return 0, 0, 0, errors.New("the list has an empty entry; write it with no spaces and no spare comma")
	}
	bounds, stepText, stepped := strings.Cut(text, "/")
	loText, hiText, ranged := strings.Cut(bounds, "-")
	lo, hi, step = f.min, f.max, 1
	if f.openEnd > 0 {
		hi = f.openEnd
	}
	if stepped {
		if step, err = f.step(stepText, ranged); err != nil {
			return 0, 0, 0, err
		}
	}
	if bounds == "*" || bounds == "" {
		return lo, hi, step, nil
	}
	if ranged && (loText == "" || hiText == "") {
		return 0, 0, 0, errors.New("a range needs a value on each side of the hyphen")
	}
	if lo, err = f.value(loText); err != nil {
		return 0, 0, 0, err
	}
	switch {
	case !ranged && stepped:
		return lo, max(lo, hi), step, nil
	case !ranged:
		return lo, lo, step, nil
	}
	if hi, err = f.value(hiText); err != nil {
		return 0, 0, 0, err
	}
	if hi < lo && f.cycle == 0 {
		return 0, 0, 0, fmt.Errorf("the range runs backwards; write %d-%d", hi, lo)
	}
	if hi < lo {
		hi += f.cycle
	}
	return lo, hi, step, nil
}

func (f field) step(text string, ranged bool) (int, error) {
	step, ok := number(text)
	if !ok || step == 0 {
		return 0, errors.New("the step after / must be a whole number, 1 or more")
	}
	if !ranged && f.maxStep > 0 && step > f.maxStep {
		return 0, fmt.Errorf("the step can be at most %d, because it starts again with each round of the field; "+
			"for a longer interval use every: instead", f.maxStep)
	}
	return step, nil
}

// value reads a number, or a name by three or more of its first letters.
func (f field) value(text string) (int, error) {
	n, numeric := number(text)
	switch {
	case numeric && n >= f.min && n <= f.max:
		return n, nil
	case numeric:
		return 0, fmt.Errorf("%d is not between %d and %d%s", n, f.min, f.max, f.legend)
	case text == "?":
		return 0, errors.New("? can only stand alone in one of the two day fields; write * for every value")
	case f.names == nil:
		return 0, fmt.Errorf("%q is not a number between %d and %d", text, f.min, f.max)
	}
	for i, name := range f.names {
		if len(text) >= 3 && len(text) <= len(name) && strings.EqualFold(text, name[:len(text)]) {
			return f.min + i, nil
		}
	}
	return 0, fmt.Errorf("%q is neither a number between %d and %d nor a name such as %s",
		text, f.min, f.max, shortName(f.names[1]))
}

func number(text string) (int, bool) {
	n, err := strconv.ParseUint(text, 10, 16)
	return int(n), err == nil
}

func shortName(name string) string { return strings.ToUpper(name[:3]) }

// maxLength bounds an expression, in bytes.
const maxLength = 4096

// split returns the fields of an expression, after the checks that both
// dialects share.
func split(text string) ([]string, error) {
	fields := strings.Fields(text)
	switch {
	case len(text) > maxLength:
		return nil, fmt.Errorf("the expression is longer than the limit of %d bytes", maxLength)
	case len(fields) == 0:
		return nil, errors.New("the expression is empty")
	case strings.Contains(fields[0], "TZ="):
		return nil, fmt.Errorf("%q is not part of an expression; name the zone under timezone: instead", fields[0])
	}
	return fields, nil
}
