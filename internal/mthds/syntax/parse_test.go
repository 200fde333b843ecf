package syntax_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
)

const sample = `domain = "café"

[pipe.b]
inputs = { z = "Text", a.b = [1, 2.0, true], }
prompt = """
Première \"ligne\" \
   suite $x
日本語 $y"""

[[pipe.b.steps]]
when = 2026-01-02 03:04

[pipe.a]
`

func place(pos syntax.Pos) string {
	line, column := pos.LineColumn()
	return fmt.Sprintf("%d:%d", line, column)
}

func TestOrderAndPlacesAreKept(t *testing.T) {
	for _, lineEnd := range []string{"\n", "\r\n"} {
		file, mistakes := syntax.Parse("a.mthds", strings.ReplaceAll(sample, "\n", lineEnd))
		require.Empty(t, mistakes)
		const inOrder = `{"domain":"café","pipe":{"b":{"inputs":{"z":"Text","a":{"b":[1,2.0,true]}},` +
			`"prompt":"Première \"ligne\" suite $x\n日本語 $y","steps":[{"when":"2026-01-02T03:04:00"}]},"a":{}}}`
		assert.Equal(t, inOrder, string(file.Root.JSON())) //nolint:testifylint // the order of keys is the point

		pipe := file.Root.Get("pipe").Get("b")
		source := func(r syntax.Range) string { return file.Text[r.Start:r.End] }
		list, prompt := pipe.Get("inputs").Get("a").Get("b"), pipe.Get("prompt")
		assert.Equal(t, "[pipe.b]", source(pipe.Range))
		assert.Equal(t, "[1, 2.0, true]", source(list.Range))
		assert.Equal(t, "a.b = [1, 2.0, true]", source(list.Entry))
		assert.Equal(t, "pipe.b.inputs.a.b[1]", list.Items[1].Path())
		assert.Equal(t, "3:7", place(pipe.Pos()))
		assert.Equal(t, "11:24", place(pipe.End()))
		assert.Equal(t, "7:10", place(prompt.PosInString(strings.Index(prompt.Text, "$x"))))
		assert.Equal(t, "8:5", place(prompt.PosInString(strings.Index(prompt.Text, "$y"))))
	}
}

func TestMistakesArePlacedAndReadingGoesOn(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"a = 1\na = 2", "2:1: a is already defined on line 1"},
		{"[a]\nb = 1\n[a]\nb = 2", "3:2: a is already defined on line 1"},
		{"a = {b = 1}\n[a.c]", "2:2: a is already defined"},
		{"a.b = 1\n[a]", "2:2: a is already defined"},
		{"[a.b]\n[a]\nb.c = 1", "3:1: a.b is already defined"},
		{"a = {b = 1, b = 2}", "1:13: a.b is already defined"},
		{"[a]\n[[a]]", "2:3: a is already defined"},
		{`a = "é`, "1:7: This is not valid TOML"},
		{"a = 1\rb = 2", "LF or CRLF"},
		{"a =\u00a01", "U+00A0, which only looks like a space"},
		{"a\u00a0= 1", "1:2: This is not valid TOML"},
		{"a = “b”", "U+201C '“'"},
		{"a = Text", "put text in straight quotes"},
		{"a = \"\"\"\nopen\n[p.q]\nb = \"\"\"\nshut\"\"\"", `1:5: This """ is never closed`},
		{"a = [\n  1,\n", "1:5: This [ is never closed"},
		{"a = 2026-02-30", "1:5: 2026-02-30 is not a date"},
		{"a = 99999999999999999999", "64 bits"},
		{"a = " + strings.Repeat("[", 500) + strings.Repeat("]", 500), "more than 100 deep"},
		{"a = " + strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000), "more than 100 deep"},
		{"a = " + strings.Repeat("{b=", 20_000), "more than 100 deep"},
		{strings.Repeat("a.", 500) + "a = 1", "more than 100 deep"},
	} {
		file, mistakes := syntax.Parse("f", c.text+"\n[last.one]\nread = true\n")
		if assert.Len(t, mistakes, 1, c.text) {
			assert.ErrorContains(t, mistakes[0], c.want)
		}
		assert.True(t, file.Root.Get("last").Get("one").Has("read"), c.text)
	}
}

func TestAFileOfTooManyValuesIsNotParsed(t *testing.T) {
	_, mistakes := syntax.Parse("a.mthds", "a = ["+strings.Repeat("1,", 1_000_000)+"]")
	require.Len(t, mistakes, 1)
	assert.Contains(t, mistakes[0].Message, "more than 1000000 commas")
}
