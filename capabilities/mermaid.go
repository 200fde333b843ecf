package capabilities

import (
	"context"

	"github.com/pipelain/pipelain-mcp/internal/page"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Chart is a method's flowchart as text.
type Chart struct {
	Outcome
	IsValid bool   `json:"is_valid"`
	Mermaid string `json:"mermaid"`
}

// Mermaid draws as much of a method as can be read.
func (w *Workshop) Mermaid(ctx context.Context, selector Selector, res *Chart) error {
	method, runner, err := w.openMethod(ctx, selector)
	if err != nil {
		return err
	}
	verdict, err := w.readHere(ctx, runner, method.Method)
	if err != nil {
		return err
	}
	w.runner = spec.Local
	description := verdict.Describe()
	res.IsValid, res.Mermaid, res.Summary = verdict.IsValid, page.Mermaid(description), "The flowchart of "+description.Name+"."
	return nil
}
