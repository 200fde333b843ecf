package value

import (
	"errors"
	"strconv"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Scope is what a pipe's templates read: [Vars], or [Seeded] ones.
type Scope interface{ seeded() Seeded }

// Seeded are vars with the seed that decides what the random filter picks.
// Plain [Vars] always pick the same, so that nothing in this package is left to chance.
type Seeded struct {
	Vars Vars
	Seed string
}

func (s Seeded) seeded() Seeded  { return s }
func (vars Vars) seeded() Seeded { return Seeded{Vars: vars} }

// Render renders a template in a scope.
func Render(t *ir.Template, scope Scope, style ir.Style) (string, error) {
	return RenderEnv(t, Env(scope, style))
}

// Env returns what a template is given to read a scope.
func Env(scope Scope, style ir.Style) template.Env {
	s := scope.seeded()
	env := template.Env{Vars: make(map[string]template.Value, len(s.Vars)), TagStyle: style.Tag, TextFormat: style.Format, Seed: s.Seed}
	for name, content := range s.Vars {
		env.Vars[name] = input{content, name}
	}
	return env
}

// SetCount lets a prompt read, as _nb_output, how many values it is to ask for.
func SetCount(env template.Env, output ir.Spec) {
	if output.Count > 0 {
		env.Vars["_nb_output"] = template.Int(output.Count)
	}
}

// RenderEnv renders a template, and gives its failure as a problem with a place in the method.
func RenderEnv(t *ir.Template, env template.Env) (string, error) {
	env.Seed += "@" + strconv.Itoa(t.Src.Pos().Offset) // so that two templates of a pipe pick apart
	text, err := t.Parsed.Render(env)
	failure, failed := errors.AsType[*template.Error](err)
	if !failed {
		return text, err
	}
	code := spec.PipeTemplateRenderFailed
	switch failure.Kind {
	case template.KindSyntax, template.KindUnknownFilter, template.KindUnknownTest, template.KindInclude:
		code = spec.MethodTemplateInvalid
	case template.KindSandbox:
		code = spec.SecurityTemplateRefused
	case template.KindBudget:
		code = spec.PipeTemplateBudgetExceeded
	}
	problem := spec.Problemf(code, "The template cannot be rendered: %s.", strings.TrimSuffix(failure.Message, "."))
	if failure.Kind == template.KindSandbox {
		problem = problem.With("name", failure.Name)
	}
	return "", placed(problem, t.Pos(failure.Offset))
}

// placed puts a problem at a place in the method's source.
func placed(problem *spec.Problem, pos syntax.Pos) *spec.Problem {
	if pos.File == nil {
		return problem
	}
	line, column := pos.LineColumn()
	return problem.At(spec.Location{File: pos.File.Path, Line: line, Column: column})
}

// TypeName implements [template.Value].
func (c *Content) TypeName() string {
	if c.list {
		return "ListContent"
	}
	return ClassName(c.Concept)
}

// ClassName returns the name of the Python class that holds a concept's content.
func ClassName(concept *ir.Concept) string {
	switch {
	case concept.IsNative():
		return concept.Code + "Content"
	case concept.Class != "":
		return concept.Class
	}
	return strings.ReplaceAll(concept.Domain, ".", "·") + "__" + concept.Code
}

// Fields implements [template.Object].
func (c *Content) Fields() []string { return memberNames(c) }

// Attr implements [template.Object].
func (c *Content) Attr(name string) (template.Value, bool) {
	v, ok := c.field(name)
	// A prompt attaches a field that lists files, as it does an input that lists them.
	if items, isList := v.(template.List); isList && c.prompt != nil && len(items) > 0 && !c.Concept.Open && !c.list {
		if first, ok := items[0].(*Content); ok && first.isFile() && c.Concept.Field(name).Type.Element().Kind == spec.ShapeConcept {
			return &Content{Concept: first.Concept, values: items, list: true, prompt: c.prompt}, true
		}
	}
	return v, ok
}

// Items implements [template.Sequence].
func (c *Content) Items() ([]template.Value, bool) {
	if !c.list {
		return nil, false
	}
	return c.values, true
}

// Truth is false for an empty list and for a YesNo that holds no.
func (c *Content) Truth() bool {
	if c.Holds(ir.YesNo) {
		return c.values[0] == template.Value(template.Bool(true))
	}
	return !c.list || len(c.values) > 0
}

// Render implements [template.Object].
func (c *Content) Render(format template.TextFormat) (string, error) {
	if tokens, ok := c.attach(); ok {
		return tokens, nil
	}
	return c.format(format), nil
}

// Repr implements [template.Object].
func (c *Content) Repr() string {
	if tokens, ok := c.attach(); ok {
		return tokens
	}
	var fields []string
	for name, v := range c.All() {
		text, _ := template.Repr(detached(v)) // the engine charges for the whole when it gets it
		fields = append(fields, name+"="+text)
	}
	return c.TypeName() + "(" + strings.Join(fields, ", ") + ")"
}

// HTML implements [template.HTMLer]: Markdown is converted, and all else is escaped.
func (c *Content) HTML() (string, bool) {
	if !c.Holds(ir.Markdown) {
		return "", false
	}
	return c.html(), true
}

// An input is a content under the name by which a template reads it.
type input struct {
	*Content
	name string
}

func (in input) InputName() string { return in.name }

func (in input) Attr(name string) (template.Value, bool) {
	switch name {
	case "_stuff_name", "_stuff_code":
		return template.String(in.name), true
	case "_content_class":
		return template.String(in.TypeName()), true
	case "_concept_code":
		return template.String(in.Concept.Code), true
	}
	return in.Content.Attr(name)
}
