package job

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// ParamType is what a param can hold.
type ParamType string

// The types. Each also takes its value as text, which is all that a command line has.
const (
	// StringParam takes a number or a boolean too, as its text.
	StringParam ParamType = "string"
	// NumberParam keeps the digits that it was given.
	NumberParam ParamType = "number"
	// IntegerParam is a whole number.
	IntegerParam ParamType = "integer"
	// BooleanParam takes what [ParseSwitch] does.
	BooleanParam ParamType = "boolean"
	// DateParam takes what [ParseDate] does, and holds it as "2027-01-18".
	DateParam ParamType = "date"
	// DurationParam takes what [ParseDuration] does, with or without a sign, and holds it as typed.
	DurationParam ParamType = "duration"
	// ListParam is a JSON array.
	ListParam ParamType = "list"
	// ObjectParam is a JSON object.
	ObjectParam ParamType = "object"
	// AnyParam holds whatever it is given.
	AnyParam ParamType = "any"
)

// typeRule says what a type takes. read returns the value as it is stored, and
// errMisfit if there is no more to say than what was wanted.
type typeRule struct {
	wanted string
	read   func(value json.RawMessage) (json.RawMessage, error)
}

var errMisfit = errors.New("the value is of another type")

var typeRules = map[ParamType]typeRule{
	StringParam:   {"a string", readString},
	NumberParam:   {"a number, such as 1000 or 2.5", readNumber},
	IntegerParam:  {"an integer (a whole number, such as 1000)", readInteger},
	BooleanParam:  {"a boolean (true or false, yes or no, on or off)", readBoolean},
	DateParam:     {"a date, such as 2027-01-18", readDate},
	DurationParam: {"a duration", readDuration},
	ListParam:     {`a list in JSON, such as ["a", "b"]`, readEnclosed('[')},
	ObjectParam:   {`an object in JSON, such as {"a": 1}`, readEnclosed('{')},
	AnyParam:      {"JSON", func(value json.RawMessage) (json.RawMessage, error) { return value, nil }},
}

// typeOf returns the type that a default implies.
func typeOf(value json.RawMessage) ParamType {
	if isNull(value) {
		return AnyParam
	}
	switch value[0] {
	case '"':
		return StringParam
	case '[':
		return ListParam
	case '{':
		return ObjectParam
	case 't', 'f':
		return BooleanParam
	}
	return NumberParam
}

// read returns a JSON value as a param of this type holds it. The error begins "must be".
func (t ParamType) read(value json.RawMessage) (json.RawMessage, error) {
	rule, known := typeRules[t]
	if !known {
		return nil, fmt.Errorf("must be of the type %q, which does not exist", t)
	}
	held, err := rule.read(value)
	switch {
	case errors.Is(err, errMisfit):
		return nil, fmt.Errorf("must be %s, not %s", rule.wanted, describeValue(value))
	case err != nil:
		return nil, fmt.Errorf("must be %s: %w", rule.wanted, err)
	}
	return held, nil
}

func describeValue(value json.RawMessage) string {
	switch typeOf(value) {
	case ListParam:
		return "a list"
	case ObjectParam:
		return "an object"
	}
	return fmt.Sprintf("%.40q", Text(value))
}

func readString(value json.RawMessage) (json.RawMessage, error) {
	switch typeOf(value) {
	case StringParam:
		return value, nil
	case ListParam, ObjectParam:
		return nil, errMisfit
	}
	return quote(string(value)), nil
}

// numberForm leaves out zeros in front, as in 08, which are lost in a number and
// may matter to whoever typed them.
var numberForm = regexp.MustCompile(`^(?:\+|(-))?(?:(0|[1-9]\d*(?:_\d+)*)(\.\d+)?|(\.\d+))([eE][-+]?\d+)?$`)

func readNumber(value json.RawMessage) (json.RawMessage, error) {
	m := numberForm.FindStringSubmatch(strings.TrimSpace(Text(value)))
	if m == nil {
		return nil, errMisfit
	}
	sign, magnitude, exponent := m[1], strings.ReplaceAll(m[2], "_", "")+m[3], m[5]
	if m[4] != "" {
		magnitude = "0" + m[4]
	}
	return json.RawMessage(sign + magnitude + exponent), nil
}

// readInteger takes 10.0, as programs write it, but not 10.000, which is ten thousand to many people.
func readInteger(value json.RawMessage) (json.RawMessage, error) {
	number, err := readNumber(value)
	if number = bytes.TrimSuffix(number, []byte(".0")); err != nil || bytes.ContainsAny(number, ".eE") {
		return nil, errMisfit
	}
	return number, nil
}

func readBoolean(value json.RawMessage) (json.RawMessage, error) {
	on, err := ParseSwitch(Text(value))
	if err != nil {
		return nil, errMisfit
	}
	return strconv.AppendBool(nil, on), nil
}

func readDate(value json.RawMessage) (json.RawMessage, error) {
	date, err := ParseDate(Text(value))
	switch {
	case errors.Is(err, ErrNoDate):
		return nil, errMisfit
	case err != nil:
		return nil, err
	}
	return quote(date.Format(time.DateOnly)), nil
}

func readDuration(value json.RawMessage) (json.RawMessage, error) {
	d, err := durationOf(value)
	switch {
	case err != nil:
		return nil, err
	case isString(value):
		return quote(strings.TrimSpace(Text(value))), nil
	}
	return quote(d.String()), nil
}

func readEnclosed(opening byte) func(json.RawMessage) (json.RawMessage, error) {
	return func(value json.RawMessage) (json.RawMessage, error) {
		inner := bytes.TrimSpace([]byte(Text(value)))
		if len(inner) == 0 || inner[0] != opening {
			return nil, errMisfit
		}
		if nestingOf(inner) > maxNesting {
			return inner, nil // It is refused for that, which is the better reason.
		}
		return inner, json.Unmarshal(inner, new(json.RawMessage))
	}
}
