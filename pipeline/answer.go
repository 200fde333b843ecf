package pipeline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/pipelain/pipelain-mcp/pipeline/internal/schema"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// An answer is the value that an [AI] step is after.
type answer[T any] struct {
	value T
	// schema is nil for prose. If boxed, it is that of a box, since providers answer only with objects.
	schema *schema.Schema
	boxed  bool
}

type box[T any] struct {
	Value T `json:"value"`
}

// describe returns the schema to ask for, or nil for prose.
func (a *answer[T]) describe() (_ *llm.Schema, err error) {
	if _, prose := any(a.value).(string); prose {
		return nil, nil
	}
	if a.schema, err = schema.For[T](); err == nil && a.schema.Root().Type != "object" {
		a.boxed = true
		a.schema, err = schema.For[box[T]]()
	}
	if err != nil {
		return nil, fmt.Errorf("the answer's type has no schema: %w", err)
	}
	return &llm.Schema{Name: cmp.Or(reflect.TypeFor[T]().Name(), "answer"), JSON: a.schema.JSON}, nil
}

// read keeps the value of a reply, or says why it has none.
func (a *answer[T]) read(response *llm.Response) error {
	text, err := llm.ReadStructured(response, a.schema.Check)
	if err == nil {
		a.value, err = a.decode(text)
	}
	if err != nil {
		return err
	}
	return schema.Validate(&a.value)
}

func (a *answer[T]) decode(text json.RawMessage) (T, error) {
	var b box[T]
	var into any = &b.Value
	if a.boxed {
		into = &b
	}
	err := json.Unmarshal(text, into)
	return b.Value, err
}

// result returns the value that was read, or else the prose.
func (a *answer[T]) result(prose string) T {
	if a.schema == nil {
		return any(prose).(T)
	}
	return a.value
}

func (a *answer[T]) sample() T {
	if a.schema != nil {
		a.value, _ = a.decode(a.schema.Sample()) // a type that reads its own JSON may refuse a sample, and stays zero
	}
	return a.result("sample text")
}
