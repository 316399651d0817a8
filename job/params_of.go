package job

import (
	"encoding"
	"encoding/json"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"weak"
)

// ParamsOf declares a workflow's params: the fields of the struct P, under their
// JSON names, with the fields' types and the given defaults. A field may have
// the tags `param:"required"`, `choices:"eu,us"` and `description:"…"`.
func ParamsOf[P any](defaults P) Values {
	params := Values{}
	for name, field := range jsonFields(reflect.TypeFor[P]()) {
		params[name] = defaultOf(reflect.ValueOf(defaults), field)
		rememberField(params[name], field)
	}
	return params
}

// fieldsOfDefaults maps each default that ParamsOf made, by its address, to the
// reflect.StructField that it came from. Values has room only for JSON, which
// cannot tell an int from a float, or say anything of a required param. A
// default keeps its field through copies of the map, until it is replaced.
var fieldsOfDefaults sync.Map

func rememberField(fallback json.RawMessage, field reflect.StructField) {
	key := weak.Make(&fallback[0])
	fieldsOfDefaults.Store(key, field)
	runtime.AddCleanup(&fallback[0], func(key weak.Pointer[byte]) { fieldsOfDefaults.Delete(key) }, key)
}

// paramWith returns the param that an entry of [Workflow.Params] declares.
func paramWith(name string, fallback json.RawMessage) Param {
	if len(fallback) == 0 {
		return Param{Name: name}
	}
	p := Param{Name: name, Default: fallback}
	if found, ok := fieldsOfDefaults.Load(weak.Make(&fallback[0])); ok {
		field := found.(reflect.StructField)
		p.Type, p.Description, p.field = paramTypeFor(field.Type), field.Tag.Get("description"), field.Type
		for choice := range strings.FieldsFuncSeq(field.Tag.Get("choices"), func(r rune) bool { return r == ',' }) {
			p.Choices = append(p.Choices, strings.TrimSpace(choice))
		}
	}
	return p
}

// defaultOf encodes a field's default. One with no JSON form is null, which
// makes the param required.
func defaultOf(defaults reflect.Value, field reflect.StructField) json.RawMessage {
	null := json.RawMessage("null")
	value, err := defaults.FieldByIndexErr(field.Index)
	switch {
	case err != nil || field.Tag.Get("param") == "required":
		return null
	case value.Kind() == reflect.Slice && value.IsNil():
		value = reflect.MakeSlice(value.Type(), 0, 0)
	case value.Kind() == reflect.Map && value.IsNil():
		value = reflect.MakeMap(value.Type())
	}
	text, err := encode(value.Interface())
	if err != nil {
		return null
	}
	return text
}

func paramTypeFor(t reflect.Type) ParamType {
	switch t = pointedTo(t); {
	case t == durationType:
		return DurationParam
	case t == reflect.TypeFor[json.Number]():
		return NumberParam
	case hasOwnEncoding(t):
		return AnyParam
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.String, t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return StringParam
	case t.Kind() == reflect.Bool:
		return BooleanParam
	case zero.CanInt(), zero.CanUint():
		return IntegerParam
	case zero.CanFloat():
		return NumberParam
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		return ListParam
	case t.Kind() == reflect.Map, t.Kind() == reflect.Struct:
		return ObjectParam
	}
	return AnyParam
}

func pointedTo(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// hasOwnEncoding reports whether t's methods, and not its kind, decide its JSON.
func hasOwnEncoding(t reflect.Type) bool {
	switch reflect.New(t).Interface().(type) {
	case json.Unmarshaler, json.Marshaler, encoding.TextUnmarshaler, encoding.TextMarshaler:
		return true
	}
	return false
}
