package yamlfile

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
)

// The library reads YAML 1.1. This file adds what programs that write YAML 1.2
// or JSON put in theirs. How a scalar is typed is our own rule in any version.

var versionDirective = regexp.MustCompile(`\A(?:[ \t]*(?:#.*)?\r?\n)*%YAML[ \t]+1\.(\d)\b`)

// asVersion11 changes a %YAML directive, in place, to the one that the library knows.
func asVersion11(content []byte) {
	if at := versionDirective.FindSubmatchIndex(content); at != nil {
		content[at[2]] = '1'
	}
}

// standIn replaces the backslash of an escape that the library lacks. Only the
// library knows which of them are inside double quotes, so they are read after
// it. Unicode sets this character aside for such use within a program.
const standIn = "\uFDD0"

const surrogatePair = `\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`

var (
	// jsonEscape matches an escaped backslash too, so as not to begin in the middle of one.
	jsonEscape     = regexp.MustCompile(`\\\\|\\/|` + surrogatePair)
	hiddenEscape   = regexp.MustCompile(standIn + `(?:/|u....` + standIn + `u....)`)
	escapedStandIn = regexp.MustCompile(`\\(?:u|U0000)(?i:FDD0)`)
)

// hideEscapes returns content with JSON's own escapes hidden from the library.
func hideEscapes(content []byte) (_ []byte, hidden bool) {
	if bytes.Contains(content, []byte(standIn)) || escapedStandIn.Match(content) || !jsonEscape.Match(content) {
		return content, false
	}
	return jsonEscape.ReplaceAllFunc(content, func(escape []byte) []byte {
		if string(escape) == `\\` {
			return escape
		}
		return bytes.ReplaceAll(escape, []byte(`\`), []byte(standIn))
	}), true
}

// revealEscapes undoes hideEscapes in one scalar.
func revealEscapes(text string, doubleQuoted bool) string {
	if !doubleQuoted {
		return strings.ReplaceAll(text, standIn, `\`)
	}
	return hiddenEscape.ReplaceAllStringFunc(text, func(escape string) (meant string) {
		_ = json.Unmarshal([]byte(`"`+strings.ReplaceAll(escape, standIn, `\`)+`"`), &meant) // The pattern allows only valid ones.
		return meant
	})
}

// anyEscape ends with half of a surrogate pair, if that is what it matches.
var anyEscape = regexp.MustCompile(surrogatePair + `|(\\u[dD][89a-fA-F][[:xdigit:]]{2})|\\.`)

// halfOfPair finds, in a JSON string, an escape that stands for no character.
// encoding/json would silently make it U+FFFD.
func halfOfPair(literal []byte) (escape string, found bool) {
	for m := anyEscape.FindSubmatchIndex(literal); m != nil; m = anyEscape.FindSubmatchIndex(literal) {
		if m[2] >= 0 {
			return string(literal[m[2]:m[3]]), true
		}
		literal = literal[m[1]:]
	}
	return "", false
}
