package install

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func TestEveryVariableThatTheCodeReadsIsForwarded(t *testing.T) {
	needless := []string{
		"HOME", "PATH", "USER", "LANG", "TERM", "TZ", "TMPDIR", "USERPROFILE", // Codex passes these anyway
		"CLAUDE_PROJECT_DIR", settings.PluginKey, // another host's
		"DISPLAY", "WAYLAND_DISPLAY", // only login reads these
	}
	var (
		// A name that is plainly a setting, or any that is looked up directly or kept in a constant for that.
		literal = regexp.MustCompile(`"((?:PIPELAIN|PIPELEX)_[A-Z_]*[A-Z]|[A-Z_]+_(?:API_KEY|URL|TOKEN))"|` +
			`(?:[eE]nv\.Get\(|[gG]etenv\(|LookupEnv\(|[vV]ariable += )"([A-Z][A-Z0-9_]+)"`)
		forwarded = Variables()
		seen      []string
	)
	require.NoError(t, filepath.WalkDir(testkit.Root(t), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains([]string{".git", "testkit", "testdata", "examples", "goclient"}, entry.Name()) {
			return filepath.SkipDir
		}
		if !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return nil
		}
		source, err := os.ReadFile(path)
		for _, match := range literal.FindAllStringSubmatch(string(source), -1) {
			name := match[1] + match[2]
			seen = append(seen, name)
			assert.True(t, slices.Contains(forwarded, name) || slices.Contains(needless, name), "%s reads %s: add it to Variables", path, name)
		}
		return err
	}))
	assert.Subset(t, seen, []string{settings.Home, "OPENAI_API_KEY", "SSL_CERT_FILE", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"})
}
