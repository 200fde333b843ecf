package run_test

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/search"
	"github.com/pipelain/pipelain-mcp/spec"
)

func TestATextReplyIsKeptAsItComes(t *testing.T) {
	h := replying(" Hello\n")
	result := h.run(t, method(t, pipe("main", "PipeLLM", `who = "Text"`, "Text",
		`system_prompt = "Be kind to $who"`, `prompt = "@who"`, `templating_style = "square_brackets"`, `model = { model = "gpt-4o", temperature = 0 }`)), `{"who":"Ada"}`)

	assert.JSONEq(t, `{"text":" Hello\n"}`, string(result.MainStuff))
	assert.Equal(t, []string{"[who]\nAda\n[/who]"}, h.prompts())
	assert.Equal(t, "Be kind to Ada", h.requests[0].System)
	assert.Equal(t, llm.Settings{Temperature: new(0.0), MaxTokens: 99}, h.requests[0].Settings)
	assert.Nil(t, h.requests[0].Schema)
}

func TestAFixedCountIsAskedForAndEnforced(t *testing.T) {
	h := replying(`{"items":[{"sku":"a"}]}`, "Here:\n```json\n{\"items\":[{\"sku\":\"a\",\"price\":2},{\"sku\":\"b\"},]}\n```")
	result := h.run(t, method(t, pipe("main", "PipeLLM", "", "Line[2]", `prompt = "Give $_nb_output lines"`, `model_to_structure = "$retrieval"`)), `{}`)

	assertOutput(t, `{"items":[{"sku":"a","price":2.0},{"sku":"b","price":null}]}`, result)
	require.Len(t, h.requests, 2)
	assert.Equal(t, "Give 2 lines", h.prompts()[0])
	assert.Contains(t, h.requests[0].System, "- price (number, or null): The unit price")
	assert.EqualValues(t, 2, gjson.GetBytes(h.requests[0].Schema.JSON, "properties.items.minItems").Int())
	assert.Contains(t, h.requests[1].Messages[2].Text(), "exactly 2 items, not 1")
	assert.Equal(t, deck.Ref{Category: spec.CategoryLLM, Name: "$retrieval"}, h.routes[0])
}

func TestACountReachesOnlyTheLastStep(t *testing.T) {
	h := replying("draft", `["a","b"]`)
	result := h.run(t, method(t,
		pipe("main", "PipeSequence", "", "Text[2]", `steps = [{ pipe = "inner", nb_output = 2 }]`),
		pipe("inner", "PipeSequence", "", "Text", `steps = [{ pipe = "say", result = "first" }, { pipe = "say" }]`),
		pipe("say", "PipeLLM", "", "Text", `prompt = "Say"`)), `{}`)
	assert.JSONEq(t, `{"items":[{"text":"a"},{"text":"b"}]}`, string(result.MainStuff))
	assert.JSONEq(t, `{"text":"draft"}`, string(result.WorkingMemory.Root["first"].Content))
}

func TestPreliminaryTextDraftsAndThenStructures(t *testing.T) {
	h := replying("It is a bolt.", `{"sku":"bolt"}`)
	result := h.run(t, method(t, pipe("main", "PipeLLM", "", "Line", `prompt = "Think"`, `structuring_method = "preliminary_text"`)), `{}`)
	assert.JSONEq(t, `{"sku":"bolt","price":null}`, string(result.MainStuff))
	assert.Nil(t, h.requests[0].Schema)
	assert.Contains(t, h.requests[1].Messages[0].Text(), "<text>\nIt is a bolt.\n</text>")
}

func TestAnEmptyPromptIsNotSent(t *testing.T) {
	h := &host{}
	h.fail(t, method(t, pipe("main", "PipeLLM", `a = "Text"`, "Text", `prompt = "$a"`)), `{"a":" "}`, spec.PipePromptEmpty)
	assert.Empty(t, h.requests)
}

func pngOf(t testing.TB, width int) []byte {
	var data bytes.Buffer
	require.NoError(t, png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 2))))
	return data.Bytes()
}

func TestFilesAreCheckedStoredAndAttached(t *testing.T) {
	library := method(t, pipe("main", "PipeLLM", `doc = "Document", photo = "Image"`, "Text", `prompt = "$doc beside $photo"`))
	h := &host{files: map[string]kind.File{
		"pipelex-storage://d": {Name: "a.pdf", Data: []byte("%PDF-1.7")},
	}}
	misnamed := llm.File{MIME: "image/jpeg", Data: pngOf(t, 1)}
	result := h.run(t, library, `{"doc":"pipelex-storage://d","photo":"`+misnamed.DataURL()+`"}`)

	assert.JSONEq(t, `{"text":"[Document 1] beside [Image 1]"}`, string(result.MainStuff))
	parts := h.requests[0].Messages[0].Parts
	assert.Equal(t, "image/png", parts[1].Image.MIME)
	assert.Equal(t, &llm.File{Name: "a.pdf", MIME: "application/pdf", Data: []byte("%PDF-1.7")}, parts[2].Document)
	assert.NotContains(t, string(h.tasks[0]), "data:")

	for photo, code := range map[string]spec.Code{
		"photo.png": spec.InputFileUnreadable, "pipelex-storage://d": spec.InputFileTypeUnsupported, "pipelex-storage://none": spec.InputReferenceNotFound,
	} {
		assert.Equal(t, "photo", h.fail(t, library, `{"doc":"pipelex-storage://d","photo":"`+photo+`"}`, code).Location.Input)
	}
	assert.Len(t, h.requests, 1)
}

func TestAConstructFillsItsOutput(t *testing.T) {
	library := method(t, `[concept.Slip]
		description = "A slip"
		[concept.Slip.structure]
		to = "Who it is for"
		day = { type = "date", description = "The day" }
		note = { type = "text", description = "A note" }
		first = { type = "concept", concept_ref = "Line", description = "A line" }
		by_sku = { type = "dict", key_type = "text", value_type = "Any", description = "The lines" }`,
		pipe("main", "PipeCompose", `who = "Text", day = "Date", order = "Order", note = "Text?"`, "Slip", `[pipe.main.construct]`,
			`to = { template = "Dear $who" }`, `day = { from = "day" }`, `note = { from = "note" }`, `first = { sku = { from = "who" }, price = 3 }`,
			`by_sku = { from = "order.lines", list_to_dict_keyed_by = "sku" }`))

	assertOutput(t, `{"to":"Dear Ada","day":"2026-01-02","note":null,"first":{"sku":"Ada","price":3.0},"by_sku":{"k":{"sku":"k","price":null}}}`,
		new(host).run(t, library, `{"who":"Ada","day":"2026-01-02","order":{"lines":[{"sku":"k"}]}}`))
	problem := new(host).fail(t, library, `{"who":"Ada","day":"2026-01-02T10:00","order":{}}`, spec.PipeOutputInvalid)
	assert.Contains(t, problem.Detail, "day must be a date")
}

func TestAWholeNumberFromATemplateStaysWhole(t *testing.T) {
	library := method(t, pipe("main", "PipeCompose", `word = "Text"`, "Number", `construct.number = { template = "{{ word.text | length }}" }`))
	got := new(host).run(t, library, `{"word":"abc"}`)
	assert.Contains(t, string(got.MainStuff), ":3}")
}

func TestAJudgeAsksAllAtOnceAndInventsNoProbability(t *testing.T) {
	library := method(t, `[concept.Triage]
		description = "A triage"
		[concept.Triage.structure]
		urgent = { type = "concept", concept_ref = "YesNo", description = "Urgent", required = true }
		team = { type = "concept", concept_ref = "Choice", description = "Team" }
		harm = { type = "concept", concept_ref = "Rating", description = "Harm", required = true }`,
		pipe("main", "PipeJudge", `mail = "Text"`, "Triage", `model = "@default-judgment"`, `prompt = "@mail"`, `[pipe.main.questions]`,
			`urgent = { question = "Today?", criteria = { yes = "Blocked", no = "Can wait" }, threshold = 0.9 }`,
			`team = { question = "Who?", options = { pay = "Money", tech = "" } }`,
			`harm = { question = "How bad?", levels = [{ label = "Minor" }, { label = "Major", description = "Data is lost" }] }`))

	h := replying(`{"urgent":false,"team":null,"harm":2}`, `{"urgent":false,"team":null,"harm":1}`)
	assert.JSONEq(t, `{"urgent":{"yes_no":false,"probability":null},"team":null,
		"harm":{"level":1,"label":"Major","confidence":null,"probabilities":null,"position":null}}`, string(h.run(t, library, `{"mail":"Help"}`).MainStuff))
	for _, part := range []string{"<mail>\nHelp\n</mail>", "- true: yes: Blocked", `- "pay": Money`, "- 1: Major: Data is lost"} {
		assert.Contains(t, h.prompts()[0], part)
	}
	assert.Equal(t, new(0.0), h.requests[0].Settings.Temperature)
	assert.Contains(t, h.requests[1].Messages[2].Text(), "harm must be from 0 to 1")

	assert.Equal(t, `[true,"pay","Minor"]`, gjson.GetBytes((&host{dry: true}).run(t, library, `{"mail":"Help"}`).MainStuff, "[urgent.yes_no,team.choice,harm.label]").Raw)
}

func TestALoneQuestionIsTheWholeOutput(t *testing.T) {
	library := method(t, pipe("main", "PipeJudge", `mail = "Text"`, "YesNo", `model = "@default-judgment"`, `prompt = "@mail"`, `question = "Spam?"`))
	assert.JSONEq(t, `{"yes_no":false,"probability":null}`, string(replying(`{"answer":false}`).run(t, library, `{"mail":"Hi"}`).MainStuff))
	replying(`{"answer":null}`).fail(t, library, `{"mail":"Hi"}`, spec.ModelOutputSchemaMismatch)
}

func TestImagesAreDrawnMeasuredAndStored(t *testing.T) {
	library := method(t, pipe("main", "PipeImgGen", `what = "Text"`, "Image[2]", `prompt = "A $what"`, `negative_prompt = "text"`, `aspect_ratio = "landscape_3_2"`, `seed = 5`))
	h := &host{draw: func(_ context.Context, request llm.ImageRequest) (*llm.ImageResponse, error) {
		assert.Equal(t, llm.ImageRequest{Prompt: "A cat", Avoid: "text", AspectRatio: "3:2", Quality: "low", Seed: request.Seed}, request)
		return &llm.ImageResponse{Image: llm.File{Data: pngOf(t, int(*request.Seed))}}, nil
	}}
	images := gjson.GetBytes(h.run(t, library, `{"what":"cat"}`).MainStuff, "items")
	assert.Equal(t, "[5,6]", images.Get("#.width").Raw)
	assert.Equal(t, "A cat", images.Get("0.source_prompt").Str)
	assert.Equal(t, kind.File{Name: "main.png", MediaType: "image/png", Data: pngOf(t, 6)}, h.files[images.Get("1.url").Str])

	dry := &host{dry: true}
	assert.Contains(t, dry.files, gjson.GetBytes(dry.run(t, library, `{"what":"cat"}`).MainStuff, "items.1.url").Str)
}

func TestASearchGivesItsSourcesOrFillsAStructure(t *testing.T) {
	h := replying(`{"sku":"M8"}`)
	h.search = func(_ context.Context, query search.Query) (*search.Result, error) {
		assert.Equal(t, search.Query{Text: "Find bolts", MaxResults: 3, IncludeDomains: []string{"a.invalid"}, Answer: true, Citations: true}, query)
		return &search.Result{Sources: []search.Source{{URL: "https://a.invalid", Title: "Bolts", Snippet: "M8 is best"}}}, nil
	}
	searchFor := func(output string) gjson.Result {
		library := method(t, pipe("main", "PipeSearch", `what = "Text"`, output, `prompt = "Find $what"`, `max_results = 3`, `include_domains = ["a.invalid"]`))
		return gjson.ParseBytes(h.run(t, library, `{"what":"bolts"}`).MainStuff)
	}
	assert.Equal(t, `["M8 is best","Bolts"]`, searchFor("SearchResult").Get("[answer,sources.0.title]").Raw)
	assert.Empty(t, h.requests)
	assert.Equal(t, "M8", searchFor("Line").Get("sku").Str)
	assert.Contains(t, h.prompts()[0], "Bolts: https://a.invalid")
}

func TestCodeRunsOnlyOnceTrusted(t *testing.T) {
	library := load(t, bundle(pipe("main", "PipeFunc", "", "Line", `function_name = "funcs.make"`)), spec.NewFile("funcs.py", []byte(
		"from pipelex.system.registries.func_registry import pipe_func\n@pipe_func()\ndef make(working_memory: WorkingMemory) -> Line:\n    pass\n")))
	t.Setenv("PIPELAIN_PYTHON", "no-such-python")

	new(host).fail(t, library, `{}`, spec.SecurityCodeUntrusted)
	assert.Contains(t, (&host{trusted: true}).fail(t, library, `{}`, spec.RuntimeMisconfigured).Detail, "no-such-python was not found")
	assert.JSONEq(t, `{"sku":"sample sku","price":0.5}`, string((&host{dry: true}).run(t, library, `{}`).MainStuff))
}

func TestOnlyADryRunPassesASignature(t *testing.T) {
	library := method(t, "[pipe.main]\ndescription = 'To be written'\noutput = 'Text[]'")
	new(host).fail(t, library, `{}`, spec.MethodNotRunnable)
	assert.Len(t, gjson.GetBytes((&host{dry: true}).run(t, library, `{}`).MainStuff, "items").Array(), 2)
}
