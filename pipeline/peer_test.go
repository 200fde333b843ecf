//go:build peers

package pipeline_test

import (
	"context"
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/testkit/providers"
	"github.com/pipelain/pipelain-mcp/pipeline"
	"github.com/pipelain/pipelain-mcp/pipeline/event"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/openai"
	"github.com/pipelain/pipelain-mcp/pipeline/prompt"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
	"github.com/pipelain/pipelain-mcp/pipeline/tools/mcptools"
)

func TestPeerPipelineOnARealModel(t *testing.T) {
	type Person struct {
		Name string `json:"name"`
		Age  int    `json:"age"`
	}
	var person Person
	var streamed strings.Builder
	greet := pipeline.New("Greeter", func(ctx context.Context, text string) (_ string, err error) {
		if person, err = pipeline.AI[Person](ctx, "Extract", prompt.Tasks(text+" Give her name and age as JSON.")); err != nil {
			return "", err
		}
		return pipeline.AI[string](ctx, "Greet", prompt.Tasks("Say hello to "+person.Name+" in three words."), pipeline.WithStreaming())
	})
	greeting, err := greet.Run(t.Context(), "Maria is 34 years old.",
		pipeline.WithModel(openai.New(llm.Config{Model: "smol", URL: testkit.RealModel(t).URL + "/v1"})),
		pipeline.WithSettings(llm.Settings{Temperature: new(0.0), MaxTokens: 100, Stop: []string{"!"}}),
		pipeline.WithEvents(func(e event.Event) {
			if e.Kind == event.Token {
				streamed.WriteString(e.Text)
			}
		}))
	require.NoError(t, err)
	assert.Equal(t, Person{"Maria", 34}, person)
	assert.Contains(t, greeting, "Maria")
	assert.Equal(t, greeting, streamed.String())
}

// use has a model call one of a server's tools, among all the others, and returns what the model is told.
func use(t *testing.T, server tools.Source, tool, arguments string) string {
	t.Helper()
	provider := providers.OpenAI(t, func(_ context.Context, call providers.Call) providers.Reply {
		if call.ToolResults == 0 {
			return providers.Reply{Calls: []providers.ToolCall{{Name: tool, Arguments: arguments}}}
		}
		return providers.Reply{Text: call.Prompt}
	})
	told, err := pipeline.AI[string](t.Context(), "Use", task, pipeline.WithTools(server),
		pipeline.WithModel(openai.New(llm.Config{Model: "gpt-4o", URL: provider.URL, Key: providers.Key})))
	require.NoError(t, err)
	return told
}

func TestPeerToolsOfServerEverything(t *testing.T) {
	bin := testkit.Npm(t, "@modelcontextprotocol/server-everything@2026.8.31")
	server := mcptools.Server{
		Command: []string{filepath.Join(bin, "mcp-server-everything"), "stdio"}, Disabled: []string{"get-env"},
		Env: []string{"HOME=" + t.TempDir(), "PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH")},
	}
	assert.Contains(t, use(t, server, "get-sum", `{"a":2,"b":40}`), "42")
	assert.Contains(t, use(t, server, "get-tiny-image", `{}`), "image/png")
	assert.Contains(t, use(t, server, "get-env", `{}`), "there is no tool")
}

func TestPeerToolsOfOurOwnServer(t *testing.T) {
	user := testkit.NewUser(t).Write(map[string]string{"poem/a.mthds": `domain = "demo"
main_pipe = "draft"
[pipe.draft]
type = "PipeLLM"
description = "Draft it"
output = "Txt"
prompt = "Write a haiku."
`})
	server := mcptools.Server{Command: []string{testkit.Binary(t)}, Dir: user.Workspace, Env: user.Env}
	assert.Contains(t, use(t, server, "mthds_validate", `{"method_dir":"poem"}`), "Txt")
}

func TestPeerAProgramInAnotherModule(t *testing.T) {
	read := func(path ...string) string {
		data, err := os.ReadFile(testkit.Root(t, path...))
		require.NoError(t, err)
		return string(data)
	}
	source := read("pipeline", "testdata", "program", "main.go")
	_, shown, _ := strings.Cut(source, "\n")
	assert.Contains(t, read("docs", "library.md"), shown)

	const module = "github.com/pipelain/pipelain-mcp"
	provider := providers.OpenAI(t, providers.Always(providers.Reply{Text: `{"spanish": "Hola", "tone": "casual"}`}))
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{
		"main.go": source, "go.sum": read("go.sum"),
		"go.mod": "module example.com/program\n\ngo 1.26.0\n\nrequire " + module + " v0.0.0\n\nreplace " + module + " => " + testkit.Root(t) + "\n",
		".env":   "PIPELAIN_API_URL=" + provider.URL + "\nPIPELAIN_MODEL=gpt-4o\nPIPELAIN_API_KEY=" + providers.Key,
	})
	program := filepath.Join(dir, "program.exe")
	testkit.Run(t, exec.Command("go", "-C", dir, "build", "-mod=mod", "-o", program))

	run := exec.Command(program)
	run.Dir, run.Env = dir, []string{"HOME=" + t.TempDir()}
	assert.Equal(t, "Hola", strings.TrimSpace(testkit.Run(t, run)))

	info, err := buildinfo.ReadFile(program)
	require.NoError(t, err)
	assert.Contains(t, info.String(), "openai-go")
	assert.NotRegexp(t, "dep.*(anthropic|genai|sqlite|pgx|dbos|keyring|go-git|modelcontextprotocol)", info.String())
}
