package pdfread

import (
	"slices"
	"strings"
	"testing"

	"github.com/klippa-app/go-pdfium/requests"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit/pdfs"
)

func TestCharactersAndBoxesAreThoseThatGoPdfiumGivesOneByOne(t *testing.T) {
	doc := open(t, pdfs.Text("Plain words", "on two lines"), pdfs.Text("A word that is bro-", "ken, and \xe9\x80\x93"), pdfs.Text("Marks \x02\x03\x00\x81 of no text"), nil)
	for index := range doc.Pages() {
		require.NoError(t, doc.onPage(t.Context(), index, func(page requests.Page) {
			text := must(doc.pdfium.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})).TextPage
			count := must(doc.pdfium.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: text})).Count
			characters, boxOf := doc.characters(text, count), doc.boxes.on(text)
			require.Len(t, characters, count)
			for i, r := range characters {
				assert.EqualValues(t, must(doc.pdfium.FPDFText_GetUnicode(&requests.FPDFText_GetUnicode{TextPage: text, Index: i})).Unicode, r)
				assert.Equal(t, must(doc.pdfium.FPDFText_GetLooseCharBox(&requests.FPDFText_GetLooseCharBox{TextPage: text, Index: i})).Rect, boxOf(i))
			}
		}))
	}
}

func TestACharacterCostsAboutOneCall(t *testing.T) {
	const lines, words, allocationsPerCall = 40, "some words ", 3
	doc := open(t, pdfs.Text(slices.Repeat([]string{strings.Repeat(words, 7)}, lines)...))
	allocations := testing.AllocsPerRun(3, func() {
		_, _, err := doc.Text(t.Context(), 0)
		require.NoError(t, err)
	})
	assert.Less(t, allocations/float64(lines*7*len(words))/allocationsPerCall, 1.6)
}
