package job

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Param declares one param of a workflow.
type Param struct {
	Name string `json:"name"`
	// Type, if empty, is that of the default, or [AnyParam] if there is none.
	Type ParamType `json:"type,omitempty"`
	// Default is any value that has a JSON form. Nil makes the param required.
	Default any `json:"-"`
	// Choices are the only values allowed, as they would be typed after --param.
	Choices     []string `json:"choices,omitempty"`
	Description string   `json:"description,omitempty"`

	// field is the type of the struct field that declared the param, if one did.
	field reflect.Type
	// word is a boolean's default if that is text, such as no. Commands compare
	// the param with that word or its opposite, so those are what it holds.
	word string
}

// fallback returns the default as JSON, which is null if there is none, and nil
// if it has no JSON form.
func (p Param) fallback() json.RawMessage {
	if text, ok := p.Default.(json.RawMessage); ok && text != nil {
		return bytes.TrimSpace(text)
	}
	text, _ := encode(p.Default)
	return text
}

// Required reports whether the param has no default.
func (p Param) Required() bool { return isNull(p.fallback()) }

func (p Param) typeOrImplied() ParamType {
	if p.Type == "" && p.Required() && len(p.Choices) > 0 {
		return StringParam
	}
	return cmp.Or(p.Type, typeOf(p.fallback()))
}

// Check says what is wrong with the declaration, apart from its name.
func (p Param) Check() error {
	t := p.typeOrImplied()
	if _, known := typeRules[t]; !known {
		return fmt.Errorf("the type is %q, not one of string, number, integer, boolean, date, duration, list, object and any", t)
	}
	if len(p.Choices) > 0 && (t == ListParam || t == ObjectParam || t == AnyParam) {
		return fmt.Errorf("the type %s cannot have choices", t)
	}
	for _, choice := range p.Choices {
		if _, err := t.read(quote(choice)); err != nil {
			return fmt.Errorf("each choice %w", err)
		}
	}
	// A default that is not JSON is reported with the other values.
	switch fallback := p.fallback(); {
	case fallback == nil:
		return errors.New("the default has no JSON form")
	case !isNull(fallback) && json.Valid(fallback):
		p.field = nil // A type's own zero value need not be one that it can read.
		if _, err := p.fit(fallback); err != nil {
			return fmt.Errorf("the default %w", err)
		}
	}
	return nil
}

// Resolve returns what the param holds in a run that is given value, which may be
// nil. The error continues a sentence that begins with the param's name.
func (p Param) Resolve(value json.RawMessage) (json.RawMessage, error) {
	switch value = bytes.TrimSpace(value); {
	case isNull(value) && p.Required():
		return nil, errors.New("is required" + p.describeChoices())
	case isNull(value):
		return p.fallback(), nil
	case !json.Valid(value) || !utf8.Valid(value):
		return nil, errors.New("is not valid JSON")
	}
	held, err := p.fit(value)
	if err == nil && nestingOf(held) > maxNesting {
		return nil, fmt.Errorf("is nested over the limit of %d deep", maxNesting)
	}
	return held, err
}

func (p Param) fit(value json.RawMessage) (json.RawMessage, error) {
	t := p.typeOrImplied()
	held, err := t.read(value)
	if err != nil {
		return nil, err
	}
	if len(p.Choices) > 0 {
		if held = p.choose(t, held); held == nil {
			return nil, fmt.Errorf("must be one of %s, not %s", strings.Join(p.Choices, ", "), describeValue(value))
		}
	}
	if p.field != nil {
		if err := checkFits(held, p.field); err != nil {
			return nil, fmt.Errorf("must fit the Go type %s: %w", p.field, err)
		}
	}
	if p.word != "" {
		if usual, _ := t.read(quote(p.word)); bytes.Equal(held, usual) {
			return quote(p.word), nil
		}
		return quote(oppositeSwitch(p.word)), nil
	}
	return held, nil
}

// choose returns the choice that is the same as held, or nil.
func (p Param) choose(t ParamType, held json.RawMessage) json.RawMessage {
	for _, text := range p.Choices {
		if choice, err := t.read(quote(text)); err == nil && sameValue(t, choice, held) {
			return choice
		}
	}
	return nil
}

func sameValue(t ParamType, a, b json.RawMessage) bool {
	switch t {
	case DurationParam:
		first, _ := durationOf(a)
		second, _ := durationOf(b)
		return first == second
	case NumberParam:
		const exactDigits = 15
		first, _ := strconv.ParseFloat(string(a), 64)
		second, _ := strconv.ParseFloat(string(b), 64)
		if max(len(a), len(b)) <= exactDigits {
			return first == second
		}
	}
	return Text(a) == Text(b)
}

func (p Param) describeChoices() string {
	if len(p.Choices) == 0 {
		return ""
	}
	return " (one of " + strings.Join(p.Choices, ", ") + ")"
}

// over returns p with what it leaves unsaid taken from base.
func (p Param) over(base Param) Param {
	if p.Default == nil {
		p.Default = base.Default
		if _, err := ParseSwitch(Text(base.fallback())); err == nil && p.Type == BooleanParam && isString(base.fallback()) {
			p.word = Text(base.fallback())
		}
	}
	if p.Choices == nil {
		p.Choices = base.Choices
	}
	p.Choices = slices.Clone(p.Choices)
	p.Type, p.Description, p.field = cmp.Or(p.Type, base.Type), cmp.Or(p.Description, base.Description), cmp.Or(p.field, base.field)
	return p
}
