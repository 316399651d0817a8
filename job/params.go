package job

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// ResolveParams checks the params given for a run against those declared, and
// returns them with the defaults filled in, as a JSON object with sorted keys.
// A string given where the default is another kind of value is read as JSON if
// it is JSON of that kind, since a command line has only strings.
func (w *Workflow) ResolveParams(given Values) (json.RawMessage, error) {
	if len(given) == 0 && len(w.Params) == 0 {
		return json.RawMessage("{}"), nil
	}
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, declared := w.Params[name]; !declared {
			problems = append(problems, fmt.Errorf("workflow %q has no param %q (%s)", w.Name, name, w.describeParams()))
		}
	}
	params := make(Values, len(w.Params))
	for _, name := range slices.Sorted(maps.Keys(w.Params)) {
		value, err := resolveParam(given[name], w.Params[name])
		if err == nil && nestingOf(value) > maxNesting {
			err = fmt.Errorf("is nested over the limit of %d deep", maxNesting)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("param %q of workflow %q %w", name, w.Name, err))
		}
		params[name] = value
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	text, err := encode(params)
	if err == nil && len(text) > MaxParamsSize {
		return nil, fmt.Errorf("the params are %d bytes, over the limit of 1 MiB", len(text))
	}
	return text, err
}

func resolveParam(value, fallback json.RawMessage) (json.RawMessage, error) {
	value = bytes.TrimSpace(value)
	switch {
	case isNull(value) && isNull(fallback):
		return nil, errors.New("is required")
	case isNull(value):
		return fallback, nil
	case !json.Valid(value) || !utf8.Valid(value):
		return nil, errors.New("is not valid JSON")
	case isString(value) && !isNull(fallback) && !isString(fallback):
		if inner := bytes.TrimSpace([]byte(Text(value))); json.Valid(inner) && kindOf(inner) == kindOf(fallback) {
			return inner, nil
		}
	}
	return value, nil
}

// kindOf returns a byte that is the same for JSON values of the same kind.
func kindOf(value json.RawMessage) byte {
	switch first := value[0]; first {
	case '"', '[', '{', 'n':
		return first
	case 't', 'f':
		return 't'
	}
	return '0'
}

func (w *Workflow) describeParams() string {
	if len(w.Params) == 0 {
		return "it declares none"
	}
	return "it declares " + strings.Join(slices.Sorted(maps.Keys(w.Params)), ", ")
}

// encode is json.Marshal without the escapes for HTML, so that stored JSON
// reads as it was typed.
func encode[T any](v T) (json.RawMessage, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), nil
}
