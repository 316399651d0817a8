package job

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// Values is a JSON object whose members are kept as they were written.
type Values map[string]json.RawMessage

// ValuesOf encodes a struct or a map as Values.
func ValuesOf[T any](v T) (Values, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	var values Values
	if err := json.Unmarshal(text, &values); err != nil {
		return nil, fmt.Errorf("a %T is not a JSON object", v)
	}
	return values, nil
}

// Text is a value as a person would type it: a string as it is, anything else
// as JSON.
func Text(value json.RawMessage) string {
	var s string
	if isString(value) && json.Unmarshal(value, &s) == nil {
		return s
	}
	return string(value)
}

func isString(value json.RawMessage) bool { return len(value) > 0 && value[0] == '"' }

func isNull(value json.RawMessage) bool { return len(value) == 0 || string(value) == "null" }

// nestingOf returns how deep the arrays and objects of a JSON value go.
func nestingOf(value json.RawMessage) (deepest int) {
	depth, inString := 0, false
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			depth++
			deepest = max(deepest, depth)
		case c == ']' || c == '}':
			depth--
		}
	}
	return deepest
}

// decode unmarshals v into target. A command line cannot say whether 7 is a
// number or a string, and YAML often does not, so a struct's field decides.
func (v Values) decode(target any) error {
	fitted := maps.Clone(v)
	for name, field := range jsonFields(reflect.TypeOf(target).Elem()) {
		for key, value := range v {
			if strings.EqualFold(key, name) {
				fitted[key] = fit(value, field.Type)
			}
		}
	}
	text, err := json.Marshal(fitted)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, target)
}

var durationType = reflect.TypeFor[time.Duration]()

// fit quotes or unquotes value, or reads it as a duration, if that is what lets
// it decode into t.
func fit(value json.RawMessage, t reflect.Type) json.RawMessage {
	if t == durationType && isString(value) {
		if d, err := time.ParseDuration(strings.ReplaceAll(Text(value), " ", "")); err == nil {
			return strconv.AppendInt(nil, int64(d), 10)
		}
		return value // Unquoted, "30" would pass for nanoseconds.
	}
	fits := func(candidate []byte) bool { return json.Unmarshal(candidate, reflect.New(t).Interface()) == nil }
	if fits(value) {
		return value
	}
	other := []byte(Text(value))
	if !isString(value) {
		other = quote(string(value))
	}
	if fits(other) {
		return other
	}
	return value
}

func quote(s string) json.RawMessage {
	text, _ := json.Marshal(s) // A string always encodes.
	return text
}

// jsonFields yields the fields of a struct type under their JSON names.
func jsonFields(t reflect.Type) iter.Seq2[string, reflect.StructField] {
	return func(yield func(string, reflect.StructField) bool) {
		if t.Kind() != reflect.Struct {
			return
		}
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.IsExported() && !field.Anonymous && name != "-" && !yield(cmp.Or(name, field.Name), field) {
				return
			}
		}
	}
}
