package mcptools_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/pipeline"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/llmtest"
	"github.com/pipelain/pipelain-mcp/pipeline/prompt"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
	"github.com/pipelain/pipelain-mcp/pipeline/tools/mcptools"
)

// drive starts this binary as the server below.
var drive = []string{os.Args[0], "serve"}

func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] == "serve" {
		_ = newServer().Run(context.Background(), &mcp.StdioTransport{})
		return
	}
	m.Run()
}

func newServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "drive"}, nil)
	for name, answer := range map[string]func() (any, error){
		"list-files":  func() (any, error) { return map[string]any{"files": []string{"plan.txt"}}, nil },
		"read-file":   func() (any, error) { return nil, errors.New("it is locked") },
		"delete-file": func() (any, error) { return nil, nil },
		"get.env": func() (any, error) {
			return map[string]any{"env": os.Getenv("GIVEN") + os.Getenv("OPENAI_API_KEY")}, nil
		},
	} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			out, err := answer()
			return nil, out, err
		})
	}
	return server
}

// relays is a model that calls one tool, and answers with its result.
func relays(tool, arguments string) pipeline.Option {
	return pipeline.WithModel(llmtest.Func(func(request llm.Request) llmtest.Reply {
		if len(request.Messages) == 1 {
			return llmtest.Call(tool, arguments)
		}
		return llmtest.Say(request.Messages[2].Parts[0].ToolResult.Content)
	}))
}

func Example() {
	server := mcptools.Server{
		Command: drive, // such as {"npx", "-y", "@modelcontextprotocol/server-gdrive"}
		Enabled: []string{"list-files", "read-file"},
	}
	fmt.Println(pipeline.AI[string](context.Background(), "Researching with MCP", prompt.Tasks("List my recent files and summarize them."),
		relays("list-files", "{}"), pipeline.WithTools(server)))
	// Output: {"files":["plan.txt"]} <nil>
}

func open(t *testing.T, sources ...tools.Source) map[string]tools.Tool {
	t.Helper()
	list, release, err := tools.Open(t.Context(), sources...)
	require.NoError(t, err)
	t.Cleanup(release)
	byName := map[string]tools.Tool{}
	for _, tool := range list {
		byName[tool.Name] = tool
	}
	return byName
}

func TestOverHTTP(t *testing.T) {
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return newServer() }, nil)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer key", r.Header.Get("Authorization"))
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(site.Close)
	local := tools.New("d_list-files", "mine", func(context.Context, struct{}) (string, error) { return "", nil })

	got := open(t, mcptools.Server{URL: site.URL, Header: http.Header{"authorization": {"Bearer key"}}, Prefix: "d_", Enabled: []string{"*-file*"}, Disabled: []string{"delete-*"}}, local)
	assert.Len(t, got, 2)
	assert.Equal(t, "mine", got["d_list-files"].Description)
	_, err := got["d_read-file"].Call(t.Context(), "{}")
	assert.EqualError(t, err, "it is locked")
	_, err = got["d_read-file"].Call(t.Context(), `{"x":1}`)
	assert.ErrorContains(t, err, "do not fit")
}

func TestAServerInheritsNoKeys(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "hidden")
	got, err := open(t, mcptools.Server{Command: drive, Env: []string{"GIVEN=yes"}})["get_env"].Call(t.Context(), "{}")
	require.NoError(t, err)
	assert.JSONEq(t, `{"env":"yes"}`, got)
}

func TestFailuresNameTheCause(t *testing.T) {
	for want, server := range map[string]mcptools.Server{
		"either a Command or a URL":              {},
		"not a valid pattern":                    {Command: drive, Disabled: []string{"["}},
		`no tool matches "list_files"; it has d`: {Command: drive, Enabled: []string{"list_files"}},
		"it printed: go unknown":                 {Command: []string{"go", "unknown"}},
	} {
		_, _, err := server.Open(t.Context())
		assert.ErrorContains(t, err, want)
	}
}
