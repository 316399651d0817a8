package command

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// secretList recognises the inherited variables that commands must not get.
type secretList []secret

type secret struct {
	text string
	// distinctive is false for a secret such as "postgres", which may well be
	// part of a value by chance.
	distinctive bool
	// credential matches the secret where a URL, a connection string or a header
	// has a password.
	credential *regexp.Regexp
}

func newSecretList(texts []string) secretList {
	var list secretList
	for _, text := range texts {
		if text == "" {
			continue
		}
		isWord := !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
		literal := regexp.QuoteMeta(strings.ToValidUTF8(text, "\uFFFD"))
		list = append(list, secret{
			text:        text,
			distinctive: len(text) >= 16 || len(text) >= 8 && !isWord,
			credential: regexp.MustCompile(`:` + literal + `@|` +
				`(?i:password|pwd|token|secret|bearer)["']?[\s=:]+["']?` + literal + `($|[\s"'&;,])`),
		})
	}
	return list
}

// quoting undoes the escapes of a quoted value in a connection string.
var quoting = strings.NewReplacer(`\'`, `'`, `\\`, `\`)

func (l secretList) carriedBy(name, value string) bool {
	return slices.ContainsFunc(l, func(s secret) bool {
		if name == "PATH" { // No command works without it, and a folder is no credential.
			return false
		}
		if s.in(value) {
			return true
		}
		if !strings.ContainsAny(value, `%\`) {
			return false
		}
		decoded, _ := url.PathUnescape(value) // What is not a URL decodes to nothing.
		return s.in(decoded) || s.in(quoting.Replace(value))
	})
}

func (s secret) in(value string) bool {
	return strings.Contains(value, s.text) && (s.distinctive || value == s.text || s.credential.MatchString(value))
}
