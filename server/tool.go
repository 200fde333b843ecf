package server

import (
	"context"
	"encoding/json"
	"reflect"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pipelain/pipelain-mcp/capabilities"
)

// about is what a host is told of a tool, apart from its schemas.
type about struct {
	Name        string
	Title       string
	Description string
	Effect      effect
}

// An effect is the most that a tool can do. Hosts decide by it when to ask the person.
type effect int

const (
	reads    effect = iota
	adds            // it writes, but replaces nothing that is not its own
	spends          // it calls models, and whatever else the method reaches
	replaces        // it can overwrite or end something
)

// A tool is a definition and the function behind it.
type tool struct {
	*mcp.Tool
	call func(context.Context, capabilities.Workshop, json.RawMessage) capabilities.Result
}

// bind makes a tool of a method of the workshop, whose request and result give the schemas.
func bind[Req, Res any, P capabilities.ResultOf[Res]](a about, method capabilities.Tool[Req, Res]) tool {
	definition := &mcp.Tool{
		Name:        a.Name,
		Description: a.Description,
		InputSchema: inputSchema(reflect.TypeFor[Req]()),
		Annotations: &mcp.ToolAnnotations{
			Title:           a.Title,
			ReadOnlyHint:    a.Effect == reads,
			IdempotentHint:  a.Effect == reads,
			DestructiveHint: new(a.Effect == replaces),
			OpenWorldHint:   new(a.Effect == spends),
		},
	}
	// A result with pictures has no structure, and hosts require one wherever there is a schema.
	if _, illustrated := any(P(nil)).(capabilities.Illustrated); !illustrated {
		definition.OutputSchema = outputSchema(reflect.TypeFor[Res]())
	}
	return tool{definition, func(ctx context.Context, w capabilities.Workshop, arguments json.RawMessage) capabilities.Result {
		return capabilities.CallJSON[Req, Res, P](ctx, w, method, arguments)
	}}
}
