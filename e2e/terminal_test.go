package e2e

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func succeed(t *testing.T, user *testkit.User, args ...string) testkit.Output {
	t.Helper()
	output := user.Run(args...)
	require.Zero(t, output.ExitCode, "%v\n%s%s", args, output.Stdout, output.Stderr)
	return output
}

func TestValidateShowsTheLineAndACaret(t *testing.T) {
	user := newAuthor(t).Write(map[string]string{"chain/main.mthds": strings.ReplaceAll(strings.Replace(chainMethod, `"draft"`, `"drat"`, 1), "\n", "\r\n")})
	output := user.Run("validate", "greet", "chain")
	assert.Equal(t, 1, output.ExitCode)
	assert.Contains(t, output.Stdout, "The method is valid: demo.greet(who: native.Text)")
	assert.Regexp(t, `(?m)^chain.main\.mthds:9:19: error: .*drat.*\n    steps = \[\{ pipe = "drat".*\n {22}\^$`, output.Stdout)

	asJSON := user.Run("validate", "chain/main.mthds", "--json")
	assert.Equal(t, 1, asJSON.ExitCode)
	assert.Equal(t, "method.pipe_unresolved", gjson.Get(asJSON.Stdout, "errors.0.code").Str)
}

func TestExitCodes(t *testing.T) {
	user := newAuthor(t)
	for line, want := range map[string]int{
		"version": 0, "version --json": 0, "--help": 0, "runs": 0, "runs --prune": 0,
		"validate nowhere": 1, "run greet": 1, "log": 1, "new greet": 1, "runs cancel nothing": 1,
		"valdiate": 2, "run --nope": 2, "run a b": 2, "run greet -i who": 2, "run --watch --detach": 2, "runs --wait": 2, "new": 2,
	} {
		output := user.Run(strings.Fields(line)...)
		assert.Equal(t, want, output.ExitCode, "%s\n%s", line, output.Stderr)
		if want != 0 {
			assert.Empty(t, output.Stdout, line)
			assert.NotEmpty(t, output.Stderr, line)
		}
	}
	assert.Contains(t, user.Run("valdiate").Stderr, "validate")
	assert.Equal(t, "client.target_exists", gjson.Get(user.Run("new", "greet", "--json").Stdout, "problem.code").Str)
}

func TestNewGivesAWorkingMethodAndNeverOverwrites(t *testing.T) {
	user := newAuthor(t)
	for _, name := range []string{"Café notes", "2026", "native"} {
		succeed(t, user, "new", name)
		assert.NotContains(t, succeed(t, user, "validate", name).Stdout, "warning")
	}
	assert.Regexp(t, `^# .+\n\n- `, succeed(t, user, "run", "2026", "--inputs", "2026/inputs.json", "--dry-run").Stdout)

	assert.Equal(t, 1, user.Run("new", "greet").ExitCode)
	kept, err := os.ReadFile(filepath.Join(user.Workspace, "greet", "main.mthds"))
	require.NoError(t, err)
	assert.Equal(t, greetMethod, string(kept))
}

func TestRunTakesInputsAsAPersonTypesThem(t *testing.T) {
	user := newAuthor(t).Write(map[string]string{"../name.txt": "\ufeffAda\r\nL", "../a.pdf": smallPDF, "../in.json": `{"documents":["a.pdf"]}`, "who.toml": "who = 'Bo'"})
	for want, args := range map[string][]string{
		"Hello 42\n":              {"greet", "-i", "who=42"},
		"Hello a=\"b\", c\n":      {"greet", "--inputs", "who.toml", "-i", `who=a="b", c`},
		"Hello Bo\n":              {"greet", "--inputs", "who.toml"},
		"Hello Ada\nL\n":          {"greet", "-i", "who=@../name.txt"},
		"Hello @ada\n":            {"greet", "-i", "who=@@ada"},
		"2 documents\n":           {"documents", "-i", "documents=../a.pdf", "-i", "documents=../a.pdf"},
		`"text": "Cy=2.5"` + "\n": {"people", "-i", `people={"name":"Cy","balance":2.5}`},
	} {
		assert.Contains(t, succeed(t, user, append([]string{"run"}, args...)...).Stdout, want)
	}
	piped := user.Command("run", "greet", "--inputs", "-")
	piped.Stdin = strings.NewReader(succeed(t, user, "inputs", "greet").Stdout)
	assert.Equal(t, "Hello text_value\n", testkit.Run(t, piped))

	inAFile := user.Run("run", "documents", "--inputs", "../in.json")
	assert.Equal(t, 1, inAFile.ExitCode, "a path inside a file was not typed")
	assert.Contains(t, inAFile.Stderr, "outside the workspace")
}

func TestWatchThenLogThenPrune(t *testing.T) {
	user := newAuthor(t)
	model, _, release := heldModel(t)
	cmd := user.UseModel(model.URL).Command("run", "chain", "-i", "topic=rain", "--watch")
	var stdout strings.Builder
	cmd.Stdout = &stdout
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	lines := bufio.NewScanner(stderr)
	for lines.Scan() && strings.Join(strings.Fields(lines.Text()), " ") != "running draft" {
		t.Log(lines.Text())
	}
	release()
	_, _ = io.Copy(io.Discard, stderr)
	require.NoError(t, cmd.Wait())
	assert.Equal(t, "Polish Draft rain\n", stdout.String())

	assert.Regexp(t, `COMPLETED .* (demo\.)?main`, succeed(t, user, "runs").Stdout)
	assert.Contains(t, succeed(t, user, "log", "--step", "polish").Stdout, "  prompt:\n    Polish Draft rain\n")
	assert.Contains(t, succeed(t, user, "runs", "--prune").Stdout, "Removed 0 runs")
	assert.Contains(t, succeed(t, user, "runs", "--prune", "--older-than", "0").Stdout, "Removed 1 run ")
}

func TestCtrlCCancelsTheRunAndSaysSo(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be sent an interrupt")
	}
	user := newAuthor(t)
	model, asked, _ := heldModel(t)
	cmd := user.UseModel(model.URL).Command("run", "chain", "-i", "topic=rain")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	require.NoError(t, cmd.Start())
	<-asked
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	require.EqualError(t, cmd.Wait(), "exit status 130")
	assert.Contains(t, stderr.String(), "cancelled")
	assert.Contains(t, stderr.String(), "--reuse-run-id")
	assert.Equal(t, "CANCELLED", gjson.Get(succeed(t, user, "runs", "--json").Stdout, "runs.0.run_status").Str)
}

func TestACapStopsARunInATerminal(t *testing.T) {
	user := newAuthor(t)
	model := testkit.ScriptedModel(t, testkit.Echo)
	output := user.UseModel(model.URL).Run("run", "chain", "-i", "topic=a", "--max-calls", "1")
	assert.Equal(t, 1, output.ExitCode)
	assert.Contains(t, output.Stderr, "--max-calls")
	assert.LessOrEqual(t, len(model.Requests()), 1)
}
