package docx

import (
	"archive/zip"
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/document"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
)

// file returns a document with that body, and more parts given as names and contents in turn.
func file(t *testing.T, body string, more ...string) []byte {
	entries := []entry{{"word/document.xml", []byte(`<w:document xmlns:w="` + wordSpace + `"><w:body>` + body + `</w:body></w:document>`)}}
	for i := 0; i < len(more); i += 2 {
		entries = append(entries, entry{"word/" + more[i] + ".xml", []byte(more[i+1])})
	}
	data, err := pack(entries, nil)
	require.NoError(t, err)
	return data
}

// p returns a paragraph with a run for each text.
func p(texts ...string) string {
	var xml bytes.Buffer
	paragraph := element("w:p")
	for _, text := range texts {
		paragraph.with(element("w:r").with(textNodes(text)...))
	}
	paragraph.write(&xml, nil)
	return xml.String()
}

// tbl takes rows whose cells are parted by semicolons.
func tbl(rows ...string) string {
	xml := "<w:tbl>"
	for _, row := range rows {
		xml += "<w:tr>"
		for cell := range strings.SplitSeq(row, ";") {
			xml += "<w:tc>" + p(cell) + "</w:tc>"
		}
		xml += "</w:tr>"
	}
	return xml + "</w:tbl>"
}

func fill(t *testing.T, data []byte) ([]byte, error) {
	word, err := Open(data)
	require.NoError(t, err)
	return word.Fill(func(source string) (string, error) {
		parsed, err := template.Parse(source, template.JinjaXML)
		if err != nil {
			return "", err
		}
		return parsed.Render(template.Env{Strict: true, Vars: map[string]template.Value{
			"name": template.String("A&B </w:t> {{ x }}"), "p": template.String("pea"), "notes": template.String("## Plan\n\n- **a**\n- b"),
			"items": template.List{template.String("tea"), template.String("cup")},
		}})
	})
}

func filledText(t *testing.T, data []byte) string {
	t.Helper()
	filled, err := fill(t, data)
	require.NoError(t, err)
	text, err := Text(filled)
	require.NoError(t, err)
	return text
}

func TestTagsWorkWhereverWordHasCutThem(t *testing.T) {
	const source = `Dear <{{ name }}>, {% if items|length > 1 %}{{ items|join(“ é ”) }}{% endif %}{# note #}.`
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		var runs []string
		for rest := []rune(source); len(rest) > 0; {
			length := 1 + random.IntN(min(len(rest), 9))
			runs, rest = append(runs, string(rest[:length])), rest[length:]
		}
		require.Equal(t, "Dear <A&B </w:t> {{ x }}>, tea é cup.", filledText(t, file(t, p(runs...))), "%q", runs)
	}
}

func TestBlocksAndValues(t *testing.T) {
	const rows = "| Item | No |\n| --- | --- |\n| tea | 1 |\n| cup | 2 |"
	for name, c := range map[string]struct{ body, want string }{
		"paragraphs":          {p("{% for i in items %}") + p("{{ i }}") + p("{% endfor %}"), "tea\n\ncup"},
		"paragraphs, with p":  {p("{%p for i in items %}") + p("{{r i }}") + p("{%p endfor %}"), "tea\n\ncup"},
		"rows":                {tbl("Item;No", "{% for i in items %};", "{{ i }};{{ loop.index }}", "{% endfor %};"), rows},
		"rows, with tr":       {tbl("Item;No", "{%tr for i in items %};", "{{ i }};{{ loop.index }}", ";{%tr endfor %}"), rows},
		"one row":             {tbl("Item;No", "{% for i in items %}{{ i }};{{ loop.index }}{% endfor %}"), rows},
		"one row, with tr":    {tbl("Item;No", "{%tr for i in items %}{{ i }};{{ loop.index }}{%tr endfor %}"), rows},
		"cells":               {tbl("{%tc for i in items %};{{ i }};{%tc endfor %}"), "| tea | cup |\n| --- | --- |"},
		"within a cell":       {tbl("{% for i in items %}{{ i }}{% endfor %};x"), "| teacup | x |\n| --- | --- |"},
		"no rows left":        {tbl("{% for i in [] %}{{ i }};{% endfor %}") + p("End"), "End"},
		"a variable called p": {p("{{p }} {{p |upper }}"), "pea PEA"},
		"lines and controls":  {p(`{{ "a\nb\x00" }}`), "a\nb\uFFFD"},
		"inline Markdown":     {p(`Is {{ "*so*"|markdown }} good`), "Is so good"},
		"Markdown":            {p("Notes: {{ notes|markdown }}"), "Notes:\n\nPlan\n\n•\ta\n\n•\tb"},
	} {
		assert.Equal(t, c.want, filledText(t, file(t, c.body)), name)
	}
	assert.Equal(t, "pea\n\nBody", filledText(t, file(t, p("Body"), "header1", "<w:hdr>"+p("{{ p }}")+"</w:hdr>")))
}

func TestABlockThatWouldBreakTheFileIsRefused(t *testing.T) {
	_, err := fill(t, file(t, p("a{% for i in items %}")+tbl("b{% endfor %}")))
	assert.ErrorIs(t, err, document.ErrDamaged)
}

func TestTextHasNumbersNotesAndAcceptedChanges(t *testing.T) {
	clause := func(level int, text string) string {
		return fmt.Sprintf(`<w:p><w:pPr><w:numPr><w:ilvl w:val="%d"/><w:numId w:val="7"/></w:numPr></w:pPr><w:r><w:t>%s</w:t></w:r></w:p>`, level, text)
	}
	level := `<w:lvl w:ilvl="%d"><w:start w:val="1"/><w:numFmt w:val="%s"/><w:lvlText w:val="%s"/></w:lvl>`
	text, err := Text(file(t,
		clause(0, "Fees")+clause(1, "Rent")+clause(1, "Tax")+clause(0, "Term")+clause(1, "Start")+
			`<w:p><w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins><w:r><w:t>60</w:t><w:footnoteReference w:id="2"/></w:r></w:ins></w:p>`,
		"numbering", `<w:numbering><w:abstractNum w:abstractNumId="0">`+fmt.Sprintf(level, 0, "decimal", "%1.")+fmt.Sprintf(level, 1, "lowerRoman", "%1(%2)")+
			`</w:abstractNum><w:num w:numId="7"><w:abstractNumId w:val="0"/></w:num></w:numbering>`,
		"footnotes", `<w:footnotes><w:footnote w:id="2">`+p("Days")+`</w:footnote></w:footnotes>`))
	require.NoError(t, err)
	assert.Equal(t, "1. Fees\n\n  1(i) Rent\n\n  1(ii) Tax\n\n2. Term\n\n  2(i) Start\n\n60[^2]\n\n[^2]: Days", text)
}

func TestWhatCannotBeReadIsRefused(t *testing.T) {
	var swollen bytes.Buffer
	writer := zip.NewWriter(&swollen)
	_, err := writer.CreateRaw(&zip.FileHeader{Name: "word/document.xml", UncompressedSize64: 1 << 40})
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	for name, c := range map[string]struct {
		data []byte
		want document.Fault
	}{
		"cut short": {file(t, p("a"))[:60], document.ErrDamaged},
		"too deep":  {file(t, strings.Repeat("<w:sdt>", 1000)), document.ErrDamaged},
		"no text":   {file(t, p()), document.ErrUnsupported},
		"swollen":   {swollen.Bytes(), document.ErrTooLarge},
	} {
		_, err := Text(c.data)
		assert.ErrorIs(t, err, c.want, name)
	}
}
