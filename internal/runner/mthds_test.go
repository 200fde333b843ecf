package runner

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

func bundleOf(pipes string) spec.Method {
	return spec.Method{Tree: spec.NewTree(spec.NewFile("main.mthds", []byte("domain = \"demo\"\nmain_pipe = \"main\"\n"+pipes)))}
}

func llmPipe(code, input, output, prompt string) string {
	return fmt.Sprintf("[pipe.%s]\ntype = \"PipeLLM\"\ndescription = \"Ask\"\ninputs = { %s = \"Text\" }\noutput = %q\nprompt = %q\n", code, input, output, prompt)
}

// mthdsChain has a step for each prompt, which reads $text: "Ada", and then the last reply.
func mthdsChain(prompts ...string) spec.StartRequest {
	var steps, pipes strings.Builder
	for i, prompt := range prompts {
		fmt.Fprintf(&steps, "{ pipe = \"ask_%d\", result = \"text\" },", i)
		pipes.WriteString(llmPipe(fmt.Sprint("ask_", i), "text", "Text", prompt))
	}
	return spec.StartRequest{Inputs: []byte(`{"text":"Ada"}`), Method: bundleOf(`[pipe.main]
type = "PipeSequence"
description = "Ask in turn"
inputs = { text = "Text" }
output = "Text"
steps = [` + steps.String() + "]\n" + pipes.String())}
}

// mthdsBatch asks for output about each of the numbers below count.
func mthdsBatch(count int, output string) spec.StartRequest {
	return spec.StartRequest{Inputs: toJSON(scriptTask{Items: numbers(count, "%d")}), Method: bundleOf(`[concept.Score]
description = "A score"
[concept.Score.structure]
value = { type = "integer", description = "The score", required = true }
[pipe.main]
type = "PipeBatch"
description = "Ask about each"
inputs = { items = "Text[]" }
output = "` + output + `[]"
branch_pipe_code = "ask"
input_list_name = "items"
input_item_name = "item"
` + llmPipe("ask", "item", output, "item $item"))}
}

// mainStuff waits for a run to complete, and returns the texts at a path of its main output.
func (w *world) mainStuff(runID, path string) (texts []string) {
	w.t.Helper()
	for _, value := range gjson.GetBytes(w.completed(runID), path).Array() {
		texts = append(texts, value.String())
	}
	return texts
}

func TestMTHDSCheckingOpensNoStore(t *testing.T) {
	w := newWorld(t, testkit.Echo)
	described, err := w.PipeIO(t.Context(), mthdsChain("$text").Method, "")
	require.NoError(t, err)
	assert.Contains(t, described.Contracts, "demo.main")
	described, err = w.PipeIO(t.Context(), mthdsChain("$txet").Method, "")
	require.NoError(t, err)
	assert.NotEmpty(t, described.Errors)
	models, err := w.Models(t.Context(), spec.CategoryLLM)
	require.NoError(t, err)
	assert.NotEmpty(t, models.Presets)
	_, err = w.Start(t.Context(), mthdsBatch(defaultMaxCalls+1, "Text"))
	assert.ErrorIs(t, err, spec.RunCapReached)
	assert.NoDirExists(t, w.home)
}

func TestMTHDSBatchResumesInOrder(t *testing.T) {
	g := newGate(90)
	w := newWorld(t, g.reply)
	id := w.start(mthdsBatch(200, "Text"))
	w.awaitCalls(90 + window)
	w.kill()
	g.open()
	assert.Equal(t, numbers(200, "item %d"), w.mainStuff(id, "items.#.text"))
	assert.Equal(t, 200+window, w.calls())
	progress, err := w.Progress(t.Context(), id)
	require.NoError(t, err)
	assert.Equal(t, &spec.BatchProgress{Total: 200, Done: 200}, progress.Invocations[0].Batch)
}

func TestMTHDSEditedLastPromptMakesOneCall(t *testing.T) {
	w := newWorld(t, testkit.Echo)
	prompts := numbers(20, "%d $text")
	first := w.start(mthdsChain(prompts...))
	w.completed(first)
	prompts[19] = "edited $text"
	req := mthdsChain(prompts...)
	req.ReuseRunID = first
	assert.Contains(t, w.mainStuff(w.start(req), "text")[0], "edited 18 17 ")
	assert.Equal(t, 21, w.calls())
}

func TestMTHDSReuseRedoesOnlyTheItemThatDidNotFit(t *testing.T) {
	var mended atomic.Bool
	w := newWorld(t, func(_ context.Context, request testkit.ModelRequest) testkit.ModelReply {
		if strings.Contains(request.Raw, "item 2") && !mended.Load() {
			return testkit.ModelReply{Text: `{"value":"high"}`}
		}
		return testkit.ModelReply{Text: `{"value":7}`}
	})
	req := mthdsBatch(3, "Score")
	req.ReuseRunID = w.start(req)
	w.failure(req.ReuseRunID, spec.ModelOutputSchemaMismatch)
	steps, err := w.Steps(t.Context(), req.ReuseRunID, spec.StepQuery{Step: "demo.main/item_3"})
	require.NoError(t, err)
	assert.Len(t, steps[0].Calls, 3)

	before := w.calls()
	mended.Store(true)
	assert.Equal(t, []string{"7", "7", "7"}, w.mainStuff(w.start(req), "items.#.value"))
	assert.Equal(t, before+1, w.calls())
}

func TestMTHDSDryRunOfASavedMethodShowsItsPrompts(t *testing.T) {
	w := newWorld(t, testkit.Echo)
	req := mthdsChain("Greet $text")
	saved, err := w.CreateMethod(t.Context(), "greeter", req.Method.Tree)
	require.NoError(t, err)
	req.Method, req.DryRun = spec.Method{ID: saved.ID + "@draft"}, true
	id := w.start(req)
	w.completed(id)
	steps, err := w.Steps(t.Context(), id, spec.StepQuery{Step: "ask_0"})
	require.NoError(t, err)
	assert.Equal(t, "Greet Ada", steps[0].Calls[0].Prompt)
	assert.Zero(t, w.calls())

	page, err := w.ListRuns(t.Context(), spec.RunQuery{MethodID: saved.ID})
	require.NoError(t, err)
	assert.Equal(t, spec.Draft, page.Items[0].MethodVersion)
}
