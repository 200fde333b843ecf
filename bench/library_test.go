//go:build peers

package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/shared"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/pipeline"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/openai"
	"github.com/pipelain/pipelain-mcp/pipeline/models"
	"github.com/pipelain/pipelain-mcp/pipeline/prompt"
)

// BenchmarkLibrary sets a whole run of a one-step pipeline, with a typed and
// checked answer, beside the same request through the bare SDK.
func BenchmarkLibrary(b *testing.B) {
	const (
		goal     = 200 * time.Microsecond
		question = "Maria is 34. Give her name and age."
		schema   = `{"type":"object","properties":{"Name":{"type":"string"},"Age":{"type":"integer"}},"required":["Name","Age"],"additionalProperties":false}`
	)
	type Person struct {
		Name string
		Age  int
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"id":"1","object":"chat.completion","model":"m","usage":{"prompt_tokens":20,"completion_tokens":9},
			"choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":"{\"Name\":\"Maria\",\"Age\":34}"}}]}`)
	}))
	defer server.Close()
	b.Chdir(b.TempDir())
	for name, value := range map[string]string{"HOME": b.TempDir(), "PROVIDER": "openai", "API_URL": server.URL + "/v1", "API_KEY": "key", "MODEL": "m"} {
		b.Setenv("PIPELAIN_"+name, value)
	}
	model, err := models.Default(openai.Driver)
	require.NoError(b, err)
	extract := pipeline.New("Extract", func(ctx context.Context, text string) (Person, error) {
		return pipeline.AI[Person](ctx, "Ask", prompt.Tasks(text))
	}, pipeline.WithModel(model))
	chat := sdk.NewChatCompletionService(option.WithBaseURL(server.URL+"/v1"), option.WithAPIKey("key"))

	took := medians(3000, timed(func() {
		person, err := extract.Run(b.Context(), question)
		require.NoError(b, err)
		require.Equal(b, 34, person.Age)
	}), timed(func() {
		completion, err := chat.New(b.Context(), sdk.ChatCompletionNewParams{
			Model: "m", Messages: []sdk.ChatCompletionMessageParamUnion{sdk.UserMessage(question)},
			ResponseFormat: sdk.ChatCompletionNewParamsResponseFormatUnion{OfJSONSchema: &shared.ResponseFormatJSONSchemaParam{
				JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: "Person", Schema: json.RawMessage(schema)},
			}},
		})
		require.NoError(b, err)
		var person Person
		require.NoError(b, json.Unmarshal([]byte(completion.Choices[0].Message.Content), &person))
		require.Equal(b, 34, person.Age)
	}))
	compare("Library: a typed one-step pipeline, beside the bare OpenAI SDK", took[0], took[1], 0)
	verdict := ""
	if took[0]-took[1] >= goal {
		verdict = ", missed"
	}
	report("Library: what it adds to a model call (goal: under "+show(goal)+verdict+")", took[0]-took[1])
}
