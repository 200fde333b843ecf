package capabilities

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPlain(t *testing.T) {
	for value, want := range map[string]string{
		``:                                    `null`,
		"{ \"a b\" : [ 1.0 ,\n\"c \\\\\" ] }": `{"a b":[1.0,"c \\"]}`,
		`"\u003c\u0026\u003e \\u003c \u0001"`: `"<&> \\u003c \u0001"`,
	} {
		assert.Equal(t, want, string(plain(json.RawMessage(value))))
	}
}

func TestPlainCopiesALargeOutputOnce(t *testing.T) {
	large := marshal(map[string]string{"text": strings.Repeat("A line.\n", 100_000)})
	assert.LessOrEqual(t, testing.AllocsPerRun(3, func() { plain(large) }), 1.0)
}
