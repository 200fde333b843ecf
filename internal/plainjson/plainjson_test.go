package plainjson

import (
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
