package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

// outputShapes has a pipe for each way in which a start may change an output, and no main pipe.
const outputShapes = `domain = "shapes"
system_prompt = "Be brief"

[concept]
Poem = { description = "A poem", refines = "Text", hints = { intent = "prose" } }
Ode = { description = "An ode", refines = "Poem" }
Poet = { description = "A poet", structure = { name = "Their name" } }
Laureate = { description = "A crowned poet", refines = "Poet" }
Book = { description = "A book", structure = { by = { type = "concept", concept_ref = "Poet", description = "Its poet" }, title = "Its title", year = { type = "integer", description = "Its year", default_value = 1900 } } }

[pipe]
poem = { type = "PipeLLM", description = "One", inputs = { topic = "Text" }, output = "Poem", prompt = "On $topic" }
poems = { type = "PipeLLM", description = "Many", inputs = { topic = "Text" }, output = "Poem[]", prompt = "On $topic" }
anything = { type = "PipeLLM", description = "Any", inputs = { topic = "Text" }, output = "Dynamic", prompt = "On $topic" }
twice = { type = "PipeSequence", description = "Twice", inputs = { topic = "Text" }, output = "Dynamic", steps = [{ pipe = "anything", result = "a" }, { pipe = "anything", result = "b" }] }
each = { type = "PipeBatch", description = "Each", inputs = { topics = "Text[]" }, output = "Dynamic[]", branch_pipe_code = "anything", input_list_name = "topics", input_item_name = "topic" }
book = { type = "PipeCompose", description = "Bind", inputs = { topic = "Text" }, output = "Book", construct = { by = { name = { from = "topic" } }, title = { template = "On $topic" }, year = 2000 } }
`

// twoSteps is apart since the reference fails on a bundle that has both it and a construct.
const twoSteps = `domain = "steps"
concept.Poet = { description = "A poet", structure = { name = "Their name" } }
pipe.poet = { type = "PipeLLM", description = "In two steps", output = "Poet", prompt = "Name one", structuring_method = "preliminary_text" }
`

func filesOf(source string) string {
	files, _ := json.Marshal(map[string]string{"main.mthds": source})
	return `"files":` + string(files)
}

func TestServeShapesAnOutputAsAStartAsks(t *testing.T) {
	s := newTeam(t, testkit.NewUser(t))
	execute := func(pipe, options string) gjson.Result {
		inputs := `{"topic":"rain"}`
		if pipe == "each" {
			inputs = `{"topics":["rain","snow"]}`
		}
		_, answer := s.send(s.key, "POST /v1/execute", fmt.Sprintf(`{%s,"dry_run":true,"pipe_code":%q,"inputs":%s,%s}`, filesOf(outputShapes), pipe, inputs, options))
		return answer
	}
	for _, test := range []struct{ pipe, options, path, want string }{
		{"poem", `"output_name":"verse"`, "verse.concept", "shapes.Poem"},
		{"poem", `"output_name":"main_stuff"`, "main_stuff.concept", "shapes.Poem"},
		{"twice", `"output_name":"last"`, "@keys", `["a","b","last","topic"]`},
		{"poem", `"output_multiplicity":3`, "main_stuff.content.items.#", "3"},
		{"poem", `"output_multiplicity":null`, "main_stuff.content.@keys", `["text"]`},
		{"poems", `"output_multiplicity":false`, "main_stuff.content.@keys", `["text"]`},
		{"book", `"output_multiplicity":1`, "main_stuff.content.title", "On rain"},
		{"twice", `"output_multiplicity":2,"dynamic_output_concept_ref":"Poet"`, "[a.concept,b.content.items.#,b.content.items.0.@keys]", `["shapes.Poet",2,["name"]]`},
		{"each", `"dynamic_output_concept_ref":"shapes.Poet"`, "main_stuff.content.items.#.@keys", `[["name"],["name"]]`},
	} {
		answer := execute(test.pipe, test.options)
		assert.Equal(t, test.want, answer.Get("pipe_output.working_memory.root."+test.path).String(), "%s: %s", test.options, answer.Get("detail"))
	}
	for _, test := range [][2]string{
		{"book", `"output_multiplicity":2`}, {"each", `"output_multiplicity":false`}, {"poem", `"output_multiplicity":1001`},
		{"poem", `"output_multiplicity":"2"`}, {"anything", `"dynamic_output_concept_ref":"Nobody"`},
	} {
		assert.Equal(t, string(spec.RequestInvalid), execute(test[0], test[1]).Get("code").Str, test[1])
	}
}

func TestServeResolvesAMethodToItsCrate(t *testing.T) {
	s := newTeam(t, testkit.NewUser(t))
	resolve := func(source string) gjson.Result {
		status, answer := s.send(s.key, "POST /v1/resolve", "{"+filesOf(source)+"}")
		require.Equal(t, http.StatusOK, status, answer)
		return answer.Get("crate")
	}
	crate := resolve(outputShapes)
	for path, want := range map[string]string{
		`concepts.shapes\.Laureate`:                             `{"description":"A crowned poet","structure":{"name":{"description":"Their name","type":"text","required":true}}}`,
		`concepts.shapes\.Ode`:                                  `{"description":"An ode","refines":"shapes.Poem","hints":{"intent":"prose"}}`,
		`concepts.shapes\.Book.structure.@keys`:                 `["by","title","year"]`,
		`concepts.native\.Text.structure.@keys`:                 `["text"]`,
		`pipes.shapes\.each.[inputs,output,branch_pipe_code]`:   `[{"topics":"native.Text[]"},"native.Dynamic[]","shapes.anything"]`,
		`pipes.shapes\.book.construct_blueprint.fields.year`:    `{"method":"fixed","fixed_value":2000}`,
		`[domains.shapes.system_prompt,source_map.shapes\.Ode]`: `["Be brief","main.mthds"]`,
	} {
		assert.JSONEq(t, want, crate.Get(path).Raw, path)
	}
	assert.JSONEq(t, `["steps.poet__draft_text","steps.poet__structure"]`, resolve(twoSteps).Get(`pipes.steps\.poet.steps.#.pipe`).Raw)
	reworded := "# A comment\n" + strings.ReplaceAll(outputShapes, `type = "PipeLLM", description = "One"`, `description = "One", type = "PipeLLM"`)
	assert.Equal(t, crate.Get("fingerprint").Str, resolve(reworded).Get("fingerprint").Str)
	assert.NotEqual(t, crate.Get("fingerprint").Str, resolve(strings.Replace(outputShapes, "On $topic", "Of $topic", 1)).Get("fingerprint").Str)
}
