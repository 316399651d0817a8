package plugins

import (
	"debug/buildinfo"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
)

const (
	buildIt   = `build it with "workflowd plugin build DIR -o FILE.so"`
	rebuildIt = `rebuild it with this binary's "workflowd plugin build"`
)

// candidate is a file that is to be loaded.
type candidate struct {
	// path is the file as the user named it, and source is that or a copy of it.
	path, source string
	binary
}

// inspect fills in how each candidate was built, and reports every one that cannot
// load, as far as that shows without running it.
func inspect(host binary, candidates []candidate) error {
	var faults []error
	for i, c := range candidates {
		built, err := readPlugin(c.source)
		if err == nil {
			err = compare(host, built)
		}
		if candidates[i].binary = built; err != nil {
			faults = append(faults, blame(c.path, err))
		}
	}
	return errors.Join(faults...)
}

func readPlugin(path string) (binary, error) {
	// Opening a pipe would block.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return binary{}, errors.New("it is not a file; name a .so file, or " + buildIt)
	}
	f, err := os.Open(path)
	if err != nil {
		return binary{}, fmt.Errorf("%w; name a .so file that this user can read", errors.Unwrap(err))
	}
	defer f.Close()
	info, err := buildinfo.Read(f)
	switch {
	case err != nil && isCutShort(f):
		return binary{}, errors.New("the file is truncated or damaged; copy it again, or " + rebuildIt)
	case err != nil:
		return binary{}, errors.New("it is not a Go plugin; " + buildIt)
	}
	built := binary{info}
	if mode := built.setting("-buildmode"); mode != "plugin" {
		return binary{}, fmt.Errorf("it is not a Go plugin, but a program or library (-buildmode=%s); %s", mode, buildIt)
	}
	return built, nil
}

// isCutShort reports whether f is empty, or starts as an ELF file but is not a
// whole one. The table of sections comes last, so any cut shows.
func isCutShort(f io.ReaderAt) bool {
	start := make([]byte, len(elf.ELFMAG))
	n, _ := f.ReadAt(start, 0)
	_, err := elf.NewFile(f)
	return err != nil && string(start[:n]) == elf.ELFMAG[:n]
}

func compare(host, plugin binary) error {
	if plugin.platform() != host.platform() {
		return fmt.Errorf("it was built for %s, and workflowd for %s; %s", plugin.platform(), host.platform(), rebuildIt)
	}
	if plugin.GoVersion != host.GoVersion {
		return fmt.Errorf("it was built with %s, and workflowd with %s; %s", plugin.GoVersion, host.GoVersion, rebuildIt)
	}
	with := map[bool]string{true: "with", false: "without"}
	for _, flag := range sharedSwitches {
		if plugin.has(flag) != host.has(flag) {
			return fmt.Errorf("it was built %s %s, and workflowd %s; %s", with[plugin.has(flag)], flag, with[host.has(flag)], rebuildIt)
		}
	}
	return nil
}
