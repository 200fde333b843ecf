package capabilities

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/page"
	"github.com/pipelain/pipelain-mcp/spec"
)

// maxPageBytes bounds the reading of a page that is about to be replaced.
const maxPageBytes = 256 << 20

// A GraphPage says what became of a method's flowchart.
type GraphPage struct {
	Path string `json:"path"`
	// Written reports that the page at Path is up to date, whether or not this call had to touch it.
	Written bool          `json:"written"`
	Error   *spec.Problem `json:"error,omitempty"`
}

// graphPage brings the flowchart beside a method on disk up to date. The verdict is
// nil if the runner gave none. A failure here is reported, and leaves the verdict alone.
func (w *Workshop) graphPage(ctx context.Context, method *bundle.Method, verdict *spec.Verdict) *GraphPage {
	if method.Dir == "" {
		return nil
	}
	path := filepath.Join(method.Dir, bundle.FlowchartName)
	result := &GraphPage{Path: path}
	if rel, ok := confine.Below(w.opened.Root(), path); ok {
		result.Path = filepath.ToSlash(rel)
	}
	verdict, err := w.describable(ctx, method.Method, verdict)
	if err == nil {
		err = w.writeFlowchart(method.Dir, result.Path, page.Flowchart(verdict.Describe(), verdict))
	}
	if result.Written = err == nil; err != nil {
		result.Error = spec.AsProblem(err)
	}
	return result
}

// describable returns a verdict that can describe the method: the given one, if need be with the analyzer's help.
func (w *Workshop) describable(ctx context.Context, method spec.Method, verdict *spec.Verdict) (*spec.Verdict, error) {
	if verdict != nil && verdict.Describe != nil {
		return verdict, nil
	}
	local, err := w.Analyzer.Check(ctx, method)
	if err != nil {
		return nil, err
	}
	if verdict == nil {
		verdict = local
	}
	described := *verdict
	described.Describe = local.Describe
	return &described, nil
}

func (w *Workshop) writeFlowchart(methodDir, shownPath string, flowchart []byte) error {
	dir, err := w.opened.Folder("graph_page", methodDir)
	if err != nil {
		return err
	}
	root, err := dir.Root()
	if err != nil {
		return err
	}
	defer root.Close()
	if info, err := root.Lstat(bundle.FlowchartName); !errors.Is(err, fs.ErrNotExist) {
		var present []byte
		if err == nil && info.Mode().IsRegular() {
			present, _ = confine.Read(root, bundle.FlowchartName, maxPageBytes) // what cannot be read is not known to be ours
		}
		if bytes.Equal(present, flowchart) {
			return nil
		}
		if !bundle.IsFlowchart(present) {
			return spec.Problemf(spec.ClientTargetExists, "%s is not a generated flowchart, so it was left alone.", shownPath).
				With("path", shownPath).At(spec.Location{Field: "graph_page"}).Next("Rename it, or set graph_page to false.")
		}
	}
	if err := confine.Write(root, bundle.FlowchartName, bytes.NewReader(flowchart), confine.WriteOptions{NoSync: true}); err != nil {
		return spec.Problemf(spec.ClientWriteFailed, "%s could not be written: %v.", shownPath, err).
			With("path", shownPath).Next("Make the folder writable, or set graph_page to false.")
	}
	return nil
}
