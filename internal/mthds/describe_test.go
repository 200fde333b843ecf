package mthds_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/spec"
)

const mail = `domain = "mail"
description = "Answer letters"
main_pipe = "main"

[concept.Post]
description = "A day's post"
structure.letters = { type = "list", item_type = "text", description = "Letters", default_value = [] }

[pipe.main]
type = "PipeSequence"
description = "Answer all"
inputs = { post = "Post" }
output = "Text[]"
steps = [
  { from = "post.letters", result = "letters" },
  { pipe = "route", batch_over = "letters", batch_as = "letter", result = "replies" },
]

[pipe.route]
type = "PipeCondition"
description = "Answer one"
inputs = { letter = "Text" }
output = "Text?"
expression = "letter.text"
outcomes = { "a/b" = "reply" }
default_outcome = "continue"

[pipe.reply]
type = "PipeLLM"
description = "Reply"
inputs = { letter = "Text" }
output = "Text"
model = "$writing-factual"
prompt = "Reply to $letter"
`

func treeOf(bundle string) *spec.Tree {
	return spec.NewTree(spec.NewFile("mail.mthds", []byte(bundle)))
}

func TestDescribe(t *testing.T) {
	d := analyze(t, newKind(t), treeOf(mail)).Describe()
	assert.Equal(t, []string{"mail", "Answer letters", "mail.main"}, []string{d.Name, d.Summary, d.Entry})
	require.Len(t, d.Types, 2)
	assert.Equal(t, []spec.Field{{
		Name: "letters", Description: "Letters", Default: []byte("[]"),
		Shape: spec.Shape{Kind: spec.ShapeList, Item: &spec.Shape{Kind: spec.ShapeText}},
	}}, d.Types[0].Fields)
	assert.True(t, d.Types[1].Native)

	require.Len(t, d.Pipes, 3)
	at := func(line, column, end int) spec.Span {
		return spec.Span{File: "mail.mthds", Line: line, Column: column, EndLine: end}
	}
	texts := func(name string) spec.Slot {
		return spec.Slot{Name: name, TypeRef: "native.Text", Multiplicity: spec.Variable, Presence: spec.Plain}
	}
	assert.Equal(t, at(9, 7, 17), d.Pipes[0].Span)
	assert.Equal(t, []spec.Child{
		{Segment: "step_1", From: "post.letters", Result: texts("letters"), Span: at(15, 3, 15)},
		{Segment: "step_2", PipeRef: "mail.route", BatchOver: "letters", BatchAs: "letter", Result: texts("replies"), Span: at(16, 3, 16)},
	}, d.Pipes[0].Children)
	assert.Equal(t, []spec.Text{{Key: "expression", Source: "letter.text"}}, d.Pipes[1].Texts)
	assert.Equal(t, "outcome_a%2Fb", d.Pipes[1].Children[0].Segment)
	assert.Equal(t, spec.Child{Segment: "default", Action: "continue", Span: at(26, 1, 26)}, d.Pipes[1].Children[1])
	assert.Equal(t, "$writing-factual", d.Pipes[2].Model)
}

func TestAnInvalidMethodIsDescribedButNotLoaded(t *testing.T) {
	kind, tree := newKind(t), treeOf(strings.Replace(mail, `pipe = "route"`, `pipe = "rout"`, 1))
	assert.Equal(t, "mail.rout", analyze(t, kind, tree).Describe().Pipes[0].Children[1].PipeRef)

	_, err := kind.Load(t.Context(), spec.Method{Tree: tree})
	require.ErrorIs(t, err, spec.MethodInvalid)
	assert.Equal(t, []spec.Code{spec.MethodPipeUnresolved}, codesOf(spec.AsProblem(err).Errors))
}

func TestPipeIOIsOfThePipeAskedFor(t *testing.T) {
	program, err := newKind(t).Load(t.Context(), spec.Method{Tree: treeOf(mail)})
	require.NoError(t, err)
	io, err := program.PipeIO("route")
	require.NoError(t, err)
	assert.Equal(t, []string{"mail.route", "mail.main"}, []string{io.PipeRef, io.DefaultPipeRef})
	assert.Len(t, io.Contracts, 1)
	assert.True(t, io.Contracts["mail.route"].Output.Optional)

	_, err = program.PipeIO("replay")
	require.ErrorIs(t, err, spec.RequestPipeNotFound)
	assert.Equal(t, "Name one of its pipes: reply.", spec.AsProblem(err).NextStep.Detail)
}
