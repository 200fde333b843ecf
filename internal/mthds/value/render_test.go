package value_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
)

const (
	note  = `{"on":"2026-01-02T03:04Z","tags":["a<","b\nc"],"line":{"sku":"k"}}`
	pages = `[{"text_and_images":{"text":"One","images":["https://a.invalid/1"]},"page_view":"https://a.invalid/v"},{"text_and_images":{"text":"Two"}}]`
)

func TestRendering(t *testing.T) {
	for _, c := range []struct{ input, given, source, want string }{
		{"Note", note, "$x", "# on: 2026-01-02T03:04:00+00:00\n\n# tags\n\n- a<\n- b\n  c\n\n# line\n\n## sku: k\n\n## price: None"},
		{"Note", note, "$x.tags, {{ x.on.year }} {{ [x.line] }}", `['a<', 'b\nc'], 2026 [shop__Line(sku='k', price=None)]`},
		{"Note", note, "{% for name, v in x.line %}{{ name }}={{ v }};{% endfor %}", "sku=k;price=None;"},
		{"Line", `{"sku":"é<"}`, `{{ x|format("html") }}`, "<table><tr><th>sku</th><td>é&lt;</td></tr></table>"},
		{"Line", `{"sku":"é"}`, `{{ x|format("json") }}`, "{\n    \"sku\": \"\\u00e9\",\n    \"price\": null\n}"},
		{"Text[]", `["a","b"]`, "$x{{ x|length }}{{ x[1] }}", " • a\n • b\n2b"},
		{"Memo[]", `["a"]`, "$x", "\n • item #1:\n\na\n"},
		{"Text[]", `[]`, "{{ 'some' if x else 'none' }}", "none"},
		{"Number", `2.0`, `$x, {{ x|format("json") }} {{ x.number + 1 }}`, `2.0, {"number": 2.0} 3.0`},
		{"YesNo", `false`, "$x, {{ 'true' if x else 'false' }}\n@?x", "no, false\n<x>\nno\n</x>"},
		{"Rating", `{"level":1,"label":"Major"}`, `$x, {{ x|format("json") }}`, `Major, {"level": 1, "label": "Major"}`},
		{"Date", `"2026-01-02T03:04Z"`, "$x", "2026-01-02T03:04:00+00:00"},
		{"JSON", `{"b":[1,{"c":null}]}`, `{{ x|format("markdown") }}`, "# b\n\n- 1\n- ## c: None"},
		{"Image", `"https://a.invalid/\""`, `{{ x|format("html") }}`, `<img src="https://a.invalid/&quot;" class="msg-img">`},
		{"Document", `{"url":" JavaScript:x()","title":"T"}`, `{{ x|format("html") }}`, `<a href="#" class="msg-document">T</a>`},
		{"SearchResult", `{"answer":"A","sources":[{"url":"u","title":"T","snippet":"s"}]}`, "$x", "A\n\nSources:\n- T: u\n  s"},
		{"Page[]", pages, "@x", "<x>\nOne\n\nTwo\n</x>"},
		{"Text", `"{{ 1 }} $x"`, "$x, {{ x._stuff_name }}", "{{ 1 }} $x, x"},
	} {
		got, err := value.Render(parse(t, c.source, template.Basic), mustRead(t, c.input, c.given), ir.Style{})
		require.NoError(t, err, c.source)
		assert.Equal(t, c.want, got, "%s as %s", c.input, c.source)
	}
}

func TestAnHTMLTemplateConvertsOnlyMarkdown(t *testing.T) {
	for input, want := range map[string]string{"Markdown": "<em>a</em>&lt;b&gt;", "Text": "*a*&lt;b&gt;"} {
		got, err := value.Render(parse(t, "{{ x }}", template.HTML), mustRead(t, input, `"*a*<b>"`), ir.Style{})
		require.NoError(t, err)
		assert.Contains(t, got, want)
	}
}

func TestAPromptAttachesTheFilesThatItPrints(t *testing.T) {
	const order = `{"title":"t","photo":"https://a.invalid/p"}`
	for _, c := range []struct {
		input, given, source, want string
		images, documents          int
	}{
		{"Image", `"u"`, "$x and $x", "[Image 1] and [Image 1]", 1, 0},
		{"Image", `"u"`, "{% if x %}$x.url{% endif %}", "u", 0, 0},
		{"Image[]", `["u","v"]`, "$x", "[Image 1], [Image 2]", 2, 0},
		{"Image[]", `["u","v"]`, "{% for i in x|reverse %}$i{% endfor %}", "[Image 1][Image 2]", 2, 0},
		{"Document[]", `["u","v"]`, "@x", "<x>\n[Document 1]\n[Document 2]\n</x>", 0, 2},
		{"Order", order, "$x.photo", "[Image 1]", 1, 0},
		{"Order", order, "{{ x|with_images }}", "title: t\ndays: 14\nphoto: [Image 1]", 1, 0},
		{"Order[]", order, "{{ (x.items|string)[:12] }}", "[shop__Order", 0, 0},
		{"Page[]", pages, "$x", "One\n\nTwo", 0, 0},
		{"Page[]", pages, "{{ x|with_images }}", "One\n[Image 1]\n[Image 2]\nTwo", 2, 0},
		{"Page[]", pages, "{{ x[0].text_and_images.images }}", "[Image 1]", 1, 0},
		{"SearchResult", `{"answer":"A","sources":["u"]}`, "{{ x.sources[0] }}", "u", 0, 0},
	} {
		var files value.Attachments
		got, err := files.Render(parse(t, c.source, template.LLMPrompt), mustRead(t, c.input, c.given), ir.Style{})
		require.NoError(t, err, c.source)
		assert.Equal(t, c.want, got, c.source)
		assert.Len(t, files.Images, c.images, c.source)
		assert.Len(t, files.Documents, c.documents, c.source)
	}
}
