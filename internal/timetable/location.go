package timetable

import (
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Containers often have no zone database.
)

// locations maps a name as typed to its *time.Location. Loading reads a file,
// and thousands of schedules share a few zones.
var locations sync.Map

var (
	zoneWord = regexp.MustCompile(`[a-z]+`)
	// oddZoneWords are the words of zone names that are not simply capitalised.
	oddZoneWords = map[string]string{
		"us": "US", "utc": "UTC", "gmt": "GMT", "act": "ACT", "nsw": "NSW", "lhi": "LHI", "of": "of", "es": "es", "au": "au",
		"mcmurdo": "McMurdo", "dumontdurville": "DumontDUrville",
	}
)

func loadLocation(name string) (*time.Location, *Error) {
	if cached, ok := locations.Load(name); ok {
		return cached.(*time.Location), nil
	}
	lower := strings.ToLower(strings.Join(strings.Fields(name), "_"))
	if lower == "local" || lower == "localtime" {
		return nil, fault("timezone", "the timezone %q would differ from one machine to the next; name a zone, such as Europe/London", name)
	}
	usual := zoneWord.ReplaceAllStringFunc(lower, func(word string) string {
		if odd, ok := oddZoneWords[word]; ok {
			return odd
		}
		return strings.ToUpper(word[:1]) + word[1:]
	})
	for _, spelling := range []string{usual, strings.ToUpper(lower), name} {
		if location, err := time.LoadLocation(spelling); err == nil {
			locations.Store(name, location)
			return location, nil
		}
	}
	err := fault("timezone", "there is no timezone %q; write an IANA name, such as America/New_York or UTC", name)
	err.Unknown = name
	return nil, err
}
