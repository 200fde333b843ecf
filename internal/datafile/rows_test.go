package datafile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestJSONLinesTakesAnArrayToo(t *testing.T) {
	for text, want := range map[string][]Row{
		"{\"a\": 1}\r\n\r\n[2]":               {{Line: 1, JSON: `{"a":1}`}, {Line: 3, JSON: "[2]"}},
		"[1, 2]\n":                            {{Line: 1, JSON: "[1,2]"}},
		"[\n {\n  \"a\": 1\n },\n \"b\"\n]\n": {{Line: 2, JSON: `{"a":1}`}, {Line: 5, JSON: `"b"`}},
	} {
		rows, err := JSONLines([]byte(text))
		require.NoError(t, err)
		assert.Equal(t, want, rows)
	}
}
