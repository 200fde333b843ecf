package value

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
)

// Attachments are the files that the prompts of one model call show, each once, in
// the order of their tokens. The zero value has none.
type Attachments struct {
	Images, Documents []*Content
}

// Render renders a prompt in the [Attachments.Env] of a scope. A nil template gives "".
func (a *Attachments) Render(t *ir.Template, scope Scope, style ir.Style) (string, error) {
	if t == nil {
		return "", nil
	}
	return RenderEnv(t, a.Env(scope, style))
}

// Env returns what a prompt is given to read a scope. Each image or document that it
// prints is attached, and "[Image 1]" or "[Document 1]" stands in its place.
func (a *Attachments) Env(scope Scope, style ir.Style) template.Env {
	s := scope.seeded()
	shown := make(Vars, len(s.Vars))
	for name, content := range s.Vars {
		marked, _ := rewrite(content, nil, func(c *Content, _ *place) *Content {
			if !c.isFile() && !slices.ContainsFunc(c.values, isMarked) {
				return c
			}
			c = new(*c)
			c.prompt = a
			return c
		})
		shown[name] = marked.(*Content)
	}
	return Env(Seeded{shown, s.Seed}, style)
}

func isMarked(v template.Value) bool {
	if items, ok := v.(template.List); ok {
		return slices.ContainsFunc(items, isMarked)
	}
	content, ok := v.(*Content)
	return ok && content.prompt != nil
}

// detached returns v as it is outside a prompt, where printing it attaches nothing.
func detached(v template.Value) template.Value {
	plain, _ := rewrite(v, nil, func(c *Content, _ *place) *Content {
		if c.prompt != nil {
			c = new(*c)
			c.prompt = nil
		}
		return c
	})
	return plain
}

// attach attaches c if it is a file, or a list of files, in a prompt.
func (c *Content) attach() (tokens string, ok bool) {
	if c.prompt == nil {
		return "", false
	}
	files := c.List()
	if slices.ContainsFunc(files, func(file *Content) bool { return !file.isFile() }) {
		return "", false
	}
	all, joint := make([]string, len(files)), ", "
	for i, file := range files {
		if file.Holds(ir.Image) {
			all[i] = token("Image", &c.prompt.Images, file)
		} else {
			all[i], joint = token("Document", &c.prompt.Documents, file), "\n"
		}
	}
	return strings.Join(all, joint), true
}

func token(kind string, attached *[]*Content, file *Content) string {
	url := file.Str("url")
	i := slices.IndexFunc(*attached, func(other *Content) bool { return other.Str("url") == url })
	if i < 0 {
		i, *attached = len(*attached), append(*attached, file)
	}
	return fmt.Sprintf("[%s %d]", kind, i+1)
}

// WithImages implements [template.ImageHolder].
func (c *Content) WithImages(format template.TextFormat) (string, error) {
	return withImages(c, format), nil
}

// withImages prints "field: value" lines, with a token for each image. A page is its text, then its images.
func withImages(v template.Value, format template.TextFormat) string {
	var lines []string
	add := func(label string, inner template.Value) {
		if text := withImages(inner, format); text != "" {
			lines = append(lines, label+text)
		}
	}
	content, isContent := v.(*Content)
	items, isList := elements(v)
	switch {
	case isNone(v):
	case isList:
		for _, item := range items {
			add("", item)
		}
	case !isContent:
		return outline(v, 1)
	case content.Holds(ir.Page), content.Holds(ir.TextAndImages):
		add("", content.values[0])
		add("", content.values[1])
	case content.Holds(ir.Image) && content.prompt != nil:
		return token("Image", &content.prompt.Images, content)
	case content.Concept.Holds == "", content.Concept.Open:
		for name, inner := range content.All() {
			add(name+": ", inner)
		}
	default:
		return content.format(format)
	}
	return strings.Join(lines, "\n")
}
