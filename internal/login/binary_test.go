package login

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

// A site stands in for both the Pipelex app, which hands out key, and the API, which knows it.
type site struct {
	*httptest.Server
	key string
}

func newSite(t *testing.T) site {
	key, routes := newKey(), http.NewServeMux()
	routes.HandleFunc("GET /auth/cli", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, fmt.Sprintf("http://127.0.0.1:%s/callback?api_key=%s&state=%s", r.FormValue("callback_port"), key, r.FormValue("state")), http.StatusFound)
	})
	routes.HandleFunc("GET /v1/me", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+key {
			http.Error(w, "unknown "+r.Header.Get("Authorization"), http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"user_id": "u1", "email": "ada@example.com"}`)
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	return site{server, key}
}

// login runs the command in a shell that has a bus and the site's address, opens its link, and returns all that was shown.
func (s site) login(t *testing.T, user *testkit.User, bus string) string {
	cmd := user.Command("login", "--label", "laptop")
	cmd.Env = append(slices.Clone(cmd.Env), "PIPELEX_APP_URL="+s.URL, "PIPELEX_BASE_URL="+s.URL, "DBUS_SESSION_BUS_ADDRESS="+bus)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(t, cmd.Start())
	var shown strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); {
		shown.WriteString(lines.Text() + "\n")
		if strings.HasPrefix(lines.Text(), s.URL) {
			page, err := http.Get(lines.Text())
			require.NoError(t, err)
			_, _ = io.Copy(&shown, page.Body)
			require.NoError(t, page.Body.Close())
		}
	}
	require.NoError(t, cmd.Wait(), shown.String())
	assert.Contains(t, shown.String(), "Logged in as ada@example.com")
	assert.NotContains(t, shown.String(), s.key)
	return shown.String()
}

// run expects an exit code, and that the key is not shown.
func (s site) run(t *testing.T, user *testkit.User, exitCode int, args ...string) string {
	t.Helper()
	output := user.Run(args...)
	shown := output.Stdout + output.Stderr
	assert.Equal(t, exitCode, output.ExitCode, shown)
	assert.NotContains(t, shown, s.key)
	return shown
}

// filesHolding returns the files below dir in which text is.
func filesHolding(t *testing.T, dir, text string) (names []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		if strings.Contains(string(data), text) {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func noBus(t *testing.T) string {
	skipWhereTheKeyringIsTheUsers(t)
	return "unix:path=" + filepath.Join(t.TempDir(), "no-bus")
}

func TestLoginWithNoKeyring(t *testing.T) {
	site, user := newSite(t), testkit.NewUser(t)
	file := filepath.Join(user.Home, ".pipelex", ".env")
	assert.Contains(t, site.login(t, user, noBus(t)), "saved in "+file)
	assert.Equal(t, []string{".pipelex/.env"}, filesHolding(t, user.Home, site.key))

	// From here on there is only HOME and PATH, as under a host.
	report := site.run(t, user, 0, "doctor")
	assert.Contains(t, report, "from "+file+", for "+site.URL+", as ada@example.com")
	assert.Contains(t, report, "hosted, at 127.0.0.1")

	assert.Contains(t, site.run(t, user, 0, "logout"), "removed from "+file)
	assert.Empty(t, filesHolding(t, user.Home, site.key))
	report = site.run(t, user, 0, "doctor")
	assert.Regexp(t, `ok +runner +local`, report)
	assert.Contains(t, report, "No language model is configured")

	refused := newKey()
	report = site.run(t, user.Setenv("PIPELEX_API_KEY="+refused, "PIPELEX_BASE_URL="+site.URL), 1, "doctor", "--json")
	assert.Contains(t, report, "which refuses it")
	assert.NotContains(t, report, refused)
}

func TestProviderKeyFromAPipe(t *testing.T) {
	site, user := newSite(t), testkit.NewUser(t).Setenv("DBUS_SESSION_BUS_ADDRESS="+noBus(t))
	key := strings.TrimPrefix(site.key, keyPrefix)
	cmd := user.Command("login", "--provider", "OpenAI")
	cmd.Stdin = strings.NewReader("\ufeff" + key + "\r\n")
	assert.NotContains(t, testkit.Run(t, cmd), key)
	assert.Regexp(t, `ok +model +openai/\S+, with the key that login saved`, site.run(t, user, 0, "doctor"))
	site.run(t, user, 0, "logout", "--provider", "openai")
	assert.Empty(t, filesHolding(t, user.Home, key))
}

func TestAKeyTypedOnTheCommandLineIsNotRepeated(t *testing.T) {
	site := newSite(t)
	user := testkit.NewUser(t).Setenv("DBUS_SESSION_BUS_ADDRESS="+noBus(t), "PIPELEX_APP_URL="+site.URL, "PIPELEX_BASE_URL="+site.URL)
	for _, args := range [][]string{
		{site.key}, {"--paste", site.key}, {"--paste=" + site.key}, {"--label", site.key}, {"--provider", site.key}, {"--label=a", "--label=b"}, {"--label=a", "--paste"},
	} {
		site.run(t, user, 2, append([]string{"login"}, args...)...)
	}
	assert.Contains(t, site.run(t, user, 1, "login", "--paste"), "needs a terminal")
}
