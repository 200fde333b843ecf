// Package mcptools offers a model the tools of an MCP server.
package mcptools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pipelain/pipelain-mcp/internal/subprocess"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
)

// A Server is a [tools.Source]. It has either a Command or a URL.
type Server struct {
	// Command is a program and its arguments, which speaks MCP on its standard input and output.
	Command []string
	// Dir is where the program runs. Empty means the working directory.
	Dir string
	// Env adds NAME=value to the few variables that the program inherits, such as PATH and HOME.
	Env []string

	// URL is the address of a server that speaks streamable HTTP.
	URL string
	// Header goes with each request to that server, and to no other.
	Header http.Header
	// Client carries those requests. Nil means [http.DefaultClient].
	Client *http.Client

	// Enabled, if set, keeps only the tools whose names match one of its patterns,
	// such as "read_*". Disabled takes tools away, and outranks Enabled.
	Enabled, Disabled []string
	// Prefix is put before the name of each tool, after the patterns have been applied.
	Prefix string
	// Timeout bounds the start, and each call. Zero means five minutes.
	Timeout time.Duration
}

// Open starts or connects to the server, and lists its tools. The program, with
// all that it has started, ends when release is called or ctx ends.
func (s Server) Open(ctx context.Context) (_ []tools.Tool, release func(), err error) {
	for _, pattern := range slices.Concat(s.Enabled, s.Disabled) {
		if !doublestar.ValidatePattern(pattern) {
			return nil, nil, fmt.Errorf("MCP server %s: %q is not a valid pattern", s, pattern)
		}
	}
	life, end := context.WithCancel(ctx)
	stderr := &subprocess.Tail{Size: 2000}
	list, release, err := s.connect(life, end, stderr)
	if err != nil {
		end()
		if said := strings.TrimSpace(stderr.String()); said != "" {
			err = fmt.Errorf("%w; it printed: %s", err, said)
		}
		return nil, nil, fmt.Errorf("MCP server %s: %w", s, err)
	}
	return list, release, nil
}

// String names the server, without what may be a key.
func (s Server) String() string {
	if len(s.Command) > 0 {
		return s.Command[0]
	}
	if address, err := url.Parse(s.URL); err == nil {
		return address.Host
	}
	return ""
}

func (s Server) timeout() time.Duration { return cmp.Or(s.Timeout, 5*time.Minute) }

func (s Server) connect(life context.Context, end func(), stderr *subprocess.Tail) ([]tools.Tool, func(), error) {
	transport, sweep, err := s.transport(life, stderr)
	if err != nil {
		return nil, nil, err
	}
	start, cancel := context.WithTimeout(life, s.timeout())
	defer cancel()
	client := mcp.NewClient(&mcp.Implementation{Name: "pipelain", Version: "1"}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	session, err := client.Connect(start, transport, nil)
	if err != nil {
		sweep()
		return nil, nil, err
	}
	release := sync.OnceFunc(func() {
		_ = session.Close() // how the server takes its end changes no result
		sweep()
		end()
	})
	context.AfterFunc(life, release)
	list, err := s.list(start, session)
	if err != nil {
		release()
		return nil, nil, err
	}
	return list, release, nil
}

func (s Server) transport(ctx context.Context, stderr *subprocess.Tail) (_ mcp.Transport, sweep func(), _ error) {
	if (len(s.Command) == 0) == (s.URL == "") {
		return nil, nil, errors.New("it needs either a Command or a URL")
	}
	if s.URL == "" {
		cmd := subprocess.Command(ctx, s.Command[0], s.Command[1:]...)
		cmd.Dir, cmd.Env, cmd.Stderr = s.Dir, append(subprocess.BaseEnv(), s.Env...), stderr
		return &mcp.CommandTransport{Command: cmd, TerminateDuration: time.Second}, func() { subprocess.Sweep(cmd) }, nil
	}
	address, err := url.Parse(s.URL)
	if err != nil || address.Host == "" {
		return nil, nil, errors.New("its URL is not an http or https address")
	}
	client := *cmp.Or(s.Client, http.DefaultClient)
	client.Transport = withHeader{cmp.Or(client.Transport, http.DefaultTransport), address, s.Header}
	return &mcp.StreamableClientTransport{Endpoint: s.URL, HTTPClient: &client, DisableStandaloneSSE: true}, func() {}, nil
}

type withHeader struct {
	next   http.RoundTripper
	origin *url.URL
	header http.Header
}

func (w withHeader) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme == w.origin.Scheme && request.URL.Host == w.origin.Host {
		request = request.Clone(request.Context())
		for name, values := range w.header {
			request.Header[http.CanonicalHeaderKey(name)] = values
		}
	}
	return w.next.RoundTrip(request)
}

func (s Server) list(ctx context.Context, session *mcp.ClientSession) ([]tools.Tool, error) {
	var list []tools.Tool
	var names []string
	for offered, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		names = append(names, offered.Name)
		if matches(s.Disabled, offered.Name) || s.Enabled != nil && !matches(s.Enabled, offered.Name) {
			continue
		}
		schema, err := json.Marshal(offered.InputSchema)
		if err != nil {
			return nil, err
		}
		tool, err := tools.Raw(tools.SafeName(s.Prefix+offered.Name), offered.Description, schema, s.caller(session, offered.Name))
		if err != nil {
			return nil, fmt.Errorf("%w; list it in Disabled to go on without it", err)
		}
		tool.Remote = true
		list = append(list, tool)
	}
	for _, pattern := range s.Enabled {
		if !slices.ContainsFunc(names, func(name string) bool { return matches([]string{pattern}, name) }) {
			return nil, fmt.Errorf("no tool matches %q; it has %s", pattern, strings.Join(names, ", "))
		}
	}
	return list, nil
}

// matches treats a slash, which some servers put in names, as any other character.
func matches(patterns []string, name string) bool {
	flatten := strings.NewReplacer("/", "\x00").Replace
	return slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(flatten(pattern), flatten(name)) })
}

func (s Server) caller(session *mcp.ClientSession, name string) tools.Func {
	return func(ctx context.Context, arguments json.RawMessage) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, s.timeout())
		defer cancel()
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments})
		if err != nil {
			return "", err
		}
		text := tools.Clip(asText(result))
		if result.IsError {
			return "", errors.New(cmp.Or(text, "the tool failed"))
		}
		return text, nil
	}
}

func asText(result *mcp.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		switch content := content.(type) {
		case *mcp.TextContent:
			parts = append(parts, content.Text)
		case *mcp.ResourceLink:
			parts = append(parts, fmt.Sprintf("[%s](%s)", content.Name, content.URI))
		case *mcp.EmbeddedResource:
			if resource := content.Resource; resource != nil {
				parts = append(parts, cmp.Or(resource.Text, unshown(resource.MIMEType)))
			}
		case *mcp.ImageContent:
			parts = append(parts, unshown(content.MIMEType))
		case *mcp.AudioContent:
			parts = append(parts, unshown(content.MIMEType))
		}
	}
	// A server may repeat its structured result as text, or only sum it up there.
	if result.StructuredContent != nil && !slices.ContainsFunc(parts, func(part string) bool { return json.Valid([]byte(part)) }) {
		structured, _ := json.Marshal(result.StructuredContent) // it was decoded from JSON
		parts = append(parts, string(structured))
	}
	return strings.Join(parts, "\n")
}

func unshown(mediaType string) string {
	return "[content of type " + mediaType + ", which cannot be shown]"
}
