package run

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A chat is one question to a language model.
type chat struct {
	category       spec.ModelCategory
	model          *ir.Model
	system, prompt string
	files          value.Attachments
}

// askText gives the reply as it comes.
func (c *call) askText(q chat, concept *ir.Concept) (*value.Content, error) {
	if isBlank(q.prompt) {
		q.system, q.prompt = "", q.system // providers want a user's message
	}
	if isBlank(q.prompt) {
		return nil, emptyPrompt()
	}
	if c.host.DryRun() {
		c.rehearse(q.system, q.prompt)
		return value.TextAs(concept, "DRY RUN: the reply of "+c.pipe.Code), nil
	}
	return c.step("", func(ctx context.Context) (*value.Content, error) {
		model, request, err := c.request(ctx, q)
		if err != nil {
			return nil, err
		}
		response, err := llm.Text(ctx, model, request)
		if err != nil {
			return nil, err
		}
		return value.TextAs(concept, response.Text()), nil
	})
}

// askFor gives a value of that spec.
func (c *call) askFor(q chat, output ir.Spec) (*value.Content, error) {
	if output.Concept.Is(ir.Dynamic) {
		output.Concept = ir.Native(ir.Text)
	}
	// After the prompt, a small model takes the guide for part of the material: it copies its words, and picks the first choice.
	if guide := value.ReplyGuide(output); isBlank(q.prompt) {
		q.prompt = guide // providers want a user's message
	} else {
		q.system = strings.TrimLeft(strings.TrimRight(q.system, "\n")+"\n\n", "\n") + guide
	}
	if c.host.DryRun() {
		c.rehearse(q.system, q.prompt)
		return value.Sample(output), nil
	}
	return c.step("", func(ctx context.Context) (*value.Content, error) { return c.fill(ctx, q, output) })
}

// fill asks, inside a step, until the reply fits output.
func (c *call) fill(ctx context.Context, q chat, output ir.Spec) (*value.Content, error) {
	model, request, err := c.request(ctx, q)
	if err != nil {
		return nil, err
	}
	request.Schema = &llm.Schema{Name: output.Concept.Code, JSON: value.ReplySchema(output)}
	if output.IsList() {
		request.Schema.Name += "List"
	}
	var content *value.Content
	_, _, err = llm.Structured(ctx, model, request, func(reply json.RawMessage) (err error) {
		content, err = value.Read(output, reply)
		return err
	})
	return content, err
}

func (c *call) request(ctx context.Context, q chat) (llm.Model, llm.Request, error) {
	route, err := c.host.Route(modelRef(cmp.Or(q.category, spec.CategoryLLM), q.model))
	if err != nil {
		return nil, llm.Request{}, err
	}
	parts, err := attach(ctx, c.host, q.files)
	if err != nil {
		return nil, llm.Request{}, err
	}
	request := llm.Request{System: q.system, Messages: []llm.Message{llm.User(q.prompt, parts...)}, Settings: route.Settings}
	if q.category == spec.CategoryJudgment {
		request.Settings.Temperature = new(0.0) // the same evidence should get the same verdict
	}
	if inline, s := q.model, &request.Settings; inline != nil {
		s.Temperature = cmp.Or(inline.Temperature, s.Temperature)
		s.MaxTokens = cmp.Or(inline.MaxTokens, s.MaxTokens)
		s.ImageDetail = cmp.Or(inline.ImageDetail, s.ImageDetail)
		if inline.ReasoningEffort != "" || inline.ReasoningBudget > 0 {
			s.Effort, s.ReasoningBudget = llm.Effort(inline.ReasoningEffort), inline.ReasoningBudget
		}
	}
	return readingPDFs(c.host.Model(c.site(), route), route), request, nil
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func emptyPrompt() error {
	return spec.Problemf(spec.PipePromptEmpty, "Its prompt is empty.").Next("Write a prompt, and check that the inputs which it prints are not empty.")
}
