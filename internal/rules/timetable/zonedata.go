package timetable

import (
	"archive/zip"
	_ "embed"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // For Go jobs that load a zone themselves, in a container that has none.
)

// builtInArchive is made by `make zones`.
//
//go:embed zoneinfo.zip
var builtInArchive string

// zoneData is one release of the IANA time zone database.
type zoneData struct {
	version string
	files   fs.FS
	// names maps the name of each zone and link, in lower case, to its entry.
	names map[string]zoneEntry
}

// zoneEntry is a name as IANA spells it, and the file that has its rules. A link
// is read from its target, since some systems install no files for old names.
type zoneEntry struct{ name, file string }

// zoneSources is the data to try for a name, the newest first.
var zoneSources = sync.OnceValue(func() []zoneData {
	return newestZoneData(os.Getenv("ZONEINFO"), os.Getenv("TZDIR"), "/usr/share/zoneinfo")
})

// ZoneDataVersion returns the release of the time zone database that schedules
// follow, such as "2026f": the newer of the built-in one and the host's.
func ZoneDataVersion() string { return zoneSources()[0].version }

// newestZoneData returns the built-in data, after that of any folder with newer data.
func newestZoneData(folders ...string) []zoneData {
	archive, err := zip.NewReader(strings.NewReader(builtInArchive), int64(len(builtInArchive)))
	if err != nil {
		panic("the built-in time zone data is damaged: " + err.Error())
	}
	sources := []zoneData{readZoneData(archive)}
	for _, folder := range folders {
		if host := readZoneData(os.DirFS(folder)); host.version > sources[0].version {
			sources = append([]zoneData{host}, sources...)
		}
	}
	return sources
}

var zoneDataVersion = regexp.MustCompile(`\A# version (\d{4}[a-z]+)`)

// readZoneData reads the index of a zoneinfo folder. Data that does not say how
// old it is has no version, and so is never the newer.
func readZoneData(files fs.FS) zoneData {
	index, _ := fs.ReadFile(files, "tzdata.zi")
	version := zoneDataVersion.FindSubmatch(index)
	if version == nil {
		return zoneData{}
	}
	data := zoneData{version: string(version[1]), files: files, names: map[string]zoneEntry{}}
	for line := range strings.Lines(string(index)) {
		if line[0] != 'Z' && line[0] != 'L' {
			continue
		}
		if words := strings.Fields(line); len(words) >= 3 {
			entry := zoneEntry{name: words[1], file: words[1]}
			if line[0] == 'L' {
				entry.name = words[2]
			}
			data.names[strings.ToLower(entry.name)] = entry
		}
	}
	return data
}

func (d zoneData) load(lowerName string) (*time.Location, bool) {
	entry, listed := d.names[lowerName]
	if !listed {
		return nil, false
	}
	rules, err := fs.ReadFile(d.files, entry.file)
	if err != nil {
		return nil, false
	}
	location, err := time.LoadLocationFromTZData(entry.name, rules)
	return location, err == nil
}
