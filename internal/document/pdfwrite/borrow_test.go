package pdfwrite

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/document"
	"github.com/pipelain/pipelain-mcp/internal/document/pdfread"
)

// fontFolder holds a broken font, and the font library's own test font, which has 中.
func fontFolder(t *testing.T) string {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "golang.org/x/image").Output()
	require.NoError(t, err)
	data, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(module)), "font", "testdata", "CFFTest.otf"))
	require.NoError(t, err)
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "a.ttf"), data[:100], 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "b.otf"), data, 0o600))
	return folder
}

func TestBorrowedCharactersCanBeReadBackAndEmojiAreNamed(t *testing.T) {
	folders := []string{fontFolder(t), filepath.Join(t.TempDir(), "none")}
	pdf, err := WriteBorrowing("", []document.Block{document.Plain("In 中中 go 🚀 👍🏽 🇫🇷 1️⃣")}, folders)
	require.NoError(t, err)
	doc, err := pdfread.NewEngine("").Open(t.Context(), pdf)
	require.NoError(t, err)
	defer doc.Close()
	text, _, err := doc.Text(t.Context(), 0)
	require.NoError(t, err)
	assert.Contains(t, text, "In 中中 go [rocket] [thumbs up sign] FR 1")

	for _, r := range "日م" {
		_, err := WriteBorrowing("", []document.Block{document.Plain(string(r))}, folders)
		assert.Equal(t, &GlyphError{r}, err, "a letter is never left out")
	}
}
