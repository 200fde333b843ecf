package datafile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pipelain/pipelain-mcp/internal/datafile"
)

func TestASlipInJSONIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"{\"a\": 1,\n}": "line 2: JSON allows no comma before }", "// note\n{}": "no comments", "{“a”: 1}": `write " for “`, "{'a': 1}": "double quotes",
		"{\"a\":\u00a01}": "no-break space", `{"a": "x/`: "unexpected end", `{"a": "it\'s"}`: "escape",
	} {
		_, err := datafile.JSON([]byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}
