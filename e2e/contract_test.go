package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/testkit/fakeapi"
)

func metaOf(t *testing.T, session *testkit.Session, tool, arguments string) gjson.Result {
	t.Helper()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	require.NoError(t, err)
	meta, err := json.Marshal(result.Meta)
	require.NoError(t, err)
	return gjson.ParseBytes(meta)
}

func TestValidateAndResultsCarryTheirMeta(t *testing.T) {
	session := newAuthor(t).Connect()
	assert.Equal(t, "demo.greet", metaOf(t, session, "mthds_validate", validateGreet).Get("main_pipe_ref").Str)
	for who, want := range map[string]string{"Ada": `["Hello Ada",[],[]]`, strings.Repeat("a ", 30_000): `[[],[]]`} {
		id := session.OK("mthds_run", `{"method_dir":"greet","inputs":{"who":%q},"wait_seconds":100}`, who).Get("run_id").Str
		meta := metaOf(t, session, "mthds_run_results", fmt.Sprintf(`{"run_id":%q}`, id))
		assert.Equal(t, want, meta.Get("[main_stuff.text,tokens_usages,usage_by_pipe]").Raw)
	}
}

func TestAResultUsesTheRoomThatItsHostHas(t *testing.T) {
	user := newAuthor(t)
	for _, c := range []struct {
		host  string
		whole int
	}{{"claude-code", 26_000}, {"codex-mcp-client", 26_000}, {"cursor-vscode", 14_000}} {
		session := testkit.Connect(t, mcp.NewClient(&mcp.Implementation{Name: c.host, Version: "1"}, nil), nil, user.Command())
		for _, size := range []int{c.whole, 100_000} {
			who := strings.Repeat("a ", size/2)
			user.Write(map[string]string{"greet/notes.md": who})
			id := session.OK("mthds_save_method", `{"method_dir":"greet","name":"Greet"}`).Get("method_id").Str
			for _, result := range []testkit.ToolResult{
				session.OK("mthds_run", `{"method_dir":"greet","inputs":{"who":%q},"wait_seconds":100}`, who),
				session.OK("mthds_get_method", `{"method_id":%q}`, id),
			} {
				assert.Equal(t, size > c.whole, result.Get("truncated").Bool(), "%s, %d", c.host, size)
				assert.Less(t, len(result.Raw)+len(result.Text), 35_000)
				assert.Equal(t, c.whole < 15_000 && size == c.whole, strings.Contains(result.Text, who), "%s, %d", c.host, size)
			}
		}
	}
}

func TestAFolderToWriteInIsNamedRelativeToTheWorkspace(t *testing.T) {
	user := newAuthor(t).Write(map[string]string{"../library/README": ""})
	library := filepath.Join(user.Workspace, "..", "library")
	session := user.Connect("--allow-dir", library)
	run := session.OK("mthds_run", `{"method_dir":"greet","inputs":{"who":"Ada"},"wait_seconds":100}`).Get("run_id").Str
	method := session.OK("mthds_save_method", `{"method_dir":"greet","name":"Greet"}`).Get("method_id").Str
	for tool, arguments := range map[string]string{
		"mthds_download_artifacts": `{"run_id":"` + run + `","dir":%q}`,
		"mthds_get_method":         `{"method_id":"` + method + `","output_dir":%q}`,
		"mthds_codegen":            `{"method_dir":"greet","target":"ts-zod","output_dir":%q}`,
	} {
		for _, parent := range []string{user.Workspace, user.Home} {
			requireProblem(t, session.Call(tool, arguments, filepath.Join(parent, "out")), invalid+"absolute")
			assert.NoDirExists(t, filepath.Join(parent, "out"))
		}
		session.OK(tool, arguments, filepath.Join(library, tool))
	}
	succeed(t, user, "get", method, filepath.Join(user.Workspace, "typed"))
}

func TestTheFinerPointsOfTheCatalog(t *testing.T) {
	user := newAuthor(t).Write(map[string]string{"blank/main.mthds": "\n", "a.pdf": smallPDF})
	session := user.Connect()
	assert.Equal(t, `["created",false]`, session.OK("mthds_save_method", `{"method_dir":"blank","name":"Blank"}`).Get("[saved,is_valid]").Raw)

	saved := session.OK("mthds_save_method", `{"method_dir":"documents","name":"Count"}`)
	id := saved.Get("method_id").Str
	requireProblem(t, session.Call("mthds_save_method", `{"method_dir":"documents","expected_updated_at":"2020-01-01T00:00:00Z"}`), "pipelex.catalog.update_conflict")
	session.OK("mthds_publish_method", `{"method_id":%q,"expected_draft_updated_at":%q}`, id, saved.Get("updated_at").Str)
	for suffix, want := range map[string]string{"": `"latest"`, "@1": "1", "@draft": `"draft"`} {
		for tool, more := range map[string]string{"mthds_validate": "", "mthds_inputs_template": "", "mthds_prepare_inputs": `,"inputs":{}`, "mthds_codegen": `,"target":"ts-zod"`} {
			assert.Equal(t, want, session.OK(tool, `{"method_id":%q%s}`, id+suffix, more).Get("method_version").Raw, tool)
		}
	}
	requireProblem(t, session.Call("mthds_run", `{"method_dir":"greet","method_id":"mt_none","inputs":{"who":"Ada"}}`), "pipelex.catalog.not_found")
}

func TestTestFilesAreFiledUnderTheSavedMethod(t *testing.T) {
	session := newAuthor(t).Write(map[string]string{"a.pdf": smallPDF}).Connect()
	const prepare = `{%s,"kind":"test","inputs":{"documents":["a.pdf"],"note":{"from_file":"a.pdf"}}}`
	requireProblem(t, session.Call("mthds_prepare_inputs", prepare, `"method_dir":"documents"`), invalid+"unlinked")
	requireProblem(t, session.Call("mthds_prepare_inputs", prepare, `"files":[{"path":"documents/main.mthds"}]`), invalid+"no_saved_method")
	requireProblem(t, session.Call("mthds_prepare_inputs", `{"method_dir":"documents","inputs":{"document":["a.pdf"]}}`), "input.unexpected")

	id := session.OK("mthds_save_method", `{"method_dir":"documents","name":"Count"}`).Get("method_id").Str
	prepared := session.OK("mthds_prepare_inputs", prepare, `"method_dir":"documents"`)
	assert.Equal(t, fmt.Sprintf(`[%q,"test",{"from_file":"a.pdf"}]`, id), prepared.Get("[test_method_id,kind,inputs.note]").Raw)
	listed := session.OK("mthds_list_files", `{"kind":"test","method_id":%q}`, id)
	assert.Equal(t, prepared.Get("uploads").Raw, listed.Get("files.#.uri").Raw)
}

// publishOnDisk makes the user's git find github.com/acme/NAME in a folder of the workspace, and returns its commit.
func publishOnDisk(t *testing.T, user *testkit.User, name string) string {
	t.Helper()
	user.Setenv("GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file").Write(map[string]string{
		"../home/.gitconfig": fmt.Sprintf("[user]\nname = A\nemail = a@example.com\n[url %q]\ninsteadOf = https://github.com/\n", fileURI(user.Workspace)+"/"),
	})
	var output string
	for _, args := range []string{"init --quiet", "add .", "commit --quiet --message=First", "tag v1", "clone --quiet --bare . ../acme/" + name + ".git", "rev-parse HEAD"} {
		git := exec.Command("git", strings.Fields(args)...)
		git.Dir, git.Env = filepath.Join(user.Workspace, name), user.Env
		output = testkit.Run(t, git)
	}
	return strings.TrimSpace(output)
}

func TestAMethodRunsByItsAddress(t *testing.T) {
	user := newAuthor(t)
	commit := publishOnDisk(t, user, "greet")
	session := user.Connect()
	assert.True(t, session.OK("mthds_validate", `{"method_ref":"github.com/acme/greet"}`).Get("is_valid").Bool())
	run := session.OK("mthds_run", `{"method_ref":"github.com/acme/greet@v1","inputs":{"who":"Ada"},"wait_seconds":100}`)
	assert.Equal(t, "Hello Ada", run.Get("main_stuff.text").Str)
	assert.JSONEq(t, fmt.Sprintf(`{"address":"github.com/acme/greet","tag":"v1","commit_sha":%q}`, commit), run.Get("method_provenance").Raw)
}

func TestThePersonIsAskedAboutCodeThatIsNamedByIDOrAddress(t *testing.T) {
	const untrusted = "security.code_untrusted"
	for _, selector := range []string{"method_id", "method_ref"} {
		t.Run(selector, func(t *testing.T) {
			user := newAuthor(t).Write(map[string]string{"code/funcs.py": answerFunction, "code/main.mthds": answerMethod})
			publishOnDisk(t, user, "code")
			owner := &person{answers: []*mcp.ElicitResult{allows(false), allows(true)}}
			session, name := testkit.Connect(t, owner.host(), nil, user.Command()), "github.com/acme/code"
			if selector == "method_id" {
				name = session.OK("mthds_save_method", `{"method_dir":"code","name":"Code"}`).Get("method_id").Str + "@draft"
			}
			run := fmt.Sprintf(`{%q:%q,"wait_seconds":100}`, selector, name)
			requireProblem(t, session.Call("mthds_run", run), untrusted)
			assert.NotEqual(t, untrusted, session.Call("mthds_run", run).Get("problem.code").Str)
			require.Len(t, owner.asked(), 2)
			assert.Contains(t, owner.asked()[1], name)
			assert.Contains(t, owner.asked()[1], "funcs.py")
		})
	}
}

func TestAServersResultsHaveTheLastWordOnARun(t *testing.T) {
	user, api := newHostedAuthor(t)
	session := user.Connect()
	id := runGiving(session, api, `{"text":"Done"}`)
	const status, results = "GET /v1/runs/{id}/status", "GET /v1/runs/{id}/results"
	stale := fakeapi.Answer(200, `{"pipeline_run_id":"`+id+`","status":"RUNNING","created_at":"2026-01-01T00:00:00Z","degraded":true}`)
	for _, tool := range []string{"mthds_run_results", "mthds_show_images", "mthds_download_artifacts"} {
		ask := func(members string) string { return session.OK(tool, `{"run_id":%q}`, id).Get(members).Raw }
		api.Inject(status, stale)
		assert.Equal(t, `"completed"`, ask("state"), tool)
		api.Inject(status, fakeapi.Answer(500, ""))
		assert.Equal(t, `"completed"`, ask("state"), tool)
		api.Inject(results, fakeapi.Answer(202, "", "Retry-After", "7"))
		assert.Equal(t, `["running",7]`, ask("[state,retry_after_seconds]"), tool)
		api.Inject(results, fakeapi.Answer(409, `{"code":"run.failed","params":{"run_status":"TIMED_OUT"},"run_error":{"code":"provider.timeout","detail":"Slow."}}`))
		assert.Equal(t, `["failed","TIMED_OUT","provider.timeout"]`, ask("[state,run_status,run_error.code]"), tool)
	}
}

func TestANewcomersSlipsWithFilesSayWhatToDo(t *testing.T) {
	user := newAuthor(t).Write(map[string]string{"a b.pdf": smallPDF, "../home/b.pdf": smallPDF, "read/main.mthds": `domain = "demo"
main_pipe = "read"
[pipe.read]
type = "PipeExtract"
description = "Read"
inputs = { scan = "Document" }
output = "Page[]"
`})
	session := user.Connect()
	const count = `{"method_dir":"documents","inputs":{"documents":[%q]},"wait_seconds":100}`
	assert.Equal(t, "1 documents", session.OK("mthds_run", count, fileURI(filepath.Join(user.Workspace, "a b.pdf"))).Get("main_stuff.text").Str)
	requireProblem(t, session.Call("mthds_run", count, fileURI(filepath.Join(user.Home, "b.pdf"))), invalid+"outside_workspace")

	template := session.OK("mthds_inputs_template", `{"method_dir":"read"}`).Get("inputs").Raw
	assert.Contains(t, session.OK("mthds_run", `{"method_dir":"read","inputs":%s,"wait_seconds":100}`, template).Get("run_error.detail").Str, "placeholder")
	assert.Contains(t, user.Run("run", "read").Stderr, "-i NAME=VALUE")
}
