package value_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/mthds/check"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/spec"
)

const shop = `domain = "shop"
[concept]
Memo = "A memo"
[concept.Line]
description = "A line of an order"
[concept.Line.structure]
sku = "The stock code"
price = { type = "number", description = "The price" }
[concept.Order]
description = "An order"
[concept.Order.structure]
title = "Its title"
days = { type = "integer", description = "Days to deliver", default_value = 14 }
paid = { type = "boolean", description = "Whether it is paid" }
due = { type = "date", description = "When it is due" }
placed = { type = "datetime", description = "When it was placed" }
state = { choices = ["open", "late"], description = "Its state" }
tags = { type = "list", item_type = "text", description = "Its tags" }
lines = { type = "list", item_type = "concept", item_concept_ref = "Line", description = "Its lines" }
photo = { type = "concept", concept_ref = "Image", description = "A photo" }
extra = { type = "dict", key_type = "text", value_type = "Any", description = "The rest" }
[concept.Note]
description = "A dated note"
[concept.Note.structure]
on = { type = "datetime", description = "When", required = true }
tags = { type = "list", item_type = "text", description = "Its tags" }
line = { type = "concept", concept_ref = "Line", description = "Its line" }
`

// pipeTaking returns a pipe of the shop domain whose one input, x, has that spec.
func pipeTaking(t testing.TB, input string) *ir.Pipe {
	t.Helper()
	source := shop + fmt.Sprintf("[pipe.p]\ndescription = 'A pipe'\ninputs = { x = %q }\noutput = 'Text'\n", input)
	loaded := check.Load(spec.Method{Tree: spec.NewTree(spec.NewFile("shop.mthds", []byte(source)))}, check.Options{})
	require.Empty(t, loaded.Errors)
	return loaded.Library.Pipe("shop.p")
}

func read(t testing.TB, input, given string) (value.Vars, error) {
	t.Helper()
	return value.ReadInputs(pipeTaking(t, input), json.RawMessage(`{"x":`+given+`}`))
}

func mustRead(t testing.TB, input, given string) value.Vars {
	t.Helper()
	vars, err := read(t, input, given)
	require.NoError(t, err)
	return vars
}

func parse(t testing.TB, source string, category template.Category) *ir.Template {
	t.Helper()
	parsed, err := template.Parse(source, category)
	require.NoError(t, err)
	return &ir.Template{Parsed: parsed, Src: &syntax.Node{}}
}
