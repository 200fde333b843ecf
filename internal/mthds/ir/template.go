package ir

import (
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
)

// A Template is a prompt, template or expression, parsed.
type Template struct {
	// Parsed is nil only in an invalid method.
	Parsed   *template.Template
	Analysis template.Analysis
	Category template.Category
	// Src is the string that holds it; Src.Text is its source.
	Src *syntax.Node
}

// Pos returns the place in the file of an offset into the template's source.
func (t *Template) Pos(offset int) syntax.Pos { return t.Src.PosInString(offset) }

// A Style is a templating_style. Its members are empty where none is written.
type Style struct {
	Tag    template.TagStyle
	Format template.TextFormat
}

// Templates returns all of the pipe's templates in the order that they are rendered.
func (p *Pipe) Templates() []*Template {
	var all []*Template
	add := func(templates ...*Template) {
		for _, t := range templates {
			if t != nil {
				all = append(all, t)
			}
		}
	}
	switch body := p.Body.(type) {
	case *LLM:
		add(body.DomainPrompt, body.SystemPrompt, body.Prompt)
	case *Compose:
		add(body.Template)
		for member := range body.Members {
			add(member.Template)
		}
	case *Search:
		add(body.Prompt)
	case *ImgGen:
		add(body.Prompt, body.NegativePrompt)
	case *Judge:
		add(body.Prompt)
		for _, question := range body.Questions {
			add(question.Text)
		}
	case *DocGen:
		add(body.Template, body.Filename)
	case *Condition:
		add(body.Expression)
	}
	return all
}

// Members yields the entries of the construct at every depth.
func (c *Compose) Members(yield func(*Member) bool) { walkMembers(c.Construct, yield) }

func walkMembers(members []*Member, yield func(*Member) bool) bool {
	for _, member := range members {
		if !yield(member) || !walkMembers(member.Nested, yield) {
			return false
		}
	}
	return true
}
