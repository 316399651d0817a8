package job

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"strconv"
	"strings"
	"time"
)

var (
	durationType = reflect.TypeFor[time.Duration]()
	timeType     = reflect.TypeFor[time.Time]()
)

// decode unmarshals v into target. A command line cannot say whether 7 is a
// number or a string, and YAML often does not, so a struct's field decides.
func (v Values) decode(target any) error {
	fitted := maps.Clone(v)
	if err := fitted.fitTo(pointedTo(reflect.TypeOf(target).Elem()), fit); err != nil {
		return err
	}
	text, err := json.Marshal(fitted)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, target)
}

// fitter returns value in the form that decodes into a t.
type fitter func(value json.RawMessage, t reflect.Type) (json.RawMessage, error)

// fitTo fits each member to the field of a struct, or the element of a map, that it will fill.
func (v Values) fitTo(t reflect.Type, fitOne fitter) (err error) {
	for key, value := range v {
		if into := memberType(t, key); into != nil {
			if v[key], err = fitOne(value, into); err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	return nil
}

// memberType matches a key as encoding/json does: exactly, or else in any letter case.
func memberType(t reflect.Type, key string) (member reflect.Type) {
	if t.Kind() == reflect.Map {
		return t.Elem()
	}
	for name, field := range jsonFields(t) {
		if name == key {
			return field.Type
		} else if member == nil && strings.EqualFold(name, key) {
			member = field.Type
		}
	}
	return member
}

func checkFits(value json.RawMessage, t reflect.Type) error {
	fitted, err := fit(value, t)
	if err != nil {
		return err
	}
	return decodesInto(fitted, t)
}

func decodesInto(value json.RawMessage, t reflect.Type) error {
	return json.Unmarshal(value, reflect.New(t).Interface())
}

// fit reads value as a duration, a switch or a date, or quotes or unquotes it, if
// that is what lets it decode into t. What nothing helps is left for the decoder to refuse.
func fit(value json.RawMessage, t reflect.Type) (json.RawMessage, error) {
	if pointedTo(t) == durationType {
		return fitDuration(value)
	}
	text := Text(value)
	candidates := []json.RawMessage{value, json.RawMessage(text), quote(text)}
	if on, err := readBoolean(value); err == nil && pointedTo(t).Kind() == reflect.Bool {
		return on, nil
	}
	if pointedTo(t) == timeType {
		if date, err := ParseDate(text); err == nil {
			return marshal(date)
		}
	}
	for _, candidate := range candidates {
		fitted, err := fitNested(candidate, t)
		if err != nil || decodesInto(fitted, t) == nil {
			return fitted, err
		}
	}
	return value, nil
}

func fitDuration(value json.RawMessage) (json.RawMessage, error) {
	if isNull(value) {
		return value, nil
	}
	d, err := durationOf(value)
	return strconv.AppendInt(nil, int64(d), 10), err
}

// leastMeasured is more than a day in seconds, and less than a job takes in nanoseconds.
const leastMeasured = 100 * time.Microsecond

// fitNested reads the durations within a list or an object. That may be another
// job's output, with a time that it measured, so more numbers pass for nanoseconds.
func fitNested(value json.RawMessage, t reflect.Type) (json.RawMessage, error) {
	switch t = pointedTo(t); {
	case t == durationType:
		if n, err := strconv.ParseInt(string(value), 10, 64); err == nil && time.Duration(n).Abs() >= leastMeasured {
			return value, nil
		}
		return fitDuration(value)
	case !holdsDuration(t, map[reflect.Type]bool{}):
		return value, nil
	}
	var members Values
	var elements []json.RawMessage
	switch isList := t.Kind() == reflect.Slice || t.Kind() == reflect.Array; {
	case isList && json.Unmarshal(value, &elements) == nil:
		for i := range elements {
			var err error
			if elements[i], err = fitNested(elements[i], t.Elem()); err != nil {
				return nil, err
			}
		}
		return marshal(elements)
	case !isList && json.Unmarshal(value, &members) == nil:
		if err := members.fitTo(t, fitNested); err != nil {
			return nil, err
		}
		return marshal(members)
	}
	return value, nil
}

func holdsDuration(t reflect.Type, seen map[reflect.Type]bool) bool {
	if t == durationType || seen[t] || hasOwnEncoding(t) {
		return t == durationType
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return holdsDuration(t.Elem(), seen)
	}
	for _, field := range jsonFields(t) {
		if holdsDuration(field.Type, seen) {
			return true
		}
	}
	return false
}
