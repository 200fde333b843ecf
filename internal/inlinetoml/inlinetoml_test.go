package inlinetoml_test

import (
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/inlinetoml"
)

func TestValueIsTOML(t *testing.T) {
	for value, want := range map[string]string{
		`{"b":1.50,"a":[true,{}],"none":null}`: `{ b = 1.50, a = [true, {}] }`,
		`{"":"\/","é a.b":[null]}`:             `{ "" = "/", "é a.b" = [{}] }`,
		`"<\u007f\n"`:                          `"<\u007f\n"`,
	} {
		written := inlinetoml.Value(gjson.Parse(value))
		assert.Equal(t, want, written)
		assert.NoError(t, toml.Unmarshal([]byte("v = "+written), new(any)))
	}
}
