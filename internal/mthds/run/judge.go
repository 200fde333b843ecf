package run

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A judgeOperator puts all its questions to a chat model at once. Such a model
// measures nothing, so the verdicts have no probabilities, and thresholds do not apply.
type judgeOperator struct{ *ir.Judge }

func (o judgeOperator) prepare(_ context.Context, host kind.Host, _ ir.Spec) error {
	return needModel(host, spec.CategoryJudgment, o.Model)
}

func (judgeOperator) leastCalls(ir.Spec) int { return 1 }

func (o judgeOperator) run(c *call) (*value.Content, error) {
	q := chat{category: spec.CategoryJudgment, model: o.Model}
	evidence, err := q.files.Render(o.Prompt, c.scope(), ir.Style{})
	if err != nil {
		return nil, err
	}
	var prompt strings.Builder
	prompt.WriteString(strings.TrimRight(evidence, "\n") + "\n\n---\nJudge from the evidence above alone. Answer with one JSON object that has these keys.\n")
	form := &ir.Concept{Code: "Answers", Description: "The answer to each question"}
	for _, question := range o.Questions {
		text, err := value.Render(question.Text, c.scope(), ir.Style{})
		if err != nil {
			return nil, err
		}
		field := answerField(question, text, c.pipe.Output.Concept)
		form.Fields = append(form.Fields, field)
		prompt.WriteString("\n" + wordQuestion(question, field))
	}
	q.prompt = prompt.String()
	if c.host.DryRun() {
		c.rehearse("", q.prompt)
		return o.verdicts(c.pipe.Output, firstAnswer)
	}
	return c.step("", func(ctx context.Context) (*value.Content, error) {
		answers, err := c.fill(ctx, q, ir.One(form))
		if err != nil {
			return nil, err
		}
		return o.verdicts(c.pipe.Output, func(question *ir.Question) template.Value { return answers.Get(answerName(question)) })
	})
}

func answerName(question *ir.Question) string { return cmp.Or(question.Name, "answer") }

// answerField is where the model answers. It may decline only a question whose own field may be empty.
func answerField(question *ir.Question, text string, output *ir.Concept) *ir.Field {
	own := output.Field(question.Name)
	field := &ir.Field{Name: answerName(question), Description: strings.TrimSpace(text), Required: own == nil || !own.MayBeEmpty()}
	switch question.Verdict {
	case ir.Choice:
		field.Type.Kind = spec.ShapeChoice
		for _, option := range question.Options {
			field.Type.Choices = append(field.Type.Choices, option.Label)
		}
	case ir.Rating:
		field.Type.Kind, field.Min, field.Max = spec.ShapeInteger, new(0.0), new(float64(len(question.Options)-1))
	default:
		field.Type.Kind = spec.ShapeBoolean
	}
	return field
}

func wordQuestion(question *ir.Question, field *ir.Field) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%q: %s\n", field.Name, field.Description)
	offer := func(answer string, meanings ...string) {
		text.WriteString("- " + answer)
		for _, meaning := range meanings {
			if meaning != "" {
				text.WriteString(": " + meaning)
			}
		}
		text.WriteString("\n")
	}
	if question.Verdict == ir.YesNo {
		offer("true", "yes", question.Yes)
		offer("false", "no", question.No)
	}
	for level, option := range question.Options {
		if question.Verdict == ir.Choice {
			offer(fmt.Sprintf("%q", option.Label), option.Description)
		} else {
			offer(fmt.Sprint(level), option.Label, option.Description)
		}
	}
	if !field.Required {
		offer("null", "the evidence allows no answer")
	}
	return text.String()
}

// firstAnswer is a dry run's: yes, the first option, or the lowest level.
func firstAnswer(question *ir.Question) template.Value {
	switch question.Verdict {
	case ir.Choice:
		return template.String(question.Options[0].Label)
	case ir.Rating:
		return template.Int(0)
	}
	return template.Bool(true)
}

type verdict struct {
	YesNo  template.Value `json:"yes_no,omitempty"`
	Choice template.Value `json:"choice,omitempty"`
	Level  template.Value `json:"level,omitempty"`
	Label  string         `json:"label,omitempty"`
}

// verdicts builds the output from the answer to each question.
func (o judgeOperator) verdicts(output ir.Spec, answerTo func(*ir.Question) template.Value) (*value.Content, error) {
	all := map[string]*verdict{}
	for _, question := range o.Questions {
		switch answer := answerTo(question).(type) {
		case template.Bool:
			all[question.Name] = &verdict{YesNo: answer}
		case template.String:
			all[question.Name] = &verdict{Choice: answer}
		case template.Int:
			all[question.Name] = &verdict{Level: answer, Label: question.Options[answer].Label}
		}
	}
	lone := o.Questions[0]
	if lone.Name != "" {
		return contentOf(output, all)
	}
	if output.Concept.Open {
		output.Concept = ir.Native(lone.Verdict)
	}
	return contentOf(output, all[""])
}

// contentOf returns the content whose fields are those of v's JSON form.
func contentOf(of ir.Spec, v any) (*value.Content, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	return readOutput(of, data)
}

func readOutput(of ir.Spec, data json.RawMessage) (*value.Content, error) {
	content, err := value.Read(of, data)
	if err != nil {
		return nil, spec.Problemf(spec.PipeOutputInvalid, "Its result does not fit %s: %v.", of, err).Next("Make the pipe's output and its result agree.")
	}
	return content, nil
}
