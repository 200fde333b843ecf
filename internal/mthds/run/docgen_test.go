package run_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/document"
	"github.com/pipelain/pipelain-mcp/internal/document/browser"
	"github.com/pipelain/pipelain-mcp/internal/document/docx"
	"github.com/pipelain/pipelain-mcp/internal/testkit/pdfs"
	"github.com/pipelain/pipelain-mcp/spec"
)

const orderInput = `{"order":{"note":"<b>Ωμέγα</b> & {{ Привет }} (\\)","lines":[{"sku":"tea","price":2.5},{"sku":"cup"}]}}`

// printed runs a PipeDocGen, and returns the file's name and the words that a PipeExtract reads in it.
func printed(t *testing.T, inputs string, files ...spec.File) (name, words string) {
	t.Helper()
	h := new(host)
	output := gjson.ParseBytes(h.run(t, load(t, files...), inputs).MainStuff)
	file := h.files[output.Get("url").Str]
	assert.Equal(t, []string{file.Name, file.MediaType}, []string{output.Get("filename").Str, output.Get("mime_type").Str})
	pages := pageTexts(holding(new(host), file.Name, file.Data).run(t, method(t, extractPipe()), fileInput))
	return file.Name, strings.Join(strings.Fields(strings.Join(pages, " ")), " ")
}

func docGen(inputs string, keys ...string) spec.File {
	return bundle(pipe("main", "PipeDocGen", inputs, "Document", keys...))
}

func wordTemplate(t *testing.T, paragraphs ...string) spec.File {
	var blocks []document.Block
	for _, text := range paragraphs {
		blocks = append(blocks, document.Plain(text))
	}
	data, err := docx.Write(blocks)
	require.NoError(t, err)
	return spec.NewFile("letter.docx", data)
}

func TestALayoutKeepsTextAsText(t *testing.T) {
	name, words := printed(t, orderInput, docGen(`order = "Order"`, `format = "pdf"`, `filename = "my {{ order.lines[0].sku }} y/.."`))
	assert.Equal(t, "my-tea-y.pdf", name)
	assert.Equal(t, `Order Note <b>Ωμέγα</b> & {{ Привет }} (\) Lines Sku Price tea 2.5 cup`, words)

	name, words = printed(t, orderInput, docGen(`order = "Order"`, `format = "docx"`))
	assert.Equal(t, "main.docx", name)
	assert.Equal(t, `Order | Note | <b>Ωμέγα</b> & {{ Привет }} (\) | | --- | --- | # Lines | Sku | Price | | --- | --- | | tea | 2.5 | | cup | |`, words)
}

func TestMarkdownIsFormattedAndFetchesNothing(t *testing.T) {
	image := "data:image/png;base64," + base64.StdEncoding.EncodeToString(pdfs.PNG(20, 20))
	markdown, err := json.Marshal("# Title\n\nSome **bold** <script>x</script>\n\n1. one\n\n![far](https://a.invalid/?secret) ![near](" + image + ")")
	require.NoError(t, err)
	_, words := printed(t, fmt.Sprintf(`{"report":%s}`, markdown), docGen(`report = "Markdown"`, `format = "pdf"`))
	assert.Equal(t, "Title Some bold <script>x</script> 1. one [Image: far] near", words)
}

func TestAWordTemplateReadsPlainData(t *testing.T) {
	inputs := strings.Replace(orderInput, "{", `{"count":2,"notes":"**Hot** <i>",`, 1)
	_, words := printed(t, inputs, docGen(`order = "Order", count = "Number", notes = "Markdown"`, `format = "docx"`, `template_file = "letter.docx"`),
		wordTemplate(t, "{{ order.note }} {{ count + 1 }}", "{% for line in order.lines %}", "{{ line.sku }}", "{% endfor %}", "{{ notes|markdown }}"))
	assert.Equal(t, `<b>Ωμέγα</b> & {{ Привет }} (\) 3 tea cup Hot <i>`, words)
}

func TestAWordTemplatesMistakeIsQuoted(t *testing.T) {
	pipe := docGen(`order = "Order"`, `format = "docx"`, `template_file = "letter.docx"`)
	for tag, code := range map[string]spec.Code{"{{ order.nope }}": spec.PipeTemplateRenderFailed, "{% fro x in y %}": spec.MethodTemplateInvalid} {
		problem := (&host{dry: true}).fail(t, load(t, pipe, wordTemplate(t, "{{ order.note }}", tag, "{{ 1 }}")), orderInput, code)
		assert.Contains(t, problem.Detail, `letter.docx cannot be filled at "`+tag)
	}
}

func TestWhatOnlyTheHostedRunnerPrintsIsRefusedBeforeTheRun(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	html := docGen(`order = "Order"`, `format = "pdf"`, `template = "<p>{{ order.note }}"`)
	for _, files := range [][]spec.File{
		{docGen(`order = "Order"`, `format = "xlsx"`)},
		{docGen(`order = "Order"`, `format = "pptx"`, `template_file = "a.pptx"`), spec.NewFile("a.pptx", []byte("PK"))},
		{html},
	} {
		if _, err := browser.Find(); err == nil && files[0].SHA256 == html.SHA256 {
			continue // it is installed outside PATH
		}
		h := new(host)
		assert.Contains(t, h.fail(t, load(t, files...), orderInput, spec.RuntimeUnsupported).NextStep.Detail, "hosted runner")
		assert.Empty(t, h.tasks)
	}
	assert.Equal(t, "main.pdf", gjson.GetBytes((&host{dry: true}).run(t, load(t, html), orderInput).MainStuff, "filename").Str, "a dry run needs no browser")
}
