//go:build peers

package openai_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/testkit/providers"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/openai"
)

func TestPeerLlamaCpp(t *testing.T) {
	model := openai.New(llm.Config{Model: "smol", URL: testkit.RealModel(t).URL + "/v1"})
	ask := func(limit int, text string, more ...llm.Part) llm.Request {
		return llm.Request{Messages: []llm.Message{llm.User(text, more...)}, Settings: llm.Settings{Temperature: new(0.0), MaxTokens: limit}}
	}

	t.Run("structured", func(t *testing.T) {
		request := ask(60, "Maria is 34 years old. Give her name and age as JSON.")
		request.Schema = &llm.Schema{Name: "Person", JSON: json.RawMessage(`{"type":"object","required":["name"],
			"properties":{"name":{"$ref":"#/$defs/Name"},"age":{"type":"integer","minimum":0}},"$defs":{"Name":{"type":"string"}}}`)}
		value, response, err := llm.Structured(t.Context(), model, request, nil)
		require.NoError(t, err)
		assert.JSONEq(t, `{"name":"Maria","age":34}`, string(value))
		assert.Equal(t, 1, response.Usage.Calls)
	})
	t.Run("streamed and cut off", func(t *testing.T) {
		var streamed strings.Builder
		request := ask(4, "Tell a long story.")
		request.Settings.Effort = llm.EffortHigh
		request.OnToken = func(text string) { streamed.WriteString(text) }
		response, err := model.Generate(t.Context(), request)
		require.NoError(t, err)
		assert.Equal(t, llm.StopLength, response.Stop)
		assert.Equal(t, response.Text(), streamed.String())
		assert.Equal(t, 4, response.Usage.OutputTokens)
	})
	t.Run("refusals", func(t *testing.T) {
		_, err := model.Generate(t.Context(), ask(4, strings.Repeat("many words ", 5000)))
		assert.ErrorIs(t, err, llm.ErrContextExceeded)
		_, err = model.Generate(t.Context(), ask(4, "Look.", llm.Part{Image: &llm.File{MIME: "image/png", Data: providers.Picture()}}))
		assert.ErrorIs(t, err, llm.ErrUnsupported)
		_, err = model.Generate(t.Context(), ask(4, "Read.", llm.Part{Document: &llm.File{MIME: "application/pdf", Data: []byte("%PDF-1.7")}}))
		assert.ErrorIs(t, err, llm.ErrUnsupported)
	})
}
