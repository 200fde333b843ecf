package ir

import (
	"sync"

	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/spec"
)

// nativeDomain is the domain of the concepts that the language declares.
const nativeDomain = "native"

// A NativeCode names one of the language's own concepts.
type NativeCode string

// The native concepts.
const (
	Text          NativeCode = "Text"
	Markdown      NativeCode = "Markdown"
	HTML          NativeCode = "Html"
	Number        NativeCode = "Number"
	YesNo         NativeCode = "YesNo"
	Choice        NativeCode = "Choice"
	Rating        NativeCode = "Rating"
	Date          NativeCode = "Date"
	Time          NativeCode = "Time"
	JSON          NativeCode = "JSON"
	Image         NativeCode = "Image"
	Document      NativeCode = "Document"
	TextAndImages NativeCode = "TextAndImages"
	Page          NativeCode = "Page"
	SearchResult  NativeCode = "SearchResult"
	Composite     NativeCode = "Composite"
	Anything      NativeCode = "Anything"
	Dynamic       NativeCode = "Dynamic"
)

// Native returns the native concept of that code, or nil. Callers must not change it.
func Native(code NativeCode) *Concept { return natives().byCode[code] }

// Natives returns all the native concepts. Callers must not change them.
func Natives() []*Concept { return natives().all }

type nativeTable struct {
	all    []*Concept
	byCode map[NativeCode]*Concept
}

func (t *nativeTable) declare(code NativeCode, description string, fields ...*Field) *Concept {
	concept := &Concept{Domain: nativeDomain, Code: string(code), Description: description, Holds: code, Fields: fields}
	t.all, t.byCode[code] = append(t.all, concept), concept
	return concept
}

var natives = sync.OnceValue(func() *nativeTable {
	var (
		t       = &nativeTable{byCode: map[NativeCode]*Concept{}}
		text    = Type{Kind: spec.ShapeText}
		integer = Type{Kind: spec.ShapeInteger}
		number  = Type{Kind: spec.ShapeNumber}
		clock   = Type{Kind: spec.ShapeTime}
		weights = Type{Kind: spec.ShapeDict, Item: &number}
	)
	optional := func(name string, typ Type, description string) *Field {
		return &Field{Name: name, Type: typ, Description: description}
	}
	required := func(name string, typ Type, description string) *Field {
		return &Field{Name: name, Type: typ, Description: description, Required: true}
	}
	from := func(least float64, field *Field) *Field { field.Min = &least; return field }
	share := func(field *Field) *Field { field.Max = new(1.0); return from(0, field) }
	one := func(c *Concept) Type { return Type{Kind: spec.ShapeConcept, Concept: c} }
	many := func(c *Concept) Type { return Type{Kind: spec.ShapeList, Item: new(one(c))} }

	plain := t.declare(Text, "A text", required("text", text, "The text"))
	t.declare(Markdown, "A text in Markdown", required("text", text, "The text, in Markdown")).Refines = plain
	t.declare(HTML, "A piece of HTML",
		required("inner_html", text, "The markup"),
		optional("css_class", text, "The class of the element that wraps it"))
	t.declare(Number, "A number", required("number", number, "The number"))
	t.declare(YesNo, "An answer of yes or no",
		required("yes_no", Type{Kind: spec.ShapeBoolean}, "True for yes, false for no"),
		share(optional("probability", number, "How likely yes is, from 0 to 1")))
	t.declare(Choice, "One option among several",
		required("choice", text, "The key of the chosen option"),
		share(optional("confidence", number, "How sure the choice is, from 0 to 1")),
		share(optional("probabilities", weights, "How likely each option is, by key")))
	t.declare(Rating, "A level on a scale",
		from(0, required("level", integer, "The level, counted from 0")),
		optional("label", text, "The name of the level"),
		share(optional("confidence", number, "How sure the rating is, from 0 to 1")),
		share(optional("probabilities", weights, "How likely each level is, by level")),
		from(0, optional("position", number, "The exact place on the scale")))
	t.declare(Date, "A date, with or without a time",
		required("date", Type{Kind: spec.ShapeDate}, "The day"),
		optional("time", clock, "The time of day, if it is known"))
	t.declare(Time, "A time of day", required("time", clock, "The time of day"))
	t.declare(JSON, "A JSON object",
		required("json_obj", Type{Kind: spec.ShapeDict, Item: &Type{Kind: spec.ShapeAny}}, "The object"))
	image := t.declare(Image, "An image",
		required("url", text, "Where the image is"),
		optional("public_url", text, "Where a browser can fetch it"),
		optional("source_prompt", text, "The prompt that it was made from"),
		optional("source_negative_prompt", text, "The negative prompt that it was made from"),
		optional("caption", text, "Its caption"),
		optional("mime_type", text, "Its media type"),
		from(1, optional("width", integer, "Its width in pixels")),
		from(1, optional("height", integer, "Its height in pixels")),
		optional("filename", text, "Its file name"))
	document := t.declare(Document, "A document",
		required("url", text, "Where the document is"),
		optional("public_url", text, "Where a browser can fetch it"),
		optional("mime_type", text, "Its media type"),
		optional("filename", text, "Its file name"),
		optional("title", text, "Its title"),
		optional("snippet", text, "An extract from it"))
	illustrated := t.declare(TextAndImages, "A text with its images",
		optional("text", one(plain), "The text"),
		optional("images", many(image), "The images in it"),
		optional("raw_html", text, "The markup that it was taken from"))
	t.declare(Page, "A page of a document",
		required("text_and_images", one(illustrated), "What is on the page"),
		optional("page_view", one(image), "A picture of the whole page"))
	t.declare(SearchResult, "An answer found on the web",
		required("answer", text, "The answer"),
		&Field{Name: "sources", Type: many(document), Description: "Where it was found", Default: &syntax.Node{Kind: syntax.Array}})
	t.declare(Composite, "The results of parallel branches, by name").Open = true
	t.declare(Anything, "A value of any concept").Open = true
	t.declare(Dynamic, "A value whose concept is decided at run time").Open = true
	return t
})
