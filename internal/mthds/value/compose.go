package value

import (
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Compose gives the output of a PipeCompose.
func Compose(pipe *ir.Pipe, scope Scope) (*Content, error) {
	body, concept := pipe.Body.(*ir.Compose), pipe.Output.Concept
	if body.Template == nil {
		return construct(pipe, body, scope)
	}
	env := Env(scope, body.Style)
	for _, extra := range body.ExtraContext.Members() {
		env.Vars[extra.Key] = literal(extra)
	}
	text, err := RenderEnv(body.Template, env)
	if err != nil {
		return nil, err
	}
	return TextAs(concept, text), nil
}

// TextAs returns text as the content of a concept that strictly fits Text or Html.
func TextAs(concept *ir.Concept, text string) *Content {
	if concept.Open || len(concept.Fields) == 0 {
		return Text(text)
	}
	field := concept.Fields[0].Name
	if concept.Field("inner_html") != nil {
		field = "inner_html"
	}
	return new(fitter).content(concept, object(field, text), nil)
}

func construct(pipe *ir.Pipe, body *ir.Compose, scope Scope) (*Content, error) {
	concept := pipe.Output.Concept
	fields, err := constructor{scope, body.Style}.fields(body.Construct, concept)
	if err != nil {
		return nil, err
	}
	var f fitter
	content := f.content(concept, fields, nil)
	if len(f.misfits) == 0 {
		return content, nil
	}
	pos := pipe.Src.Get("construct").KeyPos()
	for _, m := range body.Construct {
		if at := f.misfits[0].at.String() + "."; strings.HasPrefix(at, m.Name+".") || strings.HasPrefix(at, m.Name+"[") {
			pos = m.Src.KeyPos()
		}
	}
	return nil, placed(spec.Problemf(spec.PipeOutputInvalid, "The construct does not fit %s: %s.", concept.Code, f.reasons()).
		Next("Give each field a value of its type. A path such as name.text takes one field out of a value."), pos)
}

type constructor struct {
	scope Scope
	style ir.Style
}

// fields resolves the members of a construct. The concept that they are for is nil if it is not known.
func (c constructor) fields(construct []*ir.Member, concept *ir.Concept) (*template.Dict, error) {
	fields := &template.Dict{}
	for _, m := range construct {
		var typ ir.Type
		if concept != nil && concept.Field(m.Name) != nil {
			typ = concept.Field(m.Name).Type
		}
		v, err := c.resolve(m, typ)
		if err != nil {
			return nil, err
		}
		fields.Set(m.Name, v)
	}
	return fields, nil
}

func (c constructor) resolve(m *ir.Member, typ ir.Type) (template.Value, error) {
	switch {
	case m.Literal != nil:
		return literal(m.Literal), nil
	case m.Template != nil:
		text, err := Render(m.Template, c.scope, c.style)
		return template.String(text), err
	case m.From == nil:
		return c.fields(m.Nested, typ.Concept)
	}
	v, err := c.follow(m)
	switch {
	case err != nil:
		return nil, err
	case m.KeyedBy != "" && !isNone(v):
		return keyed(m, v)
	}
	return unwrap(v, typ), nil
}

// follow reads a from path. It gives None for an absent input and past an empty field.
func (c constructor) follow(m *ir.Member) (template.Value, error) {
	root, present := c.scope.seeded().Vars[m.From[0]]
	if !present {
		return template.None{}, nil
	}
	var v template.Value = root
	for i, segment := range m.From[1:] {
		if isNone(v) {
			break
		}
		inner, found := member(v, segment)
		if !found {
			problem := spec.Problemf(spec.MethodFieldPathUnresolved, "The path %s cannot be followed: %s is %s, which has no field %q.",
				m.From, m.From[:i+1], describe(v), segment).Next("End the path at %s.", m.From[:i+1])
			if _, isDict := v.(*template.Dict); isDict {
				problem = problem.Next(`A check cannot know a dict's keys: write { template = "{{ %s }}" } instead.`, m.From)
			} else if names := memberNames(v); len(names) > 0 {
				problem = problem.Next("Use one of its fields: %s.", strings.Join(names, ", "))
			}
			return nil, placed(problem, m.Src.Pos())
		}
		v = inner
	}
	return v, nil
}

// unwrap takes the scalar out of a native content that goes into a field of the matching type.
func unwrap(v template.Value, typ ir.Type) template.Value {
	if items, ok := elements(v); ok && typ.Kind == spec.ShapeList {
		list := make(template.List, len(items))
		for i, item := range items {
			list[i] = unwrap(item, *typ.Item)
		}
		return list
	}
	content, ok := v.(*Content)
	if !ok || content.list || content.Concept.Holds == "" {
		return v
	}
	switch typ.Kind {
	case spec.ShapeText, spec.ShapeInteger, spec.ShapeNumber, spec.ShapeBoolean, spec.ShapeDate, spec.ShapeTime:
		losesTime := content.Holds(ir.Date) && !isNone(content.Get("time"))
		if bareKind(content.Concept) == typ.AsConcept().Holds && !losesTime {
			return content.values[0]
		}
	}
	return v
}

func keyed(m *ir.Member, v template.Value) (template.Value, error) {
	refuse := func(format string, args ...any) (template.Value, error) {
		return nil, placed(spec.Problemf(spec.PipeOutputInvalid, format, args...).
			Next("Point from at a list, and list_to_dict_keyed_by at a text field of its items."), m.Src.Pos())
	}
	items, ok := elements(v)
	if !ok {
		return refuse("%s cannot be made into a dict: it is %s.", m.From, describe(v))
	}
	dict := &template.Dict{}
	for i, item := range items {
		field, _ := member(item, m.KeyedBy)
		key, ok := field.(template.String)
		if !ok {
			return refuse("%s[%d] has no text in %q to serve as its key.", m.From, i, m.KeyedBy)
		}
		dict.Set(string(key), item)
	}
	return dict, nil
}
