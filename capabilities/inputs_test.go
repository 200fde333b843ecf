package capabilities

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/datafile"
	"github.com/pipelain/pipelain-mcp/spec"
)

func sampleForm(t *testing.T) []spec.Node {
	t.Helper()
	var fields []spec.Node
	require.NoError(t, json.Unmarshal([]byte(`[
		{"name":"who","kind":"prose","concept_ref":"native.Text","presence":"optional"},
		{"name":"n","kind":"number","concept_ref":"native.Number","integer":false},
		{"name":"pics","kind":"list","concept_ref":"native.Image","item_count":2,"item":{"kind":"image","concept_ref":"native.Image"}},
		{"name":"notes","kind":"list","concept_ref":"d.Note","item":{"kind":"prose","concept_ref":"d.Note","refines":["native.Text"]}},
		{"name":"data","kind":"unknown","concept_ref":"native.JSON"},
		{"name":"person","kind":"object","concept_ref":"d.Person","fields":[
			{"name":"text","kind":"text"},{"name":"height","kind":"number","integer":false},
			{"name":"tags","kind":"list","item":{"kind":"text"}},{"name":"photo","kind":"image","concept_ref":"native.Image"}]}
	]`), &fields))
	return fields
}

func TestTemplateInEachForm(t *testing.T) {
	const url, person = `"https://mock.invalid/url"`, `{"text":"text_value","height":0.0,"tags":["tags_item_value"],"photo":{"url":"https://mock.invalid/url"}}`
	fields := sampleForm(t)
	assert.JSONEq(t, `{"who":"text_value","n":1,"pics":[`+url+`,`+url+`],"notes":["text_value"],
		"data":{"concept":"native.JSON","content":{}},"person":`+person+`}`, templateOf(fields, false))
	explicit := gjson.Parse(templateOf(fields, true))
	assert.JSONEq(t, `{"concept":"native.Number","content":{"number":1}}`, explicit.Get("n").Raw)
	assert.JSONEq(t, `{"concept":"d.Note","content":[{"text":"text_value"}]}`, explicit.Get("notes").Raw)

	for _, explicit := range []bool{true, false} {
		template := templateOf(fields, explicit)
		text := templateTOML(gjson.Parse(template), fields, explicit)
		readBack, err := datafile.TOML([]byte(text))
		require.NoError(t, err, text)
		assert.Equal(t, template, string(readBack))
		if !explicit {
			assert.Contains(t, text, "# concept: native.Text?\nwho = ")
			assert.Contains(t, text, "# concept: native.Image[2]\n")
		}
	}
}

func TestAnOutputsShapeBecomesAnInput(t *testing.T) {
	for _, c := range []struct{ input, given, want string }{
		{"who", `"a"`, `"a"`},
		{"who", `{"text":"a"}`, `{"concept":"native.Text","content":{"text":"a"}}`},
		{"n", `{"number":2.50}`, `{"concept":"native.Number","content":{"number":2.50}}`},
		{"notes", `{"items":[{"text":"a"}]}`, `{"concept":"d.Note","content":[{"text":"a"}]}`},
		{"notes", `{"items":[]}`, `[]`},
		{"notes", `{"text":"a"}`, `{"concept":"d.Note","content":[{"text":"a"}]}`},
		{"notes", `{"concept":"Note","content":{"items":[{"text":"a"}]}}`, `{"concept":"Note","content":[{"text":"a"}]}`},
		{"pics", `{"items":[{"url":"u","caption":null}]}`, `[{"url":"u","caption":null}]`},
		{"data", `{"json_obj":{"a":1}}`, `{"concept":"native.JSON","content":{"json_obj":{"a":1}}}`},
		{"data", `{"items":[1]}`, `{"items":[1]}`},
		{"person", `{"text":"a"}`, `{"text":"a"}`},
	} {
		field, _ := fieldNamed(sampleForm(t), c.input)
		assert.Equal(t, c.want, asInput(field, gjson.Parse(c.given)), "%s = %s", c.input, c.given)
	}
}

func TestOnlyTheFormSaysWhatIsAFile(t *testing.T) {
	p := &preparer{fields: sampleForm(t)}
	mapped, err := p.mapSources(gjson.Parse(`{"who":"a.png","data":{"url":"a.png"},"pics":["a.png",{"url":"HTTPS://x/b.png"}],
		"person":{"concept":"d.Person","content":{"text":"a.png","photo":{"url":"c.png","caption":"C"}}}}`),
		func(source fileSource) string { return source.input + ":" + source.text })
	require.NoError(t, err)
	assert.JSONEq(t, `{"who":"a.png","data":{"url":"a.png"},"pics":[{"url":"pics:a.png"},{"url":"HTTPS://x/b.png"}],
		"person":{"concept":"d.Person","content":{"text":"a.png","photo":{"url":"person:c.png","caption":"C"}}}}`, mapped)
}

func TestUnknownPricesAreNotZero(t *testing.T) {
	priced := spec.Usage{PipeCode: "a", Cost: new(0.5), Tokens: map[string]int{"input": 3, "output": 2, "cached": 9}}
	unpriced, reused := spec.Usage{PipeCode: "b"}, spec.Usage{PipeCode: "c", Reused: true, Cost: new(9.0)}
	for want, records := range map[string][]spec.Usage{
		`{"state":"unavailable","cost_usd":null,"tokens":null,"calls":0,"assembly_error":null}`:                              nil,
		`{"state":"no_inference","cost_usd":0,"tokens":0,"calls":0,"assembly_error":null}`:                                   {},
		`{"state":"records","cost_usd":null,"tokens":null,"calls":1,"assembly_error":null}`:                                  {unpriced},
		`{"state":"records","cost_usd":0.5,"cost_partial":true,"tokens":5,"calls":2,"reused_calls":1,"assembly_error":null}`: {priced, unpriced, reused},
	} {
		assert.JSONEq(t, want, string(marshal(usageTotal(&spec.Results{Usage: records}))))
	}
	assert.JSONEq(t, `["a","c","b"]`, gjson.GetBytes(marshal(usageByPipe([]spec.Usage{unpriced, reused, priced})), "#.pipe_code").Raw)
}

func TestCallsThatAnInterruptionCutOffAreCostedApart(t *testing.T) {
	lost := spec.Usage{Unanswered: true, EstimatedCost: 0.25}
	total := usageTotal(&spec.Results{Usage: []spec.Usage{{Cost: new(2.0)}, lost, lost}})
	assert.Equal(t, Spending{CostUSD: new(2.0), CostPartial: true, Calls: 3, UnansweredCalls: 2, UnansweredCostUSD: 0.5}, total.Spending)
	assert.Contains(t, total.clause(), "at least $2.0000, and about $0.5000 more if the 2")
}
