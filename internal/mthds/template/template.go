// Package template is the template language of MTHDS: Jinja2 3.1 with Python's value semantics,
// the $x, @x and @?x shorthands, a sandbox and a budget. It reads no file and keeps no state, so
// one Template may be rendered from many goroutines. docs/templates.md lists its limits.
package template

import (
	"errors"
	"strings"
	"sync/atomic"
)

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
	// Seed, if not empty, decides what the random filter picks, so that a resumed run picks the same.
	Seed string
}

// Template is a parsed template.
type Template struct {
	source  source
	dialect dialect
	body    []stmt
	// faultless is set once a walk has found no fault, so that renderings need not look again.
	faultless atomic.Bool
}

// Parse parses a template. Its error is an [*Error] of [KindSyntax]: unknown filters, unknown tests
// and includes are reported by [Template.Analyze], and fail when rendered.
func Parse(source string, category Category) (_ *Template, err error) {
	t := &Template{dialect: dialectOf(category)}
	defer t.catch(&err)
	if len(source) > maxSource {
		return nil, syntaxError(0, "the template is larger than %d MiB: pass long text as an input", maxSource>>20)
	}
	t.source = rewrite(source, t.dialect.sigils)
	p := &parser{lexer: lexer{src: strings.TrimSuffix(t.source.text, "\n"), trimBlocks: t.dialect.trimBlocks}, Template: t}
	p.tag = p.buffer[:0]
	t.body, _ = p.statements()
	return t, nil
}

// ParseExpression parses source as the template `{{ source }}`, with offsets into source.
func ParseExpression(source string, category Category) (*Template, error) {
	const opener = "{{ "
	t, err := Parse(opener+source+" }}", category)
	if e, ok := errors.AsType[*Error](err); ok {
		e.Offset = min(max(e.Offset-len(opener), 0), len(source))
		return nil, e
	}
	t.source.shift(-len(opener))
	return t, nil
}

// Render renders the template. Its error is an [*Error].
func (t *Template) Render(env Env) (_ string, err error) {
	defer t.catch(&err)
	s := t.start(env)
	s.run(t.body)
	return s.out.String(), nil
}

// Eval returns the value of a template that is one expression, with None for an undefined value.
// For any other template it returns the rendering.
func (t *Template) Eval(env Env) (_ Value, err error) {
	defer t.catch(&err)
	s := t.start(env)
	if len(t.body) == 1 {
		if only, ok := t.body[0].(*printStmt); ok {
			return s.export(s.eval(only.value)), nil
		}
	}
	s.run(t.body)
	return String(s.out.String()), nil
}

// start prepares a rendering. As in Jinja, an unknown filter or test fails it at once unless it is under an if.
func (t *Template) start(env Env) *state {
	if !t.faultless.Load() {
		for _, fault := range t.walk().Faults {
			if !fault.Conditional {
				panic(fault.Error)
			}
		}
	}
	top := &scope{}
	return &state{env: env, dialect: &t.dialect, autoescape: t.dialect.autoescape, fuel: budget, top: top, scope: top, out: &strings.Builder{}}
}

// catch is deferred by each entry point: it returns the *Error that the engine panicked with.
func (t *Template) catch(err *error) {
	switch e := recover().(type) {
	case nil:
	case *Error:
		e.Offset = t.source.original(e.Offset)
		*err = e
	default:
		panic(e)
	}
}

// Str is Python's str(v).
func Str(v Value) (_ string, err error) {
	defer new(Template).catch(&err)
	return (&state{fuel: budget}).str(v), nil
}

// Repr is Python's repr(v).
func Repr(v Value) (_ string, err error) {
	defer new(Template).catch(&err)
	return (&state{fuel: budget}).repr(v), nil
}
