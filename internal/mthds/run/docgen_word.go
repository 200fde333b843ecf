package run

import (
	"errors"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/document/docx"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/spec"
)

func (o docGenOperator) wordTemplate() (*docx.Template, error) {
	data, _ := o.asset(o.TemplateFile)
	word, err := docx.Open(data)
	return word, unprintable(o.TemplateFile, spec.MethodTemplateInvalid, err)
}

// checkWordTemplate finds a mistyped tag before the steps that lead up to the document are paid for.
func (o docGenOperator) checkWordTemplate() error {
	word, err := o.wordTemplate()
	if err != nil {
		return err
	}
	for _, source := range word.Sources() {
		if _, err := template.Parse(source, template.JinjaXML); err != nil {
			return o.tagProblem(spec.MethodTemplateInvalid, source, err)
		}
	}
	return nil
}

func (o docGenOperator) fillWordTemplate(c *call) ([]byte, error) {
	word, err := o.wordTemplate()
	if err != nil {
		return nil, err
	}
	env := template.Env{Vars: map[string]template.Value{}, Strict: true, Seed: c.Seed + c.Path}
	for name, content := range c.vars {
		env.Vars[name] = plainData(content)
	}
	filled, err := word.Fill(func(source string) (text string, err error) {
		parsed, err := template.Parse(source, template.JinjaXML)
		if err == nil {
			text, err = parsed.Render(env)
		}
		return text, o.tagProblem(spec.PipeTemplateRenderFailed, source, err)
	})
	return filled, unprintable(o.TemplateFile, spec.PipeTemplateRenderFailed, err)
}

// tagProblem quotes the tag, since a Word file has no lines to point to.
func (o docGenOperator) tagProblem(code spec.Code, source string, err error) error {
	failure, ok := errors.AsType[*template.Error](err)
	if !ok {
		return err
	}
	return spec.Problemf(code, "%s cannot be filled at %s: %s.", o.TemplateFile, value.Excerpt(docx.TagAt(source, failure.Offset)), strings.TrimSuffix(failure.Message, ".")).
		With("file", o.TemplateFile).Next("Correct that tag in the Word file.")
}
