//go:build peers

package bench

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

// A stdio is a bare MCP client, so that a client library's own cost is in no figure.
type stdio struct {
	b   *testing.B
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
	id  int
}

func dial(b *testing.B, cmd *exec.Cmd) *stdio {
	b.Helper()
	in, err := cmd.StdinPipe()
	require.NoError(b, err)
	out, err := cmd.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, cmd.Start())
	s := &stdio{b: b, cmd: cmd, in: in, out: bufio.NewReaderSize(out, 1<<16)}
	b.Cleanup(s.close)
	s.request("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`)
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return s
}

func (s *stdio) close() {
	_ = s.in.Close()
	_ = s.cmd.Wait()
}

func (s *stdio) request(method, params string) gjson.Result {
	s.id++
	fmt.Fprintf(s.in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", s.id, method, params)
	for {
		line, err := s.out.ReadBytes('\n')
		require.NoError(s.b, err)
		if gjson.GetBytes(line, "id").Int() == int64(s.id) {
			result := gjson.GetBytes(line, "result")
			if !result.Exists() {
				s.b.Fatalf("%s: %s", method, line)
			}
			return result
		}
	}
}

// call calls a tool that must succeed, and returns its structured result.
func (s *stdio) call(tool, arguments string, values ...any) gjson.Result {
	result := s.request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, fmt.Sprintf(arguments, values...)))
	if result.Get("isError").Bool() {
		s.b.Fatalf("%s: %s", tool, result.Get("content"))
	}
	return result.Get("structuredContent")
}

// apiRequest is the body of a request to the run API.
type apiRequest struct {
	Files    map[string]string `json:"files"`
	Inputs   json.RawMessage   `json:"inputs,omitempty"`
	Kind     string            `json:"kind,omitempty"`
	Target   string            `json:"target,omitempty"`
	MaxCalls int               `json:"max_calls,omitempty"`
}

// post sends a request that must succeed to a server of the run API.
func post(b *testing.B, server *testkit.Server, route string, request apiRequest) gjson.Result {
	b.Helper()
	status, answer := server.Post(b, route, request)
	if status != http.StatusOK {
		b.Fatalf("%s: %s", route, answer)
	}
	return gjson.ParseBytes(answer)
}
