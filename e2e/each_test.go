package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/testkit/fakeapi"
)

// refuseBad echoes, and turns down a prompt that has the word bad.
func refuseBad(ctx context.Context, request testkit.ModelRequest) testkit.ModelReply {
	if strings.Contains(request.Prompt(), "bad") {
		return testkit.ModelReply{Status: http.StatusBadRequest, Text: "no"}
	}
	return testkit.Echo(ctx, request)
}

func numbered(header string, count int) string {
	rows := header + "\n"
	for i := range count {
		rows += fmt.Sprintf("n%d\n", i)
	}
	return rows
}

func TestEachNamesItsFailuresAndReuseRedoesOnlyThose(t *testing.T) {
	model := testkit.ScriptedModel(t, refuseBad)
	user := newAuthor(t).UseModel(model.URL).Write(map[string]string{
		"in/a.txt": "sea", "in/b.txt": "bad", "in/c.txt": "caf\xe9", "in/deep/D.TXT": "sky", "in/key.txt": "k = " + leakedKey,
		"in/.hidden.txt": "x", "in/Thumbs.db": "x", "in/notes.md": "x", "../outside.txt": "private",
	})
	require.NoError(t, os.Symlink(filepath.Join(user.Workspace, "..", "outside.txt"), filepath.Join(user.Workspace, "in", "link.txt")))
	session := user.Connect()
	const call = `{"method_dir":"chain","each":{"topic":"in/**/*.txt"},"wait_seconds":120%s}`
	first := session.OK("mthds_run", call, "")
	assert.Equal(t, `["COMPLETED",2]`, first.Get("[run_status,succeeded]").Raw, first.Text)
	assert.Equal(t, `["in/b.txt","in/c.txt","in/key.txt","in/link.txt"]`, first.Get("failed.#.item").Raw)
	assert.Equal(t, `["Polish Draft sea","Polish Draft sky"]`, first.Get("main_stuff.items.#.output.text").Raw)
	assert.NotContains(t, first.Text, leakedKey)
	assert.Len(t, model.Requests(), 5)

	id, step := first.Get("run_id").Str, first.Get("failed.0.step").Str
	assert.Equal(t, "demo.main/item_2/step_1", step)
	assert.Equal(t, "Draft bad", session.OK("mthds_run_results", `{"run_id":%q,"step":%q}`, id, step).Get("steps.0.calls.0.prompt").Str)
	assert.JSONEq(t, `{"total":6,"done":2,"running":0,"failed":4}`, session.OK("mthds_run_status", `{"run_id":%q}`, id).Get("progress.invocations.0.batch").Raw)

	user.Write(map[string]string{"in/b.txt": "good", "in/0.txt": "new"})
	second := session.OK("mthds_run", call, fmt.Sprintf(`,"reuse_run_id":%q`, id))
	assert.Equal(t, `[4,4,4]`, second.Get("[succeeded,usage.calls,usage.reused_calls]").Raw, second.Text)

	folder := session.OK("mthds_run", `{"method_dir":"greet","each":{"who":"in"},"wait_seconds":120}`)
	assert.Equal(t, `["in/0.txt","in/a.txt","in/b.txt","in/c.txt","in/deep/D.TXT","in/key.txt","in/link.txt","in/notes.md"]`, folder.Get("main_stuff.items.#.source").Raw)
}

func TestEachReadsRows(t *testing.T) {
	user := newAuthor(t).Write(map[string]string{
		"people.csv":   "\ufeffBalances\r\n\r\nName;Balance;Note\r\nZoë;1.234,50;x\r\n;;\r\nAl;lots;y\r\n=1+1;-2;z\r\n",
		"people.jsonl": "{\"name\":\"Zoë\",\"balance\":1234.5}\r\n\r\n{\"name\":\n{\"person\":{\"name\":\"Al\",\"balance\":2}}\n{\"name\":\"Bo\"}\n",
	})
	session := user.Connect()
	const call = `{"method_dir":"people","pipe_ref":"label","each":{"person":%q},"wait_seconds":120}`
	table := session.OK("mthds_run", call, "people.csv")
	assert.Equal(t, `["Zoë=1234.5","=1+1=-2.0"]`, table.Get("main_stuff.items.#.output.text").Raw, table.Text)
	assert.Equal(t, "people.csv:6", table.Get("failed.0.item").Str)
	assert.Contains(t, table.Get("failed.0.problem.detail").Str, `"lots"`)

	saved := session.OK("mthds_download_artifacts", `{"run_id":%s,"format":"csv","dir":"out"}`, table.Get("run_id").Raw)
	lines := strings.Split(textAt(t, user, saved.Get("tables.0.path").Str), "\n")
	assert.Equal(t, []string{"\ufeffsource,status,error,input.person.name,input.person.balance,text", "people.csv:4,succeeded,,Zoë,1234.50,Zoë=1234.5"}, lines[:2])
	assert.Equal(t, "people.csv:7,succeeded,,'=1+1,-2,'=1+1=-2.0", lines[3])

	jsonl := session.OK("mthds_run", call, "people.jsonl")
	assert.Equal(t, `["Zoë=1234.5","Al=2.0"]`, jsonl.Get("main_stuff.items.#.output.text").Raw, jsonl.Text)
	assert.Equal(t, `["people.jsonl:3","people.jsonl:5"]`, jsonl.Get("failed.#.item").Raw)

	for _, source := range []string{"people.csv#name", "people.jsonl#name"} {
		column := user.Run("run", "greet", "--each", source, "--json")
		assert.Equal(t, "Hello Zoë", gjson.Get(column.Stdout, "main_stuff.items.0.output.text").Str, column.Stdout)
	}
}

func TestEachRefusesWhatNoItemCouldGetPast(t *testing.T) {
	model := testkit.ScriptedModel(t, testkit.Echo)
	session := newAuthor(t).UseModel(model.URL).Write(map[string]string{
		"rows.csv": numbered("topic", 3), "other.csv": "a,b\n1,2\n", "none.csv": "topic\n", "leaky.csv": "topic\n" + leakedKey, "../far/a.txt": "x",
	}).Connect()
	for arguments, problem := range map[string]string{
		`"each":{}`:                                          invalid + "empty",
		`"each":{"topic":3}`:                                 invalid + "wrong_type",
		`"each":{"topc":"rows.csv"}`:                         "input.unexpected",
		`"each":{"topic":"*.pdf"}`:                           invalid + "not_found",
		`"each":{"topic":"[a*.pdf"}`:                         invalid + "bad_pattern",
		`"each":{"topic":"../far"}`:                          invalid + "outside_workspace",
		`"each":{"topic":"../far/*.txt"}`:                    invalid + "outside_workspace",
		`"each":{"topic":"other.csv"}`:                       invalid + "unreadable",
		`"each":{"topic":"none.csv"}`:                        invalid + "empty",
		`"each":{"topic":"leaky.csv"}`:                       invalid + "secret_suspected",
		`"each":{"topic":"rows.xlsx"}`:                       invalid + "wrong_extension",
		`"each":{"topic":"rows.csv"},"inputs":{"topic":"a"}`: invalid + "mutually_exclusive",
		`"each":{"topic":"rows.csv"},"max_calls":5`:          "run.cap_reached",
	} {
		requireProblem(t, session.Call("mthds_run", `{"method_dir":"chain",`+arguments+"}"), problem)
	}
	assert.Empty(t, model.Requests())
}

func TestEachStopsAtARefusedKeyAndFitsAHost(t *testing.T) {
	status := http.StatusUnauthorized
	run := func() testkit.ToolResult {
		reply := testkit.ModelReply{Status: status, Text: "no"}
		model := testkit.ScriptedModel(t, func(context.Context, testkit.ModelRequest) testkit.ModelReply { return reply })
		return testkit.NewUser(t).UseModel(model.URL).Write(map[string]string{"chain/main.mthds": chainMethod, "rows.csv": numbered("topic", 150)}).Connect().
			OK("mthds_run", `{"method_dir":"chain","each":{"topic":"rows.csv"},"wait_seconds":120}`)
	}
	assert.Equal(t, `["FAILED","provider.credential_refused"]`, run().Get("[run_status,error.code]").Raw)
	status = http.StatusBadRequest
	failed := run()
	assert.EqualValues(t, 150, failed.Get("failed.#").Int()+failed.Get("failed_omitted").Int())
	assert.Less(t, len(failed.Raw), capabilities.HostBounds().Bytes+2000)
}

func TestEachOnAServerBillsEveryItemOnce(t *testing.T) {
	for _, executeOnly := range []bool{false, true} {
		api := fakeapi.New(t, fakeapi.Options{ExecuteOnly: executeOnly})
		user := testkit.NewUser(t).Setenv(api.Env()...).Write(map[string]string{
			"greet/main.mthds":  greetMethod,
			"rows.csv":          numbered("who", 12),
			"greet/checks.toml": "[[check]]\nname = 'not seven'\nexpression = \"'n7' not in text\"\n",
		})
		route := map[bool]string{false: "POST /v1/start", true: "POST /v1/execute"}[executeOnly]
		api.Inject(route, fakeapi.Problem(http.StatusUnprocessableEntity, "input.invalid", nil))
		session := user.Connect()
		const call = `{"method_dir":"greet","each":{"who":"rows.csv"},"wait_seconds":120%s}`
		first := session.OK("mthds_run", call, "")
		assert.Equal(t, `["hosted",11,1]`, first.Get("[runner,succeeded,failed.#]").Raw, first.Text)
		assert.Equal(t, 11, api.Billed())

		second := session.OK("mthds_run", call, `,"reuse_run_id":`+first.Get("run_id").Raw)
		assert.Equal(t, `[12,"Hello n3",["rows.csv:9"]]`, second.Get("[succeeded,main_stuff.items.3.output.text,flags.#.item]").Raw, second.Text)
		assert.Equal(t, 12, api.Billed())
		saved := session.OK("mthds_download_artifacts", `{"run_id":%s,"format":"jsonl"}`, second.Get("run_id").Raw)
		assert.Equal(t, 12, strings.Count(textAt(t, user, saved.Get("tables.0.path").Str), "\n"))

		one := session.OK("mthds_run", `{"method_dir":"greet","inputs":{"who":"n7"},"wait_seconds":120}`)
		assert.Equal(t, "not seven", user.Connect().OK("mthds_run_results", `{"run_id":%s}`, one.Get("run_id").Raw).Get("flags.0.check").Str)
	}
}

func TestEachAndCasesWorkOnAConversation(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t).Copy("shop", testkit.Root(t, "examples", "conversations", "food-commerce-gulf-dummy")).
		Write(map[string]string{"said.csv": "text\nhello\nI want a burger\n"})
	run := gjson.Parse(succeed(t, user, "run", "shop", "--each", "said.csv", "--json").Stdout)
	assert.EqualValues(t, 2, run.Get("succeeded").Int())
	assert.Contains(t, succeed(t, user, "log").Stdout, ".chat/item_2/")
	assert.Contains(t, succeed(t, user, "test", "shop", "--accept", run.Get("run_id").Str).Stdout, "Added 2 cases")
	assert.EqualValues(t, 2, gjson.Get(user.Run("test", "shop", "--json").Stdout, "total").Int())
}
