package runner

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/runner/spill"
	"github.com/pipelain/pipelain-mcp/spec"
)

func TestLargeTextsStayOutOfTheDatabaseAndComeBackWhole(t *testing.T) {
	g := newGate(1)
	w := newWorld(t, g.reply)
	req := mthdsChain("{{ text.text * 100000 }}", "<$text")
	want := "<" + strings.Repeat("Ada", 100_000)
	id := w.start(req)
	w.awaitCalls(2)
	w.kill()
	g.open()
	assert.Equal(t, want, w.mainStuff(id, "text")[0], "the output, after a recovery")
	database, err := os.Stat(w.dir(id).Database())
	require.NoError(t, err)
	assert.Less(t, database.Size(), int64(spill.Large))

	results, err := w.Results(t.Context(), id, spec.ArtifactWorkingMemory)
	require.NoError(t, err)
	assert.Nil(t, results.MainStuff)
	assert.Equal(t, `{"text":"`+want+`"}`, string(results.WorkingMemory.Root["text"].Content), "the output in working memory")

	steps, err := w.Steps(t.Context(), id, spec.StepQuery{Pick: func(outline []spec.Step) map[string]bool {
		return map[string]bool{outline[2].Path: true}
	}})
	require.NoError(t, err)
	assert.Empty(t, steps[1].Calls[0].Prompt)
	assert.NotEmpty(t, steps[1].Calls[0].Usage.Model)
	assert.Equal(t, want, steps[2].Calls[0].Prompt, "the prompt of the step that was picked")

	before := w.calls()
	req.ReuseRunID = id
	assert.Equal(t, want, w.mainStuff(w.start(req), "text")[0], "the output, from reused replies")
	assert.Equal(t, before, w.calls())
}
