package spec

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWireTreeHasTheDocumentedForms(t *testing.T) {
	tree := NewTree(NewFile("a.txt", []byte("hi")), NewFile("b/c.bin", []byte{0xff}), NewFile("empty", nil))
	inline, err := json.Marshal(tree.Wire(false))
	require.NoError(t, err)
	assert.JSONEq(t, `{"a.txt":"hi","b/c.bin":{"base64":"/w=="},"empty":""}`, string(inline))

	byHash, err := json.Marshal(tree.Wire(true)["a.txt"])
	require.NoError(t, err)
	assert.JSONEq(t, `{"sha256":"8f434346648f6b96df89dda901c5176b10a6d83961dd3c1ac88b59b2dc327aa4","size":2}`, string(byHash))
}

func TestWireTreeKeepsEveryByte(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"\ufeff", "\r\n", "é", "\xff", "\x00", "<", "\u2028", `"`, `\`, "a", "\ufffd"}
	for range 300 {
		var data []byte
		for range random.IntN(6) {
			data = append(data, pieces[random.IntN(len(pieces))]...)
		}
		tree := NewTree(NewFile("f", data))
		encoded, err := json.Marshal(tree.Wire(random.IntN(2) == 0))
		require.NoError(t, err)
		var wire WireTree
		require.NoError(t, json.Unmarshal(encoded, &wire))
		back, err := wire.Tree(func(Blob) ([]byte, error) { return data, nil })
		require.NoError(t, err)
		require.Equal(t, tree.Digest(), back.Digest(), "%q", data)
	}
}

func TestWireFileRefusesOtherForms(t *testing.T) {
	const hash = `"8f434346648f6b96df89dda901c5176b10a6d83961dd3c1ac88b59b2dc327aa4"`
	for _, entry := range []string{
		`null`, `3`, `{}`, `{"base64":"/x=="}`, `{"base64":"/w"}`, `{"base64":"/w==","size":1}`, `{"sha256":"8F","size":2}`,
		`{"sha256":` + hash + `}`, `{"sha256":` + hash + `,"size":2.0}`, `{"sha256":` + hash + `,"size":2,"more":1}`,
	} {
		assert.Error(t, json.Unmarshal([]byte(`{"f":`+entry+`}`), new(WireTree)), entry)
	}
}

func TestProblemPassesOnUnknownMembersButNotDiagnostics(t *testing.T) {
	var problem Problem
	require.NoError(t, json.Unmarshal([]byte(`{"code":"run.failed","plan":{"tier":1},"diagnostics":{"trace":"t"},
		"run_error":{"code":"provider.failed","hint":"h","diagnostics":{"trace":"t"}}}`), &problem))
	encoded, err := json.Marshal(&problem)
	require.NoError(t, err)
	assert.Contains(t, string(encoded), `"plan":{"tier":1}`)
	assert.Contains(t, string(encoded), `"hint":"h"`)
	assert.NotContains(t, string(encoded), "diagnostics")
	assert.Len(t, problem.Extra, 1)
}

func TestParseMethodID(t *testing.T) {
	for id, want := range map[string]Version{"mt_a-B_1": Latest, "mt_a-B_1@draft": Draft, "mt_a-B_1@12": 12} {
		bare, version, err := ParseMethodID(id)
		require.NoError(t, err)
		assert.Equal(t, "mt_a-B_1", bare)
		assert.Equal(t, want, version)
	}
	for _, id := range []string{"", "mt_", "a", "mt_a/b", "mt_a@", "mt_a@0", "mt_a@01", "mt_a@+1", "mt_a@-1", "mt_a@latest", "mt_a@1@2"} {
		_, _, err := ParseMethodID(id)
		assert.ErrorIs(t, err, CatalogSelectorInvalid, id)
	}
}
