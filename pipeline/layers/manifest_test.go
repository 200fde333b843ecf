package layers_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/pipeline/layers"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/llmtest"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/openai"
)

const manifest = `msm_version: 1.0
manifest_id: shop
domain: retail
created: 2027-01-02
layers:
  translation: {model: t, version: 1.0.0, fine_tuned: false, mode: translated}
  brain:
    provider: dummy
  validation: {provider: dummy}
`

func build(text string, registry layers.Registry) (*layers.Pipeline, error) {
	m, err := layers.ParseManifest("m.yaml", []byte(text))
	if err != nil {
		return nil, err
	}
	return registry.Build(m)
}

func TestMistakesInAManifestArePlaced(t *testing.T) {
	const brain = "    provider: dummy\n"
	for _, c := range [][3]string{
		{"1.0\n", "2.0\n", `m.yaml:1:14: There is no msm_version "2.0".`},
		{"domain", "domian", `m.yaml:3:1: There is no key "domian". Did you mean "domain"?`},
		{"  brain:", "  generation:", "m.yaml:7:3: This is an older manifest, with five layers. Replace"},
		{"  validation: {provider: dummy}\n", "", `m.yaml:6:3: The key "validation" is missing from "layers".`},
		{"translated", "nativ", `m.yaml:6:68: There is no mode "nativ". Did you mean "native"?`},
		{brain, "    provider: http\n", `m.yaml:8:15: The provider "http" cannot serve brain: it is not registered in Go`},
		{brain, "    provider: Dumy\n", `Write "dummy" if you meant that.`},
		{brain, "    endpoint: localhost:1\n", "m.yaml:8:15: The endpoint must be an address"},
		{brain, "    rules: [{tool: x, reply: y}]\n", `m.yaml:8:20: There is no tool "x".`},
		{brain, "    tools: [{name: a, description: b}, {name: a, description: c}]\n", `m.yaml:8:47: Two tools are named "a".`},
		{brain, "    tools: [{name: a, description: b, parameters: {type: string}}]\n", "m.yaml:8:51: The parameters must be a JSON Schema"},
		{"layers:", "hooks: {a: {provider: dummy, point: \"before:brian\"}}\nlayers:", `Did you mean "before:brain"?`},
	} {
		_, err := build(strings.Replace(manifest, c[0], c[1], 1), layers.Registry{})
		if assert.ErrorContains(t, err, c[2]) {
			assert.NotContains(t, err.Error(), "\n", "one mistake is one fault")
		}
	}
}

func TestAnEndpointIsUsedAndGetsNoKey(t *testing.T) {
	t.Setenv("PIPELAIN_HOME", t.TempDir())
	t.Setenv("OPENAI_API_KEY", "the-users-key")
	server := testkit.ScriptedModel(t, func(context.Context, testkit.ModelRequest) testkit.ModelReply {
		return testkit.ModelReply{Text: `{"action": "respond", "response_text": "From afar."}`}
	})
	var configs []llm.Config
	driver := llm.Driver{API: "openai", New: func(config llm.Config) llm.Model {
		configs = append(configs, config)
		require.Equal(t, server.URL, config.URL)
		return openai.New(config)
	}}
	for i, provider := range []string{"ollama", "openai"} {
		text := strings.Replace(manifest, "provider: dummy", "provider: "+provider+"\n    model: qwen2.5:3b\n    endpoint: "+server.URL, 1)
		pipeline := must(build(text, layers.Registry{Drivers: []llm.Driver{driver}}))
		assert.Equal(t, "From afar.", must(pipeline.Run(t.Context(), hello)).Final.Text)
		assert.Equal(t, "qwen2.5:3b", server.Requests()[i].Get("model").String())
		assert.Empty(t, configs[i].Key)
	}
}

func TestEveryExampleAnswers(t *testing.T) {
	model := llmtest.Func(func(llm.Request) llmtest.Reply {
		return llmtest.Say(`{"language": "en", "action": "clarify", "response_text": "Which one?", "verdict": "release"}`)
	})
	paths := must(filepath.Glob("../../examples/conversations/*/manifest.yaml"))
	require.Len(t, paths, 9)
	for _, path := range paths {
		pipeline, err := layers.Open(path, layers.Registry{Model: func(layers.Spec) (llm.Model, error) { return model, nil }})
		require.NoError(t, err)
		trace := must(pipeline.Run(t.Context(), hello))
		assert.Equal(t, layers.OK, trace.Status, path)
		assert.Equal(t, layers.Clarify, trace.Final.Action, path)
	}
}
