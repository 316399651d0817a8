package timetable

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"
)

func TestEveryBuiltInZoneLoads(t *testing.T) {
	builtIn := newestZoneData()[0]
	if builtIn.version < "2026f" || len(builtIn.names) < 590 {
		t.Fatalf("the data is %q, with %d names", builtIn.version, len(builtIn.names))
	}
	for lower, entry := range builtIn.names {
		if location, ok := builtIn.load(lower); !ok || location.String() != entry.name {
			t.Errorf("%s loaded as %v", entry.name, location)
		}
	}
}

func TestTheNewerZoneDataIsUsed(t *testing.T) {
	builtIn := newestZoneData()[0]
	tokyo, err := fs.ReadFile(builtIn.files, "Asia/Tokyo")
	if err != nil {
		t.Fatal(err)
	}
	for header, want := range map[string]struct{ version, offset string }{
		"# version 2025c":       {builtIn.version, "-07:00"},
		"# version unknown":     {builtIn.version, "-07:00"},
		"# version 2099a-dirty": {"2099a", "+09:00"},
	} {
		// This host has Vancouver on Tokyo's clock, and no file for its old name.
		host := filepath.Join(t.TempDir(), "zoneinfo")
		if err := os.CopyFS(host, fstest.MapFS{
			"tzdata.zi":         {Data: []byte(header + "\nZ America/Vancouver 9 - JST\nL America/Vancouver Canada/Pacific\n")},
			"America/Vancouver": {Data: tokyo},
		}); err != nil {
			t.Fatal(err)
		}
		data := newestZoneData("", "/no/such/folder", host)[0]
		for _, name := range []string{"america/vancouver", "canada/pacific"} {
			location, ok := data.load(name)
			if !ok {
				t.Fatalf("%s: there is no %s", header, name)
			}
			offset := time.Date(2027, 1, 5, 9, 0, 0, 0, location).Format("-07:00")
			if data.version != want.version || offset != want.offset {
				t.Errorf("%s: %s is at %s by %s; want %v", header, name, offset, data.version, want)
			}
		}
	}
}
