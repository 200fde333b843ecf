package runner

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/secrets/keystore"
	"github.com/pipelain/pipelain-mcp/spec"
)

func TestKeyReachesItsProviderAndNoStoredByte(t *testing.T) {
	const key = "made-up-4Fq9xWz0PmL7vRt2KbN8"
	for name, give := range map[string]func(*testing.T, *world){
		"in a variable": func(_ *testing.T, w *world) { w.Runner = w.another("OWN_KEY=" + key) },
		"saved by login": func(t *testing.T, w *world) {
			if runtime.GOOS != "linux" {
				t.Skip("the user's own keyring would be written to")
			}
			_, err := keystore.In(w.env).Save(t.Context(), "own", key, "")
			require.NoError(t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			sent := make(chan string, 1)
			provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				sent <- r.Header.Get("Authorization")
				http.Error(w, fmt.Sprintf(`{"error":{"message":"Incorrect key: %s"}}`, key), http.StatusUnauthorized)
			}))
			defer provider.Close()
			w := newWorld(t, testkit.Echo, settings.Provider+"=own", settings.APIURL+"=", "XDG_RUNTIME_DIR="+t.TempDir())
			testkit.WriteFiles(t, w.home, map[string]string{
				"models.toml": fmt.Sprintf("[providers.own]\nurl = %q\nkey_variable = \"OWN_KEY\"\n", provider.URL),
			})
			give(t, w)

			w.failure(w.start(request(1, "{}")), spec.ProviderCredentialRefused)
			assert.Equal(t, "Bearer "+key, <-sent)
			require.NoError(t, filepath.WalkDir(w.home, func(path string, _ fs.DirEntry, err error) error {
				data, _ := os.ReadFile(path)
				assert.NotContains(t, string(data), key, path)
				return err
			}))
		})
	}
}
