//go:build peers && linux

package plugin

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

// develop runs a command in dir with the developer's own variables, which lead to Go's caches.
func develop(t *testing.T, dir string, words ...string) string {
	t.Helper()
	cmd := exec.Command("env", words...)
	cmd.Dir = dir
	return strings.TrimSpace(testkit.Run(t, cmd))
}

// freshClone clones the last commit by its URL.
func freshClone(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my clone")
	develop(t, "", "git", "clone", "-q", "--depth=1", "file://"+testkit.Root(t), dir)
	return dir
}

// assertWorks has a new user start a method in a terminal, and do the main job over MCP.
func assertWorks(t *testing.T, program string) {
	t.Helper()
	user := testkit.NewUser(t)
	method, _ := invoiceJob(t, user)
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Env = user.Workspace, user.Env
		return cmd
	}
	testkit.Run(t, command("new", "notes"))
	assert.Contains(t, testkit.Run(t, command("run", "notes", "--inputs", "notes/inputs.json", "--dry-run")), "# ")

	user.Write(map[string]string{"invoice/main.mthds": method})
	session := testkit.Connect(t, mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil), nil, command())
	run := session.OK("mthds_run", `{"method_dir":"invoice","inputs":{"invoice":"scans/invoice.pdf"},"wait_seconds":120}`)
	assert.Equal(t, 41.5, run.Get("main_stuff.total").Num, run.Text)
	assert.Equal(t, "created", session.OK("mthds_save_method", `{"method_dir":"invoice","name":"Invoice reader"}`).Get("saved").Str)
}

func TestPeerGoInstallFromAClone(t *testing.T) {
	clone, bin := freshClone(t), t.TempDir()
	develop(t, clone, "GOBIN="+bin, "go", "install", "./cmd/pipelain-mcp")
	require.NoError(t, os.RemoveAll(clone))
	assertWorks(t, filepath.Join(bin, "pipelain-mcp"))
}

// Only this machine's target is built; `make cross` compiles the others.
func TestPeerArchives(t *testing.T) {
	// The archives are built with the network, and the test then starts again without it.
	const unpackedAt = "TEST_UNPACKED"
	if os.Getenv(unpackedAt) == "" {
		t.Setenv(unpackedAt, unpackedArchives(t))
	}
	offline(t, func() {
		unpacked := os.Getenv(unpackedAt)
		assertWorks(t, filepath.Join(unpacked, "pipelain-mcp"))

		// Nothing is installed but the plugin, with the program that it carries.
		a, marketplace := newAgent(t), filepath.Join(unpacked, "pipelain-plugin")
		a.addToCodex(marketplace)
		a.mainJob(a.codex)
		a.addToClaude(marketplace)
		assert.Contains(t, a.claude(claudeServer, step{tool: "mthds_list_methods", arguments: `{}`})[1], "Invoice reader")
	})
}

// unpackedArchives runs `make dist` in a fresh clone, checks the archives, and unpacks them into one folder.
func unpackedArchives(t *testing.T) string {
	t.Helper()
	clone, unpacked, target := freshClone(t), t.TempDir(), runtime.GOOS+"_"+runtime.GOARCH
	config, err := os.ReadFile(filepath.Join(clone, ".goreleaser.yaml"))
	require.NoError(t, err)
	testkit.WriteFiles(t, clone, map[string]string{
		".goreleaser.yaml": regexp.MustCompile(`targets: .*`).ReplaceAllString(string(config), "targets: ["+target+"]"),
	})
	develop(t, clone, "make", "dist", "GORELEASER="+filepath.Join(testkit.Conda(t, "goreleaser=2.11.2"), "goreleaser"))
	dist, commit := filepath.Join(clone, "dist"), develop(t, clone, "git", "rev-parse", "HEAD")
	assert.Equal(t, 2, strings.Count(develop(t, dist, "sha256sum", "--check", "checksums.txt"), ": OK"))
	archives, err := filepath.Glob(filepath.Join(dist, "*.tar.gz"))
	require.NoError(t, err)
	for _, archive := range archives {
		develop(t, unpacked, "tar", "xzf", archive)
	}
	require.NoError(t, os.RemoveAll(clone))

	program, marketplace := filepath.Join(unpacked, "pipelain-mcp"), filepath.Join(unpacked, "pipelain-plugin")
	build := gjson.Parse(develop(t, unpacked, program, "version", "--json"))
	assert.Equal(t, commit, build.Get("commit").Str)
	assert.Equal(t, "pipelain-mcp_"+build.Get("version").Str+"_"+target+".tar.gz", filepath.Base(archives[0]))
	assert.FileExists(t, filepath.Join(unpacked, "THIRD-PARTY-NOTICES.txt"))
	assert.FileExists(t, filepath.Join(marketplace, "plugin", "THIRD-PARTY-NOTICES.txt"))
	return unpacked
}
