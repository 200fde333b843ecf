//go:build peers

package live_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/testkit/providers"
)

// Other people's methods, run by the built binary, make no request that a provider would refuse.
func TestPeerCorpusRequestsSuitEveryProvider(t *testing.T) {
	corpus := testkit.Corpus(t, "is_runnable", "main_pipe")
	for model, start := range map[string]func(testing.TB, providers.Script) *providers.Server{
		"openai/gpt-5.6-terra": providers.OpenAI, "anthropic/claude-sonnet-5-5": providers.Anthropic, "gemini/gemini-flash-latest": providers.Gemini,
	} {
		provider, _, _ := strings.Cut(model, "/")
		t.Run(provider, func(t *testing.T) {
			server := start(t, nil)
			user := testkit.NewUser(t).Setenv("PIPELAIN_PROVIDER="+provider, "PIPELAIN_API_URL="+server.URL, "PIPELAIN_API_KEY="+providers.Key)
			session := user.Connect()
			completed := 0
			for _, c := range corpus {
				name := c.Name
				inputs := user.Copy(name, c.Dir).Run("inputs", name).Stdout
				// A template's files are only placeholders.
				if !gjson.Valid(inputs) || strings.Contains(inputs, "://") || strings.Contains(inputs, "path/to") {
					continue
				}
				result := session.Call("mthds_run", `{"method_dir":%q,"inputs":%s,"model":%q,"wait_seconds":30}`, name, inputs, model)
				if result.Get("main_stuff").Exists() {
					completed++
				} else {
					t.Logf("%s: %.300s", name, result.Text)
					assert.NotContains(t, result.Text, "provider.", name)
					assert.NotContains(t, result.Text, "model.output_", name)
				}
			}
			assert.Empty(t, server.Refusals())
			assert.Positive(t, completed)
			t.Logf("%d methods completed, in %d calls", completed, len(server.Calls()))
		})
	}
}
