package run_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/run"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/spec"
)

func TestASequenceBindsAndSharesItsMemory(t *testing.T) {
	h := &host{}
	result := h.run(t, method(t,
		pipe("main", "PipeSequence", `order = "Order"`, "Text", `steps = [
			{ from = "order.lines.price", result = "prices" },
			{ pipe = "label", batch_over = "order.lines", batch_as = "line", result = "labels" },
			{ pipe = "sum", result = "summary" }]`),
		pipe("label", "PipeLLM", `line = "Line"`, "Text", `prompt = "Label $line.sku"`),
		pipe("sum", "PipeCompose", `labels = "Text[]", prices = "Number[]"`, "Text", `template = "{{ labels|join('/') }} {{ prices|sum(attribute='number') }}"`),
	), `{"order":{"lines":[{"sku":"a","price":2},{"sku":"b"},{"sku":"c","price":0.5}]}}`)

	assert.JSONEq(t, `{"text":"Label a/Label b/Label c 2.5"}`, string(result.MainStuff))
	assert.Equal(t, map[string]string{"main_stuff": "summary"}, result.WorkingMemory.Aliases)
	assert.Equal(t, "native.Number", result.WorkingMemory.Root["prices"].Concept)
	assert.NotContains(t, result.WorkingMemory.Root, "line")

	assert.Equal(t, 3, h.steps["demo.main"].StepCount)
	assert.Equal(t, 3, h.steps["demo.main/step_2"].Batch.Total)
	assert.JSONEq(t, `{"text":"Label b"}`, string(h.steps["demo.main/step_2/item_2"].Output))
	for path, step := range h.steps {
		assert.Equal(t, spec.StepSucceeded, step.Status, path)
	}
}

func batchOf(t testing.TB, output string) *ir.Library {
	return method(t,
		pipe("main", "PipeSequence", `words = "Text[]", tone = "Text", secret = "Text"`, output+"[]", `steps = [
			{ pipe = "prime", result = "primed" }, { pipe = "each", result = "all" }]`),
		pipe("prime", "PipeCompose", `secret = "Text"`, "Text", `template = "$secret"`),
		pipe("each", "PipeBatch", `words = "Text[]", tone = "Text"`, output+"[]", `branch_pipe_code = "one"`, `input_list_name = "words"`, `input_item_name = "word"`),
		pipe("one", "PipeLLM", `word = "Text", tone = "Text"`, output, `prompt = "$word $tone"`))
}

func words(n int) string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprintf(`"w%d"`, i)
	}
	return `{"tone":"kindly","secret":"hush","words":[` + strings.Join(all, ",") + `]}`
}

func TestABatchKeepsItsOrderAndCarriesOnlyWhatItsBranchReads(t *testing.T) {
	library := batchOf(t, "Text")
	synctest.Test(t, func(t *testing.T) {
		h := &host{reply: func(prompt string) string {
			time.Sleep(time.Hour / time.Duration(len(prompt))) // so that early items end last
			return prompt
		}}
		items := gjson.GetBytes(h.run(t, library, words(200)).MainStuff, "items.#.text").Array()
		require.Len(t, items, 200)
		for i, item := range items {
			assert.Equal(t, fmt.Sprintf("w%d kindly", i), item.Str)
		}
		assert.Equal(t, []int{200}, h.expected)
		require.Len(t, h.tasks, 201)
		for _, task := range h.tasks[1:] {
			assert.Less(t, len(task), 350)
			assert.NotContains(t, string(task), "hush")
		}
	})
}

func TestAnEmptyBatchGivesAnEmptyList(t *testing.T) {
	assert.JSONEq(t, `{"items":[]}`, string(new(host).run(t, batchOf(t, "Text"), words(0)).MainStuff))
}

func TestAFailureNamesThePipeAndTheItemAndQuotesTheReply(t *testing.T) {
	h := &host{reply: func(prompt string) string {
		if strings.HasPrefix(prompt, "w") && !strings.HasPrefix(prompt, "w2 ") {
			return `{"sku":"fine"}`
		}
		return `{"sku":7}`
	}}
	problem := h.fail(t, batchOf(t, "Line"), words(4), spec.ModelOutputSchemaMismatch)

	assert.Contains(t, problem.Detail, "The pipe one failed on item 3 of words.")
	assert.Contains(t, problem.Detail, `sku must be a string, not 7. The reply was: {"sku":7}`)
	assert.Equal(t, 1, strings.Count(problem.Detail, "The pipe"))
	assert.Equal(t, "demo.main/step_2/item_3", problem.Params.Text("step"))
	assert.Equal(t, []string{"main", "each", "one"}, problem.Location.Path)
	assert.Equal(t, new(2), problem.Location.Item)
	assert.Equal(t, "demo.mthds", problem.Location.File)
	for _, path := range []string{"demo.main", "demo.main/step_2", "demo.main/step_2/item_3"} {
		assert.Equal(t, spec.StepFailed, h.steps[path].Status, path)
	}
}

func TestACancelledRunIsCutShortAndNotFailed(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	h := &host{reply: func(string) string { cancel(); return "late" }}
	_, err := h.execute(ctx, batchOf(t, "Text"), words(500))
	require.ErrorIs(t, err, context.Canceled)
	assert.Less(t, len(h.requests), 100)
	for path, step := range h.steps {
		assert.NotEqual(t, spec.StepFailed, step.Status, path)
	}
}

func TestParallelBranchesRunAtOnceAndCombineByName(t *testing.T) {
	library := method(t,
		pipe("main", "PipeParallel", `a = "Text", b = "Text?", all = "Text[]"`, "Composite", `add_each_output = true`, `branches = [
			{ pipe = "say", result = "said" }, { pipe = "maybe", result = "gone" }, { pipe = "say", batch_over = "all", batch_as = "a", result = "many" }]`),
		pipe("say", "PipeLLM", `a = "Text"`, "Text", `prompt = "$a"`),
		pipe("maybe", "PipeLLM", `b = "Text"`, "Text", `prompt = "$b"`))
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		h := &host{reply: func(prompt string) string { time.Sleep(time.Second); return prompt }}
		result := h.run(t, library, `{"a":"x","all":["y","z"]}`)
		assertOutput(t, `{"said":{"text":"x"},"many":{"items":[{"text":"y"},{"text":"z"}]}}`, result)
		assert.Equal(t, time.Second, time.Since(start))
		assert.Contains(t, result.WorkingMemory.Root, "said")
		assert.Equal(t, "skipped", result.WorkingMemory.Absences["gone"].Kind)
	})
}

func router(t testing.TB) *ir.Library {
	return method(t,
		pipe("main", "PipeCondition", `kind = "Text"`, "Text?", `expression = "kind.text"`, `default_outcome = "fail"`, `outcomes = { "a/b" = "say", skip = "continue" }`),
		pipe("say", "PipeLLM", `kind = "Text"`, "Text", `prompt = "Say $kind"`))
}

func TestAConditionMatchesExactly(t *testing.T) {
	library, h := router(t), &host{}
	assert.JSONEq(t, `{"text":"Say a/b"}`, string(h.run(t, library, `{"kind":"a/b"}`).MainStuff))
	assert.Contains(t, h.steps, "demo.main/outcome_a%2Fb")

	continued := h.run(t, library, `{"kind":"skip"}`)
	assert.Equal(t, "null", string(continued.MainStuff))
	assert.Equal(t, "declared_absent", continued.WorkingMemory.Absences["main_stuff"].Kind)

	assert.Equal(t, "Skip", h.fail(t, library, `{"kind":"Skip"}`, spec.PipeConditionRefused).Params.Text("outcome"))
	h.fail(t, library, `{"kind":""}`, spec.PipeConditionUnmatched)
}

func TestAConditionsTemplateTakesShorthands(t *testing.T) {
	library := method(t,
		pipe("main", "PipeCondition", `kind = "Text"`, "Text?", `expression_template = "$$$kind"`, `default_outcome = "continue"`, `outcomes = { "$a" = "say" }`),
		pipe("say", "PipeLLM", `kind = "Text"`, "Text", `prompt = "Say $kind"`))
	assert.JSONEq(t, `{"text":"Say a"}`, string(new(host).run(t, library, `{"kind":"a"}`).MainStuff))
}

func TestADryRunPassesAConditionAndNeedsNoModel(t *testing.T) {
	h := &host{dry: true}
	assert.Contains(t, string(h.run(t, router(t), `{"kind":"text_value"}`).MainStuff), "DRY RUN")
	assert.Equal(t, "Say text_value", h.steps["demo.main/outcome_a%2Fb"].Calls[0].Prompt)
	assert.Empty(t, h.routes)
	assert.Empty(t, h.requests)
}

func TestAnAbsenceSkipsPlainReadersAndStopsAtOptionalOnes(t *testing.T) {
	with := func(last string) *ir.Library {
		return method(t,
			pipe("main", "PipeSequence", `order = "Order"`, "Text", `steps = [
				{ from = "order.note", result = "note" }, { pipe = "inner", result = "outer" }, { pipe = "last" }]`),
			pipe("inner", "PipeSequence", `note = "Text"`, "Text", `steps = [{ pipe = "shout", result = "loud" }]`),
			pipe("shout", "PipeLLM", `note = "Text"`, "Text", `prompt = "$note!"`),
			pipe("last", "PipeCompose", `loud = "`+last+`"`, "Text", `template = "{% if loud %}$loud{% else %}quiet{% endif %}"`))
	}
	h := &host{}
	result := h.run(t, with("Text?"), `{"order":{}}`)
	assert.JSONEq(t, `{"text":"quiet"}`, string(result.MainStuff))
	assert.Equal(t, "skipped", result.WorkingMemory.Absences["loud"].Kind)
	assert.Equal(t, spec.StepSkipped, h.steps["demo.main/step_2"].Status)
	assert.Empty(t, h.requests)

	assert.JSONEq(t, `{"text":"hi!"}`, string(h.run(t, with("Text?"), `{"order":{"note":"hi"}}`).MainStuff))
	assert.Equal(t, "loud", h.fail(t, with("Text!"), `{"order":{}}`, spec.PipeForcedInputAbsent).Params.Text("variable"))
}

func TestPlanCountsOnlyTheCallsThatAreCertain(t *testing.T) {
	say := pipe("say", "PipeLLM", `a = "Text"`, "Text", `prompt = "$a"`)
	for name, c := range map[string]struct {
		library *ir.Library
		inputs  string
		calls   int
	}{
		"a batch over an input":   {batchOf(t, "Text"), words(7), 7},
		"an outcome that is free": {router(t), `{"kind":"a/b"}`, 0},
		"a step that is skipped":  {method(t, pipe("main", "PipeSequence", `a = "Text?"`, "Text?", `steps = [{ pipe = "say" }]`), say), `{}`, 0},
		"a batch over a fixed list": {method(t, say, pipe("main", "PipeSequence", `a = "Text"`, "Text[]",
			`steps = [{ pipe = "say", nb_output = 3, result = "all" }, { pipe = "say", batch_over = "all", batch_as = "a" }]`)), `{"a":"x"}`, 4},
	} {
		plan, err := run.New(c.library).Plan(t.Context(), &host{}, "", json.RawMessage(c.inputs))
		require.NoError(t, err)
		assert.Equal(t, c.calls, plan.MinCalls, name)
	}
}

func TestPlanRefusesAModelThatOnlyALaterBranchNeeds(t *testing.T) {
	h := &host{unserved: "gpt-4o"}
	problem := h.fail(t, method(t,
		pipe("main", "PipeCondition", `a = "Text"`, "Text", `expression = "a.text"`, `default_outcome = "first"`, `outcomes = { rare = "second" }`),
		pipe("first", "PipeLLM", `a = "Text"`, "Text", `prompt = "$a"`),
		pipe("second", "PipeLLM", `a = "Text"`, "Text", `prompt = "$a"`, `model = "gpt-4o"`),
	), `{"a":"x"}`, spec.ModelUnavailable)
	assert.Equal(t, "second", problem.Location.Pipe)
	assert.Empty(t, h.tasks)
}

func TestRandomPicksDifferByRunButNotOnRecovery(t *testing.T) {
	library := method(t, pipe("main", "PipeCompose", "", "Text", `template = "{% for i in range(40) %}{{ range(10)|random }}{% endfor %}"`))
	h := &host{}
	first := h.run(t, library, `{}`)
	assert.NotEqual(t, first.MainStuff, h.run(t, library, `{}`).MainStuff)

	again, err := flow.Memory{}.Run(t.Context(), func(f flow.Flow, task json.RawMessage) (flow.Outcome, error) {
		return run.New(library).Run(f, h, task)
	}, h.tasks[0])
	require.NoError(t, err)
	assert.Equal(t, string(first.MainStuff), gjson.GetBytes(again.Value, "main_stuff").Raw)
}

func BenchmarkBatchItem(b *testing.B) {
	library, inputs := batchOf(b, "Text"), words(b.N)
	b.ReportAllocs()
	b.ResetTimer()
	new(host).run(b, library, inputs)
}
