package textfile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/textfile"
)

func TestDecode(t *testing.T) {
	for name, data := range map[string]string{
		"UTF-8":           "é\r\n",
		"UTF-8 with mark": "\xef\xbb\xbfé\r\n",
		"UTF-16LE":        "\xff\xfe\xe9\x00\r\x00\n\x00",
		"UTF-16BE":        "\xfe\xff\x00\xe9\x00\r\x00\n",
	} {
		text, err := textfile.Decode([]byte(data))
		require.NoError(t, err, name)
		assert.Equal(t, "é\r\n", text, name)
	}
}

func TestDecodePlacesAnotherEncoding(t *testing.T) {
	for _, mark := range []string{"", "\xef\xbb\xbf"} {
		_, err := textfile.Decode([]byte(mark + "one\nçaf\xe9 au lait"))
		assert.Equal(t, &textfile.EncodingError{Line: 2, Column: 4}, err)
	}
}
