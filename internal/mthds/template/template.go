// Package template is the template language of MTHDS: Jinja2 3.1 with Python's value semantics,
// the $x, @x and @?x shorthands, a sandbox and a budget. It reads no file and keeps no state, so
// one Template may be rendered from many goroutines. docs/templates.md lists its limits.
package template

// Category selects a template's added filters and its whitespace and escaping settings.
type Category string

// The categories of MTHDS, which rewrite $x and @x, and two for plain Jinja, which do not.
const (
	LLMPrompt    Category = "llm_prompt"
	ImgGenPrompt Category = "img_gen_prompt"
	Basic        Category = "basic"
	Markdown     Category = "markdown"
	HTML         Category = "html"
	Expression   Category = "expression"
	Mermaid      Category = "mermaid"

	Jinja    Category = "jinja"     // Jinja2 as it comes
	JinjaXML Category = "jinja_xml" // the same with autoescaping and the markdown filter
)

// TextFormat is a way to render an [Object].
type TextFormat string

// The text formats. The empty one means FormatPlain.
const (
	FormatPlain    TextFormat = "plain"
	FormatMarkdown TextFormat = "markdown"
	FormatHTML     TextFormat = "html"
	FormatJSON     TextFormat = "json"
)

// TagStyle is how the tag filter, and so @x, wraps a value.
type TagStyle string

// The tag styles. The empty one means TagXML.
const (
	TagXML            TagStyle = "xml"
	TagTicks          TagStyle = "ticks"
	TagSquareBrackets TagStyle = "square_brackets"
	TagNone           TagStyle = "no_tag"
)

// Env is what one rendering is given.
type Env struct {
	Vars       map[string]Value
	TagStyle   TagStyle
	TextFormat TextFormat
	// Strict makes any use of an undefined value fail, except a test of its truth.
	Strict bool
}

// Template is a parsed template.
type Template struct{}

// Parse parses a template. Its error is an [*Error] of [KindSyntax]: unknown filters, unknown tests
// and includes are reported by [Template.Analyze], and fail when rendered.
func Parse(source string, category Category) (*Template, error) { return &Template{}, nil }

// ParseExpression parses source as the template `{{ source }}`, with offsets into source.
func ParseExpression(source string, category Category) (*Template, error) { return &Template{}, nil }

// Render renders the template. Its error is an [*Error].
func (t *Template) Render(env Env) (string, error) {
	return "", &Error{Kind: KindRender, Message: "the template engine is not built yet"}
}

// Eval returns the value of a template made by [ParseExpression], with None for an undefined one.
// For any other template it returns the rendering.
func (t *Template) Eval(env Env) (Value, error) { s, err := t.Render(env); return String(s), err }

// Analyze reports what the template reads and uses, without rendering it.
func (t *Template) Analyze() Analysis { return Analysis{} }

// Str is Python's str(v).
func Str(v Value) (string, error) { return "", nil }

// Repr is Python's repr(v).
func Repr(v Value) (string, error) { return "", nil }

// FormatFloat is Python's repr of a float: 2.0, 1e+16, nan.
func FormatFloat(f float64) string { return "" }

// EscapeHTML escapes & < > ' and " as Jinja does.
func EscapeHTML(s string) string { return s }

// MarkdownToHTML converts CommonMark with tables, strikethrough and autolinks. Raw HTML is escaped.
func MarkdownToHTML(source string) string { return source }

// FromJSON converts a JSON document, keeping the order of keys and the difference between 2 and 2.0.
func FromJSON(data []byte) (Value, error) { return None{}, nil }
