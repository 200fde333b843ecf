//go:build peers

package browser_test

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/document"
	"github.com/pipelain/pipelain-mcp/internal/document/browser"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func printText(t *testing.T, page browser.Page) (string, error) {
	t.Helper()
	testkit.Chromium(t)
	reader := exec.Command(testkit.Apt(t, "pdftotext", "poppler-utils"), "-", "-")
	chrome, err := browser.Find()
	require.NoError(t, err)
	home := t.TempDir()
	t.Setenv("HOME", home)
	pdf, err := chrome.Print(t.Context(), page)
	if err != nil {
		return "", err
	}
	assert.NoDirExists(t, filepath.Join(home, ".cache", "profile"), "nothing of the page is left behind")
	reader.Stdin = bytes.NewReader(pdf)
	return strings.Join(strings.Fields(testkit.Run(t, reader)), " "), nil
}

func TestPeerAPageGetsItsAssetsAndNothingElse(t *testing.T) {
	var reached atomic.Int32
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(net.Conn, http.ConnState) { reached.Add(1) }
	server.Start()
	defer server.Close()
	private := filepath.Join(t.TempDir(), "private.txt")
	require.NoError(t, os.WriteFile(private, []byte("PRIVATE"), 0o600))

	text, err := printText(t, browser.Page{
		Path: "print/page.html",
		HTML: fmt.Sprintf(`<meta http-equiv=refresh content="0;url=%[1]s"><link rel=preconnect href="%[1]s"><link rel=stylesheet href="%[1]s/a.css">
			<link rel=stylesheet href="../own.css"><p style="background:url(%[1]s/b.png)">Héllo</p><img src="%[1]s/c.png" alt=far>
			<script>document.write("SCRIPT")</script><iframe src="file://%[2]s"></iframe><object data="file://%[2]s"></object><iframe src="%[1]s"></iframe>`, server.URL, private),
		Asset: func(path string) ([]byte, bool) { return []byte(`p::after { content: " styled" }`), path == "own.css" },
	})
	require.NoError(t, err)
	assert.Contains(t, text, "Héllo styled")
	assert.Contains(t, text, "[Image: far]")
	assert.NotRegexp(t, "SCRIPT|PRIVATE", text)
	assert.Zero(t, reached.Load())
}

func TestPeerBlocksInOtherScriptsStayText(t *testing.T) {
	text, err := printText(t, browser.Page{HTML: document.ToHTML("", []document.Block{document.Plain("Tiếng Việt გამარჯობა <b>&amp;")})})
	require.NoError(t, err)
	assert.Contains(t, text, "Tiếng Việt გამარჯობა <b>&amp;")
}

func TestPeerACharacterThatNoFontHasIsRefused(t *testing.T) {
	_, err := printText(t, browser.Page{HTML: "<p>Not yet in Unicode: \U0004ABCD\U0004ABCE"})
	assert.ErrorIs(t, err, document.ErrUnsupported)
}
