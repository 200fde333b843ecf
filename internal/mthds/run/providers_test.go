package run_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/internal/testkit/pdfs"
	"github.com/pipelain/pipelain-mcp/internal/testkit/providers"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/anthropic"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/gemini"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/openai"
	"github.com/pipelain/pipelain-mcp/spec"
)

func configFor(server *providers.Server, model string) llm.Config {
	return llm.Config{URL: server.URL, Key: providers.Key, Model: model}
}

func TestEveryProviderTakesTheSchemaOfEveryKindOfOutput(t *testing.T) {
	source, err := os.ReadFile(filepath.Join("testdata", "kinds.mthds"))
	require.NoError(t, err)
	concepts := load(t, spec.NewFile("kinds.mthds", source)).Concepts
	for _, native := range ir.Natives() {
		if !native.Is(ir.Anything) && !native.Is(ir.Dynamic) {
			concepts = append(concepts, native)
		}
	}
	for name, model := range map[string]llm.Model{
		"openai":    openai.New(configFor(providers.OpenAI(t, nil), "gpt-4o")),
		"anthropic": anthropic.New(configFor(providers.Anthropic(t, nil), "claude-sonnet-4-5")),
		"gemini":    gemini.New(configFor(providers.Gemini(t, nil), "gemini-2.5-flash")),
	} {
		for _, concept := range concepts {
			for _, output := range []ir.Spec{ir.One(concept), ir.Many(concept)} {
				request := llm.Request{Messages: []llm.Message{llm.User("Fill it")}, Schema: &llm.Schema{Name: concept.Code, JSON: value.ReplySchema(output)}}
				_, _, err := llm.Structured(t.Context(), model, request, func(reply json.RawMessage) error {
					_, err := value.Read(output, reply)
					return err
				})
				assert.NoError(t, err, "%s as %s", name, output)
			}
		}
	}
}

func TestEveryRunnableCorpusMethodCompletesOnAStandIn(t *testing.T) {
	server := providers.OpenAI(t, nil)
	for _, dir := range runnableCorpus(t) {
		t.Run(filepath.Base(filepath.Dir(dir)), func(t *testing.T) {
			library := load(t, filesIn(t, dir)...)
			h := &host{
				model: openai.New(configFor(server, "gpt-4o")),
				draw:  openai.NewImageGenerator(configFor(server, "gpt-image-2")).GenerateImage,
				files: map[string]kind.File{
					"https://mock.invalid/sample.png": {Data: providers.Picture()},
					"https://mock.invalid/sample.pdf": {Data: pdfs.Make(t, pdfs.Text("A sample"))},
				},
			}
			_, err := h.execute(t.Context(), library, sampleInputs(t, library, true))
			if !errors.Is(err, spec.PipeConditionRefused) { // a method may be written to refuse the stand-in's words
				assert.NoError(t, err)
			}
		})
	}
}
