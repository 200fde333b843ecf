package testkit

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// A Session is a real MCP client connected to a server process over stdio.
type Session struct {
	*mcp.ClientSession
	Cmd *exec.Cmd
	t   testing.TB
}

// Connect starts the server with args and connects a plain client to it.
func (u *User) Connect(args ...string) *Session {
	u.t.Helper()
	return Connect(u.t, mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil), nil, u.Command(args...))
}

// Connect starts cmd and connects client to it until the test ends.
func Connect(t testing.TB, client *mcp.Client, options *mcp.ClientSessionOptions, cmd *exec.Cmd) *Session {
	t.Helper()
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, options)
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return &Session{ClientSession: session, Cmd: cmd, t: t}
}

// A ToolResult is a tool's answer. Its embedded value is the structured content,
// whose keys the client has sorted.
type ToolResult struct {
	gjson.Result
	Text    string
	IsError bool
	Content []mcp.Content
}

// Call calls a tool. Its arguments are JSON, formatted as by fmt.Sprintf if values follow.
func (s *Session) Call(tool, arguments string, values ...any) ToolResult {
	s.t.Helper()
	if len(values) > 0 {
		arguments = fmt.Sprintf(arguments, values...)
	}
	answer, err := s.CallTool(s.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	require.NoError(s.t, err)
	structure, err := json.Marshal(answer.StructuredContent)
	require.NoError(s.t, err)
	result := ToolResult{Result: gjson.ParseBytes(structure), IsError: answer.IsError, Content: answer.Content}
	for _, block := range answer.Content {
		if text, ok := block.(*mcp.TextContent); ok {
			result.Text += text.Text
		}
	}
	return result
}

// OK is Call for a call that must be answered.
func (s *Session) OK(tool, arguments string, values ...any) ToolResult {
	s.t.Helper()
	result := s.Call(tool, arguments, values...)
	require.False(s.t, result.IsError, "%s: %s", tool, result.Text)
	return result
}
