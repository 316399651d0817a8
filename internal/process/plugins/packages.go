package plugins

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// listedFields are those of listedPackage, for go list -json.
const listedFields = "ImportPath,Name,Dir,Module,Error,GoFiles,CgoFiles,CFiles,CXXFiles,HFiles,SFiles,EmbedFiles"

// listedPackage is what go list says of a package.
type listedPackage struct {
	ImportPath, Name, Dir string
	// Module is nil for the standard library, and for a package that was not found.
	Module *listedModule
	Error  *struct{ Pos, Err string }

	GoFiles, CgoFiles, CFiles, CXXFiles, HFiles, SFiles, EmbedFiles []string
}

type listedModule struct {
	Path, Version string
	Replace       *listedModule
}

// parsePackages reads the output of go list -e -deps, which ends with the package
// that was asked for, and reports the packages that cannot be built.
func parsePackages(listing []byte) ([]listedPackage, error) {
	var packages []listedPackage
	var faults []error
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		var p listedPackage
		if err := decoder.Decode(&p); err != nil {
			return nil, err
		}
		packages, faults = append(packages, p), append(faults, p.fault())
	}
	return packages, errors.Join(faults...)
}

func (p listedPackage) fault() error {
	if p.Error == nil {
		return nil
	}
	cause := p.Error.Err
	if p.Dir == "" && within(p.ImportPath, apiModule) {
		cause = fmt.Sprintf("a plugin cannot import %s, only job, listener and registry; "+
			"put \"//go:build !%s\" at the top of a file that is not for the plugin", p.ImportPath, pluginTag)
	}
	if strings.HasPrefix(cause, "ambiguous import") && !strings.Contains(p.ImportPath, ".") {
		cause += "\nthe standard library has that name; change the module line of go.mod"
	}
	if p.Error.Pos == "" {
		return errors.New(cause)
	}
	return fmt.Errorf("%s: %s", p.Error.Pos, cause)
}

// pluginPath names a plugin after its folder and files. Go would name it after
// its import path, and load only one plugin of that name.
func (p listedPackage) pluginPath() (string, error) {
	sum := sha256.New()
	for _, name := range slices.Concat(p.GoFiles, p.CgoFiles, p.CFiles, p.CXXFiles, p.HFiles, p.SFiles, p.EmbedFiles) {
		file := filepath.Join(p.Dir, name)
		content, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(sum, "%q %x\n", file, sha256.Sum256(content))
	}
	return fmt.Sprintf("plugin/%x", sum.Sum(nil)[:8]), nil
}

// recordedDir returns the folder to record for the package's files, if not its
// own: the host's for a module that they share, and for another downloaded one a
// name that is the same for every user, so that their plugins can share it.
func (p listedPackage) recordedDir(host binary) (string, bool) {
	m := p.Module
	if m == nil {
		return "", false
	}
	below := p.ImportPath[len(m.Path):]
	if dir, shared := hostDir(host, m.Path); shared {
		return dir + below, true
	}
	return m.Path + "@" + m.Version + below, m.Version != "" && m.Replace == nil
}
