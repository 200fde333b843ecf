package value

import (
	"cmp"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	sampleItems    = 2
	maxSampleItems = 1000
)

// Sample returns a value of that spec, always the same one, with every field
// filled. A list of no fixed length has two items.
func Sample(of ir.Spec) *Content {
	item := sampler{}.content(cmp.Or(of.Concept, ir.Native(ir.Text)))
	if !of.IsList() {
		return item
	}
	return &Content{Concept: item.Concept, list: true, values: repeat(item, min(cmp.Or(of.Count, sampleItems), maxSampleItems))}
}

// A sampler makes each concept's sample once, however many fields hold it.
type sampler map[*ir.Concept]*Content

func (s sampler) content(concept *ir.Concept) *Content {
	if concept.Is(ir.Anything) || concept.Is(ir.Dynamic) {
		concept = ir.Native(ir.Text)
	}
	if made := s[concept]; made != nil {
		return made
	}
	content := &Content{Concept: concept}
	s[concept] = content
	if concept.Open {
		return content
	}
	for _, field := range concept.Fields {
		content.values = append(content.values, s.field(concept, field))
	}
	return content
}

func (s sampler) field(owner *ir.Concept, field *ir.Field) template.Value {
	isFile := owner.Holds == ir.Image || owner.Holds == ir.Document
	extension, mediaType := ".png", "image/png"
	if owner.Holds == ir.Document {
		extension, mediaType = ".pdf", "application/pdf"
	}
	switch {
	case isFile && (field.Name == "url" || field.Name == "public_url"):
		return template.String("https://mock.invalid/sample" + extension)
	case isFile && field.Name == "mime_type":
		return template.String(mediaType)
	case isFile && field.Name == "filename":
		return template.String("sample" + extension)
	case owner.Holds == ir.Number:
		return template.Int(1)
	case owner.Holds == ir.Date && field.Name == "time":
		return template.None{} // so that the sample fits a date field too
	case len(owner.Fields) == 1 && owner.Holds != "":
		return s.value(field.Type, owner.Code)
	}
	return s.value(field.Type, field.Name)
}

func (s sampler) value(typ ir.Type, name string) template.Value {
	noon := time.Date(2026, time.January, 1, 12, 0, 0, 0, time.UTC)
	switch typ.Kind {
	case spec.ShapeChoice:
		return template.String(typ.Choices[0])
	case spec.ShapeInteger:
		return template.Int(1)
	case spec.ShapeNumber:
		return template.Float(0.5)
	case spec.ShapeBoolean:
		return template.Bool(true)
	case spec.ShapeDate:
		return template.Date{At: noon}
	case spec.ShapeDatetime:
		return template.DateTime{At: noon}
	case spec.ShapeTime:
		return template.Time{At: noon}
	case spec.ShapeList:
		return repeat(s.value(*typ.Item, name), sampleItems)
	case spec.ShapeDict:
		return object("key", s.value(*typ.Item, name))
	case spec.ShapeConcept:
		return s.content(typ.Concept)
	}
	return template.String("sample " + name)
}

func repeat(v template.Value, count int) template.List {
	list := make(template.List, count)
	for i := range list {
		list[i] = v
	}
	return list
}
