package template_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
)

// content is a host's value with one field.
type content struct {
	field string
	value template.Value
}

func (content) TypeName() string   { return "Text" }
func (c content) Fields() []string { return []string{c.field} }
func (content) Repr() string       { return "TextContent" }

func (c content) Attr(name string) (template.Value, bool) { return c.value, name == c.field }

func (c content) Render(format template.TextFormat) (string, error) {
	text, err := template.Str(c.value)
	if format == template.FormatJSON {
		return fmt.Sprintf("{%q: %q}", c.field, text), err
	}
	return text, err
}

type input struct {
	content
	name string
}

func (i input) InputName() string { return i.name }

func (i input) Attr(name string) (template.Value, bool) {
	if name == "_stuff_name" {
		return template.String(i.name), true
	}
	return i.content.Attr(name)
}

func (i input) Items() ([]template.Value, bool) {
	items, ok := i.value.(template.List)
	return items, ok
}

func inputs() map[string]template.Value {
	text := func(s string) content { return content{"text", template.String(s)} }
	return map[string]template.Value{
		"who":   input{text("A<b>"), "who"},
		"notes": input{content{"items", template.List{text("x"), text("y")}}, "notes"},
	}
}

// mthdsCase is a template over inputs(). It renders as want, or fails with kind.
type mthdsCase struct {
	source   string
	want     string
	kind     template.Kind
	category template.Category
	tags     template.TagStyle
	format   template.TextFormat
}

// mthdsCases are also put to the reference runtime, by TestPeerReferenceAgrees.
var mthdsCases = []mthdsCase{
	{source: "Hi $who. $who.text! $who(x) ($who)", want: "Hi A<b>. A<b>! A<b>(x) (A<b>)"},
	{source: "$5 US$x é$x $ $.x $x (note) $x\t'q' $x {a} $who", want: "$5 US$x é$x $ $.x $x (note) $x\t'q' $x {a} A<b>"},
	{source: "$who.text (note)", want: "A<b>.text (note)"},
	{source: "$$who $$$who @@who $who$who $whoé", want: "$who $A<b> @who A<b>$who A<b>é"},
	{source: "a\r\n \t@who \rb\r\n", want: "a\n \t<who>\nA<b>\n</who> \nb"},
	{source: "@?who.text\nme@who @media {}", want: "<who.text>\nA<b>\n</who.text>\nme@who @media {}"},
	{source: "a\n@?who.nope\nb", want: "a\n\nb"},
	{source: "{% raw %}$who\n@?who\n{% endraw %}{{ '$who' }}{{ who }}", want: "{{ who|format() }}\n{% if who %}{{ who|tag(\"who\") }}{% endif %}\n{{ who|format() }}A<b>"},
	{source: "{{ who|tag }} {{ who.text|tag }} {{ none|tag(tag_name=1) }}", want: "<who>\nA<b>\n</who> <data>\nA<b>\n</data> <1>\nNone\n</1>"},
	{source: "{{ who|tag }} {{ 3|tag }}", tags: template.TagTicks, want: "who: ```\nA<b>\n``` ```\n3\n```"},
	{source: "@who", tags: template.TagSquareBrackets, want: "[who]\nA<b>\n[/who]"},
	{source: "@who", tags: template.TagNone, want: "A<b>"},
	{source: "$who, {{ who }} {{ who|format('plain') }} $who.text\n@who", format: template.FormatJSON, want: "{\"text\": \"A<b>\"}, A<b> A<b> A<b>\n<who>\nA<b>\n</who>"},
	{source: "{{ (3|format) + 1 }} {{ [1]|format('json') }}", want: "4 [1]"},
	{source: "$who, {{ '%s!'|format(1) }}", category: template.Mermaid, want: "A<b>, 1!"},
	{source: "  @?who\nx", category: template.Markdown, want: "<who>\nA<b>\n</who>x"},
	{source: "<p>$who, {{ who.text|escape_script_tag }}</p>\n@who", category: template.HTML, want: "<p>A&lt;b&gt;, A\\u003cb&gt;</p>\n&lt;who&gt;\nA&lt;b&gt;\n&lt;/who&gt;"},
	{source: "{{ who|markdown }}{{ none|markdown }}{{ who.nope|markdown }}", category: template.HTML, want: "<p>A&lt;b&gt;</p>\n"},
	{
		source:   `{{ '~~x~~ ~y~ www.example.com http://example.com z@example.com\n\n<div>\n*x*  \n</div>\n\n|q|\n|:-:|\n|1|'|markdown }}`,
		category: template.HTML,
		want: "<p><s>x</s> ~y~ www.example.com <a href=\"http://example.com\">http://example.com</a> z@example.com</p>\n<p>&lt;div&gt;\n<em>x</em><br />\n&lt;/div&gt;</p>\n" +
			"<table>\n<thead>\n<tr>\n<th style=\"text-align:center\">q</th>\n</tr>\n</thead>\n<tbody>\n<tr>\n<td style=\"text-align:center\">1</td>\n</tr>\n</tbody>\n</table>\n",
	},
	{source: "{{ who == 'A<b>' }} {{ who.text == 'A<b>' }} {{ who|upper }} {{ who ~ '!' }} [{{ who.nope }}] {{ who['text'] }} {{ who._stuff_name }} {{ who|int }}", want: "False True A<B> A<b>! [] A<b> who 0"},
	{source: "{{ 'text' in who }} {{ 'A' in who }} {{ who is string }} {{ who is iterable }} {{ notes is sequence }}", want: "True False False False True"},
	{source: "{{ who.get('text') }} {{ who.iter_keys()|first }} {{ who.iter_items()|first }} {{ who.iter_values()|first }}", want: "A<b> text ('text', 'A<b>') A<b>"},
	{source: "{{ who.get('nope', default=1) }} {{ who.get('nope') }}", want: "1 None"},
	{source: "{% for n in notes %}$n,{% endfor %}{{ notes|length }} {{ notes[-1].text }} {{ notes[:1]|join }} [{{ notes[5] }}]", want: "x,y,2 y x []"},
	{source: "{{ who.get('nope', 1) }}", kind: template.KindRender},
	{source: "{{ who|urlencode }}", kind: template.KindRender},
	{source: "{{ '%s'|format(who.text) }}", kind: template.KindUnknownFilter},
	{source: "$who.nope", kind: template.KindRender},
	{source: "@who.nope", kind: template.KindRender},
	{source: "{{ who|length }}", kind: template.KindRender},
	{source: "{{ who + 1 }}", kind: template.KindRender},
	{source: "{{ who|tojson }}", kind: template.KindRender},
	{source: "{% for c in who %}{% endfor %}", kind: template.KindRender},
	{source: "{{ range(100001) }}", kind: template.KindRender},
	{source: "{{ who|with_images }}", kind: template.KindUnknownFilter},
	{source: "{{ who|markdown }}", kind: template.KindUnknownFilter},
	{source: "{{ '%s'|format('x') }}", kind: template.KindUnknownFilter},
	{source: "{{ who is nope }}", kind: template.KindUnknownTest},
	{source: "{% include 'x' %}", kind: template.KindInclude},
	{source: "{{ who['_x'] }}", kind: template.KindSandbox},
	{source: "{{ notes.items.append }}", kind: template.KindSandbox},
	{source: "{{ who.text.encode() }}", kind: template.KindSandbox},
	{source: "{{ '{0.__class__}'.format(who) }}", kind: template.KindSandbox},
	{source: "{% set ns = namespace(f='x'.upper) %}", kind: template.KindSandbox},
	{source: "{{ 2 ** 64 }}", kind: template.KindBudget},
	{source: "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", kind: template.KindBudget},
}

func render(source string, category template.Category, env template.Env) (string, *template.Error) {
	parsed, err := template.Parse(source, category)
	var text string
	if err == nil {
		text, err = parsed.Render(env)
	}
	failure, _ := errors.AsType[*template.Error](err)
	return text, failure
}

func TestShorthandsFiltersAndInputs(t *testing.T) {
	for _, c := range mthdsCases {
		got, err := render(c.source, c.category, template.Env{Vars: inputs(), TagStyle: c.tags, TextFormat: c.format})
		if c.kind == 0 {
			assert.Nil(t, err, c.source)
			assert.Equal(t, c.want, got, c.source)
		} else if assert.NotNil(t, err, c.source) {
			assert.Equal(t, c.kind, err.Kind, "%s: %v", c.source, err)
		}
	}
}

func TestErrorsPointIntoTheOriginalSource(t *testing.T) {
	const before = "é $$ @@ $who\r\n@?who\r\n"
	for source, advice := range map[string]string{ // ‸ marks the offset
		"$who.‸nope":                          "use one of its fields (text)",
		"@‸whom":                              "`whom` is undefined",
		"{{ who ‸> 1 }}":                      "use one of its fields (text)",
		"{{ who|‸uper }}":                     "no filter named `uper`",
		"{{ who|‸with_images }}":              "not available in this kind of template",
		"{{ who ‸who }}":                      "expected `}}`",
		"{{ ‸$who }}":                         "write the name alone",
		"‸{{ who":                             "end it with }}",
		"‸{% if who %}{% elif 1 %}x":          "add {% endif %}",
		"{% for x in notes %}{% ‸endif %}":    "needs {% endfor %}",
		"{% if 1 %}{% ‸elseif 2 %}":           "write elif",
		"{% for x in ‸who %}{% endfor %}":     "not a list",
		"{% ‸include 'x' %}":                  "paste its text",
		"{{ notes|map('upper')|‸length }}":    "put |list before",
		"{{ who.text|‸truncate(limit=3) }}":   "truncate(length?, killwords?, end?, leeway?)",
		"{{ notes.items.‸append(1) }}":        "xs + [x]",
		"{{ 1 ‸/ (notes|length - 2) }}":       "division by zero",
		"{% set x = ‸gone %}\n{{ x.y }} $who": "`gone` is undefined",
	} {
		_, err := render(before+strings.Replace(source, "‸", "", 1), template.Basic, template.Env{Vars: inputs()})
		require.NotNil(t, err, source)
		assert.Equal(t, len(before)+strings.Index(source, "‸"), err.Offset, source)
		assert.Contains(t, err.Message, advice, source)
	}
}

func TestPlainJinjaLeavesSigilsAlone(t *testing.T) {
	got, err := render("$who $$\n@who", template.Jinja, template.Env{Vars: inputs()})
	require.Nil(t, err)
	assert.Equal(t, "$who $$\n@who", got)
}

func TestSeedDecidesRandom(t *testing.T) {
	pick := func(seed string) string {
		got, err := render("{% for i in range(9) %}{{ range(1000)|random }},{% endfor %}", template.Basic, template.Env{Seed: seed})
		require.Nil(t, err)
		return got
	}
	seeded, unseeded := pick("a"), pick("")
	assert.Equal(t, seeded, pick("a"))
	assert.NotEqual(t, seeded, pick("b"))
	assert.NotEqual(t, unseeded, pick(""))
}

func TestEvalReturnsTheValue(t *testing.T) {
	for source, want := range map[string]template.Value{
		"notes|length > 1":                 template.Bool(true),
		"notes|map(attribute='text')":      template.List{template.String("x"), template.String("y")},
		"[who.nope, range(1)]":             template.List{template.None{}, template.List{template.Int(0)}},
		"'long' if who.text|length else 0": template.String("long"),
	} {
		parsed, err := template.ParseExpression(source, template.Expression)
		require.NoError(t, err)
		got, err := parsed.Eval(template.Env{Vars: inputs()})
		require.NoError(t, err)
		assert.Equal(t, want, got, source)
	}

	parsed, err := template.ParseExpression("1 + gone", template.Expression)
	require.NoError(t, err)
	assert.Equal(t, 4, parsed.Analyze().Reads[0].Offset)
	var failure *template.Error
	_, err = parsed.Eval(template.Env{})
	require.ErrorAs(t, err, &failure)
	assert.Equal(t, 4, failure.Offset)
	_, err = template.ParseExpression("a b", template.Expression)
	require.ErrorAs(t, err, &failure)
	assert.Equal(t, 2, failure.Offset)
}

// special is a host's value that takes up each optional interface.
type special struct {
	content
	err error
}

func (special) Truth() bool          { return false }
func (special) HTML() (string, bool) { return "<hr>", true }

func (s special) WithImages(format template.TextFormat) (string, error) {
	return "[Image 1] " + string(format), s.err
}

func TestOptionalHostInterfaces(t *testing.T) {
	value := special{content: content{"text", template.String("no")}}
	env := template.Env{Vars: map[string]template.Value{"v": value}}

	got, err := render("{{ 'yes' if v else 'no' }} {{ v|with_images }}\n@?v", template.LLMPrompt, env)
	require.Nil(t, err)
	assert.Equal(t, "no [Image 1] plain\n<v>\nno\n</v>", got)

	got, err = render("{{ v }} $v, {{ [v, '<']|join }}", template.HTML, env)
	require.Nil(t, err)
	assert.Equal(t, "<hr> <hr>, <hr>&lt;", got)

	value.err = errors.New("no images")
	env.Vars["v"] = value
	_, err = render("{{ v|with_images }}", template.LLMPrompt, env)
	assert.ErrorIs(t, err, value.err)
}

func TestInputsStayTextInHTML(t *testing.T) {
	env := template.Env{Vars: map[string]template.Value{"v": template.String("<script>[x](javascript:f)")}}
	for _, source := range []string{"{% filter striptags %}{{ v }}{% endfilter %}", "{% set x | striptags %}$v{% endset %}$x", "{{ v|markdown }}", "{{ v|urlize }}"} {
		got, err := render(source, template.HTML, env)
		require.Nil(t, err)
		assert.Contains(t, got, "&lt;script&gt;", source)
		assert.NotContains(t, got, `"javascript:`, source)
	}
}
