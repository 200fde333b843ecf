package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// A Source supplies tools. A [Tool] is one, and so are [Files], [Commands] and an MCP server.
type Source interface {
	// Open returns the tools, which work until release is called. That may be nil.
	Open(ctx context.Context) (tools []Tool, release func(), err error)
}

// Open returns the tool itself.
func (t Tool) Open(context.Context) ([]Tool, func(), error) { return []Tool{t}, nil, nil }

// Open gathers the tools of several sources, which work until release is
// called. A remote tool gives way to a local one of the same name, and any other
// clash is an error.
func Open(ctx context.Context, sources ...Source) (tools []Tool, release func(), err error) {
	var releases []func()
	release = func() {
		for _, release := range slices.Backward(releases) {
			release()
		}
	}
	for _, source := range sources {
		more, done, err := source.Open(ctx)
		if err == nil {
			if done != nil {
				releases = append(releases, done)
			}
			tools, err = merge(tools, more)
		}
		if err != nil {
			release()
			return nil, nil, err
		}
	}
	return tools, release, nil
}

func merge(tools, more []Tool) ([]Tool, error) {
	for _, tool := range more {
		switch i := slices.IndexFunc(tools, func(other Tool) bool { return other.Name == tool.Name }); {
		case i < 0:
			tools = append(tools, tool)
		case tools[i].Remote == tool.Remote:
			return nil, fmt.Errorf("two tools are named %s: rename one, or give its server a prefix", tool.Name)
		case tools[i].Remote:
			tools[i] = tool
		}
	}
	return tools, nil
}

// SafeName makes a name one that every provider accepts for a tool.
func SafeName(name string) string {
	name = strings.Map(func(r rune) rune {
		if ValidName(string(r)) {
			return r
		}
		return '_'
	}, name)
	return name[:min(len(name), longestName)]
}
