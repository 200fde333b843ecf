package value_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/spec"
)

func TestInputsAreReadByTheirDeclaredConcept(t *testing.T) {
	for _, c := range []struct{ input, given, want string }{
		{"Text", `"a<é"`, `{"text":"a<é"}`},
		{"Memo", `{"text":"a"}`, `{"text":"a"}`},
		{"Text", `{"concept":"Memo","content":"a"}`, `{"text":"a"}`},
		{"Number", `2`, `{"number":2}`},
		{"Number", `2.0`, `{"number":2.0}`},
		{"Number", `100000000000000000000`, `{"number":1e+20}`},
		{"YesNo", `false`, `{"yes_no":false,"probability":null}`},
		{"Date", `"2026-01-02"`, `{"date":"2026-01-02","time":null}`},
		{"Date", `"2026-01-02 03:04:05.5+00:00"`, `{"date":"2026-01-02","time":"03:04:05.500000Z"}`},
		{"Time", `"10:00+02"`, `{"time":"10:00:00+02:00"}`},
		{"JSON", `{"b":1,"a":[2.0]}`, `{"json_obj":{"b":1,"a":[2.0]}}`},
		{"JSON", `{"concept":"native.JSON","content":{"json_obj":{"a":1}}}`, `{"json_obj":{"a":1}}`},
		{"JSON[]", `{"items":[1]}`, `{"items":[{"json_obj":{"items":[1]}}]}`},
		{"Anything", `3`, `{"number":3}`},
		{"Dynamic", `"a"`, `{"text":"a"}`},
		{"Choice", `{"choice":"a","confidence":1}`, `{"choice":"a","confidence":1.0,"probabilities":null}`},
		{"Text[]", `"a"`, `{"items":[{"text":"a"}]}`},
		{"Text[]", `[]`, `{"items":[]}`},
		{"Text[2]", `{"items":[{"text":"a"},"b"]}`, `{"items":[{"text":"a"},{"text":"b"}]}`},
		{"Line", `{"price":"3","sku":"k","colour":"red"}`, `{"sku":"k","price":3.0}`},
		{
			"Order", `{"title":"t","days":null,"paid":"yes","due":"2026-01-02","placed":"2026-01-02T03:04+0200","state":"late"}`,
			`{"title":"t","days":14,"paid":true,"due":"2026-01-02","placed":"2026-01-02T03:04:00+02:00","state":"late","tags":null,"lines":null,"photo":null,"extra":null}`,
		},
	} {
		assert.Equal(t, c.want, string(mustRead(t, c.input, c.given)["x"].JSON()), "%s from %s", c.input, c.given)
	}
}

func TestABadInputIsRefusedWithItsCause(t *testing.T) {
	for _, c := range []struct {
		input, given string
		code         spec.Code
		detail       string
	}{
		{"Text", `3`, spec.InputInvalid, "x must be a string, not 3"},
		{"Text", `{"body":"a"}`, spec.InputInvalid, "x must be a string, not an object"},
		{"Text?", `null`, spec.InputInvalid, "is null"},
		{"Number", `"3"`, spec.InputInvalid, `x must be a number, not the string "3"`},
		{"YesNo", `"no"`, spec.InputInvalid, "must be true or false"},
		{"Date", `"02/01/2026"`, spec.InputInvalid, "a date such as"},
		{"Time", `"24:00"`, spec.InputInvalid, "a time such as"},
		{"JSON", `{"id":123456789012345678901}`, spec.InputInvalid, "too large to keep exactly"},
		{"JSON", strings.Repeat(`{"a":`, 101) + "1" + strings.Repeat("}", 101), spec.InputInvalid, "nested more than 100 deep"},
		{"Number", `1e999`, spec.InputInvalid, "too large"},
		{"Rating", `{"level":-1}`, spec.InputInvalid, "x.level must be at least 0"},
		{"Image", `{"url":"u","width":3}`, spec.InputInvalid, "both a width and a height"},
		{"Line[]", `[{"sku":"a"},{"price":1}]`, spec.InputInvalid, "x[1].sku is required"},
		{"Anything[]", `[null]`, spec.InputInvalid, "x[0] must be"},
		{"Line", `{"sku":"a","Price":1}`, spec.InputInvalid, "did you mean price?"},
		{"Order", `{"title":"t","days":2.5}`, spec.InputInvalid, "x.days must be a whole number, not 2.5"},
		{"Order", `{"title":"t","due":"2026-01-02T10:00"}`, spec.InputInvalid, "x.due must be a date"},
		{"Order", `{"title":"t","state":"Open"}`, spec.InputInvalid, `one of "open", "late"`},
		{"Html", `"<b>"`, spec.InputWrongConcept, "takes native.Html"},
		{"Text", `{"concept":"Number","content":{"number":1}}`, spec.InputWrongConcept, "native.Number"},
		{"Text", `["a"]`, spec.InputWrongMultiplicity, "takes one value"},
		{"Text[2]", `["a"]`, spec.InputWrongMultiplicity, "exactly 2 values, but was given 1"},
	} {
		_, err := read(t, c.input, c.given)
		require.ErrorIs(t, err, c.code, "%s from %s", c.input, c.given)
		problem := spec.AsProblem(err)
		assert.Contains(t, problem.Detail, c.detail)
		assert.Equal(t, "x", problem.Params.Text("input"))
	}
}

func TestInputNamesAreChecked(t *testing.T) {
	_, err := value.ReadInputs(pipeTaking(t, "Text"), nil)
	assert.ErrorIs(t, err, spec.InputMissing)

	_, err = value.ReadInputs(pipeTaking(t, "Text"), json.RawMessage(`{"X":"a"}`))
	require.ErrorIs(t, err, spec.InputUnexpected)
	assert.Contains(t, spec.AsProblem(err).NextStep.Detail, `Did you mean "x"?`)

	vars, err := value.ReadInputs(pipeTaking(t, "Text?"), json.RawMessage(`{}`))
	require.NoError(t, err)
	assert.Empty(t, vars)
}

func TestEveryOutputIsAnInputAndSurvivesPacking(t *testing.T) {
	codes := []string{"Memo", "Order", "Note"}
	for _, native := range ir.Natives() {
		if !native.Open && native.Holds != ir.JSON { // their bare objects are taken literally
			codes = append(codes, native.Code)
		}
	}
	for _, code := range codes {
		for _, input := range []string{code, code + "[]"} {
			pipe := pipeTaking(t, input)
			sample := value.Sample(pipe.Inputs[0].Spec)
			assert.Equal(t, string(sample.JSON()), string(mustRead(t, input, string(sample.JSON()))["x"].JSON()), input)

			unpacked, err := value.Unpack(pipe.Bundle.Library, sample.Pack())
			require.NoError(t, err)
			assert.Equal(t, sample.Repr(), unpacked.Repr(), input)
		}
	}
}

// Whatever is accepted keeps its meaning through Pack, and nothing makes the reader panic.
func FuzzReadInputs(f *testing.F) {
	var pipes []*ir.Pipe
	for _, input := range []string{"Order", "Anything[]", "JSON", "Composite", "Page", "Date", "Dynamic"} {
		pipes = append(pipes, pipeTaking(f, input))
	}
	for _, seed := range []string{
		`{"title":"\u0000😀","extra":{"a":["content","native.Text",1],"b":[],"c":[[]],"d":-0.0}}`,
		`{"concept":"Dynamic","content":{"list":["list"]}}`, `{"text_and_images":{"text":"a"}}`, `"2026-02-30"`, `[1,"a",{"items":[]}]`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, given string) {
		for _, pipe := range pipes {
			vars, err := value.ReadInputs(pipe, json.RawMessage(`{"x":`+given+`}`))
			if err != nil {
				continue
			}
			unpacked, err := value.Unpack(pipe.Bundle.Library, vars["x"].Pack())
			require.NoError(t, err)
			assert.True(t, json.Valid(unpacked.JSON()))
			assert.Equal(t, string(vars["x"].JSON()), string(unpacked.JSON()))
		}
	})
}

func TestAReplyIsHeldToItsSpec(t *testing.T) {
	for _, c := range []struct{ output, reply, reason string }{
		{"Line[2]", `{"items":[{"sku":"a"}]}`, "items must have exactly 2 items, not 1"},
		{"Line[]", `{"lines":[]}`, "items is required"},
		{"Line[]", `{"items":[{"sku":1},{}]}`, "items[0].sku must be a string, not 1; items[1].sku is required"},
		{"TextAndImages", `{"answer":{"raw_html":"a"}}`, "has none of the fields"},
		{"Line", `{"sku":"a","Price":3}`, "did you mean price?"},
		{"Line[]", `[{"sku":"a"}]`, ""},
		{"Order", `{"title":"t","days":null}`, ""},
	} {
		_, err := value.Read(pipeTaking(t, c.output).Inputs[0].Spec, json.RawMessage(c.reply))
		if c.reason == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, c.reason)
		}
	}
}

func TestAModelIsNotAskedForProbabilities(t *testing.T) {
	rating := ir.One(ir.Native(ir.Rating))
	for _, asked := range []string{string(value.ReplySchema(rating)), value.ReplyGuide(rating)} {
		assert.Contains(t, asked, "label")
		assert.NotContains(t, asked, "confidence")
		assert.NotContains(t, asked, "probabilities")
	}
}

func TestAReplyMayCopyADateThatReadsOneWay(t *testing.T) {
	date := ir.One(ir.Native(ir.Date))
	for _, written := range []string{"2026-03-14", "14 March 2026", "Mar 14, 2026", "14/03/2026", "3/14/2026", "14.03.2026"} {
		read, err := value.Read(date, json.RawMessage(`{"date":"`+written+`"}`))
		require.NoError(t, err, written)
		assert.Equal(t, "2026-03-14", read.String(), written)
	}
	for _, written := range []string{"03/04/2026", "14 March", "14/03/26", "30 February 2026", ""} {
		_, err := value.Read(date, json.RawMessage(`{"date":"`+written+`"}`))
		assert.ErrorContains(t, err, "2026-01-31", written)
	}
}

func TestTheGuideGivesEveryFieldsChoicesFirst(t *testing.T) {
	state := func(choices ...string) *ir.Field {
		return &ir.Field{Name: "state", Description: "Where it stands", Required: true, Type: ir.Type{Kind: spec.ShapeChoice, Choices: choices}}
	}
	line := &ir.Concept{Code: "Line", Description: "A line", Fields: []*ir.Field{state("packed", "out")}}
	order := &ir.Concept{Code: "Order", Description: "An order", Fields: []*ir.Field{
		state("open", "paid"), {Name: "line", Description: "Its line", Required: true, Type: ir.Type{Kind: spec.ShapeConcept, Concept: line}},
	}}
	assert.Equal(t, `"open", "paid" are the choices for state.
"packed", "out" are the choices for state in a Line.

Answer with one JSON object, a Order.

Order: An order
- state (a choice): Where it stands
- line (Line): Its line

Line: A line
- state (a choice): Where it stands`, value.ReplyGuide(ir.One(order)))
}
