package main

import (
	"os"
	"path/filepath"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoticesCoverWhatIsLinkedOnEverySystem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "notices.txt")
	t.Chdir("../..")
	require.NoError(t, write(path))
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	for _, want := range []string{"gitleaks", "\nCopyright (c) 2019 Zachary Rice\n", "The Go Authors", "PDFium Authors",
		"modernc.org/sqlite v", "danieljoos/wincred v", "godbus/dbus/v5 v"} {
		assert.Contains(t, string(data), want)
	}
	assert.True(t, utf8.Valid(data))
	assert.NotContains(t, string(data), "rogpeppe/go-internal v", "only tests use it")
}
