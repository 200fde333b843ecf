package capabilities

import (
	"context"

	"github.com/pipelain/pipelain-mcp/spec"
)

// readHere checks a method on this machine, whichever runner would run it, for a
// verdict that can describe it. A server's saved method is fetched first.
func (w *Workshop) readHere(ctx context.Context, runner spec.Runner, method spec.Method) (*spec.Verdict, error) {
	var version spec.Version
	if runner.Identity().Name != spec.Local && method.Tree == nil && method.ID != "" {
		tree, resolved, err := savedTree(ctx, runner, method.ID)
		if err != nil {
			return nil, err
		}
		method, version = spec.Method{Tree: tree}, resolved
	}
	local, err := w.Router.Choose(ctx, spec.Subject{LinkHost: string(spec.Local)})
	if err != nil {
		return nil, err
	}
	verdict, err := local.Validate(ctx, method)
	if err == nil && version != 0 {
		verdict.MethodVersion = version
	}
	return verdict, err
}

// savedTree fetches the files of the draft or version that a catalog id names.
func savedTree(ctx context.Context, catalog spec.Catalog, id string) (*spec.Tree, spec.Version, error) {
	bare, version, err := spec.ParseMethodID(id)
	if err != nil {
		return nil, 0, err
	}
	saved, err := catalog.GetMethod(ctx, bare)
	if err != nil {
		return nil, 0, err
	}
	listed := saved.Files
	if version == spec.Latest {
		if version = spec.Version(saved.LatestVersion); version == 0 {
			return nil, 0, spec.Problemf(spec.CatalogNotPublished, "%s has no published version.", bare).Next("Name its draft: %s@draft.", bare)
		}
	}
	if version != spec.Draft {
		published, err := catalog.GetVersion(ctx, bare, int(version))
		if err != nil {
			return nil, 0, err
		}
		listed = published.Files
	}
	files := make([]spec.File, len(listed))
	for i, file := range listed {
		data, err := catalog.ReadMethodFile(ctx, file)
		if err != nil {
			return nil, 0, err
		}
		files[i] = spec.NewFile(file.Path, data)
	}
	return spec.NewTree(files...), version, nil
}
