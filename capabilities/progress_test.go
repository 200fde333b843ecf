package capabilities

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/spec"
)

func TestProgressOfALargeBatchKeepsWhatMatters(t *testing.T) {
	progress := &spec.Progress{Invocations: []spec.Invocation{{Path: "d.all", Status: spec.StepRunning}}}
	for i := range 2000 {
		item := fmt.Sprintf("d.all/item_%d", i)
		progress.Invocations = append(progress.Invocations,
			spec.Invocation{Path: item, Status: spec.StepSucceeded}, spec.Invocation{Path: item + "/step_1", Status: spec.StepSucceeded})
	}
	failed := &progress.Invocations[len(progress.Invocations)-1]
	failed.Status, failed.LastFailure = spec.StepFailed, &spec.Failure{Problem: spec.Problemf(spec.ProviderFailed, "%s", strings.Repeat("x", 1e5))}

	w := Workshop{Bounds: HostBounds()}
	trimmed, omitted := w.trimProgress(progress)
	require.LessOrEqual(t, len(trimmed.Invocations), maxInvocations)
	assert.Equal(t, len(progress.Invocations)-len(trimmed.Invocations), omitted)
	assert.Less(t, len(marshal(trimmed)), w.Bounds.Bytes)
	var paths []string
	for _, invocation := range trimmed.Invocations {
		paths = append(paths, invocation.Path)
	}
	assert.Equal(t, []string{"d.all", "d.all/item_1999", "d.all/item_1999/step_1"}, slices.Concat(paths[:1], paths[len(paths)-2:]))
	assert.Len(t, failed.LastFailure.Problem.Detail, 1e5, "the runner's own value is not changed")
}

func TestStoredTextsAreNotImageCandidates(t *testing.T) {
	files := new(Workshop).storedFiles(gjson.Parse(`{"pages":[
		{"scan":{"url":"pipelex-storage://a/1.PNG"},"again":"pipelex-storage://a/1.PNG","pdf":{"url":"pipelex-storage://a/2.pdf"}},
		{"body":{"url":"pipelex-storage://a/3","size":9000,"mime_type":null,"preview":"Once"}}]}`))
	assert.JSONEq(t, `{"image_candidates":["pipelex-storage://a/1.PNG"],
		"stored_texts":[{"field":"$.pages[1].body.url","uri":"pipelex-storage://a/3","size":9000,"mime_type":null}]}`, string(marshal(files)))
	assert.JSONEq(t, `{}`, string(marshal(new(Workshop).storedFiles(gjson.Parse(`{"text":"see pipelex-storage://a"}`)))))
}
