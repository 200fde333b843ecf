// Package server offers the tools of package capabilities over MCP, in both
// generations of the protocol. A tool is a small file and a line in tools.go.
package server

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Config is what a server is made of.
type Config struct {
	Version string
	// Workshop is lent to each call, with that call's host and bounds.
	Workshop capabilities.Workshop
	// Workspace and AllowDirs are the folders that the person named, if any.
	Workspace string
	AllowDirs []string
	// OnClient, if set, is told the host's name and version before each call.
	OnClient func(name, version string)
}

// sandboxMeta is the capability that makes Codex name its project on every call.
const sandboxMeta = "codex/sandbox-state-meta"

type server struct {
	Config
	waiting waitingRoom
	// allowed holds the questions to which the person has said yes, so that none is put twice.
	allowed sync.Map
}

// Serve speaks MCP until in ends or ctx is done. It opens nothing before the first tool call.
func Serve(ctx context.Context, config Config, in io.Reader, out io.Writer) error {
	s := &server{Config: config}
	sdk := mcp.NewServer(&mcp.Implementation{Name: "pipelain-mcp", Version: config.Version}, &mcp.ServerOptions{
		Instructions: instructions,
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}, Experimental: map[string]any{sandboxMeta: struct{}{}}},
	})
	sdk.AddReceivingMiddleware(offer(sdk, tools(), func(callCtx context.Context, t tool, request *mcp.CallToolRequest) *mcp.CallToolResult {
		// The SDK waits for calls before it stops, and one may be waiting minutes for a run.
		callCtx, cancel := context.WithCancel(callCtx)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		return s.handle(callCtx, t, request)
	}))
	writer := &lockedWriter{out: out}
	reader := &frames{in: bufio.NewReaderSize(in, 64<<10), out: writer}
	err := sdk.Run(ctx, &mcp.IOTransport{Reader: io.NopCloser(reader), Writer: writer, MaxLineLength: -1})
	if ctx.Err() != nil || reader.ended.Load() {
		return nil
	}
	return err
}

// offer lists the tools itself, in their own order, and adds each to the SDK at
// its first call: adding one parses its schemas three times, which start-up need not wait for.
func offer(sdk *mcp.Server, all []tool, handle func(context.Context, tool, *mcp.CallToolRequest) *mcp.CallToolResult) mcp.Middleware {
	definitions, add := make([]*mcp.Tool, len(all)), map[string]func(){}
	for i, t := range all {
		definitions[i], add[t.Name] = t.Tool, sync.OnceFunc(func() {
			sdk.AddTool(t.Tool, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return handle(ctx, t, request), nil
			})
		})
	}
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if call, ok := request.(*mcp.CallToolRequest); ok && call.Params != nil && add[call.Params.Name] != nil {
				add[call.Params.Name]()
			}
			result, err := next(ctx, method, request)
			if list, ok := result.(*mcp.ListToolsResult); ok && err == nil {
				list.Tools = definitions
			}
			if answer, ok := result.(*mcp.CallToolResult); ok && err == nil && !answer.IsError && !answer.NeedsInput() {
				return success{answer}, nil
			}
			return result, err
		}
	}
}

func (s *server) handle(ctx context.Context, t tool, request *mcp.CallToolRequest) (shaped *mcp.CallToolResult) {
	defer func() {
		if cause := recover(); cause != nil {
			text := fmt.Sprintf("The result could not be written: %v [%s]", cause, string(spec.RuntimeUnexpected))
			shaped = &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: text}}}
		}
	}()
	if client := request.ClientInfo(); client != nil && s.OnClient != nil {
		s.OnClient(client.Name, client.Version)
	}
	v := &visit{server: s, request: request, answers: s.waiting.answers(request.Params)}
	workshop := s.Workshop
	workshop.Host, workshop.Bounds, workshop.Watch = v, boundsOf(request.ClientInfo()), progressReporter(ctx, request)
	result := t.call(ctx, workshop, request.Params.Arguments)
	if v.input != nil {
		return s.waiting.leave(v)
	}
	return shape(result)
}

// progressReporter tells the host of each change in a run, if it asked to be told.
func progressReporter(ctx context.Context, request *mcp.CallToolRequest) func(*spec.Progress) {
	token := request.Params.GetProgressToken()
	if token == nil {
		return nil
	}
	params := mcp.ProgressNotificationParams{ProgressToken: token}
	return func(progress *spec.Progress) {
		if progress.Summary != params.Message {
			params.Progress, params.Message = params.Progress+1, progress.Summary
			_ = request.Session.NotifyProgress(ctx, new(params)) // the call's own result reports a lost connection
		}
	}
}

// Workspace finds the project from all that the person and the host have said.
func (v *visit) Workspace(ctx context.Context) (*bundle.Workspace, error) {
	roots, err := v.roots(ctx)
	if err != nil {
		return nil, err
	}
	hints := bundle.Hints{Argument: v.server.Workspace, AllowDirs: v.server.AllowDirs, Roots: roots}
	if sandbox, ok := v.request.Params.Meta[sandboxMeta].(map[string]any); ok {
		hints.SandboxURI, _ = sandbox["sandboxCwd"].(string)
	}
	hints.WorkingDir, _ = os.Getwd() // one that is gone is no hint
	return bundle.Choose(v.server.Workshop.Env, hints)
}
