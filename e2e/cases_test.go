package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/testkit/fakeapi"
)

const receiptMethod = `domain = "shop"
main_pipe = "main"

[concept.Receipt]
description = "A receipt"

[concept.Receipt.structure]
shop = { type = "text", description = "Shop", required = true }
total = { type = "number", description = "Total", required = true }

[pipe.main]
type = "PipeSequence"
description = "Read a receipt"
inputs = { doc = "Document" }
output = "Receipt"
steps = [{ pipe = "open", result = "pages" }, { pipe = "read", result = "receipt" }]

[pipe.open]
type = "PipeExtract"
description = "Get the text"
inputs = { doc = "Document" }
output = "Page[]"

[pipe.read]
type = "PipeLLM"
description = "Read the text"
inputs = { pages = "Page[]" }
output = "Receipt"
prompt = "v1 $pages"
`

// misread reads "SHOP TOTAL". Under the prompt v1 it gets Bolt's total wrong, and under v2 Acme's name.
func misread(_ context.Context, request testkit.ModelRequest) testkit.ModelReply {
	words := strings.Fields(request.Prompt())
	switch words[0] + words[1] {
	case "v1Bolt":
		words[2] = "99"
	case "v2Acme":
		words[1] = "Acne"
	}
	return testkit.ModelReply{Text: fmt.Sprintf(`{"shop":%q,"total":%s}`, words[1], words[2])}
}

func newTester(t *testing.T) *testkit.User {
	t.Parallel()
	return testkit.NewUser(t).Write(map[string]string{
		"m/main.mthds": receiptMethod, "m/tests/acme.txt": "Acme 25.50", "m/tests/bolt.txt": "Bolt 7", "m/tests/cog.txt": "Cog 0",
		"m/checks.toml": "grounded = ['shop', 'total']\n[[check]]\nname = 'positive'\nexpression = 'total > 0'\nmessage = '{{ shop }} is free'\n",
		"m/tests/cases.toml": `[[case]]
name = "acme"
inputs = { doc = "acme.txt" }
expect = { shop = "Acme", total = 25.5 }
[[case]]
name = "bolt"
inputs = { doc = "bolt.txt" }
expect = { total = 7 }
[[case]]
name = "cog"
inputs = { doc = "cog.txt" }
flags = ["positive"]
`})
}

func TestATestScoresAndComparesWithItsBaseline(t *testing.T) {
	model := testkit.ScriptedModel(t, misread)
	user := newTester(t).UseModel(model.URL)
	session := user.Connect()
	first := session.OK("mthds_test", `{"method_dir":"m"}`)
	assert.Equal(t, `[2,3]`, first.Get("[passed,total]").Raw, first.Text)
	assert.JSONEq(t, `[{"case":"bolt","path":"total","expected":7,"got":99,"step":"shop.main/item_2/step_2"}]`, first.Get("failures").Raw)
	assert.JSONEq(t, `{"field":"total","passed":1,"total":2}`, first.Get("fields.1").Raw)
	assert.Equal(t, `["99.0 is not in the source text.","Cog is free"]`, first.Get("flags.#.detail").Raw)
	assert.Len(t, model.Requests(), 3, "a flag is not retried")

	user.Write(map[string]string{"m/main.mthds": strings.Replace(receiptMethod, "v1", "v2", 1)})
	second := session.OK("mthds_test", `{"method_dir":"m","baseline_run_id":%s}`, first.Get("run_id").Raw)
	assert.JSONEq(t, `[[{"case":"bolt","fields":["total"]}],[{"case":"acme","fields":["shop"]}],false]`, second.Get("[fixed,regressed,baseline.significant]").Raw)
	assert.Contains(t, second.Get("summary").Str, "too small a difference to tell from noise")

	user.Write(map[string]string{"m/tests/cases.toml": strings.Replace(textAt(t, user, "m/tests/cases.toml"), `"Acme"`, `"Acne"`, 1)})
	assert.EqualValues(t, 3, session.OK("mthds_test", `{"method_dir":"m","run_id":%s}`, second.Get("run_id").Raw).Get("passed").Int())
	assert.Len(t, model.Requests(), 6, "scoring again is free")

	one := session.OK("mthds_run", `{"method_dir":"m","inputs":{"doc":"m/tests/bolt.txt"},"wait_seconds":120}`)
	assert.JSONEq(t, `{"path":"total","in":"pages","page":1,"quote":"Bolt 7"}`, one.Get("evidence.1").Raw, one.Text)
	requireProblem(t, session.Call("mthds_test", `{"method_dir":"m","baseline_run_id":%s}`, one.Get("run_id").Raw), invalid+"not_a_test")
	requireProblem(t, session.Call("mthds_test", `{"method_dir":"m","cases":["acne"]}`), invalid+"not_found")
}

func TestRepeatsShowAnUnstableCaseAndModelIsPassedOn(t *testing.T) {
	var calls atomic.Int32
	model := testkit.ScriptedModel(t, func(context.Context, testkit.ModelRequest) testkit.ModelReply {
		return testkit.ModelReply{Text: fmt.Sprintf(`{"shop":"Bolt","total":%d}`, 7+calls.Add(1)%2)}
	})
	result := newTester(t).UseModel(model.URL).Connect().OK("mthds_test", `{"method_dir":"m","cases":["bolt"],"repeat":4,"model":"other-model"}`)
	assert.Equal(t, `[2,4,["bolt"]]`, result.Get("[passed,total,unstable]").Raw, result.Text)
	assert.Equal(t, "other-model", model.Requests()[0].Get("model").Str)
}

func TestAReplayIsOfflineAndNeverStale(t *testing.T) {
	model := testkit.ScriptedModel(t, misread)
	author := newTester(t).UseModel(model.URL)
	recorded := author.Run("test", "m", "--record")
	assert.Equal(t, 1, recorded.ExitCode)
	assert.Contains(t, recorded.Stdout, "FAIL bolt: total: expected 7, got 99")
	assert.NotContains(t, textAt(t, author, "m/tests/replies.json"), model.URL)

	ci := testkit.NewUser(t).Copy("m", author.Workspace+"/m")
	assert.Contains(t, succeed(t, ci, "test", "m", "--replay", "--min", "0.6").Stdout, "2 of 3 passed")
	assert.Equal(t, 1, ci.Run("test", "m", "--replay", "--min", "0.9").ExitCode)
	assert.Equal(t, 2, ci.Run("test", "m", "--replay", "--min", "90").ExitCode)

	for path, changed := range map[string]string{
		"m/main.mthds":     strings.Replace(receiptMethod, "v1", "v2", 1),
		"m/./main.mthds":   strings.Replace(receiptMethod, `"Total"`, `"Total due"`, 1),
		"m/tests/bolt.txt": "Bolt 8",
	} {
		stale := testkit.NewUser(t).Copy("m", author.Workspace+"/m").Write(map[string]string{path: changed}).Run("test", "m", "--replay", "--min", "0", "--json")
		assert.Equal(t, 1, stale.ExitCode, path)
		assert.Equal(t, "run.recording_stale", gjson.Get(stale.Stdout, "error.code").Str, stale.Stdout)
	}
	assert.Len(t, model.Requests(), 3)
}

func TestAcceptDraftsModelLabelledCases(t *testing.T) {
	user := testkit.NewUser(t).UseModel(testkit.ScriptedModel(t, misread).URL).
		Write(map[string]string{"m/main.mthds": receiptMethod, "in/acme.txt": "Acme 25.50", "in/bolt.txt": "Bolt 7", "in/empty.txt": "", "cog.txt": "Cog 1"})
	all := gjson.Get(user.Run("run", "m", "--each", "in", "--json").Stdout, "run_id").Str
	one := gjson.Get(succeed(t, user, "run", "m", "-i", "doc=cog.txt", "--json").Stdout, "run_id").Str
	assert.Contains(t, succeed(t, user, "test", "m", "--accept", all).Stdout, "Added 2 cases")
	assert.Contains(t, succeed(t, user, "test", "m", "--accept", all).Stdout, "Added 0 cases")
	assert.Contains(t, succeed(t, user, "test", "m", "--accept", one).Stdout, "Added 1 case")
	assert.Contains(t, textAt(t, user, "m/tests/cases.toml"), "[[case]]\nname = \"acme\"\nlabelled = \"model\"\ninputs = { doc = \"acme.txt\" }\n\n[case.expect]\nshop = \"Acme\"\ntotal = 25.5\n")
	assert.Equal(t, `[3,3,3]`, gjson.Get(succeed(t, user, "test", "m", "--json").Stdout, "[passed,total,model_labelled]").Raw)
}

func TestValidateChecksCasesAndChecksOnEitherRunner(t *testing.T) {
	for _, env := range [][]string{nil, fakeapi.New(t, fakeapi.Options{}).Env()} {
		user := testkit.NewUser(t).Setenv(env...).Write(map[string]string{"greet/main.mthds": greetMethod, "greet/tests/cases.toml": "[[case]]\nname = 'a'\ninputs = { who = 'Al' }\nexpect = 'Hello Al'\n"})
		session := user.Connect()
		require.Equal(t, `[1,1]`, session.OK("mthds_test", `{"method_dir":"greet"}`).Get("[passed,total]").Raw)

		user.Write(map[string]string{
			"greet/tests/cases.toml": "[[case]]\nname = 'a'\ninputs = { whom = 'Al' }\nexpect = 'Hello Al'\n",
			"greet/checks.toml":      "[[check]]\nname = 'long'\nexpression = 'txet | length > 3'\n",
		})
		verdict := session.OK("mthds_validate", `{"method_dir":"greet"}`)
		assert.Equal(t, `[false,["checks.toml","tests/cases.toml"],[3,3],[15,12]]`, verdict.Get("[is_valid,errors.#.location.file,errors.#.location.line,errors.#.location.column]").Raw, verdict.Text)
		requireProblem(t, session.Call("mthds_run", `{"method_dir":"greet","inputs":{"who":"Al"}}`), "method.invalid")
	}
}
