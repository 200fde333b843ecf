package gitref

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A host serves github.com/acme/methods on loopback, to a user whose git is sent there.
type host struct {
	t         *testing.T
	env       settings.Env
	home, dir string
	downloads atomic.Int32
	// replacement, if set, answers in place of git.
	replacement atomic.Pointer[http.Handler]
}

func newHost(t *testing.T, files map[string]string) *host {
	t.Parallel()
	root := t.TempDir()
	h := &host{t: t, home: t.TempDir(), dir: filepath.Join(root, "acme", "methods.git")}
	h.env = settings.New("HOME="+h.home, "PATH="+os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=http")
	gitPath, err := exec.LookPath("git")
	require.NoError(t, err)
	backend := &cgi.Handler{Path: gitPath, Args: []string{"http-backend"}, Stderr: t.Output(),
		Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_NOSYSTEM=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if replacement := h.replacement.Load(); replacement != nil {
			(*replacement).ServeHTTP(w, r)
			return
		}
		if r.Method == http.MethodPost {
			h.downloads.Add(1)
		}
		r.Header.Del("Git-Protocol") // in the first protocol, only a download is a POST
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	h.configure(fmt.Sprintf("[url \"http://token-1@%s/\"]\ninsteadOf = https://github.com/\n", server.Listener.Addr()))
	require.NoError(t, os.MkdirAll(h.dir, 0o755))
	h.git("init", "--quiet", "--initial-branch=main")
	h.commit(files)
	return h
}

func (h *host) configure(lines string) {
	before, _ := os.ReadFile(filepath.Join(h.home, ".gitconfig"))
	testkit.WriteFiles(h.t, h.home, map[string]string{".gitconfig": string(before) + lines})
}

func (h *host) replace(handler http.HandlerFunc) { h.replacement.Store(new(http.Handler(handler))) }

func (h *host) git(args ...string) string {
	cmd := exec.Command("git", append([]string{"-c", "user.name=A", "-c", "user.email=a@example.com"}, args...)...)
	cmd.Dir, cmd.Env = h.dir, h.env.Environ()
	return strings.TrimSpace(testkit.Run(h.t, cmd))
}

func (h *host) commit(files map[string]string) {
	testkit.WriteFiles(h.t, h.dir, files)
	h.git("add", "--all", "--force")
	h.git("commit", "--quiet", "--message=change")
}

func (h *host) files(ref string) map[string]string {
	h.t.Helper()
	tree, _, err := Fetch(h.t.Context(), h.env, ref)
	require.NoError(h.t, err)
	files := map[string]string{}
	for _, file := range tree.Files() {
		files[file.Path] = string(file.Data)
	}
	return files
}

func (h *host) refusal(ref string, code spec.Code) spec.Problem {
	h.t.Helper()
	_, _, err := Fetch(h.t.Context(), h.env, ref)
	require.ErrorIs(h.t, err, code)
	assert.NotContains(h.t, err.Error(), "token-1")
	return *spec.AsProblem(err)
}

const repository = "github.com/acme/methods"

func TestTagPinsAndACommitIsDownloadedOnce(t *testing.T) {
	h := newHost(t, map[string]string{"a.mthds": "one"})
	h.git("tag", "--annotate", "--message=first", "v1.0")
	first := h.git("rev-parse", "HEAD")
	assert.Equal(t, "one", h.files(repository)["a.mthds"])

	downloads := h.downloads.Load()
	_, provenance, err := Fetch(t.Context(), h.env, "https://"+repository+".git@v1.0")
	require.NoError(t, err)
	assert.Equal(t, &spec.Provenance{Address: repository, Tag: new("v1.0"), CommitSHA: first}, provenance)
	assert.Equal(t, downloads, h.downloads.Load())

	h.commit(map[string]string{"a.mthds": "two"})
	assert.Equal(t, "two", h.files(repository)["a.mthds"])
	cached, err := filepath.Glob(filepath.Join(h.home, ".pipelain", "git", first+"*"))
	require.NoError(t, err)
	require.Len(t, cached, 1)
	require.NoError(t, os.WriteFile(cached[0], []byte(`{"a.mth`), 0o600))
	assert.Equal(t, "one", h.files(repository + "@v1.0")["a.mthds"], "a damaged copy is fetched again")

	h.refusal(repository+"@main", spec.MethodNotFound)
	h.refusal("github.com/acme/absent", spec.MethodNotFound)
}

func TestPackageIsFoundByManifestOrFolder(t *testing.T) {
	manifest := func(name string) string { return fmt.Sprintf("[package]\naddress = %q\nname = %q\n", repository, name) }
	h := newHost(t, map[string]string{
		"lib/x/METHODS.toml": manifest("invoices"), "lib/x/a.mthds": "invoices", "plain/a.mthds": "plain",
		"one/METHODS.toml": manifest("twin"), "two/METHODS.toml": manifest("twin"),
	})
	assert.Equal(t, "invoices", h.files(repository + "/Invoices")["a.mthds"])
	assert.Equal(t, map[string]string{"a.mthds": "plain"}, h.files("https://"+repository+"/tree/main/plain/"))
	h.refusal(repository+"/twin", "method.ambiguous")
	assert.Contains(t, h.refusal(repository, spec.MethodNotFound).NextStep.Detail, repository+"/invoices")
}

func TestTreeRuleAppliesAndNothingOfTheRepositoryRuns(t *testing.T) {
	h := newHost(t, map[string]string{
		"a.mthds": "a\n", "é/b.txt": "", ".gitignore": "*.log\n", "run.log": "x", "inputs.json": "{}", ".env": "x",
		".gitattributes": "* filter=mark eol=crlf\n",
	})
	mark := filepath.Join(h.home, "ran")
	hooks := filepath.Join(h.home, "hooks")
	require.NoError(t, os.Mkdir(hooks, 0o755))
	for _, hook := range []string{"post-checkout", "reference-transaction"} {
		require.NoError(t, os.WriteFile(filepath.Join(hooks, hook), []byte("#!/bin/sh\ntouch "+mark+"\n"), 0o755))
	}
	h.configure(fmt.Sprintf("[core]\nhooksPath = %q\n[filter \"mark\"]\nsmudge = touch %q\n", hooks, mark))
	assert.Equal(t, map[string]string{"a.mthds": "a\n", "é/b.txt": ""}, h.files(repository))
	assert.NoFileExists(t, mark)
}

func TestLinkIsRefused(t *testing.T) {
	h := newHost(t, map[string]string{"a.mthds": "a"})
	require.NoError(t, os.Symlink(filepath.Join(h.home, ".gitconfig"), filepath.Join(h.dir, "b.txt")))
	h.commit(nil)
	assert.Contains(t, h.refusal(repository, spec.MethodPackageInvalid).Detail, repository+"/b.txt")
}

func TestMirrorOfPlainFiles(t *testing.T) {
	h := newHost(t, map[string]string{"a.mthds": "a"})
	h.git("update-server-info")
	h.replace(http.StripPrefix("/acme/methods.git", http.FileServer(http.Dir(filepath.Join(h.dir, ".git")))).ServeHTTP)
	assert.Equal(t, "a", h.files(repository)["a.mthds"])
}

func TestServerTrouble(t *testing.T) {
	h := newHost(t, map[string]string{"a.mthds": strings.Repeat(rand.Text(), 10)})
	_, _, err := fetch(t.Context(), h.env, repository, 100)
	assert.ErrorContains(t, err, "too large")

	mark := filepath.Join(h.home, "asked")
	require.NoError(t, os.WriteFile(filepath.Join(h.home, "ask"), []byte("#!/bin/sh\ntouch "+mark+"\n"), 0o755))
	h.env = h.env.With("GIT_ASKPASS=" + filepath.Join(h.home, "ask"))
	h.replace(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
	})
	h.refusal(repository, spec.MethodNotFound)
	assert.NoFileExists(t, mark)

	h.replace(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	assert.Equal(t, spec.RetryYes, h.refusal(repository, spec.MethodFetchFailed).Retry)

	h.replace(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, _, err = Fetch(ctx, h.env, repository)
	assert.ErrorContains(t, err, "took too long")
}

func TestOnlyAnAddressIsParsed(t *testing.T) {
	for _, ref := range []string{
		"", "--help", "github.com/acme", "example.test/a/b", "github.com/a/..", "github.com/a/b/../c", "github.com/a//b", "github.com/a/b c",
		"github.com/a/b@", "github.com/a/b@-x", "github.com/a/b@v1:v2", "github.com/a/b@v*", "https://me:pw@github.com/a/b", "./methods",
	} {
		_, err := parseAddress(ref)
		assert.ErrorIs(t, err, spec.RequestUnsupported, ref)
	}
}
