package httpapi

import (
	"net/http"

	"github.com/pipelain/pipelain-mcp/internal/runner/catalog"
)

// mostExamples is the size of the largest page, which holds their inputs.
const mostExamples = 100

// withChange makes the handler of a route whose body is a change of an example.
func withChange(handle func(*call, catalog.ExampleChange) (any, error)) func(*call) (any, error) {
	return func(c *call) (any, error) {
		var change catalog.ExampleChange
		if err := c.decode(&change); err != nil {
			return nil, err
		}
		return handle(c, change)
	}
}

func (c *call) exampleID() string { return c.request.PathValue("example") }

func (c *call) listExamples() (any, error) {
	paging, err := c.paging()
	if err != nil {
		return nil, err
	}
	paging.Limit = min(paging.Limit, mostExamples)
	return c.Backend.ListExamples(c.ctx, c.pathID(), paging)
}

func (c *call) getExample() (any, error) {
	return c.Backend.GetExample(c.ctx, c.pathID(), c.exampleID())
}

func (c *call) createExample(change catalog.ExampleChange) (any, error) {
	example, err := c.Backend.CreateExample(c.ctx, c.pathID(), change)
	return reply{http.StatusCreated, example}, err
}

func (c *call) updateExample(change catalog.ExampleChange) (any, error) {
	return c.Backend.UpdateExample(c.ctx, c.pathID(), c.exampleID(), change)
}

func (c *call) recordExampleRun(change catalog.ExampleChange) (any, error) {
	return c.Backend.RecordExampleRun(c.ctx, c.pathID(), c.exampleID(), change)
}

func (c *call) saveAssistantExample(change catalog.ExampleChange) (any, error) {
	return c.Backend.SaveAssistantExample(c.ctx, c.pathID(), change)
}

func (c *call) deleteExample() (any, error) {
	return noContent, c.Backend.DeleteExample(c.ctx, c.pathID(), c.exampleID())
}
