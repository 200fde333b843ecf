package capabilities

import (
	"context"
	"errors"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/spec"
)

// CatalogEntry is what save, get and publish say of a saved method.
type CatalogEntry struct {
	MethodID string `json:"method_id"`
	Name     string `json:"name"`
	APIHost  string `json:"api_host"`
	// UpdatedAt is the draft's concurrency token.
	UpdatedAt     string `json:"updated_at"`
	LatestVersion *int   `json:"latest_version"`
	PublishState  string `json:"publish_state,omitempty"`
}

func entryOf(runner spec.Runner, method *spec.SavedMethod) CatalogEntry {
	entry := CatalogEntry{MethodID: method.ID, Name: method.Name, APIHost: runner.Identity().Host, UpdatedAt: method.UpdatedAt}
	if method.LatestVersion == 0 {
		entry.PublishState = "never_published"
		return entry
	}
	entry.LatestVersion = &method.LatestVersion
	switch published := valueOf(method.LatestPublished).TreeDigest; {
	case published == "" || method.DraftDigest == "":
	case published == method.DraftDigest:
		entry.PublishState = "draft_unchanged"
	default:
		entry.PublishState = "draft_ahead"
	}
	return entry
}

// LinkFile says what became of a folder's link.
type LinkFile struct {
	Path    string `json:"path"`
	Written bool   `json:"written"`
	Reason  string `json:"reason,omitempty"`
}

func linkTo(runner spec.Runner, method *spec.SavedMethod) bundle.Link {
	return bundle.Link{Host: runner.Identity().Host, MethodID: method.ID, Name: method.Name, Token: method.UpdatedAt}
}

func inCatalog(link *bundle.Link, runner spec.Runner) bool {
	return strings.EqualFold(link.Host, runner.Identity().Host)
}

// parseID reads a method_id argument.
func parseID(id string) (bare string, version spec.Version, err error) {
	if err := notBlank("method_id", &id); err != nil {
		return "", 0, err
	}
	if bare, version, err = spec.ParseMethodID(strings.TrimSpace(id)); err != nil {
		problem := spec.AsProblem(err)
		return "", 0, spec.InvalidArgument("method_id", "not_a_catalog_id", "%s", problem.Detail).Next("Give an id such as mt_x, from mthds_list_methods.")
	}
	return bare, version, nil
}

// draftID reads a method_id argument that must name a draft, and returns the bare id.
func draftID(id string) (string, error) {
	bare, version, err := parseID(id)
	if version > 0 {
		return "", spec.InvalidArgument("method_id", "version_suffix", "A published version never changes; only the draft does.").Next("Give %s.", bare)
	}
	return bare, err
}

// A listing is a draft or a version whose files are not yet fetched.
type listing struct {
	// method holds the files of the draft.
	method  *spec.SavedMethod
	version spec.Version
	files   []spec.MethodFile
}

// listSaved lists what a catalog id names. A bare id stands for ifBare: spec.Draft or spec.Latest.
func listSaved(ctx context.Context, catalog spec.Catalog, id string, ifBare spec.Version) (*listing, error) {
	bare, version, err := spec.ParseMethodID(id)
	if err != nil {
		return nil, err
	}
	method, err := catalog.GetMethod(ctx, bare)
	if err != nil {
		return nil, err
	}
	if version == spec.Latest {
		version = ifBare
	}
	if version == spec.Latest {
		if version = spec.Version(method.LatestVersion); version == 0 {
			return nil, spec.Problemf(spec.CatalogNotPublished, "%s has no published version.", bare).Next("Name its draft: %s@draft.", bare)
		}
	}
	saved := &listing{method, version, method.Files}
	if version != spec.Draft {
		published, err := catalog.GetVersion(ctx, bare, int(version))
		if err != nil {
			return nil, err
		}
		saved.files = published.Files
	}
	return saved, checkListed(saved.files)
}

// checkListed holds a catalog's files to the rules of a folder, before any is fetched or written.
func checkListed(files []spec.MethodFile) error {
	var paths spec.PathSet
	var total int64
	limits := spec.DefaultTreeLimits()
	for i, file := range files {
		total += max(file.Size, 0)
		err := errors.Join(paths.Add(file.Path), limits.CheckFile(file.Path, file.Size), limits.CheckTotal(i+1, total))
		if fault, ok := errors.AsType[*spec.TreeError](err); ok {
			return unusableSaved(file.Path, fault.Reason, fault.Detail)
		}
		if strings.Contains("/"+file.Path, "/.") {
			return unusableSaved(file.Path, "excluded_name", "The path "+quote(file.Path)+" has a dot-named part.")
		}
	}
	return nil
}

func unusableSaved(file, reason, detail string) error {
	return spec.Problemf(spec.MethodPackageInvalid, "The saved method cannot be used. %s", detail).
		With("reason", reason).At(spec.Location{File: file}).Next("Ask its author to save it again from a folder.")
}

// savedTree fetches listed files, several at a time. The catalog checks each against its hash.
func savedTree(ctx context.Context, catalog spec.Catalog, listed []spec.MethodFile) (*spec.Tree, error) {
	const atATime = 8
	files := make([]spec.File, len(listed))
	group, ctx := errgroup.WithContext(ctx)
	for worker := range min(atATime, len(listed)) {
		group.Go(func() error {
			return guard(func() error {
				for i := worker; i < len(listed); i += atATime {
					data, err := catalog.ReadMethodFile(ctx, listed[i])
					if err != nil {
						return err
					}
					files[i] = spec.File{Path: listed[i].Path, Data: data, SHA256: listed[i].SHA256}
				}
				return nil
			})
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return spec.NewTree(files...), nil
}
