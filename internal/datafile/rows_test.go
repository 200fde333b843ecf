package datafile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/spec"
)

func TestJSONLinesTakesAnArrayToo(t *testing.T) {
	for text, want := range map[string][]Row{
		"{\"a\": 1}\r\n\r\n[2]":               {{Line: 1, JSON: `{"a":1}`}, {Line: 3, JSON: "[2]"}},
		"[1, 2]\n":                            {{Line: 1, JSON: "[1,2]"}},
		"[\n {\n  \"a\": 1\n },\n \"b\"\n]\n": {{Line: 2, JSON: `{"a":1}`}, {Line: 5, JSON: `"b"`}},
	} {
		rows, err := JSONLines([]byte(text), 10)
		require.NoError(t, err)
		assert.Equal(t, want, rows)
	}
}

func TestReadingStopsJustPastTheMostRows(t *testing.T) {
	many := strings.Repeat("1\n", 50)
	for _, text := range []string{many, "[" + strings.Repeat("1,\n", 50) + "1]"} {
		rows, err := JSONLines([]byte(text), 3)
		require.NoError(t, err)
		assert.Len(t, rows, 4)
	}
	for _, text := range []string{"size\n" + many, "size\n5\" pipe\n" + many} {
		rows, err := Rows([]byte(text), []spec.Node{{Name: "size", Kind: spec.NodeText}}, 3)
		require.NoError(t, err)
		assert.Len(t, rows, 4)
	}
}
