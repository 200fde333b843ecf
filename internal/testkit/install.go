package testkit

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"
)

// Npm installs packages, each given as name@version, into the user's cache and
// returns the folder of their commands, which also holds a recent node.
func Npm(t testing.TB, packages ...string) string {
	t.Helper()
	dir := installOnce(t, "npm", packages, func(dir string) {
		Run(t, exec.Command("npm", append([]string{"install", "--silent", "--no-audit", "--no-fund", "--prefix", dir, "node@24"}, packages...)...))
	})
	return filepath.Join(dir, "node_modules", ".bin")
}

// Pip installs requirements into a virtual environment in the user's cache and
// returns the folder of its commands, python among them.
func Pip(t testing.TB, requirements ...string) string {
	t.Helper()
	dir := installOnce(t, "pip", requirements, func(dir string) {
		python := filepath.Join(dir, "bin", "python")
		Run(t, exec.Command("python3", "-m", "venv", dir))
		Run(t, exec.Command(python, "-m", "pip", "install", "-q", "uv"))
		Run(t, exec.Command(python, append([]string{"-m", "uv", "pip", "install", "-q", "--compile-bytecode", "--python", python}, requirements...)...))
	})
	return filepath.Join(dir, "bin")
}

// Conda installs packages from conda-forge into the user's cache and returns the folder of their commands.
func Conda(t testing.TB, packages ...string) string {
	t.Helper()
	dir := installOnce(t, "conda", packages, func(dir string) {
		Run(t, exec.Command("micromamba", append([]string{"create", "-q", "-y", "-p", dir, "-c", "conda-forge"}, packages...)...))
	})
	return filepath.Join(dir, "bin")
}

// Apt returns the path of command, first installing Debian's packages if it is not on PATH.
func Apt(t testing.TB, command string, packages ...string) string {
	t.Helper()
	defer lock(t, "apt")()
	if _, err := exec.LookPath(command); err != nil {
		require.Zero(t, os.Geteuid(), "%s is missing: install %s", command, strings.Join(packages, " "))
		Run(t, exec.Command("apt-get", "update", "-qq"))
		install := exec.Command("apt-get", append([]string{"install", "-qq", "-y", "--no-install-recommends"}, packages...)...)
		install.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
		Run(t, install)
	}
	path, err := exec.LookPath(command)
	require.NoError(t, err)
	return path
}

// Chromium returns the path of the browser, which is installed with the font that printed pages need.
func Chromium(t testing.TB) string {
	t.Helper()
	return Apt(t, "chromium", "chromium", "fonts-dejavu-core")
}

// Run runs a command that must succeed, and returns its standard output.
func Run(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", cmd, out, &stderr)
	return string(out)
}

// installOnce calls install unless an earlier call with the same packages has finished.
func installOnce(t testing.TB, manager string, packages []string, install func(dir string)) string {
	t.Helper()
	name := fmt.Sprintf("%s-%.6x", manager, sha256.Sum256([]byte(strings.Join(packages, " "))))
	defer lock(t, name)()
	dir := filepath.Join(cacheDir(t), name)
	if ready := dir + ".ready"; !exists(ready) {
		require.NoError(t, os.RemoveAll(dir))
		install(dir)
		require.NoError(t, os.WriteFile(ready, []byte(strings.Join(packages, "\n")), 0o644))
	}
	return dir
}

// lock keeps the tests of other packages, which are other processes, out until unlock is called.
func lock(t testing.TB, name string) (unlock func()) {
	t.Helper()
	file := flock.New(filepath.Join(cacheDir(t), name+".lock"))
	require.NoError(t, file.Lock())
	return func() { _ = file.Unlock() }
}

// userCacheDir is read before any test can change HOME.
var userCacheDir, errUserCacheDir = os.UserCacheDir()

func cacheDir(t testing.TB) string {
	t.Helper()
	require.NoError(t, errUserCacheDir)
	dir := filepath.Join(userCacheDir, "pipelain-peers")
	require.NoError(t, os.MkdirAll(dir, 0o755))
	return dir
}
