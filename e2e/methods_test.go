package e2e

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

const greetMethod = `domain = "demo"
main_pipe = "greet"

[pipe.greet]
type = "PipeCompose"
description = "Greet someone"
inputs = { who = "Text" }
output = "Text"
template = "Hello $who"
`

const chainMethod = `domain = "demo"
main_pipe = "main"

[pipe.main]
type = "PipeSequence"
description = "Draft, then polish"
inputs = { topic = "Text" }
output = "Text"
steps = [{ pipe = "draft", result = "poem" }, { pipe = "polish", result = "final" }]

[pipe.draft]
type = "PipeLLM"
description = "Draft"
inputs = { topic = "Text" }
output = "Text"
prompt = "Draft $topic"

[pipe.polish]
type = "PipeLLM"
description = "Polish"
inputs = { poem = "Text" }
output = "Text"
prompt = "Polish $poem"
`

const peopleMethod = `domain = "demo"
main_pipe = "label_all"

[concept.Person]
description = "A person"

[concept.Person.structure]
name = { type = "text", description = "Name", required = true }
balance = { type = "number", description = "Balance", required = true }

[pipe.label_all]
type = "PipeBatch"
description = "Label everyone"
inputs = { people = "Person[]" }
output = "Text[]"
branch_pipe_code = "label"
input_list_name = "people"
input_item_name = "person"

[pipe.label]
type = "PipeCompose"
description = "Label one"
inputs = { person = "Person" }
output = "Text"
template = "{{ person.name }}={{ person.balance }}"
`

const documentsMethod = `domain = "demo"
main_pipe = "count"

[pipe.count]
type = "PipeCompose"
description = "Count documents"
inputs = { documents = "Document[]" }
output = "Text"
template = "{{ documents | length }} documents"
`

const smallPDF = "%PDF-1.4\n1 0 obj<</Type/Catalog>>endobj\ntrailer<</Root 1 0 R>>\n%%EOF\n"

// leakedKey is put together here so that no scanner takes this file for a leak.
const leakedKey = "ghp" + "_" + "u8Jq2LmZx4Tb7VnR9cWd3KfY6hPs1AeG5oXi"

// newAuthor returns a user whose workspace holds the methods above.
func newAuthor(t *testing.T) *testkit.User {
	t.Helper()
	t.Parallel()
	return testkit.NewUser(t).Write(map[string]string{
		"greet/main.mthds": greetMethod, "chain/main.mthds": chainMethod, "people/main.mthds": peopleMethod, "documents/main.mthds": documentsMethod,
	})
}

// heldModel echoes, but only once release is called. Asked is closed by its first request.
func heldModel(t *testing.T) (model *testkit.Model, asked <-chan struct{}, release func()) {
	t.Helper()
	first, gate := make(chan struct{}), make(chan struct{})
	noteAsked := sync.OnceFunc(func() { close(first) })
	model = testkit.ScriptedModel(t, func(ctx context.Context, request testkit.ModelRequest) testkit.ModelReply {
		noteAsked()
		select {
		case <-gate:
		case <-ctx.Done():
		}
		return testkit.Echo(ctx, request)
	})
	return model, first, sync.OnceFunc(func() { close(gate) })
}

// requireProblem checks an error's code, given as "code" or "code/reason", and that its text stands alone.
func requireProblem(t *testing.T, result testkit.ToolResult, want string) {
	t.Helper()
	require.True(t, result.IsError, result.Text)
	code, reason, hasReason := strings.Cut(want, "/")
	require.Equal(t, code, result.Get("problem.code").Str, result.Text)
	if hasReason {
		require.Equal(t, reason, result.Get("problem.params.reason").Str, result.Text)
	}
	assert.Equal(t, "error", result.Get("status").Str)
	assert.Contains(t, []string{"local", "hosted"}, result.Get("runner").Str)
	require.NotEmpty(t, result.Get("problem.next_step.detail").Str)
	for _, part := range []string{"problem.code", "problem.detail", "problem.next_step.detail"} {
		assert.Contains(t, result.Text, result.Get(part).Str)
	}
	assert.Less(t, len(result.Text), 8000)
}
