package wire_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pipelain/pipelain-mcp/pipeline/internal/wire"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

func TestADocumentIsReadAsAnyTextFileIs(t *testing.T) {
	for _, saved := range []string{"é", "\ufeffé", "\xff\xfe\xe9\x00"} {
		text, err := wire.DocumentText(&llm.File{Name: "a.txt", Data: []byte(saved)})
		assert.NoError(t, err)
		assert.Equal(t, "<document name=\"a.txt\">\né\n</document>", text)
	}
	for _, saved := range []string{"\xe9", "a\x00"} {
		_, err := wire.DocumentText(&llm.File{Data: []byte(saved)})
		assert.ErrorIs(t, err, llm.ErrUnsupported)
	}
}
