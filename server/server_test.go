package server

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"io"
	"log"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/spec"
)

// brokenRunner panics in every method but Identity.
type brokenRunner struct{ spec.Runner }

func (r brokenRunner) Choose(context.Context, spec.Subject) (spec.Runner, error) { return r, nil }

func (brokenRunner) Identity() spec.Identity { return spec.Identity{Name: spec.Local} }

// wire is a host that writes lines by hand.
type wire struct {
	*testing.T
	in  io.WriteCloser
	out *bufio.Reader
}

func connect(t testing.TB) (in io.WriteCloser, out *bufio.Reader) {
	t.Helper()
	serverIn, in := io.Pipe()
	hostIn, serverOut := io.Pipe()
	done := make(chan error)
	go func() {
		done <- Serve(context.Background(), Config{Workshop: capabilities.Workshop{Router: brokenRunner{}}}, serverIn, serverOut)
	}()
	t.Cleanup(func() {
		in.Close()
		assert.NoError(t, <-done)
	})
	return in, bufio.NewReader(hostIn)
}

func newWire(t *testing.T) wire {
	t.Helper()
	previous := log.Writer()
	log.SetOutput(t.Output())
	t.Cleanup(func() { log.SetOutput(previous) })
	in, out := connect(t)
	return wire{t, in, out}
}

func (w wire) exchange(lines string) gjson.Result {
	w.Helper()
	go fmt.Fprintln(w.in, lines)
	line, err := w.out.ReadString('\n')
	require.NoError(w, err)
	return gjson.Parse(line)
}

const modern = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},` +
	`"io.modelcontextprotocol/clientInfo":{"name":"test","version":"1"}}`

const listTools = `{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{` + modern + `}}`

func TestStrayLinesDoNotEndTheConnection(t *testing.T) {
	w := newWire(t)
	for _, stray := range []string{"Welcome!", "", "\r", "{", "[]", "3", `{"jsonrpc":"2.0"}`, "\x00\xff", `{"jsonrpc":"2.0","method":"a"} x`} {
		assert.True(t, w.exchange(stray+"\n\ufeff"+listTools+"\r").Get("result.tools").IsArray(), "after %q", stray)
	}
	answer := w.exchange(`{"id":"a","method":"tools/list"}`)
	assert.Equal(t, "a", answer.Get("id").Str)
	assert.Contains(t, answer.Get("error.message").Str, "not a JSON-RPC 2.0 message")
}

func TestAnOversizedRequestIsAnsweredAndTheNextIsServed(t *testing.T) {
	w := newWire(t)
	params := `"params":{"arguments":{"id":5,"text":"` + strings.Repeat("x", maxFrameBytes) + `"}}`
	for _, frame := range []string{`{"jsonrpc":"2.0","id":7,"method":"tools/call",` + params + "}", `{"method":"tools/call",` + params + `,"jsonrpc":"2.0","id":7}`} {
		answer := w.exchange(frame)
		assert.Equal(t, "7", answer.Get("id").Raw)
		assert.Contains(t, answer.Get("error.message").Str, "over 32 MiB")
	}
	assert.True(t, w.exchange(listTools).Get("result.tools").IsArray())
}

func TestRequestsPipedInBeforeTheEndOfInputAreAnswered(t *testing.T) {
	var out bytes.Buffer
	require.NoError(t, Serve(t.Context(), Config{}, strings.NewReader(listTools), &out))
	assert.True(t, gjson.Get(out.String(), "result.tools").IsArray(), out.String())
}

func TestAPanicFailsOnlyItsCall(t *testing.T) {
	w := newWire(t)
	result := w.exchange(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"mthds_list_runs",` + modern + `}}`).Get("result")
	assert.True(t, result.Get("isError").Bool())
	assert.Equal(t, "runtime.unexpected", result.Get("structuredContent.problem.code").Str)
	assert.Contains(t, result.Get("content.0.text").Str, "Other calls are not affected")
	assert.False(t, result.Get("structuredContent.returned_count").Exists(), "a member that the call never reached")
	assert.True(t, w.exchange(listTools).Get("result.tools").IsArray())
}

func TestASuccessSaysThatItIsNoError(t *testing.T) {
	result := newWire(t).exchange(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"mthds_guide",` + modern + `}}`).Get("result")
	assert.Equal(t, `[false,"complete","ok"]`, result.Get("[isError,resultType,structuredContent.status]").Raw)
}

type gallery struct {
	capabilities.Outcome
	pictures []capabilities.Picture
}

func (g *gallery) Pictures() []capabilities.Picture { return g.pictures }

func TestImagesAreTypedByTheirBytesAndCarryNoStructure(t *testing.T) {
	var encoded bytes.Buffer
	require.NoError(t, png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 1, 1))))
	svg := capabilities.Picture{URI: "b.png", MediaType: "image/png", Data: []byte(`<svg xmlns="http://www.w3.org/2000/svg"/>`)}
	result := &gallery{capabilities.Outcome{Status: capabilities.OK}, []capabilities.Picture{{URI: "a.jpg", MediaType: "image/jpeg", Data: encoded.Bytes()}, svg}}

	shaped := shape(result)
	require.Len(t, shaped.Content, 2)
	assert.Equal(t, "image/png", shaped.Content[1].(*mcp.ImageContent).MIMEType)
	assert.Contains(t, shaped.Content[0].(*mcp.TextContent).Text, "b.png is not shown")
	assert.Nil(t, shaped.StructuredContent)

	result.pictures = result.pictures[1:]
	assert.NotNil(t, shape(result).StructuredContent)
}

// BenchmarkToolList is the server's share of start-up: building every schema, and sending the list.
func BenchmarkToolList(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		in, out := connect(b)
		fmt.Fprintln(in, listTools)
		list, err := out.ReadString('\n')
		require.NoError(b, err)
		b.ReportMetric(float64(len(list)), "bytes")
	}
}
