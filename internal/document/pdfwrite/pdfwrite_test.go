package pdfwrite

import (
	"math/rand/v2"
	"strings"
	"testing"

	"codeberg.org/go-pdf/fpdf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/document"
)

func TestWrappingLosesNothingAndKeepsToTheWidth(t *testing.T) {
	w := &writer{pdf: fpdf.New("P", "pt", "A4", ""), faces: map[string]*face{}}
	random, alphabet := rand.New(rand.NewPCG(5, 6)), []rune("iW é Ωж\n-")
	for range 300 {
		text := make(document.Paragraph, 1+random.IntN(5))
		for i := range text {
			for range random.IntN(40) {
				text[i].Text += string(alphabet[random.IntN(len(alphabet))])
			}
			text[i].Bold = random.IntN(2) == 0
		}
		width, got := 12+100*random.Float64(), ""
		for _, line := range w.wrap(text, look{size: bodySize}, width) {
			if strings.TrimSpace(line.String()) != "" && !strings.HasPrefix(line.String(), " ") {
				require.LessOrEqual(t, line.width, width+0.02)
			}
			got += line.String()
		}
		require.Equal(t, strings.Join(strings.Fields(text.String()), ""), strings.ReplaceAll(got, " ", ""))
	}
}

func (l line) String() (text string) {
	for _, p := range l.pieces {
		text += p.Text
	}
	return text
}

func TestAwkwardBlocksGiveTheSameFileEachTime(t *testing.T) {
	long := document.Cell{Text: document.Plain(strings.Repeat("word ", 3000))}
	var nested document.Block = document.Plain("deep")
	for range 100 {
		nested = document.List{Items: [][]document.Block{{document.Quote{nested}}, nil}}
	}
	blocks := []document.Block{
		nested, document.List{}, document.Paragraph{}, document.Code(strings.Repeat("x", 9000)), document.Plain("e\u0301\u200b\u2011\u202f\t\r\n"),
		document.Table{Headed: true, Rows: [][]document.Cell{{long, long}, {long, {}}}}, document.Table{Rows: [][]document.Cell{make([]document.Cell, 63)}},
	}
	first, err := Write("Title", blocks)
	require.NoError(t, err)
	second, err := Write("Title", blocks)
	require.NoError(t, err)
	assert.Equal(t, first, second)
}

func TestACharacterThatTheFontLacksIsNamed(t *testing.T) {
	for _, r := range "日✅😀ế" {
		_, err := Write("", []document.Block{document.Plain("a" + string(r))})
		assert.Equal(t, &GlyphError{r}, err)
	}
}

func TestTooManyPagesAreRefused(t *testing.T) {
	_, err := Write("", []document.Block{document.Plain(strings.Repeat("\n", 100*maxPages))})
	assert.ErrorIs(t, err, document.ErrTooLarge)
}
