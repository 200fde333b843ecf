package e2e

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func TestAnEachThatEndsEarlyStillGivesItsTable(t *testing.T) {
	model := testkit.ScriptedModel(t, func(ctx context.Context, request testkit.ModelRequest) testkit.ModelReply {
		if strings.Contains(request.Prompt(), "slow") {
			select {
			case <-ctx.Done():
			case <-t.Context().Done():
			}
		}
		return refuseBad(ctx, request)
	})
	user := newAuthor(t).UseModel(model.URL).Write(map[string]string{
		"in/a.txt": "sea", "in/b.txt": "slow", "in/c.txt": "bad",
		"chain/checks.toml": "[[check]]\nname = 'long'\nexpression = 'text | length > 99'\n",
	})
	session := user.Connect()
	id := session.OK("mthds_run", `{"method_dir":"chain","each":{"topic":"in"}}`).Get("run_id").Str
	require.Eventually(t, func() bool {
		return session.OK("mthds_run_status", `{"run_id":%q}`, id).Get("progress.invocations.0.batch.[done,failed]").Raw == "[1,1]"
	}, patience, 20*time.Millisecond)
	session.OK("mthds_cancel_run", `{"run_id":%q}`, id)

	// The run's process writes its last results as it stops.
	var saved testkit.ToolResult
	require.Eventually(t, func() bool {
		saved = session.OK("mthds_download_artifacts", `{"run_id":%q,"format":"csv"}`, id)
		return strings.Contains(saved.Get("summary").Str, "1 of 3 items succeeded, 1 of them flagged by a check. 1 failed")
	}, patience, 20*time.Millisecond)
	assert.Contains(t, saved.Get("summary").Str, "ended as CANCELLED")
	lines := strings.Split(textAt(t, user, saved.Get("tables.0.path").Str), "\n")
	assert.Equal(t, "in/a.txt,succeeded,,long,sea,Polish Draft sea", lines[1])
	assert.Equal(t, "in/b.txt,canceled,,,slow,", lines[2])
	assert.Contains(t, lines[3], "in/c.txt,failed,")
}

// approvalPipeline waits for a person, and has code that a server must trust.
func approvalPipeline() map[string]string {
	return map[string]string{
		"review/pipeline.yaml":         "name: review\nsteps:\n  - id: a\n    human_input: {prompt: 'Approve?'}\n",
		"review/a/SKILL.md":            "Do as the person says.",
		"review/tools/count/tool.json": `{"name":"count","description":"Counts.","inputSchema":{"type":"object","properties":{}}}`,
		"review/tools/count/run.py":    "print('{}')\n",
		"review/tests/cases.toml": "[[case]]\nname = 'told'\nanswer = 'private yes'\nexpect = { state = { human_input = 'private yes' } }\n" +
			"[[case]]\nname = 'asked'\nexpect = { state = { human_input = 'no' } }\n",
	}
}

func TestACaseAnswersForAPersonOrNamesItselfInTheQuestion(t *testing.T) {
	model := testkit.ScriptedModel(t, testkit.Echo)
	check := func(t *testing.T, user *testkit.User) {
		session := user.Connect()
		waiting := session.OK("mthds_test", `{"method_dir":"review"}`)
		require.Equal(t, "asked: Approve?", waiting.Get("question.text").Str, waiting.Text)
		assert.Contains(t, waiting.Get("next_step").Str, "mthds_answer_run")
		id := waiting.Get("run_id").Str
		session.OK("mthds_answer_run", `{"run_id":%q,"question_id":%s,"answer":"no"}`, id, waiting.Get("question.question_id").Raw)
		scored := session.OK("mthds_test", `{"method_dir":"review","run_id":%q}`, id)
		assert.Equal(t, "[2,2]", scored.Get("[passed,total]").Raw, scored.Text)
	}
	t.Run("here", func(t *testing.T) {
		user := testkit.NewUser(t).UseModel(model.URL).Write(approvalPipeline())
		require.Zero(t, user.Run("trust", "review").ExitCode)
		check(t, user)
	})
	t.Run("on a server", func(t *testing.T) {
		operator := testkit.NewUser(t).UseModel(model.URL).Write(approvalPipeline())
		s := newTeam(t, operator)
		require.Zero(t, operator.Run("serve", "trust", "review").ExitCode)
		check(t, testkit.NewUser(t).Write(approvalPipeline()).Setenv("PIPELEX_BASE_URL="+s.URL, "PIPELEX_API_KEY="+s.key))
	})
}

func TestGeneratedCodeCarriesNoTestCase(t *testing.T) {
	user := testkit.NewUser(t).Write(approvalPipeline())
	user.Connect().OK("mthds_codegen", `{"method_dir":"review","target":"go","output_dir":"gen"}`)
	code := textAt(t, user, "gen/method.gen.go")
	assert.Contains(t, code, "Do as the person says.")
	assert.NotContains(t, code, "private yes")
}

func TestACappedEachSavesItsTableFromTheCommandLine(t *testing.T) {
	model := testkit.ScriptedModel(t, func(context.Context, testkit.ModelRequest) testkit.ModelReply {
		return testkit.ModelReply{Text: "Done."}
	})
	user := testkit.NewUser(t).UseModel(model.URL).Write(map[string]string{
		"p/pipeline.yaml": "name: p\nsteps:\n  - id: a\n  - id: b\n", "p/a/SKILL.md": "Begin.", "p/b/SKILL.md": "End.", "rows.csv": numbered("text", 3),
	})
	result := user.Run("run", "p", "--each", "text=rows.csv", "--max-calls", "4", "--format", "csv", "--dir", "out")
	assert.Equal(t, 1, result.ExitCode)
	assert.Contains(t, result.Stderr, "run.cap_reached")
	require.Contains(t, result.Stdout, "results.csv", result.Stderr)
	table := textAt(t, user, "out/results.csv")
	assert.Equal(t, 4, strings.Count(table, "\n"), table)
	assert.Contains(t, table, ",canceled,")
}
