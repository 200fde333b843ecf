package dotenv

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyBracedNamesOfTheFileAreExpanded(t *testing.T) {
	t.Setenv("OUTSIDE", "leaked")
	variables, err := Parse([]byte("# note\rA=pa$SWORD\rB=${A}!\r\nC=[${OUTSIDE}]\nD='${A}'"))
	require.NoError(t, err)
	assert.Equal(t, Variables{"A": "pa$SWORD", "B": "pa$SWORD!", "C": "[]", "D": "${A}"}, variables)
}
