package check

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A miss is a step of a path that names no field.
type miss struct {
	index int
	owner ir.Type
}

func typeOf(s ir.Spec) ir.Type {
	typ := ir.Type{Kind: spec.ShapeConcept, Concept: s.Concept}
	if s.IsList() {
		return ir.Type{Kind: spec.ShapeList, Item: new(typ)}
	}
	return typ
}

// follow returns the type that a template finds at the end of path. What cannot be known is of any type.
func follow(root ir.Spec, path []template.Step) (ir.Type, *miss) {
	typ, unknown := typeOf(root), ir.Type{Kind: spec.ShapeAny}
	for i, step := range path {
		switch {
		case strings.HasPrefix(step.Field, "_"):
			return unknown, nil
		case typ.Kind == spec.ShapeList && step.Field == "":
			typ = *typ.Item
		case typ.Kind == spec.ShapeList && i == 0 && step.Field == "items":
		case typ.Kind == spec.ShapeList:
			return unknown, &miss{i, typ}
		case typ.Concept == nil || step.Field == "" || typ.Concept.Open && typ.Concept.Holds == "":
			return unknown, nil
		case typ.Concept.Field(step.Field) == nil:
			return unknown, &miss{i, typ}
		default:
			typ = typ.Concept.Field(step.Field).Type
		}
	}
	return typ, nil
}

// missingField drafts the error for a path whose steps, after root, do not all exist.
func (p *pass) missingField(d *Diagnostic, root string, path []template.Step, m *miss) *Diagnostic {
	names := []string{root}
	for _, step := range path {
		if step.Field != "" {
			names = append(names, step.Field)
		}
	}
	segment, available := path[m.index].Field, json.RawMessage("[]")
	switch owner := m.owner.Concept; {
	case owner == nil:
		d.Detail = "This is a list, which has no field \"" + segment + "\": loop over it with {% for %}, or take one item."
	case owner.Open:
		d.Detail = "The fields of " + owner.Code + " are not declared, so \"" + segment + "\" cannot be read: read the whole value, or give it a concept with a structure."
	default:
		fields := p.fieldListOf(owner)
		d.Detail, available = owner.Code+" has no field \""+segment+"\": use one of "+fields.sentence+".", fields.param
		d.suggest(p.near(segment, owner.FieldNames)...)
	}
	d.with("path", strings.Join(names, ".")).with("segment", segment).Params["available_fields"] = available
	return d
}

// A fieldList names a concept's fields. All the errors about that concept share one.
type fieldList struct {
	sentence string
	param    json.RawMessage
}

func (p *pass) fieldListOf(concept *ir.Concept) fieldList {
	list, known := p.fieldLists[concept]
	if !known {
		names := concept.FieldNames()
		list.sentence = listed(names)
		list.param, _ = json.Marshal(names) // strings always encode
		if p.fieldLists == nil {
			p.fieldLists = map[*ir.Concept]fieldList{}
		}
		p.fieldLists[concept] = list
	}
	return list
}

// fieldsExist checks the paths that templates and constructs read. One that only prints as nothing is a warning.
func (p *pass) fieldsExist(pipe *ir.Pipe) {
	for _, source := range pipe.Templates() {
		for _, read := range source.Analysis.Reads {
			if input := pipe.Input(read.Root); input != nil {
				p.checkRead(source, read, input)
			}
		}
	}
	if compose, is := pipe.Body.(*ir.Compose); is {
		for member := range compose.Members {
			if member.From != nil && pipe.Input(member.From[0]) != nil {
				p.checkSource(member, pipe.Input(member.From[0]))
			}
		}
		p.entriesSuitFields(compose.Construct, pipe.Output.Concept)
	}
}

func (p *pass) checkRead(source *ir.Template, read template.Read, input *ir.Input) {
	typ, m := follow(input.Spec, read.Path)
	if m != nil {
		// A read through a variable repeats the steps of the read that bound it.
		if read.Path[m.index].Offset >= read.Offset {
			p.reportMiss(source, read, m)
		}
		return
	}
	switch concept := typ.Element().Concept; {
	case read.Tested && len(read.Path) == 0 && !input.IsList() && !input.IsOptional() && concept != nil && concept.Holds == ir.YesNo:
		p.warnf(spec.MethodTestConstant, source.Src, "On the hosted runner, %q is true here even when it holds no: test %[1]s.yes_no.", read.Root).
			at(source.Pos(read.Offset)).Suggestions = []string{read.Root + ".yes_no"}
	case read.Compared && p.known(typ.Concept) && len(typ.Concept.Fields) > 0:
		p.warnf(spec.MethodTestConstant, source.Src, "This is a whole %s, which never equals a plain value: compare one of its fields, as with .%s.", concept.Code, concept.Fields[0].Name).
			at(source.Pos(read.Offset))
	case read.Filter == "with_images" && (source.Category == template.LLMPrompt || source.Category == template.ImgGenPrompt) && p.known(concept) && !holdsImages(concept, map[*ir.Concept]bool{}):
		const none = "with_images is for a value with images inside it, and %s has none: remove the filter."
		if read.Via == "" {
			p.errorf(spec.MethodTemplateInvalid, source.Src, none, concept.Code).at(source.Pos(read.Offset)).in(building)
		} else if concept.Holds == ir.Text {
			p.errorf(spec.PipeTemplateRenderFailed, source.Src, none, concept.Code).at(source.Pos(read.Offset))
		}
	}
}

func (p *pass) reportMiss(source *ir.Template, read template.Read, m *miss) {
	_, isDocGen := p.pipe.Body.(*ir.DocGen)
	_, isCompose := p.pipe.Body.(*ir.Compose)
	d := p.missingField(p.draft(spec.PipeTemplateRenderFailed, source.Src, ""), read.Root, read.Path, m).at(source.Pos(read.Path[m.index].Offset))
	switch owner := m.owner.Concept; {
	case isDocGen:
		d.Code, d.phase = spec.MethodFieldPathUnresolved, wiring
	case owner.Is(ir.Anything) && m.index == 0 && source.Category == template.LLMPrompt && !isCompose:
		d.Code, d.phase = spec.MethodConceptInvalid, building
	case !read.Conditional && (read.Sigil == "$" || read.Sigil == "@") && !owner.Is(ir.Anything) && p.pipe.Arrangement() != spec.ByChoice:
	case owner != nil && owner.Open:
		return // a run may well find it there
	default:
		d.Code, d.warning, p.diagnostics = spec.MethodFieldPathUnresolved, true, append(p.diagnostics, d)
		return
	}
	p.reportOnInput(d, read.Root, m)
}

// reportOnInput reports a miss. If the input is a list or a native where a structure is read, its type is the one mistake.
func (p *pass) reportOnInput(d *Diagnostic, input string, m *miss) {
	f := p.factsOf(p.pipe)
	var cause *Diagnostic
	if owner := m.owner.Concept; m.index == 0 && (owner == nil || owner.IsNative() && len(d.Suggestions) == 0) {
		cause = f.typeDoubts[input]
	}
	if d = p.report(d, cause); m.index == 0 && len(d.Suggestions) == 0 {
		f.doubtType(input, d)
	}
}

func holdsImages(c *ir.Concept, seen map[*ir.Concept]bool) bool {
	if seen[c] {
		return false
	}
	seen[c] = true
	return c.Open || slices.ContainsFunc(c.Fields, func(field *ir.Field) bool {
		held := field.Type.Element().Concept
		return held != nil && (held.Holds == ir.Image || holdsImages(held, seen))
	})
}

func (p *pass) checkSource(member *ir.Member, input *ir.Input) {
	var path []template.Step
	offset := len(input.Name) + 1
	for _, segment := range member.From[1:] {
		path, offset = append(path, template.Step{Field: segment, Offset: offset}), offset+len(segment)+1
	}
	if _, m := follow(input.Spec, path); m != nil && !m.owner.Concept.Is(ir.Anything) {
		from := member.Src.Get("from")
		d := p.missingField(p.draft(spec.MethodFieldPathUnresolved, from, ""), input.Name, path, m).at(from.PosInString(path[m.index].Offset))
		if m.owner.Concept == nil {
			d.Detail = "A construct cannot reach into the items of a list: bind " + member.From.String() + " in a sequence, and pass the result."
		}
		p.reportOnInput(d, input.Name, m)
	}
}

// entriesSuitFields warns of a construct's entries that a run drops, and refuses tables that no structure takes.
func (p *pass) entriesSuitFields(members []*ir.Member, concept *ir.Concept) {
	if !p.known(concept) || concept.Open {
		return
	}
	for _, member := range members {
		switch field := concept.Field(member.Name); {
		case field == nil && member.Nested == nil:
			p.warnf(spec.MethodFieldPathUnresolved, member.Src, "%s has no field %q, so this entry is dropped: use one of %s.", concept.Code, member.Name, listed(concept.FieldNames())).
				with("segment", member.Name).with("available_fields", concept.FieldNames()).atKey().suggest(p.near(member.Name, concept.FieldNames)...)
		case field == nil:
			p.errorf(spec.PipeOutputInvalid, member.Src, "%s has no field %q to take this table: use one of %s.", concept.Code, member.Name, listed(concept.FieldNames())).
				atKey().suggest(p.near(member.Name, concept.FieldNames)...)
		case member.Nested != nil && (field.Type.Kind == spec.ShapeDict || field.Type.Concept.Is(ir.Anything)):
			p.errorf(spec.PipeOutputInvalid, member.Src, "A table in a construct builds a structure, and %s of %s holds none: give the field a concept with these fields, or fill it with from.",
				member.Name, concept.Code).atKey()
		default:
			p.entriesSuitFields(member.Nested, field.Type.Concept)
		}
	}
}
