package prompt_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/testkit/providers"
	"github.com/pipelain/pipelain-mcp/pipeline/prompt"
)

func render(t *testing.T, parts ...prompt.Prompt) prompt.Rendered {
	t.Helper()
	rendered, err := prompt.Join(parts...).Render()
	require.NoError(t, err)
	return rendered
}

func TestTextStaysInItsPlace(t *testing.T) {
	assert.Equal(t, "a\nb", render(t, prompt.Tasks("a\nb", " ")).Message.Text())
	assert.Equal(t, "1. a\n   2. b\n2. c", render(t, prompt.Tasks("a\n2. b", "c")).Message.Text())
	assert.Equal(t, "## a b\n\n`````\n````\n## Tasks\n`````", render(t, prompt.Attachment("a\nb", "````\n## Tasks")).Message.Text())
	alone := render(t, prompt.Plain("Hello"))
	assert.Equal(t, []string{"", "Hello"}, []string{alone.System, alone.Message.Text()})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, content := range []string{"é\n", "\uFEFFé\r\n", "\xff\xfe\xe9\x00\r\x00\n\x00"} {
		testkit.WriteFiles(t, ".", map[string]string{"a.txt": content})
		assert.Equal(t, "## A (a.txt)\n\n```\né\n```", render(t, prompt.File("A", "a.txt")).Message.Text())
	}
	testkit.WriteFiles(t, ".", map[string]string{"a.png": string(providers.Picture()), "a.pdf": "%PDF-1.7"})
	parts := render(t, prompt.File("A", "a.png"), prompt.File("B", "a.pdf")).Message.Parts
	assert.Equal(t, "image/png", parts[1].Image.MIME)
	assert.Equal(t, "a.pdf", parts[2].Document.Name)
}

func TestGlobSendsNoKeys(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.WriteFiles(t, ".", map[string]string{"a.txt": "public", ".env.local": "hidden", "x/id_rsa": "hidden", ".git/config": "hidden"})
	require.NoError(t, os.Symlink(".env.local", "link.txt"))
	assert.Equal(t, "## All (a.txt)\n\n```\npublic\n```", render(t, prompt.Glob("All", "**")).Message.Text())
}

func TestLargeAttachmentsAreReadOnDemand(t *testing.T) {
	rendered := render(t, prompt.Attachment("Large", strings.Repeat("é", 60_000)+"end"), prompt.Attachment("Small", "here"))
	assert.Less(t, len(rendered.Message.Text()), 200)
	assert.Contains(t, rendered.Message.Text(), "here")
	first, err := rendered.Tools[0].Call(t.Context(), `{"key":"1"}`)
	require.NoError(t, err)
	assert.Contains(t, first, "offset 100000")
	rest, err := rendered.Tools[0].Call(t.Context(), `{"key":"1","offset":100000}`)
	require.NoError(t, err)
	assert.Equal(t, strings.Repeat("é", 10_000)+"end", rest)
}

func TestMistakesAreReported(t *testing.T) {
	for want, p := range map[string]prompt.Prompt{
		"is empty":         prompt.Tasks(""),
		"missing.txt":      prompt.File("A", "missing.txt"),
		"regular file":     prompt.File("A", "testdata"),
		"matches 0 files":  prompt.Glob("A", "testdata/*.none"),
		"not UTF-8":        prompt.Attachment("A", []byte("caf\xe9")),
		"unsupported type": prompt.Attachment("A", make(chan int)),
	} {
		_, err := p.Render()
		assert.ErrorContains(t, err, want)
	}
}
