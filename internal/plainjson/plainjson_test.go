package plainjson

import (
	"bytes"
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMarkupIsLeftAsItIs(t *testing.T) {
	assert.Equal(t, `"<a> & \"b\"\n"`, Quote("<a> & \"b\"\n"))

	indented, err := MarshalIndent([]string{"<"}, "\t", "  ")
	require.NoError(t, err)
	assert.Equal(t, "[\n\t  \"<\"\n\t]", string(indented))

	_, err = Marshal(math.NaN())
	assert.Error(t, err)
}

func TestIndentAgreesWithTheStandardLibrary(t *testing.T) {
	for _, value := range []string{`null`, `"a"`, `[]`, `{}`, `[1,2.50,[],{}]`, `{"b":{"z":["x\\\"",null],"a":[[true]]},"a": "\u003c, : "}`} {
		var want bytes.Buffer
		require.NoError(t, json.Indent(&want, []byte(value), "", "  "))
		assert.Equal(t, want.String()+"\n", string(Indent([]byte(value))))
		for cut := range value {
			assert.NotPanics(t, func() { Indent([]byte(value[:cut])) })
		}
	}
}
