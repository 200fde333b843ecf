//go:build peers

package router

import (
	"bytes"
	"image"
	"image/png"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
	"github.com/pipelain/pipelain-mcp/spec/contract"
)

const imageMethod = `domain = "demo"
main_pipe = "kind"
[pipe.kind]
type = "PipeCompose"
description = "Say what kind of picture it is"
inputs = { who = "Image" }
output = "Text"
template = "{{ who.mime_type }}"
`

func TestPeerReferenceServer(t *testing.T) {
	reference := testkit.Reference(t, testkit.ReferenceOptions{APIKey: "test-key"})
	r := open(t, "PIPELEX_BASE_URL="+reference.URL, "PIPELEX_API_KEY=test-key")
	server := choose(t, r, spec.Subject{})
	contract.Run(t, server, contract.Catalog)

	t.Run("an uploaded file reaches the run", func(t *testing.T) {
		var picture bytes.Buffer
		require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
		stored := must(server.Upload(t.Context(), spec.Upload{Filename: "a.png", ContentType: "image/png", Data: picture.Bytes()}))
		tree := spec.NewTree(spec.NewFile("a.mthds", []byte(imageMethod)))
		run := ended(t, r, start(t, r, spec.StartRequest{Method: spec.Method{Tree: tree}, Inputs: inputs(stored.URI)}))
		require.Equal(t, spec.Completed, run.Status, run.Error)
		assert.JSONEq(t, `{"text":"image/png"}`, string(must(server.Results(t.Context(), run.ID)).MainStuff))
	})

	t.Run("every error of the conformance cases has a line", func(t *testing.T) {
		findings := 0
		for _, dir := range must(filepath.Glob(filepath.Join(testkit.ReferenceCorpus(t), "*invalid*"))) {
			tree := must(bundle.ReadTree("method_dir", must(confine.Open(dir)), spec.DefaultTreeLimits()))
			verdict, err := server.Validate(t.Context(), spec.Method{Tree: tree})
			require.NoError(t, err, dir)
			for _, item := range verdict.Errors {
				findings++
				assert.Positive(t, placeOf(&item).Line, "%s: %s", filepath.Base(dir), item.Code)
			}
		}
		t.Log(findings, "errors")
		assert.NotZero(t, findings)
	})
}
