package capabilities

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/spec"
)

// withInputFolder makes the files in a folder pipeline's input/ its input "files", unless that is given.
func (w *Workshop) withInputFolder(ctx context.Context, runner spec.Runner, method *bundle.Method, inputs json.RawMessage) (json.RawMessage, error) {
	if method.Folder == "" || bundle.PipelineFile(method.Folder) == "" || gjson.GetBytes(inputs, "files").Exists() {
		return inputs, nil
	}
	names, err := inWorkspace(ctx, w, func(workspace *bundle.Workspace) ([]string, error) {
		return workspace.ListInputFolder("inputs", method.Folder)
	})
	if err != nil || len(names) == 0 {
		return inputs, err
	}
	sources := make([]fileSource, len(names))
	for i, name := range names {
		sources[i] = fileSource{text: filepath.Join(method.Folder, "input", filepath.FromSlash(name)), input: "files"}
	}
	uris, _, err := (&preparer{Workshop: w, target: runner}).upload(ctx, sources)
	if err != nil {
		return nil, err
	}
	files := make([]map[string]string, len(names))
	for i, name := range names {
		files[i] = map[string]string{"url": uris[i], "filename": name}
	}
	return sjson.SetBytes(inputs, "files", files)
}

// shareInputFolder is [Workshop.withInputFolder] for the items of one run.
func (w *Workshop) shareInputFolder(ctx context.Context, runner spec.Runner, method *bundle.Method, req *spec.EachRequest) (err error) {
	lacksFiles := func(item spec.EachItem) bool {
		return item.Inputs != nil && !gjson.GetBytes(item.Inputs, "files").Exists()
	}
	if slices.ContainsFunc(req.Items, lacksFiles) {
		req.Inputs, err = w.withInputFolder(ctx, runner, method, req.Inputs)
	}
	return err
}
