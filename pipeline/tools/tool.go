// Package tools gives a model things to do. A [Tool] is made from a typed
// function by [New] or from a JSON Schema by [Raw], and a [Loop] lets a model
// call tools until it has an answer.
package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/pipeline/internal/schema"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// A Tool is a function that a model may call. A copy may be given another name or description.
type Tool struct {
	Name        string
	Description string
	// Remote marks a server's tool, which gives way in [Open] to a local one of the same name.
	Remote bool

	schema *schema.Schema
	run    Func
}

// A Func carries out a call whose arguments fit the tool's schema. The model is
// shown the text or else the error, and may try again.
type Func func(ctx context.Context, arguments json.RawMessage) (string, error)

// New makes a tool of a function whose argument is a struct.
//
// The schema comes from In: a field is required unless its json tag has
// omitempty or omitzero, a jsonschema tag describes it, and an enum tag lists
// its choices, with commas. If In has a method Validate() error, that is called
// too. A result that is not a string reaches the model as JSON.
//
// New panics if In has no such schema, which is a mistake in the program.
func New[In, Out any](name, description string, run func(context.Context, In) (Out, error)) Tool {
	parameters, err := schema.For[In]()
	if err == nil && parameters.Root().Type != "object" {
		err = errors.New("its argument must be a struct or a map")
	}
	if err != nil {
		panic(fmt.Sprintf("tools.New(%q): %v", name, err))
	}
	return Tool{Name: name, Description: description, schema: parameters, run: func(ctx context.Context, arguments json.RawMessage) (string, error) {
		in, err := schema.Decode[In](arguments)
		if err != nil {
			return "", badArguments(err)
		}
		out, err := run(ctx, in)
		if err != nil && !errors.Is(err, Stop) {
			return "", err
		}
		text, unfit := asText(out)
		if unfit != nil {
			return "", unfit
		}
		return text, err
	}}
}

// Raw makes a tool from the JSON Schema of its arguments. An empty schema
// allows any object. Run may be nil if [Loop.Handle] answers the tool's calls.
func Raw(name, description string, parameters json.RawMessage, run Func) (Tool, error) {
	if text := string(bytes.TrimSpace(parameters)); text == "" || text == "{}" || text == "null" {
		parameters = json.RawMessage(`{"type":"object","properties":{}}`)
	}
	parsed, err := schema.Parse(parameters)
	if err != nil {
		return Tool{}, fmt.Errorf("the schema of tool %s: %w", name, err)
	}
	if kind := parsed.Root().Type; kind != "" && kind != "object" {
		return Tool{}, fmt.Errorf("the schema of tool %s must be of type object, not %s", name, kind)
	}
	return Tool{Name: name, Description: description, schema: parsed, run: run}, nil
}

// Definition returns what a model is told of the tool.
func (t Tool) Definition() llm.Tool {
	return llm.Tool{Name: t.Name, Description: t.Description, Parameters: t.schema.JSON}
}

// Check returns a model's arguments as a JSON object, or the reason that they do not fit the tool's schema.
func (t Tool) Check(arguments string) (json.RawMessage, error) {
	// Some servers send nothing at all for a call without arguments.
	if arguments = strings.TrimSpace(arguments); arguments == "" || arguments == "null" {
		arguments = "{}"
	}
	if err := t.schema.Check(json.RawMessage(arguments)); err != nil {
		return nil, badArguments(err)
	}
	if arguments[0] != '{' {
		return nil, badArguments(errors.New("they must be a JSON object"))
	}
	return json.RawMessage(arguments), nil
}

// Call checks the arguments, which are JSON, and runs the tool. A panic becomes an error.
func (t Tool) Call(ctx context.Context, arguments string) (string, error) {
	checked, err := t.Check(arguments)
	if err != nil {
		return "", err
	}
	return t.call(ctx, checked)
}

func (t Tool) call(ctx context.Context, arguments json.RawMessage) (text string, err error) {
	if t.run == nil {
		return "", fmt.Errorf("tool %s cannot be run here", t.Name)
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("tool %s panicked: %v", t.Name, cause)
		}
	}()
	return t.run(ctx, arguments)
}

func badArguments(reason error) error {
	return fmt.Errorf("the arguments do not fit the tool's schema: %w", reason)
}

func asText(value any) (string, error) {
	if text, ok := value.(string); ok {
		return text, nil
	}
	text, err := plainjson.Marshal(value)
	if err != nil {
		return "", fmt.Errorf("the tool's result has no JSON form: %w", err)
	}
	return string(text), nil
}
