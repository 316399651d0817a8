package job

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"reflect"
	"strings"
	"time"
)

// Values is a JSON object whose members are kept as they were written.
type Values map[string]json.RawMessage

// ValuesOf encodes a struct or a map as Values. A [time.Duration] among its
// fields or values becomes text, such as "1m30s".
func ValuesOf[T any](v T) (Values, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	var values Values
	if err := json.Unmarshal(text, &values); err != nil {
		return nil, fmt.Errorf("a %T is not a JSON object", v)
	}
	for name, member := range membersOf(reflect.Indirect(reflect.ValueOf(v))) {
		if text, ok := durationText(member.Interface()); ok && values[name] != nil {
			values[name] = text
		}
	}
	return values, nil
}

// membersOf yields the fields of a struct under their JSON names, or the entries of a map.
func membersOf(v reflect.Value) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		switch v.Kind() {
		case reflect.Map:
			for key, member := range v.Seq2() {
				if !yield(fmt.Sprint(key), member) {
					return
				}
			}
		case reflect.Struct:
			for name, field := range jsonFields(v.Type()) {
				if member, err := v.FieldByIndexErr(field.Index); err == nil && !yield(name, member) {
					return
				}
			}
		}
	}
}

// encode makes a param or a With value of v.
func encode[T any](v T) (json.RawMessage, error) {
	if text, ok := durationText(v); ok {
		return text, nil
	}
	return marshal(v)
}

func durationText(v any) (text json.RawMessage, isDuration bool) {
	if pointer, ok := v.(*time.Duration); ok && pointer != nil {
		v = *pointer
	}
	if d, ok := v.(time.Duration); ok {
		return quote(d.String()), true
	}
	return nil, false
}

// marshal is json.Marshal without the escapes for HTML, so that stored JSON
// reads as it was typed.
func marshal[T any](v T) (json.RawMessage, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), nil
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

func quote(s string) json.RawMessage {
	text, _ := marshal(s) // A string always encodes.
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
