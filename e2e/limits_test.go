package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func TestARefusalPastALimitNamesIt(t *testing.T) {
	user := newAuthor(t).UseModel(testkit.ScriptedModel(t, testkit.Echo).URL).Write(map[string]string{
		"p/pipeline.yaml": "steps:\n  - id: a\n", "p/a/SKILL.md": "Begin.", "ignoring/main.mthds": greetMethod,
		"deep.json":       `{"who":` + strings.Repeat("[", 20_000),
		"keys/main.mthds": greetMethod + strings.ReplaceAll(numbered("", 21_000)[1:], "\n", "=1\n"),
	})
	// A file with a hole has a size, and takes no room.
	grow := func(name string, size int64) {
		user.Write(map[string]string{name: ""})
		require.NoError(t, os.Truncate(filepath.Join(user.Workspace, name), size))
	}
	grow("ignoring/.gitignore", 17<<20)
	for i := range 11 {
		grow(fmt.Sprint("p/input/", i, ".txt"), 99<<20)
	}
	for i := range 7 {
		user.Write(map[string]string{fmt.Sprint("texts/", i, ".txt"): strings.Repeat("word ", 2<<20)})
	}
	for command, says := range map[string]string{
		"validate ignoring":            "the limit is 16777216 bytes",
		"validate keys":                "20000 errors",
		"run p":                        "over 1024 MiB together",
		"run greet --each who=texts":   "larger than 64 MiB together",
		"run greet --inputs deep.json": "more than 100 deep",
	} {
		output := user.Run(strings.Fields(command)...)
		assert.Equal(t, 1, output.ExitCode, command)
		all := output.Stdout + output.Stderr
		assert.Contains(t, all[max(0, len(all)-1000):], says, command)
	}
}
