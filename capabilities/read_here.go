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
		saved, err := listSaved(ctx, runner, method.ID, spec.Latest)
		if err != nil {
			return nil, err
		}
		tree, err := savedTree(ctx, runner, saved.files)
		if err != nil {
			return nil, err
		}
		method, version = spec.Method{Tree: tree}, saved.version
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
