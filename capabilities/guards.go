package capabilities

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/trust"
	"github.com/pipelain/pipelain-mcp/spec"
)

// inWorkspace runs read, which must change nothing. If that is refused only for
// paths outside the workspace, it asks the person, and on a yes runs it again.
func inWorkspace[T any](ctx context.Context, w *Workshop, read func(*bundle.Workspace) (T, error)) (T, error) {
	var allowed []string
	for {
		workspace, err := w.workspace(ctx)
		if err != nil {
			return *new(T), err
		}
		value, refusal := read(workspace)
		paths := outsidePaths(refusal)
		if len(paths) == 0 || slices.Contains(allowed, paths[0]) {
			return value, refusal
		}
		question := fmt.Sprintf("Let pipelain-mcp read outside the workspace %q? What it reads may be sent to a model or a runner.\n%s",
			workspace.Root(), quotedLines(paths))
		if err := w.ask(ctx, question, refusal); err != nil {
			return *new(T), err
		}
		w.opened, allowed = workspace.Allow(paths...), append(allowed, paths...)
	}
}

// outsidePaths returns the real paths that err refuses for being outside the
// workspace, or none if it has any other cause: a yes would not help then.
func outsidePaths(err error) []string {
	problem, ok := errors.AsType[*spec.Problem](err)
	if !ok {
		return nil
	}
	faults := problem.Errors
	if len(faults) == 0 {
		faults = []spec.Item{problem.Item()}
	}
	var paths []string
	for _, fault := range faults {
		path, outside := bundle.Outside(&spec.Problem{Code: fault.Code, Params: fault.Params})
		if !outside {
			return nil
		}
		paths = append(paths, path)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// withTrust runs start. If that is refused for the method's code, it asks the
// person, and on a yes records their trust and runs it again.
func withTrust[T any](ctx context.Context, w *Workshop, method *bundle.Method, start func() (T, error)) (T, error) {
	value, refusal := start()
	if !errors.Is(refusal, spec.SecurityCodeUntrusted) || w.runner != spec.Local {
		return value, refusal
	}
	// The digest ties the answer to this code, should it change while the person reads.
	code := spec.AsProblem(refusal).Params
	grant := trust.Grant{Kind: trust.Code, ID: code.Text("digest"), Path: cmp.Or(method.Dir, method.Ref, method.ID, "files given inline")}
	var names []string
	if json.Unmarshal(code["files"], &names) != nil || grant.ID == "" {
		return value, refusal
	}
	question := fmt.Sprintf("Let the method in %q run its code on this machine, with your rights, until that code changes?\n%s\n(%s)",
		grant.Path, quotedLines(names), grant.ID)
	if err := w.ask(ctx, question, refusal); err != nil {
		return value, err
	}
	if err := trust.In(w.Env).Add(grant); err != nil {
		return value, err
	}
	return start()
}

// ask returns nil if the person says yes to question, and otherwise the refusal that it would have lifted.
func (w *Workshop) ask(ctx context.Context, question string, refusal error) error {
	switch answer, err := w.Host.Ask(ctx, question); {
	case err != nil || answer == Yes:
		return err
	case answer == No:
		declined := *spec.AsProblem(refusal)
		return declined.Next("The user was asked and said no. Do not try another way; ask them what they want instead.")
	}
	return refusal
}

// quotedLines lists names so that none can pass for a part of the question.
func quotedLines(names []string) string {
	lines := make([]string, len(names))
	for i, name := range names {
		lines[i] = fmt.Sprintf("  %q", name)
	}
	return strings.Join(lines, "\n")
}
