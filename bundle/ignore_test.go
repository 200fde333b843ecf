package bundle

import (
	"math/rand/v2"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

func TestIgnoreFilesAgreeWithGit(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the names are not all allowed")
	}
	random := rand.New(rand.NewPCG(5, 6))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	// "a**" is left out: older versions of git read it otherwise than its manual says.
	glob := func() string {
		return pick("a", "b", "ab", "*", "*", "**", "**", "***", "?", "??", "a*", "*b", "?**", "**b", "*.log", "[ab]", "[!a]", "[^a]*", "[a-c]b", "a[!x]b", "[]a]", "[a", "[a-]",
			"[[:digit:]]*", "{a,b}", `\#a`, `\!a`, `a\ `, "a ", "é", "A", `\a`, `a\`, "*a*b", "")
	}
	files, shared := map[string]string{}, newFixture(t, nil)
	const folders = 200
	for i := range folders {
		top := strconv.Itoa(i) + "/"
		dirs := []string{"", "a/", "ab/", "a/a/", "a/b/", "a/a/b/", "ab/a/"}
		for _, dir := range dirs {
			for range 2 {
				if name := dir + pick("a", "b", "ab", "c", "x.log", "1", "{a,b}", "#a", "!a", "a ", "é", "]", "-"); !slices.Contains(dirs, name+"/") {
					files[top+name] = ""
				}
			}
		}
		for range 1 + random.IntN(5) {
			line := pick("", "", "", "!", "!", "#") + pick("", "", "/") + glob()
			for random.IntN(5) < 2 {
				line += "/" + glob()
			}
			files[top+pick("", "", "", "a/")+".gitignore"] += line + pick("", "", "", "/") + pick("\n", "\n", "\r\n")
		}
	}
	testkit.WriteFiles(t, shared.Root(), files)
	git := func(args ...string) string {
		command := exec.Command("git", args...)
		command.Dir, command.Env = shared.Root(), shared.env.With("GIT_CONFIG_NOSYSTEM=1").Environ()
		return testkit.Run(t, command)
	}
	git("init", "--quiet")
	kept := map[string][]string{}
	for name := range strings.SplitSeq(git("-c", "core.ignoreCase=false", "ls-files", "--others", "--exclude-standard", "-z"), "\x00") {
		if top, rest, found := strings.Cut(name, "/"); found && !strings.HasSuffix(name, ".gitignore") {
			kept[top] = append(kept[top], rest)
		}
	}
	for i := range folders {
		top := strconv.Itoa(i)
		dir, err := shared.Folder("dir", top)
		require.NoError(t, err)
		tree, err := ReadTree("dir", dir, spec.DefaultTreeLimits())
		require.NoError(t, err)
		assert.Equal(t, strings.Join(kept[top], "|"), strings.Join(pathsOf(tree), "|"), "%q, and in a/ %q", files[top+"/.gitignore"], files[top+"/a/.gitignore"])
	}
}
