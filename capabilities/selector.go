package capabilities

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/plural"
	"github.com/pipelain/pipelain-mcp/internal/score"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Selector names a method in one of four ways.
type Selector struct {
	MethodDir *string    `json:"method_dir,omitempty" doc:"The method's folder in the workspace. Give this, or one of files, method_ref and method_id."`
	Files     []FileItem `json:"files,omitempty" doc:"The method as loose files."`
	MethodRef *string    `json:"method_ref,omitempty" doc:"A published address: github.com/owner/repo[/selector][@tag]."`
	MethodID  *string    `json:"method_id,omitempty" doc:"A saved method: mt_x (newest published), mt_x@draft or mt_x@3."`
}

// A FileItem is one file of a method, given by its text or its path.
type FileItem struct {
	Content *string `json:"content,omitempty" doc:"The text of a .mthds file."`
	URI     *string `json:"uri,omitempty" doc:"A name for content."`
	Path    *string `json:"path,omitempty" doc:"A file in the workspace."`
}

func (s Selector) local() string {
	switch {
	case s.MethodDir != nil:
		return "method_dir"
	case len(s.Files) > 0:
		return "files"
	}
	return ""
}

func (s Selector) check() error {
	if err := cmp.Or(notBlank("method_dir", s.MethodDir), notBlank("method_ref", s.MethodRef), notBlank("method_id", s.MethodID)); err != nil {
		return err
	}
	switch local := s.local(); {
	case s.MethodDir != nil && len(s.Files) > 0:
		return exclusive("method_dir", "files")
	case s.MethodRef != nil && local != "":
		return exclusive("method_ref", local)
	case s.MethodID != nil && s.MethodRef != nil:
		return exclusive("method_id", "method_ref")
	case s.MethodID != nil && local != "":
		return exclusive("method_id", local)
	case local == "" && s.MethodRef == nil && s.MethodID == nil:
		return spec.InvalidArgument("files", "missing", "No method is named.").
			Next("Give method_dir, the method's folder; or else files, method_ref or method_id.")
	}
	return nil
}

// versionNamed words the version that a runner read as the id named it: a bare id names the latest, whatever its number.
func (s Selector) versionNamed(read spec.Version) spec.Version {
	if read > 0 && !strings.Contains(valueOf(s.MethodID), "@") {
		return spec.Latest
	}
	return read
}

// readMethod reads and scans the method's files. For an address or an id there is no Tree.
func (w *Workshop) readMethod(ctx context.Context, s Selector) (*bundle.Method, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	if s.local() == "" {
		remote := spec.Method{Ref: strings.TrimSpace(valueOf(s.MethodRef)), ID: strings.TrimSpace(valueOf(s.MethodID))}
		return &bundle.Method{Method: remote}, nil
	}
	items := make([]bundle.Item, len(s.Files))
	for i, file := range s.Files {
		items[i] = bundle.Item(file)
	}
	allInline := s.MethodDir == nil && !slices.ContainsFunc(items, func(item bundle.Item) bool { return item.Content == nil })
	if _, err := w.workspace(ctx); allInline && errors.Is(err, spec.ClientNotConfigured) {
		return new(bundle.Workspace).ReadFiles(items, spec.DefaultTreeLimits())
	}
	return inWorkspace(ctx, w, func(workspace *bundle.Workspace) (*bundle.Method, error) {
		if s.MethodDir != nil {
			return workspace.ReadDir("method_dir", *s.MethodDir, spec.DefaultTreeLimits())
		}
		return workspace.ReadFiles(items, spec.DefaultTreeLimits())
	})
}

// openMethod is readMethod, and then chooses the runner that would run the method.
func (w *Workshop) openMethod(ctx context.Context, s Selector) (*bundle.Method, spec.Runner, error) {
	method, err := w.readMethod(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	runner, err := w.choose(ctx, spec.Subject{MethodID: method.ID, Tree: method.Tree})
	return method, runner, err
}

// send returns the method for a request to the call's runner, noting the files that thereby leave the machine.
func (w *Workshop) send(method *bundle.Method) spec.Method {
	if w.runner == spec.Hosted {
		w.filesSent = method.Sent
	}
	return method.Method
}

// sendToRun is [Workshop.send] for a request that has no use for the method's test cases, which then stay here.
func (w *Workshop) sendToRun(method *bundle.Method) spec.Method {
	if w.runner != spec.Hosted || method.Tree == nil {
		return w.send(method)
	}
	lean := bundle.Method{Method: score.WithoutTests(method.Method)}
	for i, file := range method.Tree.Files() {
		if _, kept := lean.Tree.File(file.Path); kept && i < len(method.Sent) {
			lean.Sent = append(lean.Sent, method.Sent[i])
		}
	}
	return w.send(&lean)
}

// invalidMethod is the error of a tool that cannot go on with an invalid method.
func invalidMethod(findings []spec.Item) error {
	problem := spec.Problemf(spec.MethodInvalid, "The method has %s.", plural.Count(len(findings), "error")).Next("Correct them and try again.")
	problem.Errors = findings
	return problem
}
