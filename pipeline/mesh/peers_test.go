//go:build peers

package mesh_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/pipeline/layers"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/openai"
	"github.com/pipelain/pipelain-mcp/pipeline/mesh"
)

// Both sorts of conversation share one start of the model.
func TestPeerConversationsOnARealModel(t *testing.T) {
	server := openai.New(llm.Config{Model: "smol", URL: testkit.RealModel(t).URL + "/v1"})
	model := llm.ModelFunc(func(ctx context.Context, request llm.Request) (*llm.Response, error) {
		request.Settings.Temperature, request.Settings.MaxTokens = new(0.0), 160
		return server.Generate(ctx, request)
	})

	t.Run("routed, with memory", func(t *testing.T) {
		const prompt = "You are a helpful assistant. Answer in one short sentence."
		team := must(mesh.New(mesh.Config{Model: model},
			mesh.Agent{Name: "pets", Description: "Dogs and cats", Prompt: prompt, Keywords: []string{"dog"}},
			mesh.Agent{Name: "money", Description: "Bills and banks", Prompt: prompt},
		))
		first, err := team.Run(t.Context(), "", "Hello! My dog is called Biscuit.")
		require.NoError(t, err)
		second, err := team.Run(t.Context(), first.Session, "What is he called?")
		require.NoError(t, err)
		t.Logf("%+v\n%+v", first, second)
		assert.Equal(t, mesh.ByKeyword, first.Tier)
		assert.Equal(t, mesh.ByModel, second.Tier, second.Failure)
		assert.Contains(t, second.Reply, "Biscuit")
	})
	t.Run("layered", func(t *testing.T) {
		pipeline := layers.New(layers.ModelBrain(model, layers.Spec{Instructions: "Answer in one short sentence."}))
		trace, err := pipeline.Run(t.Context(), layers.Input{Text: "What is the capital of France?"})
		require.NoError(t, err)
		t.Logf("%+v", trace.Brain)
		assert.Equal(t, layers.OK, trace.Status)
		assert.Contains(t, strings.ToLower(trace.Final.Text), "paris")
	})
}
