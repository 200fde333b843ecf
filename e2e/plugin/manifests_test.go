package plugin

import (
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
	"github.com/tidwall/sjson"

	"github.com/pipelain/pipelain-mcp/internal/install"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite the variables in the Codex manifest")

const (
	claudeManifest = "plugin/.claude-plugin/plugin.json"
	codexManifest  = "plugin/.codex-plugin/plugin.json"
)

func readJSON(t *testing.T, path string) gjson.Result {
	t.Helper()
	data, err := os.ReadFile(testkit.Root(t, path))
	require.NoError(t, err)
	require.True(t, gjson.ValidBytes(data), path)
	return gjson.ParseBytes(data)
}

func TestManifestsAgree(t *testing.T) {
	claude, codex := readJSON(t, claudeManifest), readJSON(t, codexManifest)
	const shared = "[name,version,description,mcpServers.@keys]"
	assert.JSONEq(t, claude.Get(shared).Raw, codex.Get(shared).Raw)
	assert.True(t, claude.Get("userConfig.api_key.sensitive").Bool())
	assert.False(t, claude.Get("userConfig.api_key.required").Bool())
	for marketplace, source := range map[string]string{".claude-plugin/marketplace.json": "source", ".agents/plugins/marketplace.json": "source.path"} {
		entry := readJSON(t, marketplace).Get("plugins.0")
		assert.Equal(t, claude.Get("name").Str, entry.Get("name").Str)
		assert.Equal(t, "./plugin", entry.Get(source).Str)
	}
}

func TestCodexForwardsTheVariables(t *testing.T) {
	want, err := sjson.SetBytes([]byte(readJSON(t, codexManifest).Raw), "mcpServers."+install.ServerName+".env_vars", install.Variables())
	require.NoError(t, err)
	if *update {
		require.NoError(t, os.WriteFile(testkit.Root(t, codexManifest), pretty.Pretty(want), 0o644))
	}
	assert.JSONEq(t, string(want), readJSON(t, codexManifest).Raw, "go test ./e2e/plugin -update")
}

// keyTaker starts a run API that refuses every key, and remembers the last.
func keyTaker(t *testing.T) (origin string, lastKey func() any) {
	var bearer atomic.Value
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if key := r.Header.Get("Authorization"); key != "" {
			bearer.Store(strings.TrimPrefix(key, "Bearer "))
		}
		w.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(api.Close)
	return api.URL, bearer.Load
}

func TestTheKeySettingComesFirstUnlessBlank(t *testing.T) {
	origin, lastKey := keyTaker(t)
	variable := readJSON(t, claudeManifest).Get("mcpServers.pipelain.env.@keys.0").Str
	for setting, want := range map[string]string{"": "of-the-shell", "of-the-plugin": "of-the-plugin"} {
		user := testkit.NewUser(t).Setenv("PIPELEX_BASE_URL="+origin, "PIPELEX_API_KEY=of-the-shell", variable+"="+setting)
		user.Connect().Call("mthds_models", `{}`)
		assert.Equal(t, want, lastKey())
	}
}
