package syntax_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
)

// FuzzParse holds Parse to the verdict of go-toml's own decoder, and every range to the text that it names.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		sample,
		strings.ReplaceAll(sample, "\n", "\r\n"),
		"[[a.b]]\nc.d = [[], [1, 0x_f], {}, 1979-05-27 07:32Z, 07:32, -inf]\n[[a.b]]\n[a.b.e]\n[a]",
		"a = \"\"\"\nx\\\n  \\u00e9\\x41\\e\"\"\"\"\n[b.c\nd = 1\n[e.f]\ng = [\n[h.i]",
		"a = { b = 1, # c\n b.c = 2, }\n'a' = 3",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip()
		}
		file, mistakes := syntax.Parse("f.toml", text)
		for _, mistake := range mistakes {
			require.NotEmpty(t, mistake.Error())
			if strings.Contains(mistake.Message, " deep ") {
				return
			}
		}
		require.True(t, json.Valid(file.Root.JSON()))
		var document map[string]any
		if err := toml.Unmarshal([]byte(text), &document); err == nil {
			require.Empty(t, mistakes)
			requireRangesHold(t, file.Root)
		}
	})
}

func requireRangesHold(t *testing.T, node *syntax.Node) {
	if node.Form == syntax.Inline {
		again, mistakes := syntax.Parse("", "k="+node.File.Text[node.Range.Start:node.Range.End])
		require.Empty(t, mistakes)
		require.Equal(t, string(node.JSON()), string(again.Root.Get("k").JSON()))
	}
	if node.Kind == syntax.String {
		for offset, char := range node.Text[:min(len(node.Text), 64)] {
			written := node.File.Text[node.PosInString(offset).Offset]
			require.True(t, written == node.Text[offset] || written == '\\' || char == '\n' && written == '\r', "offset %d", offset)
		}
	}
	for _, item := range node.Items {
		requireRangesHold(t, item)
	}
}
