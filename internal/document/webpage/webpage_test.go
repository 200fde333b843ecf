package webpage_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/document"
	"github.com/pipelain/pipelain-mcp/internal/document/webpage"
)

func TestTheMainContentIsKept(t *testing.T) {
	page, err := webpage.Read([]byte(`<title>Tea shop</title><header>Sign in</header><main><nav>Menu</nav><script>track()</script>
		<p hidden>Unseen</p><p>See <a href="../terms">terms</a>.</p><table><tr><td>Tea<td>Price<tr><td>Green<td>4.50</table></main><footer>Cookies</footer>`),
		"", "https://shop.invalid/a/b/c")
	require.NoError(t, err)
	assert.Equal(t, "# Tea shop\n\nSee [terms](https://shop.invalid/a/terms).\n\n| Tea | Price |\n|---|---|\n| Green | 4.50 |", page.Markdown)
}

func TestEveryEncodingGivesTheSameText(t *testing.T) {
	for name, c := range map[string]struct{ data, contentType string }{
		"UTF-8, late in the page": {strings.Repeat(" ", 2000) + "<p>café", ""},
		"a mark":                  {"\uFEFF<p>café", ""},
		"UTF-16":                  {"\xff\xfec\x00a\x00f\x00\xe9\x00", ""},
		"a header":                {"<p>caf\x8e", "text/html; charset=macintosh"},
		"a meta element":          {"<meta charset=macintosh><p>caf\x8e", "text/html; charset="},
	} {
		page, err := webpage.Read([]byte(c.data), c.contentType, "")
		require.NoError(t, err, name)
		assert.Equal(t, "café", page.Markdown, name)
	}
}

func TestAPageThatGivesNoTextIsRefused(t *testing.T) {
	_, err := webpage.Read([]byte(`<title>App</title><div id=root></div><script>draw()</script>`), "", "")
	assert.ErrorIs(t, err, document.ErrUnsupported)
	_, err = webpage.Read([]byte(strings.Repeat("<div>", 100_000)), "", "")
	assert.ErrorIs(t, err, document.ErrDamaged)
}
