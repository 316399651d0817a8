package timetable

import (
	"strings"
	"sync"
	"time"
)

// locations maps a name in lower case to its *time.Location. Loading reads a
// file, and thousands of schedules share a few zones.
var locations sync.Map

// LoadZone returns the zone with an IANA name, in any letter case, from the data
// of [ZoneDataVersion]. No name means UTC. Use it in place of time.LoadLocation,
// which takes the host's data however old it is.
func LoadZone(name string) (*time.Location, error) {
	location, err := loadLocation(name)
	if err != nil {
		return nil, err
	}
	return location, nil
}

func loadLocation(name string) (*time.Location, *Error) {
	lower := strings.ToLower(strings.Join(strings.Fields(name), "_"))
	switch lower {
	case "", "utc":
		return time.UTC, nil
	case "local", "localtime":
		return nil, fault("timezone", "the timezone %q would differ from one machine to the next; name a zone, such as Europe/London", name)
	}
	if cached, ok := locations.Load(lower); ok {
		return cached.(*time.Location), nil
	}
	for _, data := range zoneSources() {
		if location, ok := data.load(lower); ok {
			locations.Store(lower, location)
			return location, nil
		}
	}
	err := fault("timezone", "there is no timezone %q; write an IANA name, such as America/New_York or UTC", name)
	err.Unknown = name
	return nil, err
}
