package e2e

import (
	"context"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/testkit/fakeapi"
)

const judgeMethod = `domain = "demo"
main_pipe = "judge"
[pipe.judge]
type = "PipeCompose"
description = "Judge a claim"
inputs = { policy = "Text", claim = "Text" }
output = "Text"
template = "{{ claim.text }} under {{ policy.text | length }}"
`

func sizeOfFolder(t *testing.T, dir string) (size int64) {
	require.NoError(t, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil // a log may be gone by now
	}))
	return size
}

func TestEachStoresASharedInputOnce(t *testing.T) {
	t.Parallel()
	const size = 300_000 // a copy for each item would be past the limit on inputs
	model := testkit.ScriptedModel(t, func(context.Context, testkit.ModelRequest) testkit.ModelReply {
		return testkit.ModelReply{Text: "Done."}
	})
	user := testkit.NewUser(t).UseModel(model.URL).Write(map[string]string{
		"judge/main.mthds": judgeMethod, "policy.txt": strings.Repeat("word ", size/5), "rows.csv": numbered("claim", 250), "two.csv": numbered("claim", 2),
		"p/pipeline.yaml": "name: p\nsteps:\n  - id: a\n", "p/a/SKILL.md": "Begin.", "in/a.md": "a", "in/b.md": "b",
	})
	session := user.Connect()
	const call = `{"method_dir":"judge","each":{"claim":%q},"inputs":{"policy":%s},"wait_seconds":200}`
	run := session.OK("mthds_run", call, "rows.csv", `{"from_file":"policy.txt"}`)
	assert.Equal(t, `[250,"n0 under 300000"]`, run.Get("[succeeded,main_stuff.items.0.output.text]").Raw, run.Text)
	assert.Less(t, sizeOfFolder(t, homeOf(user)), int64(40*size))

	small := session.OK("mthds_run", call, "two.csv", `"short"`)
	succeed(t, user, "test", "judge", "--accept", small.Get("run_id").Str)
	assert.Equal(t, 2, strings.Count(textAt(t, user, "judge/tests/cases.toml"), "short"), "each case has all its inputs")

	brief := strings.Repeat("brief ", 100)
	piped := session.OK("mthds_run", `{"method_dir":"p","each":{"files":"in"},"inputs":{"text":%q},"wait_seconds":200}`, brief)
	assert.EqualValues(t, 2, piped.Get("succeeded").Int(), piped.Text)
	for _, request := range model.Requests() {
		assert.Contains(t, request.Raw, strings.TrimSpace(brief))
	}
}

func TestAnAnsweredItemGoesOnWhileOthersWait(t *testing.T) {
	t.Parallel()
	model := testkit.ScriptedModel(t, testkit.Echo)
	user := testkit.NewUser(t).UseModel(model.URL).Write(approvalPipeline()).Write(map[string]string{"rows.csv": numbered("text", 3)})
	require.Zero(t, user.Run("trust", "review").ExitCode)
	session := user.Connect()
	run := session.OK("mthds_run", `{"method_dir":"review","each":{"text":"rows.csv"},"wait_seconds":120}`)
	id := run.Get("run_id").Str
	for answered := range int64(3) {
		run = session.OK("mthds_run_status", `{"run_id":%q,"wait_seconds":120}`, id)
		session.OK("mthds_answer_run", `{"run_id":%q,"question_id":%s,"answer":"yes"}`, id, run.Get("question.question_id").Raw)
		require.Eventually(t, func() bool {
			run = session.OK("mthds_run_status", `{"run_id":%q}`, id)
			return run.Get("progress.invocations.0.batch.done").Int() == answered+1
		}, patience, 20*time.Millisecond)
	}
	assert.EqualValues(t, 3, session.OK("mthds_run_status", `{"run_id":%q,"wait_seconds":120}`, id).Get("succeeded").Int())
}

func TestEachOnAServerStopsBeforeItsCap(t *testing.T) {
	model := testkit.ScriptedModel(t, testkit.Echo)
	s := newTeam(t, testkit.NewUser(t).UseModel(model.URL))
	session := newAuthor(t).Setenv("PIPELEX_BASE_URL="+s.URL, "PIPELEX_API_KEY="+s.key).Write(map[string]string{"rows.csv": numbered("topic", 20)}).Connect()
	run := session.OK("mthds_run", `{"method_dir":"chain","each":{"topic":"rows.csv"},"max_calls":7,"wait_seconds":120}`)
	assert.Equal(t, "run.cap_reached", run.Get("error.code").Str, run.Text)
	assert.Len(t, model.Requests(), 6, "three items of two calls")
}

func TestTestCasesStayHereUnlessSaved(t *testing.T) {
	api := fakeapi.New(t, fakeapi.Options{})
	user := newAuthor(t).Setenv(api.Env()...).Write(map[string]string{
		"greet/tests/cases.toml":  "[[case]]\nname = 'a'\ninputs = { who = 'Ada' }\nexpect = 'Hello Ada'\n",
		"greet/tests/payroll.txt": "private",
		"greet/tests/more.mthds":  "domain = \"demo\"\n[concept]\nNote = \"A note\"\n",
	})
	session := user.Connect()
	for tool, more := range map[string]string{"run": `,"inputs":{"who":"Bo"},"wait_seconds":120`, "validate": "", "inputs_template": ""} {
		result := session.OK("mthds_"+tool, `{"method_dir":"greet"%s}`, more)
		assert.Equal(t, `["greet/main.mthds","greet/tests/more.mthds"]`, result.Get("files_sent").Raw, tool)
	}
	assert.EqualValues(t, 1, session.OK("mthds_test", `{"method_dir":"greet"}`).Get("passed").Int())
	for _, route := range []string{"validate", "pipe-io", "start"} {
		for _, request := range api.Requests("POST /v1/" + route) {
			assert.NotContains(t, string(request.Body), "payroll", route)
		}
	}
	assert.Len(t, session.OK("mthds_save_method", `{"method_dir":"greet","name":"Greet"}`).Get("files_sent").Array(), 4)
	user.Write(map[string]string{"greet/tests/cases.toml": "[[case]]\nname = 'a'\ninputs = { whom = 'Ada' }\n"})
	assert.False(t, session.OK("mthds_validate", `{"method_dir":"greet"}`).Get("is_valid").Bool(), "cases are still checked")
}
