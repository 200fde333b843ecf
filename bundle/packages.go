package bundle

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	packagesFolder   = ".mthds/methods"
	maxManifestBytes = 256 << 10
)

// A manifest is as much of METHODS.toml as reading a folder needs.
type manifest struct {
	Package struct {
		Address string   `toml:"address"`
		Name    string   `toml:"name"`
		Exclude []string `toml:"exclude"`
	} `toml:"package"`
}

func parseManifest(data []byte) (manifest, error) {
	var parsed manifest
	text, err := textfile.Decode(data)
	if err == nil {
		err = toml.Unmarshal([]byte(text), &parsed)
	}
	return parsed, err
}

// manifestFault words and places an error of [parseManifest].
func manifestFault(data []byte, err error) (detail string, line int) {
	detail = strings.TrimPrefix(err.Error(), "toml: ")
	if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := decodeErr.Position()
		return textfile.NameCharacter(detail, string(text(data)), line, column), line
	}
	return detail, 0
}

// dependencies reads the packages that tree refers to and that are on this
// machine: beside the method at dir, above it in the workspace, or in the
// user's home. The nearest wins. One that is missing is the checker's to report.
func (w *Workspace) dependencies(argument, dir string, tree *spec.Tree, limits spec.TreeLimits) (map[string]*spec.Tree, error) {
	wanted := referredAddresses(tree)
	if len(wanted) == 0 {
		return nil, nil
	}
	var found map[string]*spec.Tree
	for _, folder := range w.installedPackages(dir) {
		data, err := folder.ReadFile(manifestName, maxManifestBytes)
		if err != nil {
			continue
		}
		declared, err := parseManifest(data)
		if err != nil {
			continue
		}
		address := declared.Package.Address + "/" + cmp.Or(declared.Package.Name, filepath.Base(folder.Path()))
		i := slices.IndexFunc(wanted, func(want string) bool {
			return strings.EqualFold(want, address) || declared.Package.Name == "" && strings.EqualFold(want, declared.Package.Address)
		})
		if i < 0 {
			continue
		}
		if found == nil {
			found = map[string]*spec.Tree{}
		}
		if found[wanted[i]], err = w.readGuarded(argument, filepath.ToSlash(folder.Path()), folder, limits, false); err != nil {
			return nil, err
		}
		wanted = slices.Delete(wanted, i, i+1)
	}
	return found, nil
}

// installedPackages returns the folders of the packages in reach of dir, nearest first.
func (w *Workspace) installedPackages(dir string) []confine.Dir {
	var folders []confine.Dir
	collect := func(parent string, open func(string) (confine.Dir, error)) {
		all, err := open(filepath.Join(parent, packagesFolder))
		if err != nil {
			return
		}
		entries, _ := os.ReadDir(all.Path())
		for _, entry := range entries {
			if folder, err := open(filepath.Join(all.Path(), entry.Name())); err == nil && !hidden(entry.Name()) {
				folders = append(folders, folder)
			}
		}
	}
	inWorkspace := func(path string) (confine.Dir, error) { return w.Folder("", path) }
	for parent := dir; parent != filepath.Dir(parent); parent = filepath.Dir(parent) {
		collect(parent, inWorkspace)
	}
	if !within(w.Root(), dir) {
		collect(w.Root(), inWorkspace)
	}
	if home, err := w.env.UserHome(); err == nil {
		collect(home, confine.Open)
	}
	return folders
}

// referredAddresses finds each "address->" in the bundles, and returns the addresses without their tags.
func referredAddresses(tree *spec.Tree) []string {
	var addresses []string
	for _, file := range tree.Files() {
		if !isBundle(file.Path) || bytes.IndexByte(file.Data, '>') < 0 {
			continue
		}
		for rest := text(file.Data); ; {
			before, after, found := bytes.Cut(rest, []byte("->"))
			if !found {
				break
			}
			rest = after
			address, _, _ := strings.Cut(string(before[bytes.LastIndexAny(before, "\"' \t\n")+1:]), "@")
			if strings.Contains(address, "/") {
				addresses = append(addresses, address)
			}
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}
