package contract

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/spec"
)

func (s suite) checkTests() []test {
	return []test{
		{"a valid method is described", s.validMethod},
		{"an invalid method is an answer", s.invalidMethod},
		{"a signature is valid but not runnable", s.pendingSignature},
		{"a pipe is chosen by its ref", s.pipeIO},
		{"models are listed and checked", s.models},
	}
}

func (s suite) validate(t *testing.T, method spec.Method) *spec.Verdict {
	t.Helper()
	verdict, err := s.runner.Validate(t.Context(), method)
	require.NoError(t, err)
	return verdict
}

func (s suite) validMethod(t *testing.T) {
	for _, tree := range []*spec.Tree{Greeter("Hello"), Bulky("Hello")} {
		require.NoError(t, tree.Check(s.runner.Limits(t.Context())))
		verdict := s.validate(t, spec.Method{Tree: tree})
		require.True(t, verdict.IsValid, verdict.Errors)
		assert.True(t, verdict.IsRunnable)
		assert.Equal(t, "demo.greet", verdict.DefaultPipeRef)
		contract := verdict.Contracts["demo.greet"]
		assert.Equal(t, "native.Text", contract.Output.ConceptRef)
		assert.Equal(t, spec.Plain, contract.Inputs["who"].Presence)
		assert.Equal(t, spec.Single, contract.Inputs["who"].Multiplicity)
		assert.Len(t, verdict.InputForm["demo.greet"].Fields, 1)
	}
}

func (s suite) invalidMethod(t *testing.T) {
	verdict := s.validate(t, spec.Method{Tree: Misspelt()})
	assert.False(t, verdict.IsValid)
	assert.False(t, verdict.IsRunnable)
	require.Len(t, verdict.Errors, 1)
	assert.Equal(t, spec.MethodConceptUnresolved, verdict.Errors[0].Code)
	require.NotNil(t, verdict.Errors[0].Location)
	assert.Equal(t, "main.mthds", verdict.Errors[0].Location.File)

	pipe, err := s.runner.PipeIO(t.Context(), spec.Method{Tree: Misspelt()}, "")
	require.NoError(t, err)
	assert.False(t, pipe.IsValid)
	assert.Len(t, pipe.Errors, 1)
}

func (s suite) pendingSignature(t *testing.T) {
	verdict := s.validate(t, spec.Method{Tree: unfinished()})
	assert.True(t, verdict.IsValid, verdict.Errors)
	assert.False(t, verdict.IsRunnable)
	assert.Equal(t, []string{"demo.later"}, verdict.PendingSignatures)
}

func (s suite) pipeIO(t *testing.T) {
	method := spec.Method{Tree: Greeter("Hello")}
	for asked, want := range map[string]string{"": "demo.greet", "demo.admit": "demo.admit", "admit": "demo.admit"} {
		pipe, err := s.runner.PipeIO(t.Context(), method, asked)
		require.NoError(t, err)
		assert.Equal(t, want, pipe.PipeRef)
		require.Len(t, pipe.InputForm[want].Fields, 1)
		assert.Equal(t, "who", pipe.InputForm[want].Fields[0].Name)
		assert.Equal(t, spec.NodeProse, pipe.OutputForm[want].Field.Kind)
	}
	_, err := s.runner.PipeIO(t.Context(), method, "demo.absent")
	refused(t, err, spec.RequestPipeNotFound)
}

func (s suite) models(t *testing.T) {
	deck, err := s.runner.Models(t.Context(), spec.CategoryLLM)
	require.NoError(t, err)
	assert.Contains(t, deck.Presets, spec.Preset{Name: "writing-factual", Category: spec.CategoryLLM})

	for reference, want := range map[string]string{"@default-general": "resolved", "@no-such-alias": "not_found"} {
		check, err := s.runner.CheckModel(t.Context(), reference, "")
		require.NoError(t, err)
		assert.Equal(t, want, check.Resolution, reference)
		assert.Equal(t, "alias", check.Kind)
	}
}
