package plugins

import (
	"hash/maphash"
	"io"
	"maps"
	"os"
	"slices"
)

// Loaded remembers what [Load] loaded. The zero value is no plugins.
type Loaded struct {
	paths []string
	// contents has the fingerprint of each file as it was loaded.
	contents map[string]uint64
	files    []*os.File
}

// Change is a plugin file that a restart would load differently.
type Change struct {
	Path string
	// How is "changed", "added" or "removed".
	How string
}

// Changes compares the loaded plugins with the files that their paths name now. It
// goes by content, so a deployment that copies the same build again is no change.
func (l Loaded) Changes() []Change {
	var changes []Change
	for _, file := range slices.Sorted(maps.Keys(l.contents)) {
		if _, err := os.Stat(file); err != nil {
			changes = append(changes, Change{file, "removed"})
		} else if fingerprint(file) != l.contents[file] {
			changes = append(changes, Change{file, "changed"})
		}
	}
	known := slices.Collect(maps.Values(l.contents))
	for _, path := range l.paths {
		files, _ := filesIn(path, ".so") // A file, or a folder that has gone, has no new ones.
		for _, file := range files {
			if _, loaded := l.contents[file]; !loaded && !slices.Contains(known, fingerprint(file)) {
				changes = append(changes, Change{file, "added"})
			}
		}
	}
	return changes
}

var fingerprintSeed = maphash.MakeSeed()

// fingerprint is zero for what cannot be read.
func fingerprint(file string) uint64 {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return 0
	}
	f, err := os.Open(file)
	if err != nil {
		return 0
	}
	defer f.Close()
	var hash maphash.Hash
	hash.SetSeed(fingerprintSeed)
	if _, err := io.Copy(&hash, f); err != nil {
		return 0
	}
	return hash.Sum64()
}
