package gitref

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	maxManifests     = 100
	maxManifestBytes = 256 << 10
)

// selectPackage returns the files of the package that the address names, by their paths within it.
func (g git) selectPackage(ctx context.Context, entries []entry) ([]entry, error) {
	folder, others, err := g.findFolder(ctx, entries)
	if err != nil {
		return nil, err
	}
	var selected []entry
	for _, file := range entries {
		if within, ok := strings.CutPrefix(file.path, folder); ok {
			file.path = within
			selected = append(selected, file)
		}
	}
	if len(selected) == 0 || folder == "" && len(others) > 0 && !slices.ContainsFunc(selected, isTopBundle) {
		next := "Check the package's name, or its folder in the repository."
		if len(others) > 0 {
			next = "Name one of: " + strings.Join(others, ", ") + "."
		}
		return nil, g.address.problem(spec.MethodNotFound, "No package answers to %s.", g.address).Next("%s", next)
	}
	return selected, nil
}

func isTopBundle(file entry) bool {
	return !strings.Contains(file.path, "/") && strings.EqualFold(path.Ext(file.path), ".mthds")
}

// findFolder returns the folder, with its final slash, of the manifest that answers to the
// address. If none does, the selector is the folder. It also returns the other packages' addresses.
func (g git) findFolder(ctx context.Context, entries []entry) (folder string, others []string, err error) {
	manifests := slices.DeleteFunc(slices.Clone(entries), func(file entry) bool {
		return path.Base(file.path) != "METHODS.toml" || file.isLink || file.size > maxManifestBytes || strings.Contains("/"+file.path, "/.")
	})
	if len(manifests) > maxManifests {
		return "", nil, g.explain(errTooLarge, "")
	}
	contents, err := g.read(ctx, manifests)
	if err != nil {
		return "", nil, err
	}
	var matches []string
	for i, file := range manifests {
		var manifest struct {
			Package struct{ Address, Name string }
		}
		if text, err := textfile.Decode(contents[i]); err != nil || toml.Unmarshal([]byte(text), &manifest) != nil {
			continue
		}
		if full := path.Join(manifest.Package.Address, manifest.Package.Name); strings.EqualFold(full, g.address.String()) {
			matches = append(matches, strings.TrimSuffix(file.path, "METHODS.toml"))
		} else if _, err := parseAddress(full); err == nil {
			others = append(others, full)
		}
	}
	switch len(matches) {
	case 0:
		return strings.TrimPrefix(g.address.selector+"/", "/"), others, nil
	case 1:
		return matches[0], nil, nil
	}
	return "", nil, g.address.problem("method.ambiguous", "Several packages answer to %s: those in %q.", g.address, matches).
		With("candidates", matches).Next("Clone the repository and give the folder that you mean.")
}
